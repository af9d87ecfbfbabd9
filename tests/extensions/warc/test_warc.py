"""WARC files, checked by warcio's command and read back by FastWARC."""

import base64
import gzip
import subprocess
import sys
from typing import NamedTuple

import pytest
from dask_cluster import until
from loopback import Reply, files_of, page, redirect
from systems import is_private

import linksieve
from linksieve import Request, Spider
from linksieve.core.errors import InputError, LinksieveError, LinksieveWarning

fastwarc = pytest.importorskip("fastwarc.warc", reason="needs FastWARC")
pytest.importorskip("warcio", reason="needs warcio")


class Record(NamedTuple):
    kind: str
    url: str
    fields: dict
    block: bytes


def records_in(folder):
    files = sorted(folder.glob("*.warc.gz"), key=lambda path: path.stat().st_mtime_ns)
    checked = subprocess.run(
        [sys.executable, "-m", "warcio.cli", "check", "-v", *files], capture_output=True, text=True
    )
    assert checked.returncode == 0 and "digest pass" in checked.stdout, checked
    found = []
    for path in files:
        gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            for record in fastwarc.ArchiveIterator(file, parse_http=False):
                fields = record.headers.asdict()
                url = fields.get("WARC-Target-URI")
                found.append(Record(fields["WARC-Type"], url, fields, record.reader.read()))
    return found


def of_kind(kind, site, folder):
    return {site.path(each.url): each for each in records_in(folder) if each.kind == kind}


def chunked(body, *headers):
    parts = (body[:7], body[7:], b"")
    head = b"HTTP/1.1 200 Fine\r\ncontent-TYPE:text/html\r\nTransfer-Encoding: chunked\r\n"
    head += b"".join(line + b"\r\n" for line in headers)
    return head + b"\r\n" + b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


@pytest.mark.parametrize("where", [{"workers": 0}, {"workers": 2}, {"shards": 2}])
@pytest.mark.real_clock
def test_a_second_reader_gets_the_bytes_that_the_server_sent(serve, tmp_path, where):
    sent = {
        "/": chunked(
            page("/zipped", "/moved", "/gone").encode(), b"X-Odd:  caf\xe9 ", b"Set-Cookie: a=1"
        ),
        "/zipped": chunked(gzip.compress(page("/file").encode()), b"Content-Encoding: gzip"),
        "/moved": b"HTTP/1.0 301 Moved\r\nLocation: /\r\n\r\nSee the home page",
        "/gone": b"HTTP/1.1 404 No\r\nContent-Length: 99999\r\n\r\n" + b"x" * 99999,
        "/robots.txt": b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
    }
    site = serve(sent | {"/file": Reply(bytes(1 << 20), type="image/png")})
    linksieve.crawl(site.url(), warc=tmp_path / "warc", per_domain=1, **where)
    responses, requests = (of_kind(k, site, tmp_path / "warc") for k in ("response", "request"))
    assert {path: responses[path].block for path in sent} == sent
    assert [path for path, r in responses.items() if "WARC-Truncated" in r.fields] == ["/file"]
    for hit in site.log:
        lines = [f"GET {hit.path} HTTP/1.1", *(f"{n}: {v}" for n, v in hit.headers.items()), "", ""]
        assert requests[hit.path].block.decode() == "\r\n".join(lines)
        answer = responses[hit.path].fields
        assert requests[hit.path].fields["WARC-Concurrent-To"] == answer["WARC-Record-ID"]
        assert answer["WARC-IP-Address"] == "127.0.0.1"
    assert all(path.name.endswith(".warc.gz") for path in (tmp_path / "warc").iterdir())


@pytest.mark.parametrize("shards", [None, 2])
@pytest.mark.real_clock
def test_an_unchanged_page_is_a_revisit_of_the_record_that_has_it(serve, tmp_path, shards):
    (tmp_path / "tagged.html").write_text(page())
    site = serve(files_of(tmp_path) | {"/": page("/tagged.html", "/edited"), "/edited": page()})
    settings = {"store": tmp_path / "site.crawl", "shards": shards}
    linksieve.crawl(site.url(), warc=tmp_path / "first", **settings).close()
    first = of_kind("response", site, tmp_path / "first")
    site.routes["/edited"] = page(title="New")
    for night in ("second", "third"):
        linksieve.crawl(site.url(), warc=tmp_path / night, update=True, **settings).close()
    revisits = of_kind("revisit", site, tmp_path / "second")
    assert {path: r.fields["WARC-Profile"].rpartition("/")[2] for path, r in revisits.items()} == {
        "/": "identical-payload-digest",
        "/tagged.html": "server-not-modified",
    }
    assert revisits["/"].block.endswith(b"\r\n\r\n")
    originals = first | of_kind("response", site, tmp_path / "second")
    assert b"New" in originals["/edited"].block
    revisits = of_kind("revisit", site, tmp_path / "third")
    for path in ("/", "/tagged.html", "/edited"):
        for ours, theirs in [("Refers-To", "Record-ID"), ("Refers-To-Date", "Date")]:
            assert revisits[path].fields[f"WARC-{ours}"] == originals[path].fields[f"WARC-{theirs}"]


