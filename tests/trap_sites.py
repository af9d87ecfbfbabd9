"""Sites with traps, and sites that only look as if they had one. Each names its real pages."""

import calendar
import itertools
import random
import re
import zlib
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from loopback import Reply

NOINDEX = '<meta name="robots" content="noindex, follow">'
FILTERS = {
    "color": ["red", "blue", "green", "black"],
    "size": ["small", "medium", "large", "huge"],
    "brand": ["acme", "zenith", "orbit", "nova"],
    "cloth": ["wool", "silk", "linen", "cotton"],
}


class Case(NamedTuple):
    routes: dict
    real: set[str]


@cache
def prose(seed, words=60):
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices("aeiourstlnm", k=6)) for _ in range(words))


def html(text, *hrefs, title="Site", head=""):
    anchors = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return f"<!doctype html><title>{title}</title>{head}<main>{text}</main>{anchors}"


def article(seed, *hrefs, head=""):
    return html(f"<p>{prose(seed)}</p>", *hrefs, title=prose(seed, 2), head=head)


def canonical(href):
    return f'<link rel="canonical" href="{href}">'


def with_articles(paths, routes):
    paths = list(paths)
    return Case({path: article(path) for path in paths} | routes | {"/robots.txt": ""}, set(paths))


def shop(link_to, *, head="", has_heading=True, filters=4):
    """A listing whose filters combine in any order. `link_to` adds a filter to a path."""
    products = [f"/product/{n}" for n in range(30)]

    def listing(hit):
        chosen = [v for values in FILTERS.values() for v in values if v in hit.path]
        more = [
            link_to(hit.path, name, value)
            for name, values in list(FILTERS.items())[:filters]
            if not set(values) & set(chosen)
            for value in values
        ]
        if not has_heading:
            return article("listing", *more, *products, head=head)
        shown = random.Random(hit.path).sample(products, 30 >> len(chosen))
        names = "".join(f"<li>{prose(product, 2)}" for product in shown)
        heading = f"Shirts: {', '.join(chosen)}"
        text = f"<h1>{heading}</h1><p>{len(shown)} results</p><ul>{names}</ul>"
        return html(text, *more, *shown, title=heading)

    return with_articles(products, {"/": html("", "/shop"), "*": listing})


def _as_query(path, name, value):
    return f"{path}{'&' if '?' in path else '?'}{name}={value}"


def canonical_facets(filters=4):
    return shop(_as_query, head=canonical("/shop"), has_heading=False, filters=filters)


def facets():
    return shop(_as_query)


def path_facets():
    return shop(lambda path, name, value: f"{path}/{value}")


def named_path_facets():
    return shop(lambda path, name, value: f"{path}/{name}/{value}")


def tokens(spelling):
    """Every link has a new token, and every page the time."""
    ticks = itertools.count()

    def serve(hit):
        number = int(re.match(r"/(?:story/(\d+))?", hit.path)[1] or 0)
        token = zlib.crc32(b"%d" % next(ticks))
        onward = [(2 * number + 1) % 30, (2 * number + 2) % 30, 1, 2, 3]
        hrefs = [spelling.format(f"/story/{n}", token + n) for n in onward]
        text = f"<p>{prose(number)}</p><p>Made in {token % 9973} microseconds</p>"
        return html(text, *hrefs, title=f"Story {number}")

    return Case({"/robots.txt": "", "*": serve}, {f"/story/{n}" for n in range(1, 30)})


def visit_tokens():
    return tokens("{}?visit={:010x}")


def path_tokens():
    return tokens("{};visit={:010x}")


def login_with_timer():
    """Each page links to two forms with its own address, and so do the forms."""
    posts, ticks = [f"/repo/{prose(n, 1)}" for n in range(40)], itertools.count()

    def serve(hit):
        forms = [f"/{form}?to={quote(hit.path, safe='')}" for form in ("login", "join")]
        body = html("Sign in", *forms) if "?" in hit.path else article(hit.path, *forms)
        return f"{body}<footer>Page: <b>{next(ticks)}ms</b></footer>"

    return Case({"/": html("", *posts), "/robots.txt": "", "*": serve}, set(posts))


