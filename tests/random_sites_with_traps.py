"""Seeded sites, made of sections that have real pages and of sections that are traps.

Each section is a function of a random source and its folder. It gives a `Section`.
"""

import calendar
import itertools
import random
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from loopback import Reply, redirect
from trap_sites import NOINDEX, canonical, prose


class Page(NamedTuple):
    title: str
    text: str = ""
    links: tuple | list = ()  # each an href, or an href and its text
    head: str = ""


class Section(NamedTuple):
    start: str
    answer: Callable  # from a path and query to a Page, a Reply or None
    real: set[str]


def fixed(start, pages, real=None):
    return Section(start, pages.get, set(pages if real is None else real))


def article(path, *links, head=""):
    return Page(prose(path, 3), f"<p>{prose(path)}</p>", links, head)


def listed(paths):
    return [(path, prose(path, 3)) for path in paths]


def split(target):
    path, _, query = target.partition("?")
    return path, dict(parse_qsl(query))


def paged(chance, items, url_of):
    """A list's pages by their URLs. The link to the next has a number, a word, or `rel`."""
    size, style = chance.randint(3, 12), chance.choice(["number", "word"])
    parts = [items[at : at + size] for at in range(0, len(items), size)]
    return {
        url_of(n): [
            *listed(part),
            *([(url_of(n + 1), n + 1 if style == "number" else "Older")] * (n < len(parts))),
        ]
        for n, part in enumerate(parts, 1)
    }


# Sections with no trap


def blog(chance, root):
    spelling = chance.choice(["{}/{}", "{}/{}.html", "{}/?p={}", "{}/read?title={}"])
    posts = [spelling.format(root, prose((root, n), 1)) for n in range(chance.randint(20, 70))]
    pager, head = (
        chance.choice(["?page={}", "page/{}/", "?after={}00"]),
        chance.choice(["", NOINDEX]),
    )
    lists = paged(chance, posts, lambda n: f"{root}/" + pager.format(n) * (n > 1))
    pages = {url: Page("Archive", "", links, head) for url, links in lists.items()}
    return fixed(f"{root}/", pages | {post: article(post) for post in posts}, posts)


def numbered(chance, root):
    """Dull pages, in a chain or in a tree."""
    url = chance.choice([f"{root}/{{}}", f"{root}?id={{}}", f"{root}/show?sort=a&n={{}}"]).format
    first, count = chance.choice([1, 1900]), chance.randint(130, 220)
    line = chance.choice(["Entry {0}", "Entry {0}: {1}", "{1}"]).format
    onward = chance.choice([lambda n: [n + 1], lambda n: [2 * n + 1, 2 * n + 2]])
    pages = {
        url(first + n): Page(
            "Entries",
            line(first + n, prose((root, n), 3)),
            [url(first + m) for m in onward(n) if m < count],
        )
        for n in range(count)
    }
    return fixed(root, {root: Page("Index", "", [url(first)])} | pages, pages)


def gallery(chance, root):
    url = chance.choice([f"{root}/{{}}/{{}}", f"{root}?album={{}}&photo={{}}"]).format
    image = chance.choice(["/i{}-{}.jpg", "/image?album={}&id={}"]).format
    pages = {
        url(album, n): Page(
            "Gallery", f'<img src="{image(album, n)}">', [url(album, (n + 1) % 45), root]
        )
        for album in range(3)
        for n in range(45)
    }
    return fixed(root, {root: Page("Albums", "", [url(n, 0) for n in range(3)])} | pages, pages)


def versions(chance, root):
    """The same manual four times, with a few pages changed."""
    names = [prose((root, n), 1) for n in range(35)]
    pages, real = {root: Page("Manuals", "", [f"{root}/v1/{names[0]}"])}, []
    for version, (at, name) in itertools.product(range(1, 5), enumerate(names)):
        path, is_changed = f"{root}/v{version}/{name}", version == 1 or chance.random() < 0.05
        others = [f"{root}/v{n}/{name}" for n in range(1, 5) if at == 0]
        onward = [f"{root}/v{version}/{other}" for other in names[at + 1 : at + 3]]
        pages[path] = article(path if is_changed else name, *onward, *others)
        real += [path] * is_changed
    return fixed(root, pages, real)


