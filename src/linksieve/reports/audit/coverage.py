"""What an audit could not see, in sentences."""

from collections import Counter
from collections.abc import Iterable, Iterator

from linksieve.core import urls
from linksieve.core.text import counted
from linksieve.extensions.sitemaps import ALL_READ
from linksieve.extensions.stored_spider import StoredSpider
from linksieve.reports.audit.check import Check
from linksieve.reports.audit.resources import awaiting_check
from linksieve.reports.audit.site import Site, is_our_failure

_UNFINISHED = {
    None: "The crawl is still running, or was killed.",
    "max-pages": "The crawl stopped at its limit of pages.",
    "max-depth": "The crawl stopped at its limit of depth.",
    "time-limit": "The crawl stopped at its time limit.",
    "blocked": "The crawl stopped because some hosts could not be crawled.",
    "stopped": "The crawl was stopped by user code.",
    "login": "The crawl stopped because the site asked for a login.",
    "interrupted": "The crawl was interrupted.",
}
_HELD_BY_HOST = ("host-down", "robots", "retry-after")
_PLURALS = {"media": "media files"}


def can_run(site: Site, check: Check) -> bool:
    has_facts = set(check.needs) <= set(site.meta.facts)
    return has_facts and (site.settings.audit or not check.audit_only)


def outage(site: Site) -> str | None:
    """What kept the crawl from the site, if no limit of the user's did."""
    meta = site.meta
    if meta.stop_reason in (None, "interrupted", "login"):
        return _UNFINISHED[meta.stop_reason]
    if site.unpublished:
        return site.unpublished
    if not site.fetched and meta.stop_reason != "max-pages":
        return "No page was read."
    if meta.has_failed:
        return "The site turned the last run away, or did not answer it."
    # A link to a host that has never answered is only broken.
    own = {urls.origin_of(url) for url in (*meta.start_urls, *(p.url for p in site.fetched))}
    held = ((p.url, p.detail) for p in site.nodes if p.reason in _HELD_BY_HOST)
    missed = [*held, *site.queries.unanswered_pages()]
    if missed := [(url, why) for url, why in missed if urls.origin_of(url) in own]:
        url, why = missed[0]
        return f"The site gave no answer for {counted(len(missed), 'page')}, such as {url} ({why})."
    return None


def gaps(site: Site) -> Iterator[str]:
    """Each way in which a limit or a failure left the findings incomplete."""
    yield from _little_seen(site)
    if site.meta.stop_reason != "done":
        queued = sum(page.state == "queued" for page in site.nodes)
        left = f" Not requested: {counted(queued, 'URL')}." if queued else ""
        yield _UNFINISHED[site.meta.stop_reason] + left
        if site.settings.check_links and (waiting := list(awaiting_check(site))):
            kinds = Counter(resource.kind for resource in waiting)
            listed = ", ".join(counted(n, kind, _PLURALS.get(kind)) for kind, n in kinds.items())
            advice = "Export the resources for a list of them."
            yield f"Not checked: {listed}, such as {waiting[0].url}. {advice}"
    if site.unpublished:
        yield site.unpublished
    if site.meta.updating or site.meta.refreshing:
        yield "Stored pages are being fetched again, so some findings are from old copies."
    if site.stale_pages:
        yield f"Audited from an old copy, as fetching failed: {counted(site.stale_pages, 'page')}."
    if site.meta.unanswered:
        yield f"Not answered: {counted(site.meta.unanswered, 'request')}. Crawl again to retry."
    if trapped := sum(page.reason == "trap" for page in site.pages.values() if not page.status):
        yield f"Left out, as too long or repeating themselves: {counted(trapped, 'URL')}."
    if learned := sum(page.reason == "learned" for page in site.pages.values()):
        left_out = f"Left out, as pages like them added nothing: {counted(learned, 'URL')}."
        yield f"{left_out} Crawl with --no-learn-rules for those."
    if unread := [page for page in site.nodes if is_our_failure(page)]:
        first = unread[0]
        yield f"Not read: {counted(len(unread), 'page')}, such as {first.url} ({first.detail})."
    for source, what in (("limit", "page"), ("sitemap", "sitemap"), ("style sheet", "style sheet")):
        if problems := site.queries.problems(source):
            count, url = len(problems), min(problems)
            yield f"Not read in full: {counted(count, what)}, such as {url} ({problems[url]})."


