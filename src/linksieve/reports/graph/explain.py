"""What became of one URL, and why."""

from dataclasses import dataclass, field

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.rules.robots import Robots
from linksieve.core.rules.tokens import without_tokens
from linksieve.core.rules.verdicts import REDIRECT, REQUESTED
from linksieve.core.store import fates, schedule
from linksieve.core.store.records import Probe
from linksieve.core.text import moment
from linksieve.reports.graph.stored import StoredCrawl

_MOST_NEAREST = 5
_MOST_WAYS = 100  # of the pages that load an asset, to find a short way to it


@dataclass(frozen=True)
class Explanation:
    """`state` is `asset` for what pages only load, and `unseen` for a URL that was never met."""

    url: str
    state: str
    reason: str | None
    detail: str | None
    referrers: list[str] = field(default_factory=list)
    # The URLs along a shortest way from a start URL, ending with this one.
    path: list[str] = field(default_factory=list)
    depth: int | None = None
    response_status: int | None = None
    # For an unseen URL, similar known URLs that the user may have meant.
    nearest: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # When an update with `due` will next request it. None before the crawl's first update.
    due: str | None = None
    link_check: str | None = None  # what came of it, for a URL that the crawl did not fetch


def explain(crawl: StoredCrawl, typed: str) -> Explanation:
    url = crawl.identify(typed)
    if url is None:
        raise InputError(f"'{typed}' is not an http or https URL")
    reader = crawl.reader
    fate = fates.fate_of(reader, url)
    if fate is None and crawl.meta.credentials:
        fate = fates.fate_of(reader, url := without_tokens(url))
    if fate is None and isinstance(rewritten := crawl.sieve.rewrite(url, "a"), str):
        fate = fates.fate_of(reader, url := urls.identity(rewritten))
    if fate is None:
        return _asset(crawl, crawl.identify(typed) or url) or _unseen(crawl, url)
    probe = None if fate.state in REQUESTED else fates.probe_of(reader, url)
    links = list(crawl.links_to(url))
    path = fates.path_to(reader, url)
    if not path and (reached := [link for link in links if link.source_depth is not None]):
        nearest = min(reached, key=lambda link: link.source_depth or 0)
        path = [*fates.path_to(reader, nearest.source), url]
    referrers = (link.source for link in links if link.source != url or link.kind == REDIRECT)
    loaders = (source for source, _ in fates.uses_as_asset(reader, url))
    return Explanation(
        url,
        fate.state,
        fate.reason,
        fate.detail if fate.state == "skipped" else _story(crawl, url, fate),
        list(dict.fromkeys([*referrers, *loaders])),
        path,
        fate.depth,
        probe.status if probe else fate.status,
        problems=[f"{each.source}: {each.message}" for each in fates.problems_of(reader, url)],
        due=_due(crawl, fate),
        link_check=probe and _checked(probe),
    )


def _asset(crawl: StoredCrawl, url: str) -> Explanation | None:
    """Or any other URL that only a link check has met, such as a redirect's later hop."""
    uses, probe = fates.uses_as_asset(crawl.reader, url), fates.probe_of(crawl.reader, url)
    if not (uses or probe):
        return None
    sources = [source for source, _ in uses]
    ways = (fates.path_to(crawl.reader, source) for source in sources[:_MOST_WAYS])
    way = min(filter(None, ways), key=len, default=[])
    refused = crawl.sieve.ruling(url).bar_to_link_check
    unchecked = f"not checked: {refused.detail}" if refused else "not checked yet"
    kind, status = uses[0][1] if uses else "link", probe and probe.status
    why = "the site loads or names it" if uses else "a link check was led to it"
    found = url, "asset", kind, why, sources, way and [*way, url], None, status
    return Explanation(*found, link_check=_checked(probe) if probe else unchecked)


