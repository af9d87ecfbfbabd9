"""Maps are judged by real nginx and Apache, and `_redirects` by the server of built folders."""

import random
from contextlib import contextmanager

import pytest
from needs import seeds
from web_servers import serving

from linksieve.core import urls
from linksieve.core.fetch.response import HttpRequest
from linksieve.extensions.folder.files import SiteFolder
from linksieve.extensions.folder.redirects import Redirects
from linksieve.extensions.folder.server import FolderServer
from linksieve.reports.redirect_map.writing import redirect_map

HOME = "http://site.localhost"
SYNTAX = {"nginx": "nginx", "apache": "apache", "htaccess": "apache", "folder": "redirects"}
on_every_server = pytest.mark.parametrize("server", SYNTAX)
on_web_servers = pytest.mark.parametrize("server", ["nginx", "apache", "htaccess"])
NAMES = ["kettles", "cups", "trays", "jugs", "mats", "lids"]
AWKWARD = (
    "$ $1 ${x} $uri %1 % %25 %{X} ; { } ' \" \\ \\n %23 * :name :splat :p1 & + = %0A %0D%0A %20 é "
    "%E9 %c3%a9 %2F %3F %00 // ( %28 [a] | ^ ~ . .html A a"
).split()


@pytest.fixture
def loaded(tmp_path):
    """Write a map and serve it. Gives the map, and where a request target is redirected."""

    @contextmanager
    def in_a_folder(text):
        redirects = Redirects(text, HOME)
        assert not redirects.faults
        serve = FolderServer(SiteFolder(tmp_path, f"{HOME}/"), redirects, 1000)

        def get(target):
            response = serve(HttpRequest(urls.resolve(HOME + target), lambda _: False))
            location = response.header("location")
            return response.status, location and location.removeprefix(HOME)

        yield get

    @contextmanager
    def load(server, moves, unmoved=()):
        made = redirect_map(moves, unmoved, SYNTAX[server])
        with in_a_folder(made.text) if server == "folder" else serving(server, made.text) as get:
            check(server, made, moves, unmoved, get)
            yield made, lambda target: get(target)[1]

    return load


def check(server, made, moves, unmoved, get):
    for old, new in moves.items():
        if old not in made.left_out:
            # nginx escapes a dollar sign, and the crawler has evened out the request's escapes.
            respelt = {"nginx": new.replace("$", "%24"), "folder": urls.identity(new)}
            spellings = {new, respelt.get(server, new)}
            assert get(old) in {(301, each) for each in spellings}, old
        elif "redirected like" not in made.left_out[old]:
            assert get(old.partition("#")[0])[0] != 301, old
    targets = [new.partition("#")[0] for new in moves.values() if new.startswith("/")]
    assert [url for url in [*unmoved, *targets] if get(url)[0] == 301] == []
    assert made.text.count("\n# Left out ") == len(made.left_out)


def run(old, new, names=NAMES):
    return {old.replace("X", name): new.replace("X", name) for name in names}


def rules_in(made):
    return sum("301" in line for line in made.text.splitlines())


@on_every_server
def test_like_moves_fold_and_exceptions_come_first(loaded, server):
    moves = run("/manual/X/", "/guide/about-X") | {"/manual/odd/": "/elsewhere"}
    moves |= run("/docs/a/X", "/a/X") | run("/docs/b/c/X", "/b/c/X")
    moves |= run("/docs/api/X", "https://api.example/X/", NAMES[:4])
    with loaded(server, moves, ["/manual/gone/", "/docs/style.css"]) as (made, location):
        assert (rules_in(made), made.left_out) == (4, {})
        assert location("/manual/unlisted/?utm_source=x") == "/guide/about-unlisted?utm_source=x"
        assert location("/manual/odd/?a=%20&b=%3F") == "/elsewhere?a=%20&b=%3F"


@on_web_servers
def test_extensions_dropped_segments_and_queries_fold(loaded, server):
    moves = {
        f"/blog/{2020 + n}/0{n}/{name}.html": f"/posts/{name}/" for n, name in enumerate(NAMES)
    }
    moves |= run("/docs/a/X.html", "/a/X") | run("/docs/b/c/X.html", "/b/c/X")
    moves |= run("/index.php?title=X", "/wiki/X")
    with loaded(server, moves, ["/index.php", "/index.php?title=Live"]) as (made, location):
        assert (rules_in(made), made.left_out) == (3, {})
        assert location("/docs//other.example/.html") is location("/docs/\\other.html") is None


@on_web_servers
def test_a_query_is_matched_whole_and_a_visitors_own_is_kept(loaded, server):
    moves = {"/?p=12": "/twelve", "/list": "/all?sort=new#top", "/list?page=2": "/all/2"}
    moves |= {"/part": "/whole#part", "/same": "/same?lang=en"}
    with loaded(server, moves, ["/", "/?p=5", "/list?page=3"]) as (made, location):
        assert not made.left_out
        assert location("/?p=123") is None
        assert location("/list?utm=a?b%3F") == "/all?sort=new&utm=a?b%3F#top"
        assert location("/part?utm=x") == "/whole?utm=x#part"
        assert location(location("/same?utm=x")) is None


@on_web_servers
def test_the_sites_own_rules_and_index_files_still_work(server):
    moves = run("/manual/X/", "/guide/X") | {"/kept/index.html": "/kept/", "/": "/home"}
    with serving(server, redirect_map(moves, ["/manual/own/"], SYNTAX[server]).text) as get:
        assert get("/manual/own/") == (302, "/own")
        assert get("/kept/index.html") == (301, "/kept/")
        assert get("/kept/") == (200, None)
        assert get("/") == (301, "/home")


