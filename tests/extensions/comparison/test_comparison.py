import itertools
import time

import pytest
from loopback import Reply, page

import linksieve
from linksieve.core.rules.signatures import without_signatures
from linksieve.extensions.comparison.comparison import NOISE, Comparison
from linksieve.reports.markdown.conversion import markdown_of

pytestmark = pytest.mark.filterwarnings("ignore::linksieve.LinksieveWarning")

PATHS = ("/", "/a", "/b", "/c")
KEPT = pytest.mark.parametrize("keep_html", [False, True])


def layout(path, content="", footer="", beside=""):
    menu = "".join(f"<a href={each}>Go to {each}</a> " for each in PATHS)
    main = f"<main><h1>Tea {path}</h1><p>All about the tea at {path}, and how to brew it.</p>"
    return page(body=f"<nav>{menu}</nav>{main}{content}</main>{beside}<footer>{footer}</footer>")


class Nights:
    """Two crawls of a site whose pages are `make(path, night, n)`. `n` counts the responses."""

    def __init__(self, serve, make, old=None, **settings):
        self.site, self.graphs, turns = serve({}), [], itertools.count(10)
        for night, given in enumerate((settings if old is None else old, settings)):
            reply = lambda hit, night=night: make(hit.path, night, next(turns))  # noqa: E731
            self.site.routes = dict.fromkeys(PATHS, reply)
            self.graphs.append(linksieve.crawl(self.site.url(), retries=0, **given))
        self.readers = [graph.stored.reader for graph in self.graphs]
        self.comparison = Comparison(*self.readers, settings.get("ignore_changes", ()))

    def changed(self):
        return {self.site.path(p.url): list(p.changes) for p in self.comparison.pages()}

    def is_only_noise(self, path="/a"):
        return self.comparison.is_only_noise(self.site.url(path))

    def is_same_markdown(self, path="/a"):
        url = self.site.url(path)
        texts = [markdown_of(graph.nodes[url].html, url) for graph in self.graphs]
        assert texts[0] != texts[1]
        return self.comparison.is_same_but_for_noise(url, *texts)


def on_one_page(part, before, after):
    return lambda path, night, _: layout(path, **{part: (before, after)[night] * (path == "/a")})


def masked(address, key):
    return bytes([key, *(byte ^ key for byte in address.encode())]).hex()


def mail_link(address, key):
    return f'<p><a href="/cdn-cgi/l/email-protection#{masked(address, key)}">Write to us</a>'


def image(address):
    return f'<p><img alt="A pot" src="https://cdn.example/{address}">'


NOISE_BY_ITSELF = [
    ("Posted 9 minutes ago by Ann", "Posted about an hour ago by Ann"),
    ("Edited just now", "Edited 1 day, 2 hours ago"),
    ("Updated 23 hours ago", "Updated yesterday"),
    ("Geändert vor 3 Tagen", "Geändert vor einer Woche"),
    ("Publié il y a 2 heures", "Publié il y a 3 jours"),
    ("Обновлено 5 минут назад", "Обновлено 2 часа назад"),
    ("5分前に更新", "3時間前に更新"),
    ("A long comment. " * 20 + "<small>2 min ago</small>", "A long comment. " * 20 + "1 hr ago"),
    ("<time datetime=2020-01-09T10:00>3 saat</time>", "<time datetime=2020-01-09T10:00>dün</time>"),
    (
        "<table><tr><td><span title='2020-01-09 10:00:00 +0000'>5 min.</span><td>Fix</table>",
        "<table><tr><td><span title='2020-01-09 10:00:00 +0000'>24 hours</span><td>Fix</table>",
    ),
    ("<b data-time=1700000000>59m</b> · Ann", "<b data-time=1700000000>2h</b> · Ann"),
    ("By Ann · 999 views", "By Ann · 1,002 views"),
    ("Costs €12 | Views: 7", "Costs €12 | Views: 31"),
    (
        "In total there is 1 user online :: 0 guests",
        "In total there are 3 users online :: 2 guests",
    ),
    ("Page generated in 0.012 seconds", "Page generated in 0.2 seconds"),
    ("Request ID: 3fa9-11", "Request ID: c0de-72"),
    ("Get https://x.example/f?e=1700000000&sig=ab", "Get https://x.example/f?e=1700000900&sig=cd"),
]
EDITS = [
    ("Costs €12", "Costs €15"),
    ("12 in stock", "11 in stock"),
    ("Ships in 3 days", "Ships in 4 days"),
    ("Il y a 3 articles", "Il y a 4 articles"),
    ("A room with 2 views of the sea", "A room with 3 views of the sea"),
    ("Response time: 12 ms", "Response time: 8 ms"),
    ("Opens at 09:00:00", "Opens at 09:37:00"),
    ("Costs €12 · 3 minutes ago", "Costs €15 · 9 minutes ago"),
    ("Posted 9 minutes ago by Ann", "Posted 10 minutes ago by Bob"),
    ("We met 2 years ago. " + "And so on. " * 20, "We met 3 years ago. " + "And so on. " * 20),
    ("<time datetime=2020-05-01>1 May</time>", "<time datetime=2020-05-02>2 May</time>"),
    ("<time datetime=2020-05-01>1 May</time>", "<time datetime=2020-05-01>2 May</time>"),
    ("SHA-1: " + "3fa9" * 10, "SHA-1: " + "c0d3" * 10),
    ("<pre>if a:\n    b\nc</pre>", "<pre>if a:\n    b\n    c</pre>"),
    ("<p>First<p>Second", "<p>Second<p>First"),
]