def _checked(probe: Probe) -> str:
    if probe.state == "skipped":
        return f"not checked: {probe.detail}"
    answer = f"redirects to {probe.location}" if probe.location else f"HTTP {probe.status}"
    return probe.wall or probe.detail or answer


def _due(crawl: StoredCrawl, fate: fates.Fate) -> str | None:
    visit = schedule.next_visit(crawl.reader, fate.id, crawl.settings.max_age * schedule.DAY)
    if visit is None or fate.state not in REQUESTED:
        return None
    if fate.depth == 0 or fate.stale:
        return "in every update" if fate.depth == 0 else "in the next update"
    sooner = ", or when its lastmod in the sitemap moves" if visit.follows_sitemap else ""
    return f"from {moment(visit.due_at)}{sooner}"


def _story(crawl: StoredCrawl, url: str, fate: fates.Fate) -> str:
    """For a URL that was not skipped: what happened to it, and which rules admitted it."""
    parts = [fate.detail] if fate.detail else []
    if fate.stale:
        since = moment(fate.stale_since)
        parts.append(f"stale: an earlier copy, kept since {since} after {fate.stale}")
    if fate.state == "redirect":
        parts += [f"redirects to {hop.target}" for hop in crawl.links(url) if hop.kind == REDIRECT]
    elif fate.state == "queued" and not fate.detail:
        parts.append("waiting in the queue")
    sitemaps = fates.sitemaps_of(crawl.reader, url)
    parts += [f"listed in {sitemap}" if sitemap else "a start URL" for sitemap in sitemaps]
    # A link from an earlier run may name a rule that the spider no longer has.
    labels, rules = crawl.spider.rules, fates.link_rules_of(crawl.reader, url)
    parts += [f"matched by {labels[rule]}" for rule in rules if rule < len(labels)]
    ruling = crawl.sieve.ruling(url)
    if ruling.rule:
        verb = "admitted by" if ruling.rule.should_scan else "matches"
        parts.append(f"{verb} {ruling.label}")
    if crawl.sieve.filters and not ruling.is_forced:
        opinions = crawl.sieve.filters.opinions(url)
        parts += [f"accepted by {each.detail}" for each in opinions if each.admits]
    return "; ".join(parts) or "no rule refuses it"


def _unseen(crawl: StoredCrawl, url: str) -> Explanation:
    ruling = crawl.sieve.ruling(url)
    if refused := ruling.first_refusal():
        would = f"skip it ({refused.reason}: {refused.detail})"
    elif line := _robots_line(crawl, url):
        would = f"admit it, but not {line}"
    else:
        would = f"admit it, by {ruling.label}" if ruling.rule else "admit it"
    reason, story = None, "no crawled page links to it"
    if fates.was_requested(crawl.reader, url):
        reason = "unlinked"
        story = "an earlier run requested it, but no crawled page now links to it"
    detail = f"{story}; the rules would {would}"
    return Explanation(url, "unseen", reason, detail, nearest=_nearest(crawl, url))


def _robots_line(crawl: StoredCrawl, url: str) -> str | None:
    content, settings = fates.robots_of(crawl.reader, urls.origin_of(url)), crawl.settings
    return Robots(content, settings.user_agent).refuses(url) if settings.respect_robots else None


def _nearest(crawl: StoredCrawl, url: str) -> list[str]:
    """Known URLs that differ only in scheme, www., case, a final slash, index.html or the query."""
    wanted = _loosely(url)
    ending = wanted.rpartition("/")[2].removeprefix("www.")
    alike = [each for each in fates.urls_with(crawl.reader, ending) if _loosely(each) == wanted]
    query = url.partition("?")[2].lower()
    alike.sort(key=lambda known: known.partition("?")[2].lower() != query)
    return alike[:_MOST_NEAREST]


def _loosely(url: str) -> str:
    address = url.lower().partition("://")[2].partition("?")[0]
    return address.removeprefix("www.").removesuffix("index.html").rstrip("/")