@on_web_servers
def test_other_spellings_of_an_old_url_are_redirected(loaded, server):
    moves = {"/caf%C3%A9": "/cafe", "/C++_(book)": "/book", "/C++_%28book%29": "/other"}
    with loaded(server, moves) as (made, location):
        assert location("/caf%c3%a9") == "/cafe"
        assert location("/C%2B%2b_(book%29") == "/book"
        assert location("/CAF%C3%A9") is None
        assert made.left_out["/C++_%28book%29"].endswith("redirected like /C++_(book)")


@pytest.mark.parametrize("syntax", ["nginx", "apache", "redirects"])
@pytest.mark.parametrize(
    "moves",
    [
        run("/blog/X", "/blog/post-X"),  # it would match its own targets
        run("/X.html", "/X/"),  # it would catch every file at the root
        run("/tag/X", "/tags"),  # it would send any URL to one page
        run("/to/X/", "https://X.example/"),  # a visitor could choose the host
        # It would send every post to one month.
        {f"/blog/post{n}/": f"/news/2026/0{n % 3}/post{n}/" for n in range(12)},
    ],
)
def test_what_must_not_fold(syntax, moves):
    assert rules_in(redirect_map(moves, [], syntax)) == len(moves)


@pytest.mark.parametrize(
    ("server", "old", "new", "why"),
    [
        ("nginx", "/live", "/new", "must stay"),
        ("nginx", "/self", "/self#top", "must stay"),
        ("nginx", "/100%", "/new", "stray %"),
        ("nginx", "/app#/route", "/new", "fragment"),
        ("nginx", "/" + "long/" * 900, "/new", "4,000 characters"),
        ("htaccess", "/old", "/" + "long/" * 1800, "8,000 characters"),
        ("htaccess", "/" + "n" * 256, "/new", "so long a name"),
        ("htaccess", "/long" * 900, "/new", "so long a name"),
        ("apache", "/a%2Fb", "/new", "escaped slash"),
        ("apache", "/old", "/new?a&", "drop the last character"),
        ("folder", "/?p=12", "/new", "cannot match a query"),
        ("folder", "/live/", "/new", "must stay"),
        ("folder", "/search", "/new", "must stay"),
        ("folder", "/page.html", "/page", "from the file of /page"),
        ("folder", "/wiki/Help:Index", "/new", "placeholder"),
        ("folder", "/old/", "/new/index.html", "index file"),
        ("folder", "/old", "/" + "long/" * 200, "1,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_left_out_and_why(loaded, server, old, new, why):
    with loaded(server, {old: new, "/a": "/b"}, ["/live", "/search?q=1"]) as (made, _):
        assert list(made.left_out) == [old]
        assert why in made.left_out[old]


@pytest.mark.parametrize(
    ("server", "old", "new"), [("nginx", 3920, 3920), ("htaccess", 3800, 7950)]
)
def test_a_rule_near_the_limit_of_length_is_loaded(loaded, server, old, new):
    moves = {"/from" * (old // 5): "/new", "/old": "/goal" * (new // 5)}
    with loaded(server, moves) as (made, _):
        assert not made.left_out


@on_every_server
def test_text_that_is_no_url_is_escaped(server):
    moves = {'/a b"\n}': '/c d"\r\nSet-Cookie: é', "/x": "javascript:x", "/y": "//other.example/"}
    made = redirect_map(moves, [], SYNTAX[server])
    assert list(made.left_out) == ["/x", "/y"]
    assert "/c%20d%22%0D%0ASet-Cookie:%20%C3%A9" in made.text.replace("\\", "")


def test_past_cloudflares_limits_the_least_important_moves_are_left_out(loaded):
    moves = {f"/old-{n}": f"/new-{n + 1}" for n in range(2001)}
    moves |= run("/manual/X/", "/guide/X") | {"/manual/odd/": "/elsewhere"}
    with loaded("folder", moves) as (made, _):
        assert list(made.left_out) == ["/old-1999", "/old-2000"]
    moves = {f"/a{n}/{name}": f"/b{n}/{name}" for n in range(101) for name in NAMES}
    with loaded("folder", moves) as (made, _):
        assert (made.text.count("/:p1 301"), made.left_out) == (100, {})


def random_site(seed):
    r = random.Random(seed)

    def name():
        words = r.choices(AWKWARD, k=r.choice([0, 0, 1, 1, 2]))
        return r.choice(NAMES) + r.choice(["", str(r.randrange(30))]) + "".join(words)

    def url(form, word):
        return urls.join(form.replace("X", word).replace("Y", r.choice(NAMES)), HOME).removeprefix(
            HOME
        )

    olds = "/m/X/ /m/X /m/Y/X.html /m/a/X /X /d(1)/X /é/Y/X/ /i.php?t=X /i.php /m/X?Y=1 /?X".split()
    news = "/g/about-X /g/X/ /X/ /n?id=X /n#X /g/X#top /Y/Y /m/X https://other.example/X".split()
    moves, unmoved = {}, []
    for old in r.sample(olds, 7):
        new = r.choice(news)
        for word in (name() for _ in range(r.choice([2, 10, 25]))):
            if r.random() < 0.1:
                unmoved.append(url(old, word))
            else:
                moves[url(old, word)] = url(new if r.random() < 0.9 else r.choice(news), word)
    return moves, unmoved


@on_every_server
@pytest.mark.parametrize("seed", seeds(6, 2))
def test_every_row_of_a_random_site(loaded, server, seed):
    moves, unmoved = random_site(seed)
    with loaded(server, moves, unmoved) as (made, _):
        assert len(made.left_out) < len(moves) * (0.9 if server == "folder" else 0.6)
