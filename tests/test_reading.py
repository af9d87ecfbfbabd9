import tempfile

import pytest
from document_files import encrypted_pdf, line, pdf
from loopback import Reply, page, redirect

import linksieve

TEXT = page("/other", body="<nav>Menu</nav><main><h1>Fees</h1><p>Twelve a night.</main>")


@pytest.fixture
def site(serve):
    return serve(
        {
            "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
            "/fees": TEXT,
            "/old": redirect("/fees"),
            "/older": '<meta http-equiv=refresh content="0; url=/old">Moved',
            "/fees.pdf": pdf(line("Due in May")),
            "/locked.pdf": encrypted_pdf(),
            "/logo.png": Reply(b"\x89PNG", type="image/png"),
        }
    )


@pytest.mark.parametrize("path", ["/fees", "/old", "/older"])
def test_it_prints_the_page_and_leaves_no_file(site, cli, tmp_path, path):
    assert cli("read", site.url(path)).stdout == "# Fees\n\nTwelve a night.\n"
    assert "/other" not in site.requested() and list(tmp_path.iterdir()) == []


def test_it_follows_five_refreshes_and_no_more(serve):
    refreshes = {f"/{n}": f'<meta http-equiv=refresh content="0; url=/{n - 1}">' for n in range(7)}
    site = serve(refreshes | {"/0": TEXT})
    assert "Twelve a night." in linksieve.read(site.url("/5"))
    with pytest.raises(linksieve.LinksieveError, match="over 5 refreshes"):
        linksieve.read(site.url("/6"))


def test_from_python(site, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert linksieve.read(site.url("/fees.pdf")) == "Due in May\n"
    assert "Menu" in linksieve.read(site.url("/fees"), content="all", headers={"X-A": "b"})
    assert site.log[-1].headers["X-A"] == "b"
    with pytest.raises(linksieve.InputError, match="store is not a setting of read"):
        linksieve.read(site.url("/fees"), store="a.crawl")
    with pytest.raises(linksieve.LinksieveError, match="HTTP 404"):
        linksieve.read(site.url("/none"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("path", "why"),
    [("/private", "robots.txt"), ("/locked.pdf", "encrypted"), ("/logo.png", "image/png")],
)
def test_it_says_why_it_cannot(site, cli, path, why):
    done = cli("read", site.url(path), status=1)
    assert why in done.stderr and not done.stdout