def months(month_path, heading, day_path=None):
    def serve(hit):
        year, month, *day = map(int, re.findall(r"\d+", hit.path))
        if day:
            return html(f"<h1>{year}-{month}-{day[0]}</h1><p>No events</p>")
        around = [divmod(12 * year + month - 1 + step, 12) for step in (-1, 1)]
        hrefs = [month_path.format(y, m + 1) for y, m in around]
        hrefs += [day_path.format(year, month, d) for d in range(1, 6) if day_path]
        title = heading.format(year, month, calendar.month_name[month])
        return html(f"<h1>{title}</h1><p>No events</p>", *hrefs, title=title)

    news = [f"/news/{n}" for n in range(5)]
    home = article("home", month_path.format(2030, 6), *news)
    return with_articles(news, {"/": home, "*": serve})


def calendar_with_days():
    return months("/events/{}/{:02}", "{}-{}", "/day?date={}-{:02}-{:02}")


def calendar_by_query():
    return months("/cal?year={}&month={}", "{2} {0}")


def wiki():
    """Each page has tools, which have tools. One page is linked from a special page alone."""
    pages = [f"/wiki/{prose(n, 1)}" for n in range(25)]

    def tools(name):
        actions = [f"/index.php?title={name}&action={a}" for a in ("edit", "history", "info")]
        return [*actions, f"/wiki/Special:Links/{name}", "/wiki/Special:Changes"]

    def tool(hit):
        name = re.search(r"(?:title=|/)(\w+)(?:&|$)", hit.path)[1]
        step = zlib.crc32(hit.path.encode())
        more = [f"/index.php?title={name}&oldid={step + n}" for n in range(3)]
        return article(hit.path, *more, head=NOINDEX)

    routes = {
        path: article(path, *pages[2 * n + 1 : 2 * n + 3], *tools(path[6:]))
        for n, path in enumerate(pages)
    }
    routes["/wiki/Special:Changes"] = html("Changes", *pages[:9], "/wiki/lonely", head=NOINDEX)
    routes |= {"/": html("", pages[0]), "*": tool}
    return with_articles([*pages, "/wiki/lonely"], routes)


TRAPS = [
    *(canonical_facets, facets, path_facets, named_path_facets, visit_tokens),
    *(calendar_with_days, calendar_by_query, wiki),
]


def noindex_archive(known=0):
    posts = [f"/post/{n}" for n in range(70)]
    routes = {
        f"/archive?page={n}": article(
            "archive", f"/archive?page={min(n + 1, 69)}", post, head=NOINDEX
        )
        for n, post in enumerate(posts)
    }
    return with_articles(posts, routes | {"/": html("", "/archive?page=0", *posts[:known])})


def archive_that_starts_with_known_posts():
    return noindex_archive(known=55)


def pagination_with_one_canonical():
    posts = [f"/post/{n}" for n in range(12)]
    pages = {f"/?page={n}": html("More", post, head=canonical("/")) for n, post in enumerate(posts)}
    return with_articles(posts, pages | {"/": html("Blog", *pages)})


def noindex_tags():
    posts = [f"/post/{n}" for n in range(40)]
    tags = {f"/tag/{n}": html("Tag", post, head=NOINDEX) for n, post in enumerate(posts)}
    return with_articles(posts, tags | {"/": html("", *tags)})


def items(is_live, otherwise, count=60):
    paths = [f"/item?id={n}" for n in range(count)]
    live = [path for n, path in enumerate(paths) if is_live(n)]
    return with_articles(live, {"/": html("Stock", *paths), "*": otherwise})


def first_dozen_gone():
    return items(lambda n: n >= 12, Reply(status=410))


def first_dozen_withdrawn():
    return items(lambda n: n >= 12, html("This item has been withdrawn."))


def only_the_last_are_live():
    return items(lambda n: n >= 90, html("Withdrawn", head=NOINDEX), count=100)


def only_a_few_in_the_middle_are_live():
    return items(lambda n: 70 <= n < 77, Reply(status=404), count=120)


def prices_alone():
    prices = {f"/price?sku={n}": html(f"<p>Part {n} costs {n + 5}.50</p>") for n in range(60)}
    return Case(prices | {"/": html("Parts", *prices)}, set(prices))


