"""What became of one URL, and why."""

import json
from dataclasses import dataclass, field

from linksieve import urls
from linksieve.errors import InputError
from linksieve.graph.stored import StoredCrawl
from linksieve.rules.verdicts import REDIRECT
from linksieve.text import moment

_MOST_NEAREST = 5
_COLUMNS = "id, state, reason, detail, depth, status"


@dataclass(frozen=True)
class Explanation:
    """`state` is `unseen` for a URL that the crawl never met."""

    url: str
    state: str
    reason: str | None
    detail: str | None
    referrers: list[str] = field(default_factory=list)
    # The URLs along a shortest way from a start URL, ending with this one.
    path: list[str] = field(default_factory=list)
    depth: int | None = None
    response_status: int | None = None
    # For an unseen URL, known ones that it may have been meant as.
    nearest: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def explain(crawl: StoredCrawl, typed: str) -> Explanation:
    url = crawl.identify(typed)
    if url is None:
        raise InputError(f"'{typed}' is not an http or https URL")
    row = crawl.url_row(url, _COLUMNS)
    if row is None and isinstance(rewritten := crawl.sieve.rewrite(url, "a"), str):
        url = urls.identity(rewritten)
        row = crawl.url_row(url, _COLUMNS)
    if row is None:
        return _unseen(crawl, url)
    task, state, reason, detail, depth, status = row
    links = list(crawl.links_to(url))
    path = _path_to(crawl, task)
    if not path and (reached := [link for link in links if link[5] is not None]):
        nearest_page = min(reached, key=lambda link: link[5])[0]
        path = [*_path_to(crawl, crawl.url_row(nearest_page, "id")[0]), url]
    problems = crawl.reader.rows(
        "SELECT source, message FROM problems WHERE task IN (SELECT id FROM tasks WHERE url = ?)",
        url,
    )
    return Explanation(
        *(url, state, reason, detail if state == "skipped" else _story(crawl, url, state, detail)),
        list(dict.fromkeys(link[0] for link in links if link[0] != url or link[2] == REDIRECT)),
        *(path, depth, status),
        problems=[f"{source}: {message}" for source, message in problems],
    )


def _path_to(crawl: StoredCrawl, task: int) -> list[str]:
    path: list[str] = []
    sql = "SELECT url, parent FROM verdicts JOIN tasks ON id = task WHERE id = ? AND depth NOT NULL"
    while row := crawl.reader.row(sql, task):
        url, task = row
        if url in path[:-1]:  # only a damaged file could go round
            break
        if url not in path:
            path.append(url)
    return path[::-1]


def _story(crawl: StoredCrawl, url: str, state: str, detail: str | None) -> str:
    """For a node: what came of it, and what let it in."""
    parts = [detail] if detail else []
    failure, since = crawl.url_row(url, "stale, stale_since")
    if failure:
        parts.append(f"stale: an earlier copy, kept since {moment(since)} after {failure}")
    if state == "redirect":
        parts += [
            f"redirects to {link[1]}" for link in crawl.links_from(url) if link[2] == REDIRECT
        ]
    elif state == "queued" and not detail:
        parts.append("waiting for its turn")
    tasks = "(SELECT id FROM tasks WHERE url = ?)"
    seeds = crawl.reader.rows(f"SELECT DISTINCT sitemap FROM seeds WHERE task IN {tasks}", url)
    parts += [f"listed in {sitemap}" if sitemap else "a start URL" for (sitemap,) in seeds]
    claims = crawl.reader.rows(
        f"SELECT claim FROM verdicts WHERE task IN {tasks} AND claim NOT NULL", url
    )
    for rule in dict.fromkeys(json.loads(claim).get("rule") for (claim,) in claims):
        if rule is not None:
            parts.append(f"claimed by {crawl.meta.spider_rules[rule]}")
    ruling = crawl.sieve.ruling(url)
    if ruling.rule:
        verb = "admitted by" if ruling.rule.should_scan else "matches"
        parts.append(f"{verb} {ruling.label}")
    if crawl.sieve.filters and not (ruling.rule and ruling.rule.should_scan):
        parts += [
            f"accepted by {each.detail}"
            for each in crawl.sieve.filters.opinions(url)
            if each.admits
        ]
    return "; ".join(parts) or "no rule refuses it"


def _unseen(crawl: StoredCrawl, url: str) -> Explanation:
    ruling = crawl.sieve.ruling(url)
    if refused := ruling.first_refusal():
        would = f"skip it ({refused.reason}: {refused.detail})"
    elif line := _robots_line(crawl, url):
        would = f"admit it, but not {line}"
    else:
        would = f"admit it, by {ruling.label}" if ruling.rule else "admit it"
    sql = "SELECT 1 FROM visits JOIN tasks ON id = task WHERE url = ? AND state != 'skipped'"
    if crawl.reader.value(sql, url):
        reason, story = (
            "unlinked",
            "an earlier run requested it, but no crawled page now links to it",
        )
    else:
        reason, story = None, "no crawled page links to it"
    detail = f"{story}; the rules would {would}"
    return Explanation(url, "unseen", reason, detail, nearest=_nearest(crawl, url))


def _robots_line(crawl: StoredCrawl, url: str) -> str | None:
    from linksieve.rules.robots import Robots

    content = crawl.reader.value("SELECT robots FROM origins WHERE origin = ?", urls.origin_of(url))
    if not (content and crawl.settings.respect_robots):
        return None
    return Robots(content, crawl.settings.user_agent).refuses(url)


def _nearest(crawl: StoredCrawl, url: str) -> list[str]:
    """Known URLs that differ only in scheme, www., case, a final slash, index.html or the query."""
    wanted = _loosely(url)
    ending = wanted.rpartition("/")[2].removeprefix("www.")
    sql = """SELECT url FROM tasks WHERE instr(lower(url), ?)
             AND EXISTS (SELECT 1 FROM verdicts WHERE task = id AND node = id)"""
    alike = [known for (known,) in crawl.reader.rows(sql, ending) if _loosely(known) == wanted]
    query = url.partition("?")[2].lower()
    alike.sort(key=lambda known: known.partition("?")[2].lower() != query)
    return alike[:_MOST_NEAREST]


def _loosely(url: str) -> str:
    address = url.lower().partition("://")[2].partition("?")[0]
    return address.removeprefix("www.").removesuffix("index.html").rstrip("/")
