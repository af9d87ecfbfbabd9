"""Certificates, HTTP/2 that fails, and the environment's word on proxies and trust."""

import ssl
import struct
import subprocess

import loopback
import pytest
import trustme
from loopback import page
from systems import checks_certificates, posix_only, trusting

import linksieve
from linksieve import LinksieveWarning
from linksieve.core.fetch.proxies import proxy_for

PROTOCOL_ERROR, HTTP_1_1_REQUIRED = 1, 13


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.path = trusting(made, tmp_path)
    return made


def tls(authority, name="127.0.0.1", protocols=("http/1.1",)):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    context.set_alpn_protocols(protocols)
    return context


def resetting_every_stream(code, speak_http1=loopback._Handler.handle):
    """Just enough of RFC 9113."""

    def handle(self):
        if self.connection.selected_alpn_protocol() != "h2":
            return speak_http1(self)

        def send(kind, flags, stream, payload=b""):
            head = len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream)
            self.connection.sendall(head + payload)

        self.rfile.read(24)
        send(4, 0, 0)
        while len(head := self.rfile.read(9)) == 9:
            self.rfile.read(int.from_bytes(head[:3]))
            kind, flags, stream = struct.unpack(">BBI", head[3:])
            if kind == 4 and not flags & 1:
                send(4, 1, 0)
            elif kind == 1:
                send(3, 0, stream, code.to_bytes(4))
        return None

    return handle


@pytest.mark.parametrize("code", [PROTOCOL_ERROR, HTTP_1_1_REQUIRED])
@pytest.mark.parametrize("delay", [0, 0.01])
def test_a_host_where_http2_fails_is_asked_in_http1(serve, authority, monkeypatch, code, delay):
    monkeypatch.setattr(loopback._Handler, "handle", resetting_every_stream(code))
    both = ("h2", "http/1.1")
    far = serve({"/": page()}, host="127.0.0.2", tls=tls(authority, "127.0.0.2", both))
    site = serve({"/": page("/a", far.url()), "/a": page()}, tls=tls(authority, protocols=both))
    graph = linksieve.crawl(
        site.url(), ca_file=authority.path, retries=0, delay=delay, check_links=True
    )
    assert graph.get_stats()["fetched"] == 2 and far.requested("HEAD") == ["/"]


def test_a_page_may_end_at_a_close_with_no_close_notify(serve, authority):
    raw = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Whole</title>"
    cut = raw.replace(b"OK\r\n", b"OK\r\nContent-Length: 999\r\n").replace(b"Whole", b"Cut")
    site = serve({"/": raw + b"<a href=/cut>x</a>", "/cut": cut}, tls=tls(authority))
    graph = linksieve.crawl(site.url(), ca_file=authority.path, retries=0)
    assert [(node.state, node.title) for node in graph] == [("fetched", "Whole"), ("failed", None)]


@checks_certificates
def test_insecure_is_for_the_start_hosts_and_one_run(serve, authority, tmp_path):
    far = serve({"/": page()}, host="127.0.0.2", tls=tls(authority, "127.0.0.2"))
    site = serve({"/": page(far.url())}, tls=tls(authority, "staging.test"))
    settings = {"store": tmp_path / "s.crawl", "check_links": True, "retries": 0}
    with pytest.warns(LinksieveWarning, match="certificates are not checked"):
        assert linksieve.crawl(site.url(), insecure=True, **settings).nodes["/"].state == "fetched"
    assert far.log == []
    with pytest.warns(LinksieveWarning, match="reached no page"):
        graph = linksieve.crawl(site.url(), update=True, **settings)
    assert "--ca-file" in (detail := graph.explain("/").detail) and "--insecure" in detail


@posix_only("OpenSSL's folders of certificates")
def test_ssl_cert_dir_is_trusted(serve, authority, monkeypatch, tmp_path):
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    site = serve({"/": page()}, tls=tls(authority))
    assert linksieve.crawl(site.url()).nodes["/"].state == "fetched"


def test_no_proxy_takes_ranges(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.test")
    monkeypatch.setenv("no_proxy", "a.test, 10.0.0.0/8,fd00::/8")
    origins = ["http://10.1.2.3", "http://[fd00::1]", "http://a.test", "http://11.0.0.1"]
    assert [bool(proxy_for(origin, None)) for origin in origins] == [False, False, False, True]