def few_reviews():
    routes = {f"/product/{n}": article(n, f"/product/{n}/reviews") for n in range(70)}
    routes |= {"/": html("", *routes), "*": html("No reviews yet")}
    return with_articles([f"/product/{n}/reviews" for n in (2, 20, 41, 69)], routes)


def same_manual_in_two_places():
    """Only the titles tell the second set of pages from the first."""
    names = [f"{prose(n, 1)}.html" for n in range(30)]
    routes = {"/": html("", "/x86/"), "/x86/": html("x86", *names, "/arm/")}
    routes["/arm/"] = html("arm", *names)
    for folder, name in itertools.product(("x86", "arm"), names):
        routes[f"/{folder}/{name}"] = html(prose(name), title=f"{name} for {folder}")
    return Case(routes, set(routes))


def numbered_tree():
    routes = {
        f"/node/{n}": html(f"Node {n}", *(f"/node/{m}" for m in (2 * n, 2 * n + 1) if m < 128))
        for n in range(1, 128)
    }
    return Case(routes | {"/": html("", "/node/1")}, set(routes))


def chain_of_short_quotes():
    routes = {
        f"/quote/{n}": html(f"Quote: {prose(n, 3)}", f"/quote/{min(n + 1, 79)}") for n in range(80)
    }
    return Case(routes | {"/": html("", "/quote/0")}, set(routes))


def all_name_the_home_page():
    routes = {f"/post/{n}": article(n, head=canonical("/")) for n in range(50)}
    return Case(routes | {"/": html("", *routes)}, set(routes))


def one_good_action():
    actions = ("edit", "history", "info", "print", "watch", "move", "raw", "purge", "cite")
    actions += ("share", "report", "protect", "delete", "rename", "transcript")
    talks = {
        f"/talk/{n}": article(n, *(f"/do?talk={n}&action={action}" for action in actions))
        for n in range(12)
    }
    routes = talks | {"/": html("", *talks), "*": html("Log in", head=NOINDEX)}
    return with_articles([f"/do?talk={n}&action=transcript" for n in range(12)], routes)


def first_pages_are_copies():
    routes = {}
    for n in range(15):
        routes[f"/list/{n}"] = routes[f"/list/{n}?page=1"] = article(
            n, f"/list/{n}?page=1", f"/list/{n}?page=2"
        )
    routes["/"] = html("", *(f"/list/{n}" for n in range(15)))
    return with_articles([f"/list/{n}?page=2" for n in range(15)], routes)


def namesakes():
    """The large project's first issues have the numbers of the small one's."""
    counts = {"scale": 4, "kettle": 26}
    issues = {name: [f"/org/{name}/issues/{n}" for n in range(counts[name])] for name in counts}

    def listing(hit):
        path = hit.path.partition("?")[0]
        views = [
            _as_query(hit.path, k, v) for k in FILTERS if k not in hit.path for v in FILTERS[k]
        ]
        return html(
            "Issues", *views[: 16 * ("&" not in hit.path)], *issues[path.split("/")[2]][::-1]
        )

    home = html("", *issues["scale"], *(f"/org/{name}/issues" for name in counts))
    return with_articles(itertools.chain(*issues.values()), {"/": home, "*": listing})


def photos():
    def photo(album, n):
        onward = [
            f"/?album={a}&photo={p}" for a, p in ((album, (n + 1) % 20), ((album + 1) % 3, n))
        ]
        return html(f"<img src='/{album}/{n}.jpg'>", *onward)

    routes = {f"/?album={a}&photo={n}": photo(a, n) for a in range(3) for n in range(20)}
    return Case(routes | {"/": html("", "/?album=0&photo=0")}, set(routes))


INNOCENT = [
    *(noindex_archive, archive_that_starts_with_known_posts, noindex_tags, first_dozen_gone),
    *(
        first_dozen_withdrawn,
        only_the_last_are_live,
        only_a_few_in_the_middle_are_live,
        prices_alone,
    ),
    *(few_reviews, numbered_tree, chain_of_short_quotes, all_name_the_home_page),
    *(one_good_action, first_pages_are_copies, same_manual_in_two_places),
    *(pagination_with_one_canonical, photos),
]


def missed(case, site):
    """The real pages that the server was not asked for, with a token or without."""
    asked = {re.sub(r"[?;]visit=\w+", "", path) for path in site.requested()}
    return case.real - asked