def notes(site: Site, checks: Iterable[Check]) -> Iterator[str]:
    """Each thing that the crawl's settings left unchecked."""
    yield from _unchecked_links(site)
    if not site.settings.sitemap:
        yield "No sitemap was read, so orphans cannot be found. Crawl with --sitemap for those."
    elif not site.meta[ALL_READ]:
        yield "Not every sitemap was read, so a page may be in one that the audit does not know."
    elif not (site.sitemaps_of or site.queries.problems("sitemap")):
        yield "The site has no sitemap, so nothing was checked against one."
    if left_out := [check for check in checks if not can_run(site, check)]:
        some = " and ".join(check.heading.lower() for check in left_out[-2:])
        kinds = counted(len(left_out), "kind")
        yield f"Not checked: {kinds} of fault, such as {some}. Crawl with --audit for those."
    if site.closed_by:
        yield "Search engines are kept from the whole site, so it was checked as if it were live."
    named = (page.canonical_url for page in site.fetched if page.canonical_url)
    canonicals = list(filter(site.sieve.is_outside, named))
    if 2 * len(canonicals) > len(site.fetched):
        advice = " Give its URL with --site-url." if site.settings.site_url else ""
        yield (
            f"Most pages name another site as canonical, such as {canonicals[0]}, so they were "
            f"not checked for duplicates, descriptions or hreflang.{advice}"
        )


def _little_seen(site: Site) -> Iterator[str]:
    read = len(site.fetched)
    blocked = sum(page.reason == "robots" for page in site.pages.values())
    if not read:
        start = site.pages[min(site.starts)] if site.starts else None
        last = start and site.by_url.get(site.final_url(start.url), start)
        cause = f": {last.url} ({last.detail})" if last and last.detail else ""
        yield f"No page was read{cause}."
    elif blocked > read:
        yield f"Only {counted(read, 'page')} read: robots.txt disallows {counted(blocked, 'URL')}."
    if 2 * (shells := sum(bool(page.script_shell) for page in site.fetched)) > read:
        is_scrapy = StoredSpider.of(site.meta).is_scrapy
        advice = "Scrapy runs no scripts" if is_scrapy else "Use --render"
        yield f"Empty until a script fills them: {counted(shells, 'page')}. {advice}."


def _unchecked_links(site: Site) -> Iterator[str]:
    skipped = [page for page in site.pages.values() if page.state == "skipped"]
    if not site.settings.check_links:
        unknown = len({url for _, url, chain in site.canonicals() if chain.outcome == "unknown"})
        left = [counted(len(skipped), "skipped URL")] if skipped else []
        left += [counted(unknown, "canonical URL")] if unknown else []
        listed = ", ".join([*left, "images, scripts, styles and #fragments"])
        yield f"Not checked: {listed}. Crawl with --check-links for those."
        return
    barred = {url for url, probe in site.probes.items() if probe.state == "skipped"}
    on_this_host = (url for url in barred if site.settings.is_on_disk(urls.origin_of(url)))
    if beside := set(filter(site.sieve.is_outside, on_this_host)):
        yield f"Not checked, on this host but outside the folder: {counted(len(beside), 'link')}."
        barred -= beside
    barred.update(page.url for page in skipped if page.reason in ("robots", "address"))
    if barred:
        causes = "robots.txt, a private address or too many redirects"
        yield f"Not checked, because of {causes}: {counted(len(barred), 'link')}."