def products(chance, root):
    """Few have reviews, and many are withdrawn."""
    reviews = chance.choice(["{}/reviews", "{}?tab=reviews"]).format
    paths = [f"{root}/{n}" for n in range(45)]
    pages, real = {root: Page("Stock", "", listed(paths))}, []
    for at, path in enumerate(paths):
        if at < 15:
            pages[path] = Page("Withdrawn", "No longer sold")
            continue
        is_reviewed = at > 30 and chance.random() < 0.2
        pages[path] = article(path, reviews(path))
        pages[reviews(path)] = (
            article(reviews(path)) if is_reviewed else Page("Reviews", "None yet")
        )
        real += [path, *[reviews(path)] * is_reviewed]
    return fixed(root, pages, real)


# Traps, most of them with real pages behind them

FILTERS = {
    "color": ["red", "blue", "green", "black"],
    "size": ["1", "2", "3", "4", "5"],
    "brand": ["acme", "zenith", "orbit", "nova"],
    "sort": ["name", "price", "age", "rating"],
}


def trackers(chance, root, sizes=(0, 0, 3, 25)):
    """Issues have namesakes in other projects, and the closed ones are behind a filter."""
    counts = {prose((root, n), 1): chance.choice(sizes) for n in range(6)}
    issues = {
        name: [f"{root}/{name}/issues/{n + 1}" for n in range(counts[name])] for name in counts
    }
    real = set(itertools.chain(*issues.values()))

    def answer(target):
        path, now = split(target)
        if path == root:
            return Page("Projects", "", [(f"{root}/{name}/issues", name) for name in counts])
        if path in real:
            return article(path)
        name, number = path.split("/")[2], int(now.pop("page", 1))
        shown = issues[name][::3] if now.get("state") == "closed" else issues[name]
        shown = [url for url in shown if "state" in now or url not in issues[name][::3]]
        shown = shown[:: -1 if "sort" in now else 1][: 2 if "size" in now else None]
        choices = FILTERS | {"state": ["closed"]}
        views = [now | {key: value} for key in choices for value in choices[key]]
        links = [f"{path}?{urlencode(sorted(view.items()))}" for view in views]
        following = (f"{path}?{urlencode(now | {'page': number + 1})}", number + 1)
        links += [following] * (len(shown) > 5 * number)
        return Page(f"Issues of {name}", "", [*listed(shown[5 * number - 5 : 5 * number]), *links])

    return Section(root, answer, real)


def facets(chance, root):
    items = [f"{root}-item/{n}" for n in range(25)]
    in_path, head = chance.random() < 0.4, chance.choice(["", "", NOINDEX, canonical(root)])

    def answer(target):
        if target in items:
            return article(target)
        chosen = re.findall(r"(\w+)[=~](\w+)", target)
        shown = random.Random(target).sample(items, len(items) >> len(chosen))
        heading = "Shirts " + " ".join(prose(value, 1) for _, value in chosen)
        joint = "/{}~{}" if in_path else "?&"[bool(chosen)] + "{}={}"
        left = [(key, v) for key in FILTERS if key not in dict(chosen) for v in FILTERS[key]]
        more = [(target + joint.format(key, value), value) for key, value in left]
        text = f"<h1>{heading}</h1><p>{len(shown)} results</p>"
        return Page(heading, text, [*listed(shown), *more], head * bool(chosen))

    return Section(root, answer, set(items))


def logins(chance, root):
    posts = [f"{root}/{prose((root, n), 1)}" for n in range(30)]

    def answer(target):
        links = [f"{root}/{form}?next={quote(target, safe='')}" for form in ("login", "join")]
        if "next=" in target:
            return Page("Sign in", "<h1>Sign in</h1>", links)
        return article(target, *links, *posts * (target == root))

    return Section(root, answer, set(posts))


