"""Odd responses and odd markup. Each must lead where it would lead a browser."""

import gzip
import zlib

import pytest
from loopback import Reply, in_turn, page

import linksieve

LINK = b'<html><a href="/child">x</a></html>'
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def coded(coding, body):
    return OK + b"Content-Encoding: " + coding + b"\r\n\r\n" + body


def moved(status, location):
    return b"HTTP/1.1 %d Moved\r\nLocation: %s\r\n\r\n" % (status, location)


RESPONSES = {
    "bare line feeds": b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + LINK,
    "no reason phrase": b"HTTP/1.1 200\r\ncontent-type: TEXT/HTML ;charset=nonsense\r\n\r\n" + LINK,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nContent-Type: a/b\r\n\r\n" + OK + b"\r\n" + LINK,
    "status 203": OK.replace(b"200", b"203") + b"\r\n" + LINK,
    "folded header": b"HTTP/1.1 200 OK\r\nContent-Type:\r\n text/html\r\n\r\n" + LINK,
    "header with a space": OK + b"X Bad Name : \xff\xfe\r\n\r\n" + LINK,
    "two types": b"HTTP/1.1 200 OK\r\nContent-Type: a/b\r\nContent-Type: text/html\r\n\r\n" + LINK,
    "empty type": b"HTTP/1.1 200 OK\r\nContent-Type:\r\n\r\n" + LINK,
    "length twice": OK + b"Content-Length: %d\r\n" % len(LINK) * 2 + b"\r\n" + LINK,
    "body over its length": OK + b"Content-Length: 24\r\n\r\n" + LINK,
    "chunks beat length": OK
    + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
    + b"%x;ext=1\r\n%s\r\n0\r\nTrailer: x\r\n\r\n" % (len(LINK), LINK),
    "transfer-encoding identity": OK + b"Transfer-Encoding: identity\r\n\r\n" + LINK,
    "bytes after gzip": coded(b"gzip", gzip.compress(LINK) + b"\r\n"),
    "two gzip members": coded(b"gzip", gzip.compress(LINK[:9]) + gzip.compress(LINK[9:])),
    "gzip twice": coded(b"GZIP, x-gzip", gzip.compress(gzip.compress(LINK))),
    "zlib called gzip": coded(b"gzip", zlib.compress(LINK)),
    "plain called gzip": coded(b"gzip", LINK),
    "charset as a coding": coded(b"utf-8", LINK),
    "utf-16 by header": OK[:-2] + b"; charset=utf-16le\r\n\r\n" + LINK.decode().encode("utf-16le"),
    "meta says utf-16": OK + b"\r\n<meta charset=utf-16>" + LINK,
    "nul and bad bytes": OK + b"\r\n\0\xff\xc3" + LINK,
    "refresh header": OK + b"Refresh: 0;url=/child\r\n\r\n",
    "location on a 200": OK + b"Location: /other\r\n\r\n" + LINK,
    **{f"redirect {n}": moved(n, b"/child") for n in (301, 302, 303, 307, 308)},
    "location with a fragment": moved(302, b" ../child#top "),
    "location with backslashes": moved(302, b"\\x\\..\\child"),
}
MARKUP = {
    "noscript": "<noscript><a href=/child>x</a></noscript>",
    "after the end": "</body></html><a href=/child>",
    "first of two hrefs": "<a href=/child href=/other>",
    "in a table": "<table><a href=/child>x</a><tr><td></table>",
    "svg": "<svg><a xlink:href=/child /></svg>",
    "short comment": "<!--><a href=/child></a><!-- <a href=/other> --!>",
    "raw text": "<xmp><a href=/other></xmp><style><a href=/other></style><a href=/child>",
    "late base": "<a href=child></a><base target=x><base href=/x/..><base href=/other/>",
    "shadow root": "<div><template shadowrootmode=open><a href=/child></template></div>",
    "refresh without url=": "<meta http-equiv=' Refresh' content='0, /child'>",
    "refresh of itself": "<meta http-equiv=refresh content=30><a href=/child>",
    "no form or link": "<form action=/other></form><link rel=next href=/other><a href=/child>",
    "inline frame": "<iframe srcdoc='<p>'></iframe><iframe src=/child><a href=/other></iframe>",
    "controls in href": "<a href='\x01 /ch&#10;ild\x1f'>",
}


@pytest.mark.parametrize("name", [*RESPONSES, *MARKUP])
def test_it_leads_to_the_child_and_nowhere_else(serve, name):
    odd = RESPONSES.get(name) or MARKUP[name]
    site = serve({"/": page("/in/odd"), "/in/odd": odd, "/child": page()})
    linksieve.crawl(site.url(), retries=0)
    assert site.requested() == ["/", "/in/odd", "/child"]


BROKEN = {
    "short body": OK + b"Content-Length: 999\r\n\r\n<html>",
    "cut chunk": OK + b"Transfer-Encoding: chunked\r\n\r\nff\r\n<html>",
    "cut gzip": coded(b"gzip", gzip.compress(LINK)[:20]),
    "cut headers": OK,
    # libcurl refuses these two, as RFC 9112 allows. Browsers read them.
    "header without a colon": OK + b"oops\r\n\r\n" + LINK,
    "length that is no number": OK + b"Content-Length: many\r\n\r\n" + LINK,
    "not http": b"SSH-2.0-OpenSSH\r\n",
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_answer_is_not_taken_for_the_page(serve, name):
    site = serve({"/": in_turn(BROKEN[name], page("/child")), "/child": page()})
    linksieve.crawl(site.url())
    assert site.requested() == ["/", "/", "/child"]


@pytest.mark.parametrize("name", ["header without a colon", "length that is no number"])
def test_a_page_that_only_libcurl_refuses_is_no_broken_link(serve, name):
    site = serve({"/": page("/odd"), "/odd": BROKEN[name]})
    audit = linksieve.audit_graph(linksieve.crawl(site.url()))
    assert "broken" not in audit.counts and "Not read: 1 page" in audit.partial[0]


@pytest.mark.parametrize("reply", [Reply(LINK, 404), Reply(LINK, 302), Reply(LINK, 401)])
def test_an_error_page_gives_no_links(serve, reply):
    site = serve({"/": page("/odd"), "/odd": reply})
    assert site.states(linksieve.crawl(site.url())) == {"/": "fetched", "/odd": "failed"}
