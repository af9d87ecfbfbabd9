"""TLS, the address guard, secrets, proxies, and page text in a terminal."""

import base64
import socket
import ssl

import pytest
import trustme
from loopback import Reply, page, redirect
from systems import checks_certificates

import linksieve
from linksieve import InputError
from linksieve.core.rules.addresses import AddressGuard, kind_of

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")


@pytest.mark.parametrize(
    ("name", "trusted", "state"),
    [
        ("127.0.0.1", True, "fetched"),
        ("127.0.0.1", False, "failed"),
        ("other.test", True, "failed"),
    ],
)
@checks_certificates
def test_tls_is_verified(serve, tmp_path, name, trusted, state):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = serve({"/": page()}, tls=context)
    ca_file = tmp_path / "ca.pem" if trusted else None
    home = linksieve.crawl(site.url(), ca_file=ca_file, respect_robots=False).nodes["/"]
    assert (home.state, home.reason) == (state, "tls" if state == "failed" else None)


def test_a_ca_file_that_is_none_is_named(tmp_path):
    (tmp_path / "ca.pem").write_text("hello")
    with pytest.raises(InputError, match="no PEM certificate"):
        linksieve.crawl("127.0.0.1:9", ca_file=tmp_path / "ca.pem")


def test_only_http_is_spoken(serve, tmp_path):
    (secret := tmp_path / "secret.html").write_text(page("/leak"))
    site = serve({"/": page(secret.as_uri(), "/out"), "/out": redirect(secret.as_uri())})
    assert site.states(linksieve.crawl(site.url())) == {"/": "fetched", "/out": "failed"}


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("public", "93.184.216.34 2606:2800:220:1::1 ::ffff:93.184.216.34"),
        ("loopback", "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"),
        ("link-local", "169.254.1.1 fe80::1 ::ffff:169.254.1.1"),
        ("private", "10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 fc00::1 2002:a00:1:: 224.0.0.1"),
    ],
)
def test_kinds_of_address(kind, addresses):
    assert {kind_of(address) for address in addresses.split()} == {kind}


def test_a_public_start_host_cannot_turn_private_and_a_private_one_is_allowed():
    guard = AddressGuard.for_starts({"a.test": ["93.184.216.34"], "wiki": ["10.0.0.5"]})
    assert "a.test, at 10.0.0.5, is a private address" in guard.refuses("a.test", "10.0.0.5")
    assert guard.refuses("b.test", "10.0.0.5") and guard.refuses("wiki", "127.0.0.1")
    assert guard.refuses("wiki", "10.0.0.5") is None


@pytest.fixture
def proxy(serve):
    """Stands in for the public web: it answers for every host itself, and forwards nothing."""
    return serve({"*": Reply(status=404)})


@pytest.mark.parametrize("allow_private", [False, True])
def test_a_public_site_cannot_lead_the_crawl_to_loopback(proxy, serve, monkeypatch, allow_private):
    inner = serve({"*": page()})
    links = [inner.url("/link"), f"http://localhost:{inner.port}/name", "/hop"]
    proxy.routes |= {
        "http://public.test/": page(*links),
        "http://public.test/hop": redirect(inner.url("/hop")),
    }
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    graph = linksieve.crawl(
        "http://public.test/", allowed_domains=["*"], delay=0, allow_private=allow_private
    )
    assert sorted(inner.requested()) == (["/hop", "/link", "/name"] if allow_private else [])
    assert [node.reason for node in graph.skipped] == ([] if allow_private else ["address"] * 3)


@pytest.mark.parametrize(
    ("start", "allow_private", "is_refused"),
    [("public.test", False, True), ("public.test", True, False), ("wiki.test", False, False)],
)
def test_behind_a_proxy_a_name_is_judged_by_its_address_here(
    proxy, monkeypatch, start, allow_private, is_refused
):
    def resolve(host, *_):
        asked.append(host)
        if host not in ("inner.test", "wiki.test"):
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.9", 0))]

    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    links = ["http://inner.test/a", "http://inner.test/b", "http://far.test/"]
    proxy.routes |= dict.fromkeys(links, page()) | {f"http://{start}/": page(*links)}
    settings = {"allowed_domains": ["*"], "delay": 0, "allow_private": allow_private}
    graph = linksieve.crawl(f"http://{start}/", proxy=proxy.origin, **settings)
    assert {node.url: node.reason for node in graph.skipped} == dict.fromkeys(
        links[:2] * is_refused, "address"
    )
    assert any("inner.test" in hit.path for hit in proxy.log) != is_refused
    assert graph.nodes["http://far.test/"].state == "fetched"
    assert sorted(asked) == ([] if allow_private else ["far.test", "inner.test", start])


def test_the_resolved_address_is_judged_before_connecting(serve):
    import asyncio

    from linksieve.core.fetch.config import FetchSettings, WorkerConfig
    from linksieve.core.fetch.http import Client
    from linksieve.core.fetch.response import HttpRequest
    from linksieve.core.settings.model import Settings

    site = serve({"/": page()})

    async def fetch():
        client = Client(WorkerConfig(FetchSettings.of(Settings()), AddressGuard(), {}))
        # Only the resolver makes an address of this spelling, as it would of a rebound name.
        reply = await client.fetch(HttpRequest(f"http://127.1:{site.port}/", lambda _: True))
        await client.close()
        return reply.fault

    assert asyncio.run(fetch()).reason == "address" and site.log == []


def test_secrets_reach_neither_another_host_nor_the_file_nor_the_log(serve, cli, tmp_path):
    other = serve({"*": page()}, host="127.0.0.2")
    site = serve({"/": page(other.url("/link"), "/hop"), "/hop": redirect(other.url("/hop"))})
    start = site.url().replace("//", "//ann:sesame1@")
    done = cli(
        "crawl", start, "-H", "X-Key: sesame2", "--allowed-domains", "*", "--store", "s.crawl"
    )

    basic = base64.b64encode(b"ann:sesame1").decode()
    assert {(h.headers["X-Key"], h.headers["Authorization"]) for h in site.log} == {
        ("sesame2", f"Basic {basic}")
    }
    assert {(h.headers["X-Key"], h.headers["Authorization"]) for h in other.log} == {(None, None)}
    written = done.stderr + (tmp_path / "s.crawl").read_bytes().decode("latin-1")
    assert "sesame" not in written and basic not in written


def test_a_proxy_gets_its_password_and_the_file_does_not(proxy, tmp_path):
    proxy.routes["http://public.test/"] = page(title="Through")
    address, store = proxy.origin.replace("//", "//ann:sesame@"), tmp_path / "site.crawl"
    with linksieve.crawl("http://public.test/", proxy=address, delay=0, store=store) as graph:
        assert graph.nodes["/"].title == "Through"
    assert proxy.log[0].headers["Proxy-Authorization"] and b"sesame" not in store.read_bytes()


def test_page_text_is_inert_in_the_terminal(serve, cli):
    robots = Reply("User-agent: *\nDisallow: /a*\nDisallow: /b\x1b[2J[red]", type="text/plain")
    site = serve(
        {"/robots.txt": robots, "/": page("/b%1B[2J[red]", "/c"), "/c": redirect("x:\x1b]0;y")}
    )
    shown = cli("crawl", site.url()).stderr + cli("explain", "127.0.0.1.crawl", "/c").stdout
    assert "\x1b" not in shown and r"Disallow: /b\x1b[2J[red]" in shown
