import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from linksieve.cli.flags import AsJson, ConfigFile, chosen_settings, standard_input, with_settings
from linksieve.cli.output import say, show, show_json
from linksieve.core import system, urls
from linksieve.core.errors import InputError
from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.settings.config import Config
from linksieve.core.settings.model import Settings
from linksieve.core.settings.sieve import build_sieve
from linksieve.core.text import counted
from linksieve.core.urls import typed_url
from linksieve.nutch.loading import chosen_nutch
from linksieve.reports.diagnose.check import Checker, CheckResult
from linksieve.reports.diagnose.review import hit_lines, lint_before, review_rules
from linksieve.reports.diagnose.whatif import WhatIf, rules_over, what_if
from linksieve.reports.graph.graph import Graph
from linksieve.reports.graph.stored import StoredCrawl

_OF_JUDGING = (
    *("include", "exclude", "nutch_conf", "allowed_domains", "follow_links", "respect_nofollow"),
    *("drop_params", "skip_extensions", "max_pages", "max_pages_per_host", "max_depth"),
    "respect_robots",
    *("max_url_length", "max_segment_repeats", "max_redirects", "learn_rules", "documents"),
)
_EXAMPLES = 5


@with_settings(only=_OF_JUDGING)
def command(
    typed_urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="URL", help="URLs to try. With none, or -, standard input is read."),
    ] = None,
    config: ConfigFile = None,
    against: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Replay this crawl under the rules, and show what changes."
        ),
    ] = None,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Try rules with no network: on URLs, on the config's own tests, or on a stored crawl."""
    chosen, file = chosen_settings(config, flags)
    given = Settings.checked(chosen)
    if against:
        with Graph.open(against) as graph:
            crawl = graph.stored
            settings, sieve, warnings = rules_over(crawl, given)
            starts = list(crawl.reader.start_urls())
            sieve.widen_scope(*crawl.meta.joined_origins)
            if not typed_urls:
                _show_replay(crawl, given, as_json)
    else:
        starts = [typed_url(typed, str(config)) for typed in file.start_urls]
        nutch, _ = chosen_nutch(given)
        settings, sieve = given, build_sieve(given, starts, nutch)
        warnings = nutch.warnings if nutch else []
    say(*(f"warning: {each}" for each in [*warnings, *lint_before(sieve, settings, starts)]))

    checker = Checker(sieve, settings, starts)
    has_other_work = bool(against or file.must_crawl or file.must_skip)
    if typed_urls == ["-"] or (not typed_urls and _is_piped(must_not_wait=has_other_work)):
        lines = (line.strip() for line in standard_input().split("\n"))
        typed_urls = [line.partition("\t")[0] for line in lines if line and line[0] != "#"]
    elif not (typed_urls or chosen or has_other_work):
        raise InputError("nothing to check: give URLs, --config or --against")
    for typed in typed_urls or ():
        result = checker.check(_whole(typed, starts))
        if as_json:
            show_json(asdict(result) | {"steps": [step._asdict() for step in result.steps]})
        else:
            show(*map(with_readable_urls, _result_lines(result)))
    raise typer.Exit(0 if _passes_tests(checker, file, starts) else 1)


def _is_piped(*, must_not_wait: bool) -> bool:
    """A CI job's standard input may be a pipe that nobody ever writes to or closes."""
    if sys.stdin is None or sys.stdin.isatty():
        return False
    if not must_not_wait or system.has_input(sys.stdin, 0.5):
        return True
    say("note: nothing came on standard input; give - as the URL to wait for it")
    return False


def _whole(typed: str, starts: list[str]) -> str:
    """Resolve a bare path against the first start URL."""
    return (urls.join(typed, starts[0]) or typed) if starts and typed.startswith("/") else typed


def _result_lines(result: CheckResult) -> Iterator[str]:
    yield f"{'crawl' if result.admitted else 'skip '} {result.url}"
    for step in result.steps:
        yield f"      {step.step:<10} {step.outcome}: {step.detail}"
    if not result.steps:
        yield f"      {result.detail}"
    if result.admitted:
        follows = "its links are followed" if result.follows_links else "its links are not followed"
        yield f"      {'then':<10} priority {result.priority}; {follows}; edges {result.edge}"


def _passes_tests(checker: Checker, file: Config, starts: list[str]) -> bool:
    tests = [(url, True) for url in file.must_crawl] + [(url, False) for url in file.must_skip]
    failed = 0
    for url, must_crawl in tests:
        whole = typed_url(_whole(url, starts), "must_crawl" if must_crawl else "must_skip")
        result = checker.check(whole + urls.route_of(url))
        if result.admitted != must_crawl:
            failed += 1
            wanted = "crawled, but is skipped" if must_crawl else "skipped, but is crawled"
            say(f"FAIL {result.url} must be {wanted}: {result.detail}")
    if tests:
        say(f"Rule tests: {len(tests) - failed} passed, {failed} failed")
    return not failed


def _show_replay(crawl: StoredCrawl, given: Settings, as_json: bool) -> None:
    if not given.model_fields_set:  # no new rules to try, so the stored ones are reviewed
        review = review_rules(crawl)
        say(*(f"warning: {warning}" for warning in review.warnings))
        if as_json:
            for hits in review.hits:
                show_json(asdict(hits))
        else:
            show(*hit_lines(review) if review.hits else ["This crawl had no rules."])
        return
    outcome = what_if(crawl, given)
    if as_json:
        for change, groups in (("gained", outcome.gained), ("lost", outcome.lost)):
            for cause, found in groups.items():
                for url in found:
                    show_json({"change": change, "url": url, "detail": cause})
        say(*_edge_lines(outcome))
    else:
        show(*map(with_readable_urls, _what_if_lines(outcome)), *_edge_lines(outcome))
    caveats = outcome.caveats + [
        f"{name} was not given, so its stored value applies"
        for name in ("url_rules", "edge_rules", "include", "exclude")
        if name in crawl.meta.settings and name not in given.model_fields_set
    ]
    (say if as_json else show)(*(f"note: {caveat}" for caveat in caveats))


def _what_if_lines(outcome: WhatIf) -> Iterator[str]:
    for change, groups in (("gained", outcome.gained), ("lost", outcome.lost)):
        yield f"{counted(sum(map(len, groups.values())), 'page')} {change}"
        for cause, found in sorted(groups.items(), key=lambda group: -len(group[1])):
            yield f"{len(found):>8,}  {cause}"
            yield from (f"{'':<12}{url}" for url in found[:_EXAMPLES])
            if len(found) > _EXAMPLES:
                yield f"{'':<12}and {len(found) - _EXAMPLES:,} more (--json lists them)"


def _edge_lines(outcome: WhatIf) -> Iterator[str]:
    for change, groups in (("gained", outcome.edges_gained), ("lost", outcome.edges_lost)):
        if groups:
            yield f"{counted(sum(groups.values()), 'edge')} {change} between the pages that stay"
            yield from (f"{count:>8,}  {cause}" for cause, count in groups.items())