@pytest.mark.parametrize(("before", "after"), NOISE_BY_ITSELF)
def test_some_wording_is_noise_even_in_the_content_of_one_page(serve, before, after):
    assert Nights(serve, on_one_page("content", before, after)).changed() == {}


@pytest.mark.parametrize(("before", "after"), EDITS)
def test_an_edit_that_looks_like_noise_is_a_change(serve, before, after):
    nights = Nights(serve, on_one_page("content", before, after), keep_html=True)
    assert nights.changed() == {"/a": ["content"]}
    assert not nights.is_only_noise()
    assert not nights.is_same_markdown()


@KEPT
@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("footer", "Version 1.25 Page: <b>{}ms</b>"),
        ("footer", "Hazırlanma süresi 0,{} sn"),
        ("footer", "<p>Ziyaretçi<p>{}"),
        ("beside", "<p>Kävijöitä {}"),
        ("content", "<p>It took <b>{}ms</b>"),
        ("content", "<p>Trace 3fa9c0de7712b{}"),
    ],
)
def test_what_changes_in_its_own_way_on_every_page_is_noise(serve, part, text, keep_html):
    nights = Nights(
        serve, lambda path, _, n: layout(path, **{part: text.format(n)}), keep_html=keep_html
    )
    assert (nights.changed(), nights.comparison.template_edits) == ({}, [])
    assert nights.is_only_noise()


@KEPT
@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("content", "<p>Price: {n} euros"),
        ("content", "<p>Price: 1{night} euros"),
        ("content", "<p>Stok: {n}"),
        ("content", "<p>Next delivery: {night}2 March 2020"),
        ("content", "<p>Harvested 2020-03-01 10:{n}:00"),
        ("beside", "<aside>€{n}</aside>"),
        ("beside", "<aside>{n} in stock</aside>"),
    ],
)
def test_a_figure_that_changes_on_every_page_is_a_change_of_each(serve, part, text, keep_html):
    def make(path, night, n):
        return layout(path, **{part: text.format(n=n, night=night)})

    nights = Nights(serve, make, keep_html=keep_html)
    assert nights.changed() == {path: ["content"] for path in PATHS}
    assert (nights.comparison.template_edits, nights.comparison.noise) == ([], set())


def test_a_number_beside_the_content_that_the_home_page_lacks_is_content(serve):
    def make(path, _, n):
        return layout(path, beside=f"<aside>Stok: {n}</aside>" * (path != "/"))

    assert list(Nights(serve, make).changed()) == ["/a", "/b", "/c"]


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("It is currently %a %b %d, %Y %I:%M %p", "footer"),
        ("Today is %A, %d %B %Y", "footer"),
        ("As of %Y-%m-%dT%H:%M:%SZ", "content"),
        ("It is currently %a %b %d, %Y %I:%M %p", "content"),
    ],
)
def test_a_clock_is_noise(serve, monkeypatch, form, place):
    real, ahead = time.time, (0, 86400 * (place == "footer") or 87000)
    start = 1_800_000_000 + 16 * 86400  # the last day of a month

    def make(path, night, _):
        now = start + ahead[night]
        monkeypatch.setattr(time, "time", lambda: now + real() % 1)
        shown = time.strftime(form, time.gmtime(now + 5.5 * 3600))
        return layout(path, **{place: f"<p>{shown}" * (path == "/a")})

    assert Nights(serve, make, workers=0).changed() == {}


