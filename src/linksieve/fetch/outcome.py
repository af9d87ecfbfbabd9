"""What a reply means for its task, before its body is read. No I/O."""

import time
from http import HTTPStatus

from linksieve.fetch.response import HttpResponse
from linksieve.fetch.task import FetchResult, FetchTask
from linksieve.rules.verdicts import REDIRECT
from linksieve.store.records import PageFacts

_STATUS_NAMES = {status.value: f" {status.phrase}" for status in HTTPStatus}


def judge(task: FetchTask, response: HttpResponse, max_wait: float) -> FetchResult:
    facts = PageFacts("failed", status=response.status, content_type=response.media_type)
    facts.elapsed, facts.fetched_at = round(response.elapsed, 4), time.time()
    result = FetchResult(facts, cookies=response.cookies)
    if response.fault:
        facts.reason, facts.detail = response.fault.reason, response.fault.detail
        if response.fault.reason == "address":
            facts.state = "skipped"
    elif response.ok and response.is_html:
        facts.state = "fetched"
    elif response.ok:
        facts.state, facts.reason = "not_html", "content-type"
        facts.detail = (
            f"Content-Type is {response.media_type or 'missing, and the body is not HTML'}"
        )
    elif response.is_redirect:
        facts.state, result.location = "redirect", response.location(task.url)
        if result.location:
            facts.links = [(result.location, REDIRECT, "", "", None)]
        else:
            facts.state, facts.reason = "failed", "status"
            facts.detail = (
                f"redirects to '{response.header('location')!s:.200}', not an http(s) URL"
            )
    else:
        facts.reason = "status"
        facts.detail = f"HTTP {response.status}{_STATUS_NAMES.get(response.status or 0, '')}"
        result.unchanged = response.status == 304 and any(task.validators)

    result.retry = response.worth_retrying and not task.last_try
    if response.worth_retrying and (wait := response.retry_after()) is not None:
        if wait <= max_wait:
            result.retry_after = wait
        else:
            limit = f"max_wait ({max_wait:g} s)"
            facts.reason, result.retry = "limit", False
            facts.detail = f"{facts.detail}, with Retry-After {wait:.0f} s, over {limit}"
    if task.purpose == "head" and facts.state != "skipped":
        result.inconclusive = facts.state != "not_html" or response.media_type is None
    elif task.purpose == "probe":
        result.inconclusive = facts.state == "failed"
    return result