def test_a_page_that_no_archive_has_is_fetched_in_full(serve, tmp_path):
    (tmp_path / "index.html").write_text(page("/a"), newline="")
    site, store = serve(files_of(tmp_path)), tmp_path / "site.crawl"
    linksieve.crawl(site.url(), store=store, max_pages=1).close()
    with pytest.warns(LinksieveWarning, match="earlier runs are not archived until an update"):
        linksieve.crawl(site.url(), store=store, max_pages=2, warc=tmp_path / "warc").close()
    linksieve.crawl(site.url(), store=store, update=True).close()
    assert of_kind("response", site, tmp_path / "warc")["/"].block.endswith(page("/a").encode())


def test_no_credential_is_written(serve, tmp_path):
    secrets = ["bearer7c1d09f2ab", "cookie52e8b7a1d3", "renewed9f3b61c0e4", "pass4e1f77aa90"]
    echo = page("/zipped", "/error", body=" ".join(secrets)).encode()
    site = serve(
        {
            "/": Reply(echo, headers={"Set-Cookie": f"session={secrets[2]}"}),
            "/zipped": chunked(gzip.compress(echo), b"Content-Encoding: gzip"),
            "/error": Reply(gzip.compress(echo), 404, {"Content-Encoding": "gzip"}),
        }
    )
    headers = {"X-Api-Key": secrets[0], "Cookie": f"id={secrets[1]}"}
    linksieve.crawl(
        site.url().replace("//", f"//ann:{secrets[3]}@"), headers=headers, warc=tmp_path
    )
    written = b"".join(each.block for each in records_in(tmp_path)).decode("latin-1")
    basic = base64.b64encode(f"ann:{secrets[3]}".encode()).decode()
    assert [secret for secret in (*secrets, basic) if secret in written] == []
    for path in ("/", "/zipped", "/error"):
        response = of_kind("response", site, tmp_path)[path]
        head, _, body = response.block.partition(b"\r\n\r\n")
        assert body.endswith(b"REDACTED") and response.fields["Linksieve-Redacted"] == "body"
        assert head.endswith(b"Content-Length: %d" % len(body)) and b"gzip" not in head
    assert all(map(is_private, tmp_path.iterdir()))


def test_a_spider_s_password_and_session_are_not_written(serve, tmp_path):
    cookie = {"Set-Cookie": "s=9f3b61c0e4d2"}
    site = serve({"/login": redirect("/in", **cookie), "/in": page()})

    class LoggingIn(Spider):
        name = "in"

        def start_requests(self):
            yield Request(site.url("/login"), method="POST", body="user=ann&password=hunter2xyz")

        def parse(self, response):
            yield {"url": response.url}

    linksieve.run_spider(LoggingIn, warc=tmp_path)
    written = b"".join(each.block for each in records_in(tmp_path))
    assert b"user=ann&password=REDACTED" in written and b"GET /in " in written
    assert b"9f3b61c0e4d2" not in written


def test_files_are_rotated_and_each_begins_with_its_info(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("linksieve.extensions.warc.files.ROTATED_AT", 2000)
    site = serve({"/": page(*"abcdef"), "*": page()})
    linksieve.crawl(site.url(), warc=tmp_path, workers=0)
    kinds = [each.kind for each in records_in(tmp_path)]
    assert kinds.count("warcinfo") == len(list(tmp_path.iterdir())) > 2
    assert kinds.count("response") == len(site.log)


@pytest.mark.real_clock
def test_after_a_kill_the_files_are_valid_and_have_every_committed_page(serve, tmp_path):
    site = serve({"*": lambda hit: Reply(page(f"{hit.path}a/", f"{hit.path}b/"), delay=0.02)})
    command = [sys.executable, "-m", "linksieve", "crawl", site.url(), "--store", "site.crawl"]
    command += ["--warc", "warc", "--workers", "0", "--per-domain", "1", "--max-pages", "500"]
    with subprocess.Popen(command, cwd=tmp_path) as crawl:
        try:
            until(lambda: len(site.log) > 60)
        finally:
            crawl.kill()
    with linksieve.open_graph(tmp_path / "site.crawl") as graph:
        committed = {site.path(node.url) for node in graph if node.scanned}
    archived = of_kind("response", site, tmp_path / "warc")
    assert committed and committed <= archived.keys()

    (file,) = (tmp_path / "warc").glob("*.gz")
    file.write_bytes(file.read_bytes()[:-9])  # as if the kill had come within the last write
    linksieve.crawl(site.url(), store=tmp_path / "site.crawl", max_pages=len(committed) + 3).close()
    assert len(of_kind("response", site, tmp_path / "warc")) >= len(committed) + 3
    assert len(list((tmp_path / "warc").iterdir())) == 2


def test_what_cannot_be_archived_is_refused_before_any_request(serve, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "index.html").write_text(page())
    with pytest.raises(LinksieveError, match=r"WARC files cannot be written to .*index\.html"):
        linksieve.crawl(site.url(), warc=tmp_path / "index.html")
    with pytest.raises(InputError, match="not for a folder"):
        linksieve.crawl(tmp_path, warc=tmp_path / "warc")
    assert site.log == []