@pytest.mark.parametrize(
    ("shown", "is_noise"),
    [
        (lambda own, night: f"{own + 3 * night} hours", True),
        (lambda own, night: (f"{own} min.", "3.1 hours")[night], True),
        (lambda own, night: ("6 minutes", "3.1 hours")[night], True),
        (lambda own, night: f"{own + 9 * night} hours", False),
        (lambda own, night: f"{2 + 3 * night} hours", False),
    ],
)
def test_ages_that_all_grow_by_the_time_that_passed_are_noise(serve, monkeypatch, shown, is_noise):
    real = time.time

    def make(path, night, _):
        monkeypatch.setattr(time, "time", lambda: real() + night * 3 * 3600)
        return layout(path, f"<table><tr><td>Fix<td>{shown(PATHS.index(path) + 2, night)}</table>")

    assert list(Nights(serve, make, workers=0).changed()) == ([] if is_noise else list(PATHS))


@pytest.mark.parametrize("kept", [{}, {"keep_text": True}, {"keep_html": True}])
def test_a_template_edit_is_reported_once_and_apart_from_a_pages_own(serve, kept):
    def make(path, night, n):
        price = f"<table><tr><td>Pot<td>{(9, 120)[night]}<tr><td>Cup<td>4</table>" * (path == "/b")
        footer = f"<p>Call <a href=/>us</a> on 555 010{night}<p>Page: {n}ms"
        return layout(path, f"{price}<p>{n} minutes ago", footer)

    nights = Nights(serve, make, **kept)
    ((lines, pages, _),), (change,) = nights.comparison.template_edits, nights.comparison.pages()
    assert (pages, nights.site.path(change.url)) == (4, "/b")
    assert lines == ["- Call us on 555 0100", "+ Call us on 555 0101"] * bool(kept)
    assert change.lines == ["- Pot  9", "+ Pot  120"] * bool(kept)
    assert not nights.is_only_noise("/a")
    if "keep_html" in kept:
        assert (nights.is_same_markdown("/a"), nights.is_same_markdown("/b")) == (True, False)


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [("Our blog", "Our news", []), ("In stock", "Sold out", PATHS), ("€9", "€12", PATHS)],
)
def test_without_landmarks_the_template_is_what_the_whole_site_has(serve, before, after, changed):
    def make(path, night, _):
        return page(*PATHS, body=f"<p>Tea {path}<div>{(before, after)[night]}</div>")

    nights = Nights(serve, make)
    assert list(nights.changed()) == list(changed)
    assert len(nights.comparison.template_edits) == (not changed)


@pytest.mark.parametrize(
    ("before", "after", "fields"),
    [
        ("<a href=/b>More</a>", "<a href=/c>More</a>", ["links"]),
        (image("1.jpg?sig=ab"), image("2.jpg?sig=cd"), ["links"]),
        (image("i?id=" + "3fa9" * 8), image("i?id=" + "c0d3" * 8), ["links"]),
        (mail_link("a@x.example", 17), mail_link("b@x.example", 18), ["links"]),
        ("<h2>Brewing</h2>", "<h3>Brewing</h3>", ["markup"]),
        ("<p>Do not boil", "<p>Do <em>not</em> boil", ["markup"]),
        (image("1.jpg"), image("1.jpg").replace("pot", "cup"), ["markup"]),
        ("<p><b>Green</b> tea", "<p><b>Green tea</b>", None),
    ],
)
def test_changed_markup_is_never_noise(serve, before, after, fields):
    def make(path, night, n):
        return layout(path, f"<p>{n} views</p>" + (before, after)[night] * (path == "/a"))

    nights = Nights(serve, make, keep_html=True)
    assert nights.changed() == ({"/a": fields} if fields else {})
    assert not nights.is_only_noise()
    assert not nights.is_same_markdown()
    assert nights.is_only_noise("/b")


@pytest.mark.parametrize(
    "part",
    [
        lambda n: mail_link("desk@x.example", n) + f"<p>Seen {n} minutes ago",
        lambda n: image(f"1.jpg?X-Amz-Date=20200101T0000{n}Z&amp;X-Amz-Signature={n}"),
        lambda n: image(f"1.jpg?md5=Zm9vYmFyYmF6cXV4{n}&amp;expires=17000000{n}"),
        lambda n: image(f"1.jpg?token={n}&amp;expires={n}"),
        lambda n: image(f"disk/eyJfcmFpbHMiOnsiZXhwIjoi{n}--3fa9{n}/1.jpg"),
        lambda n: image(f"1.jpg?r=3fa9c0de{n}"),
        lambda n: f"<p>Seen <b>{n} minutes</b> ago, for 12 euros",
    ],
)
def test_noise_in_the_markdown_is_no_change(serve, part):
    def make(path, _, n):
        hidden = f"<form><input type=hidden name=x value={n}></form><script nonce={n}>{n}</script>"
        hidden += f"""<div hx-headers='{{"x-csrf-token": "a{n}"}}'></div><!-- {n} -->"""
        return layout(path, f"{part(n)}{hidden}<meta name=created content={n}>")

    nights = Nights(serve, make, keep_html=True)
    assert nights.changed() == {}
    assert nights.is_only_noise()
    assert nights.is_same_markdown()


