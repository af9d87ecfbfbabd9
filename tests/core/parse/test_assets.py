import pytest
import turbohtml

from linksieve.core.parse import assets, references, relations
from linksieve.core.parse.page import Page


def loaded(html):
    tree = turbohtml.parse(html)
    found = [*assets.of_elements(tree.iter_elements(assets.TAGS))]
    found += assets.of_styles(tree.select(assets.STYLED))
    return " ".join(f"{kind}:{href}" for href, kind in found if href)


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        (
            "<img src=a data-src=b.gif data-lazy-srcset='c 1x,d 2x'>",
            "image:a image:b.gif image:c image:d",
        ),
        ("<img srcset='/w_1,h_2/a 1x,/b 2x, /c,'>", "image:/w_1,h_2/a image:/b image:/c"),
        ("<img data-src='a_{width}x.jpg' data-lazy=true data-original=holder.js/9x9>", ""),
        ("<video poster=p src=v><track src=t></video>", "media:v image:p media:t"),
        ("<script src=a data-src=b.js></script>", "script:a"),
        ("<svg><use href='s.svg#i'/></svg>", "image:s.svg#i"),
        ("<meta property=og:image content=a><meta property=og:url content=b>", "preview:a"),
        ("<link rel='alternate stylesheet' href=a><link rel=Alternate href=b>", "style:a link:b"),
        ("<link rel=next href=a><link rel=prev href=b>", "link:a link:b"),
        ("<link rel='shortcut icon' href=a><link rel=manifest href=b>", "image:a manifest:b"),
        ("<link rel=preload as=font href=a><link rel=preload as=fetch href=b>", "font:a"),
        (
            "<link rel=preconnect href=a><link rel=dns-prefetch href=b><link rel=pingback href=c>",
            "",
        ),
        (
            "<p style='background: URL(a)' data-bg=b.png data-background='rgba(0 0 0/5%)'>",
            "image:a image:b.png",
        ),
        ("<p data-bg=\"url('a')\" data-background=dark>", "image:a"),
        ("<style>p{background:url('a')} /* url(b) */ q{content:'url(c)'}</style>", "image:a"),
        ("<style type=text/less>p{background:url(a)}</style>", ""),
    ],
)
def test_what_a_browser_loads_for_a_page(html, wanted):
    assert loaded(html) == wanted


@pytest.mark.parametrize(
    ("css", "wanted"),
    [
        ("@import 'a'; @import url(b) screen;", "style:a style:b"),
        ("@media print { p { & q { background: url(a\\)b) } } }", "image:a)b"),
        ("p { background: image-set('a' 1x, url(b) 2x type('image/png')) }", "image:a image:b"),
        ("@namespace svg url(http://a.test/); @supports (mask: url(a)) {}", ""),
        ("p { behavior: url(a.htc) }", ""),
        ("@font-face { src: url(a.eot); src: local(A), url(a.eot?#ie), url(b), url(c) }", "font:b"),
        ("p { color: ; ] background: url(a) } q { background: url(é)", "image:é"),
    ],
)
def test_what_a_browser_loads_for_a_style_sheet(css, wanted):
    found = assets.of_style_sheet(css.encode())
    assert " ".join(f"{kind}:{href}" for href, kind in found) == wanted


def test_a_link_header_may_hold_commas_and_several_links():
    header = [
        '</a,b>; title="x, <y>; rel=next"; REL="Canonical x", </de>;rel=alternate;hreflang=de',
        '</other>; rel=canonical; anchor="/elsewhere"',
    ]
    assert list(relations.of_header(header)) == [
        ("/a,b", ["canonical", "x"], None, None),
        ("/de", ["alternate"], "de", None),
    ]


@pytest.mark.parametrize(
    "html",
    [
        *("<img src=URL>", "<img data-lazy=URL>", "<source data-srcset='/a 1x, URL 2x'>"),
        *("<video poster=URL>", "<object data=URL>", "<link rel=stylesheet href=URL>"),
        *("<meta property=og:image content=URL>", "<svg><image xlink:href='URL'/></svg>"),
        "<base href=http://cdn.example/><script src=a.png></script>",
    ],
)
def test_an_https_page_notes_its_assets_on_http_and_no_others(html):
    html = html.replace("URL", "HTTP&#58;//cdn.example/a.png")
    html += "<img src='https://cdn.example/b.png?from=http://cdn.example/'>"
    page = Page(html, "https://shop.example/", "UTF-8", {}, max_links=9, robot="")
    assert list(references.insecure_assets_of(page)) == ["http://cdn.example/a.png"]
