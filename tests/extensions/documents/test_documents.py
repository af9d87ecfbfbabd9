import sys
import threading
from dataclasses import replace

import psutil
import pytest
from document_files import IMAGE, docx, encrypted_pdf, line, pdf
from loopback import Reply, page

import linksieve
from linksieve.core.rules.file_types import MARKDOWN, PDF
from linksieve.extensions.documents import converter, parser_process
from linksieve.extensions.documents.parser_process import Limits, Unfinished
from linksieve.extensions.documents.pdf import from_pdf
from linksieve.reports.markdown.conversion import markdown_of

FEES = pdf(
    line("Fees", 740, 20) + line("Berths are due in May"), line("Pay at the quay"), link="/a"
)
FILES = {
    "/fees.pdf": FEES,
    "/rules.docx": docx("Rules", "No wake &amp; no anchors", "/b"),
    "/notes.txt": Reply("Read at \x1b[1m<noon>.\n\nPort   Height\nNorth  4.1", type="text/plain"),
    "/guide.md": Reply(
        "--- \r\ntitle: Mooring \r\n---\n# Guide\nSee [knots](c).", type="text/plain"
    ),
}
TARGETS = dict.fromkeys(("/a", "/b", "/c"), page())


def site_of(serve, files):
    return serve({"/": page(*files), **files, **TARGETS})


def crawl(site, **settings):
    return linksieve.crawl(site.url(), **{"documents": True, "keep_html": True} | settings)


@pytest.mark.parametrize("settings", [{}, {"workers": 1}, {"html_check": "head"}], ids=str)
def test_their_text_and_links_join_the_crawl(serve, settings):
    site = site_of(serve, FILES | {"/all.zip": Reply(b"PK", type="application/zip")})
    with crawl(site, **settings) as graph:
        fetched = dict.fromkeys(["/", *FILES, *TARGETS], "fetched")
        assert site.states(graph) == fetched | {"/all.zip": "extension"}
        nodes = [graph.nodes[site.url(path)] for path in FILES]
        assert [node.title for node in nodes] == ["Fees", "Rules", "notes.txt", "Mooring"]
        fees, rules, notes, guide = (node.markdown for node in nodes)
    assert fees.startswith(f"# Fees\n\n[Berths are due in May]({site.url('/a')})\n\n")
    assert rules == f"# Rules\n\n[No wake & no anchors]({site.url('/b')})\n"
    assert notes == "Read at \\<noon>.\n\n```\nPort   Height\nNorth  4.1\n```\n"
    assert guide.endswith(f"# Guide\n\nSee [knots]({site.url('/c')}).\n")


def test_a_pdfs_chunks_and_search_results_know_their_page(serve):
    site = site_of(serve, {"/fees.pdf": FEES})
    with crawl(site) as graph:
        chunks = graph.nodes[site.url("/fees.pdf")].chunks(1000)
        assert [(chunk.page, chunk.headings) for chunk in chunks] == [(1, ["Fees"]), (2, ["Fees"])]
        (found,) = linksieve.search(graph, "quay")
        assert (found.page, found.link) == (2, site.url("/fees.pdf#page=2"))


def test_they_are_known_by_their_first_bytes(serve):
    vague = "application/octet-stream"
    files = {
        "/untyped": replace(FEES, type=None),
        "/download?id=1": replace(FILES["/rules.docx"], type=vague),
        "/as-html": replace(FEES, type="text/html"),
        "/binary": Reply(b"\0\1" * 5_000_000, type=vague),
        "/called-text": Reply(b"\x7fELF\0\0", type="text/plain"),
    }
    site = site_of(serve, files)
    with crawl(site, max_body=100_000) as graph:
        states = [graph.nodes[site.url(path)].state for path in files]
        assert states == ["fetched"] * 3 + ["not_html"] * 2
        assert graph.nodes[site.url("/as-html")].content_type == PDF