def test_a_link_with_the_time_of_the_request_is_no_change(serve):
    def make(path, night, _):
        now = time.strftime("from=%Y%m%d%H%M%S&shown=%H:%M:%S", time.gmtime(time.time() + night))
        return layout(
            path, f"<a href='https://x.example/?{now}'>Later changes</a>" * (path == "/a")
        )

    assert Nights(serve, make, keep_html=True).changed() == {}


def test_a_signed_url_is_paired_with_its_earlier_self(serve):
    site, graphs = serve({"*": Reply("A file", type="text/plain")}), []
    for night in range(2):
        site.routes["/"] = page(body=f"<a href=/file?sig={night}>File</a>")
        graphs.append(linksieve.crawl(site.url()))
    assert site.requested()[-1] == "/file?sig=1"
    assert graphs[0].diff(graphs[1]) == []


@pytest.mark.parametrize(
    ("a", "b", "is_same"),
    [
        ("/f?id=1&_wpnonce=ab12", "/f?id=1&_wpnonce=cd34", True),
        ("/f?id=1&_wpnonce=ab12", "/f?id=2&_wpnonce=cd34", False),
        ("/t?sid=" + "3fa9" * 8, "/t?sid=" + "c0d3" * 8, True),
        ("/t?sid=12", "/t?sid=13", False),
        ("/talk?session_id=4&sign=leo", "/talk?session_id=5&sign=leo", False),
        ("/p?design=oak", "/p?design=ash", False),
        ("/p?at=1700000000", "/p?at=1700000900", False),
        ("/t;jsessionid=A1", "/t;jsessionid=B2", True),
        ("mailto:%61@x.example", "mailto:a%40x.example", True),
        ("[Get](/f?sig=a) for 12", "[Get](/f?sig=b) for 15", False),
    ],
)
def test_only_signatures_are_taken_out_of_urls(a, b, is_same):
    assert (without_signatures(a) == without_signatures(b)) == is_same


def test_stored_noise_holds_until_the_site_shows_otherwise(serve):
    learnt = Nights(serve, lambda path, _, n: layout(path, f"<p>It took {n}ms")).comparison.noise

    def changed(make):
        nights = Nights(serve, make)
        assert nights.changed() == {"/a": ["content"]}
        meta = nights.readers[0].meta()
        meta[NOISE] = list(learnt)
        nights.readers[0].meta = lambda: meta
        return [nights.site.path(each.url) for each in Comparison(*nights.readers).pages()]

    assert changed(on_one_page("content", "It took 1ms", "It took 2ms")) == []
    assert changed(lambda p, night, _: layout(p, f"<p>It took {night * (p == '/a')}ms")) == ["/a"]


@pytest.mark.parametrize("selector", [".quote", "//*[@class='quote']"])
@pytest.mark.parametrize("first_night", [False, True])
@KEPT
def test_a_selector_ignores_its_part_and_no_more(serve, selector, first_night, keep_html):
    def make(path, night, n):
        quote = f"<div class=quote><p>{'xyz'[night] * n}<p><a href=/#{n}>Source {n}</a></div>"
        return layout(path, f"{quote}<p>Steep it.<p>{night * (path == '/b')} spoons")

    old = {"keep_html": keep_html} if first_night else None
    nights = Nights(serve, make, old, ignore_changes=[selector], keep_html=keep_html)
    assert nights.changed() == {"/b": ["content"]}
    assert (nights.is_only_noise("/a"), nights.is_only_noise("/b")) == (True, False)
    if keep_html:
        assert (nights.is_same_markdown("/a"), nights.is_same_markdown("/b")) == (True, False)


def test_a_selector_ignores_a_part_of_a_line(serve):
    def make(path, night, n):
        return layout(path, f"<p>Liked by <span>{n}</span>, at €{night * (path == '/b')}")

    assert Nights(serve, make, ignore_changes=["span"], workers=1).changed() == {"/b": ["content"]}


def test_a_bad_selector_is_refused_before_any_request(serve):
    site = serve({"/": page()})
    with pytest.raises(linksieve.InputError, match="ignore_changes: 'p\\[' is not a CSS selector"):
        linksieve.crawl(site.url(), ignore_changes=["p["])
    assert site.log == []
