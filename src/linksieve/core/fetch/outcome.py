"""What a response means for its task, before its body is read. No I/O."""

import json
import time
from http import HTTPStatus

from linksieve.core import urls
from linksieve.core.fetch.response import SNIFF_LENGTH, HttpResponse
from linksieve.core.fetch.task import FetchResult, FetchTask
from linksieve.core.parse.facts import Extras, PageFacts
from linksieve.core.parse.records import FoundLink, FragmentLink, Links
from linksieve.core.rules.challenges import CHALLENGE, challenge_in, is_challenge_url
from linksieve.core.rules.file_types import DOCUMENT_TYPES, JSON, document_type, may_be_document
from linksieve.core.rules.verdicts import REDIRECT

_JSON = int(Extras.JSON)  # flag arithmetic is slow
_STATUS_NAMES = {status.value: f" {status.phrase}" for status in HTTPStatus}
# Facts and links are read from these, so if a 304 changes one, the page is fetched again.
_PARSED_HEADERS = ("x-robots-tag", "refresh", "link")
_KEPT_HEADERS = frozenset({*_PARSED_HEADERS, "cache-control", "content-language"})


def judge(
    task: FetchTask, response: HttpResponse, max_wait: float, *, documents: bool = False
) -> FetchResult:
    facts = PageFacts("failed", status=response.status, content_type=response.media_type)
    facts.elapsed, facts.fetched_at = round(response.elapsed, 4), time.time()
    result = FetchResult(facts, cookies=response.cookies)
    if response.fault:
        facts.reason, facts.detail = response.fault.reason, response.fault.detail
        if response.fault.reason == "address":
            facts.state = "skipped"
    elif task.purpose in ("page", "file") and (challenge := _challenge(task, response)):
        facts.reason, facts.detail = CHALLENGE, challenge
    elif task.extras & _JSON and response.ok and response.is_json:
        facts.state, facts.content_type = "fetched", JSON
        _keep_headers(facts, response)
    elif documents and response.ok and (found := _document_type(task, response)):
        facts.state, facts.content_type = "fetched", found
        _keep_headers(facts, response)
    elif response.ok and response.is_html:
        facts.state = "fetched"
        _keep_headers(facts, response)
    elif response.status == 304 and task.validators:
        _keep_headers(facts, response)
        old, new = (json.loads(kept or "{}") for kept in (task.validators.headers, facts.headers))
        result.unchanged = all(old.get(n) == new[n] for n in _PARSED_HEADERS if n in new)
        result.ask_as = None if result.unchanged else "page"
    elif response.ok:
        facts.state, facts.reason = "not_html", "content-type"
        media_type = response.media_type or "missing, and the body is not HTML"
        is_binary = documents and response.body and media_type in DOCUMENT_TYPES
        facts.detail = (
            f"Content-Type is {media_type}{', but the body is binary' if is_binary else ''}"
        )
    elif response.is_redirect:
        facts.state, result.location = "redirect", response.location(task.url)
        named = response.header("location") or ""
        if result.location and task.extras & Extras.RENDERED:
            # A browser keeps its fragment through a redirect that names none.
            result.location += urls.route_of(named if "#" in named else task.url)
        if result.location:
            facts.links = Links.of([FoundLink(result.location, REDIRECT)])
            if "#" in named and task.extras & Extras.REFERENCES:
                fragment = urls.in_header(named.partition("#")[2])
                facts.fragment_links = [FragmentLink(urls.identity(result.location), fragment, "")]
        else:
            facts.state, facts.reason = "failed", "status"
            facts.detail = f"redirects to '{named:.200}', not an http(s) URL"
    else:
        facts.reason = "status"
        facts.detail = f"HTTP {response.status}{_STATUS_NAMES.get(response.status or 0, '')}"

    result.retry = response.worth_retrying and not task.last_try
    if response.worth_retrying and (wait := response.retry_after()) is not None:
        result.retry_after = wait
        result.retry |= wait > max_wait  # it waits for a later run
    if response.needs_http1:
        result.ask_as = task.purpose
    elif task.purpose == "head" and facts.state != "skipped":
        is_unsure = may_be_document(response.media_type) if documents else not response.media_type
        result.ask_as = "page" if facts.state != "not_html" or is_unsure else None
    elif task.purpose == "probe" and facts.state == "failed":
        result.ask_as = "probe-get"
    return result


def _document_type(task: FetchTask, response: HttpResponse) -> str | None:
    if response.body is None:
        return None
    found = document_type(response.media_type, task.url, response.body[:SNIFF_LENGTH])
    return None if response.media_type is None and response.is_html else found


def _challenge(task: FetchTask, response: HttpResponse) -> str | None:
    location = response.location(task.url) if response.is_redirect else None
    if location and is_challenge_url(location) and not is_challenge_url(task.url):
        return "a robot challenge, by its redirect to a captcha"
    return challenge_in(response.status, response.headers)


def _keep_headers(facts: PageFacts, response: HttpResponse) -> None:
    facts.etag, facts.last_modified = response.header("etag"), response.header("last-modified")
    if names := _KEPT_HEADERS.intersection(response.headers):
        kept = {name: ", ".join(response.headers[name]) for name in names}
        facts.headers = json.dumps(kept, sort_keys=True)