def test_one_that_cannot_be_read_is_a_named_problem(serve):
    files = {
        "/cut.pdf": replace(FEES, body=FEES.body[:60]),
        "/locked.pdf": encrypted_pdf(),
        "/scan.pdf": pdf(IMAGE),
        "/part.pdf": pdf(line("Cover"), IMAGE, IMAGE),
        "/cut.docx": replace(FILES["/rules.docx"], body=FILES["/rules.docx"].body[:200]),
    }
    site = site_of(serve, files)
    with crawl(site, audit=True) as graph:
        assert {site.path(url): message for url, _, message in graph.problems} == {
            "/cut.pdf": "the PDF is damaged",
            "/locked.pdf": "the PDF is encrypted",
            "/scan.pdf": "the PDF is scanned: it has images and no text",
            "/part.pdf": "2 pages are scanned, with no text",
            "/cut.docx": "the DOCX file is damaged",
        }
        assert graph.explain("/locked.pdf").reason == "document"
        assert "the PDF is encrypted" in linksieve.summary(graph)
        assert {each.url for each in linksieve.audit_graph(graph).findings} <= {site.url()}


def test_the_audit_checks_their_links_and_nothing_else_of_them(serve):
    site = serve({"/": page("/fees.pdf#page=2"), "/fees.pdf": FEES})
    with crawl(site, audit=True) as graph:
        found = [each for each in linksieve.audit_graph(graph).findings if each.url != site.url()]
    assert [(each.url, each.referrers) for each in found] == [
        (site.url("/a"), [site.url("/fees.pdf")])
    ]


def test_a_stored_crawl_gains_and_loses_them_with_the_setting(serve, tmp_path):
    site, store = site_of(serve, FILES), tmp_path / "site.crawl"
    with crawl(site, documents=False, store=store) as graph:
        assert "4 documents were skipped" in (summary := linksieve.summary(graph))
        assert "--documents" in summary and "/fees.pdf" not in site.requested()
    with crawl(site, store=store) as graph:
        assert graph.get_stats()["fetched"] == 8 and "documents were" not in linksieve.summary(
            graph
        )
        assert len([row for row in linksieve.changes(graph, 1) if row["change"] == "new"]) == 7
    assert site.requested().count("/") == 1
    with crawl(site, documents=False, store=store) as graph:
        assert graph.get_stats()["fetched"] == 1


def test_an_update_feeds_an_edit_and_keeps_a_copy_that_it_cannot_finish(
    serve, tmp_path, monkeypatch
):
    site, store = site_of(serve, {"/fees.pdf": pdf(line("Due in May"))}), tmp_path / "site.crawl"
    crawl(site, store=store).close()
    site.routes["/fees.pdf"] = pdf(line("Due in June"))
    with crawl(site, store=store, update=True) as graph:
        assert [row["markdown"] for row in linksieve.changes(graph, 1)] == ["Due in June\n"]
    hurried = converter.DocumentConverter(Limits(megabytes=1))
    monkeypatch.setattr(
        "linksieve.extensions.documents.extension.DocumentConverter", lambda: hurried
    )
    site.routes["/fees.pdf"] = pdf(line("Due in July") * 2000)
    with crawl(site, store=store, update=True, workers=0) as graph:
        assert graph.nodes[site.url("/fees.pdf")].markdown == "Due in June\n"
        assert "over 1 MB of memory" in graph.explain("/fees.pdf").detail


@pytest.mark.parametrize(
    ("limits", "why"), [(Limits(seconds=0.1), "over 0.1 s"), (Limits(megabytes=30), "over 30 MB")]
)
def test_a_parser_is_ended_at_its_limits(limits, why):
    before = set(psutil.Process().children())
    with pytest.raises(Unfinished, match=why):
        parser_process.parse(MARKDOWN, b"- a *b*\n" * 3_000_000, limits, threading.Event())
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("BT /F1 12 Tf 72 700 Td (ma) Tj 3 Tc (yn) Tj 0 Tc -3 Tc (o) Tj ET", "may n"),
        ("BT /F1 12 Tf 72 700 Td (10) Tj /F1 8 Tf 5 Ts (3) Tj ET", "10^3"),
        (line("The whole berth is pro-") + line("tected from all winds", 686), "protected"),
        (line("The quay is closed May-") + line("June for all the boats", 686), "May-June"),
    ],
)
def test_words_and_numbers_of_a_pdf_stay_apart_or_whole(content, text):
    assert text in markdown_of(from_pdf(pdf(content).body).page(), "http://a.test/")


def test_a_spider_and_a_missing_extra_are_refused(serve, monkeypatch):
    class Spider(linksieve.Spider):
        name, start_urls = "a", ["http://127.0.0.1:9/"]

    with pytest.raises(linksieve.InputError, match="not for a spider"):
        linksieve.run_spider(Spider, documents=True)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(linksieve.InputError, match=r"extra 'documents': pip install .*pypdfium2"):
        crawl(serve({}))