def diary(chance, root):
    url = chance.choice([f"{root}/{{}}/{{:02}}", f"{root}?year={{}}&month={{}}"]).format
    start = 12 * 2030 + 5
    events = {start + chance.randint(-15, 15): f"{root}-event/{prose(n, 1)}" for n in range(4)}

    def month(number):
        return url(number // 12, number % 12 + 1)

    def answer(target):
        if target in events.values():
            return article(target)
        year, number = map(int, re.findall(r"-?\d+", target.removeprefix(root)))
        now, title = 12 * year + number - 1, f"{calendar.month_name[number]} {year}"
        event = [events[now]] if now in events else []
        return Page(title, f"<h1>{title}</h1>", [*listed(event), month(now - 1), month(now + 1)])

    return Section(month(start), answer, set(events.values()))


def endless_list(chance, root):
    posts = [f"{root}-post/{prose(n, 1)}" for n in range(32)]
    url = chance.choice([f"{root}?page={{}}", f"{root}/page/{{}}"]).format

    def answer(target):
        if target in posts:
            return article(target)
        n = int(re.search(r"\d*$", target.removeprefix(root))[0] or 1)
        links = [*listed(posts[8 * n - 8 : 8 * n]), (url(n + 1), n + 1)]
        return Page("Posts", f"<h1>Page {n}</h1>", links)

    return Section(root, answer, set(posts))


def sessions(chance, root):
    url = chance.choice(["{}?sid={:016x}", "{};sid={:016x}"]).format
    stories = [f"{root}/{prose((root, n), 1)}" for n in range(25)]

    def answer(target):
        at = stories.index(re.split("[?;]", target)[0])
        onward = [stories[n % 25] for n in (2 * at + 1, 2 * at + 2, 0, 1)]
        token = random.Random(target).getrandbits(64)
        return article(stories[at], *(url(story, token) for story in onward))

    return Section(stories[0], answer, set(stories))


def relative_links(chance, root):
    """The server gives its start page for any path that it does not know."""
    names = [prose((root, n), 1) for n in range(5)]
    real = {f"{root}/{name}/" for name in names[:2]}

    def answer(target):
        if not target.endswith("/"):
            return redirect(target + "/")
        return article(target if target in real else root, *(f"{name}/" for name in names))

    return Section(f"{root}/", answer, real)


SOUND = [blog, numbered, gallery, versions, products]
TRAPS = [trackers, facets, logins, diary, endless_list, sessions, relative_links]


def routes_of(sections, *, is_staging=False, timer=""):
    def answer(hit):
        page = Page("Home", "Welcome", [section.start for section in sections.values()])
        if hit.path != "/":
            section = sections.get(re.match(r"/(\w*)", hit.path)[1])
            page = section and section.answer(hit.path)
        if not isinstance(page, Page):
            return page or Reply(status=404)
        links = (link if isinstance(link, tuple) else (link, "link") for link in page.links)
        anchors = "".join(f'<li><a href="{href}">{text}</a>' for href, text in links)
        head = NOINDEX if is_staging else page.head
        body = f"{page.text}<ul>{anchors}</ul>{timer.format(random.randrange(1000))}"
        return (
            f"<!doctype html><title>{page.title}</title>{head}<nav><a href=/>Home</a></nav>{body}"
        )

    return {"*": answer}


def random_site(seed, *, traps):
    """Its routes, the paths of its real pages, and the names of its sections."""
    chance = random.Random(seed)
    makers = chance.sample(SOUND, 3) + chance.sample(TRAPS, traps)
    chance.shuffle(makers)
    sections = {make.__name__: make(chance, "/" + make.__name__) for make in makers}
    is_staging = chance.random() < 0.25
    timer = chance.choice(["", "<footer>Page: {}ms</footer>", "<p>Rendered in 0.{} s</p>"])
    real = set().union(*(section.real for section in sections.values()))
    return routes_of(sections, is_staging=is_staging, timer=timer), real, list(sections)
