"""What a reply means for its task, before its body is read. No I/O."""

import time
from http import HTTPStatus

from linksieve.rules.verdicts import REDIRECT
from linksieve.store.records import PageFacts
from linksieve.visit.reply import Reply
from linksieve.visit.task import Task, Visit

_STATUS_NAMES = {status.value: f" {status.phrase}" for status in HTTPStatus}


def judge(task: Task, reply: Reply, max_wait: float) -> Visit:
    facts = PageFacts("failed", status=reply.status, content_type=reply.media_type)
    facts.elapsed, facts.fetched_at = round(reply.elapsed, 4), time.time()
    visit = Visit(facts, cookies=reply.cookies)
    if reply.fault:
        facts.reason, facts.detail = reply.fault.reason, reply.fault.detail
        if reply.fault.reason == "address":
            facts.state = "skipped"
    elif reply.ok and reply.is_html:
        facts.state = "fetched"
    elif reply.ok:
        facts.state, facts.reason = "not_html", "content-type"
        facts.detail = f"Content-Type is {reply.media_type or 'missing, and the body is not HTML'}"
    elif reply.is_redirect:
        facts.state, visit.location = "redirect", reply.location(task.url)
        if visit.location:
            facts.links = [(visit.location, REDIRECT, "", "", None)]
        else:
            facts.state, facts.reason = "failed", "status"
            facts.detail = f"redirects to '{reply.header('location')!s:.200}', not an http(s) URL"
    else:
        facts.reason = "status"
        facts.detail = f"HTTP {reply.status}{_STATUS_NAMES.get(reply.status or 0, '')}"
        visit.unchanged = reply.status == 304 and any(task.validators)

    visit.retry = reply.worth_retrying and not task.last_try
    if reply.worth_retrying and (wait := reply.retry_after()) is not None:
        if wait <= max_wait:
            visit.retry_after = wait
        else:
            limit = f"max_wait ({max_wait:g} s)"
            facts.reason, visit.retry = "limit", False
            facts.detail = f"{facts.detail}, with Retry-After {wait:.0f} s, over {limit}"
    if task.purpose == "head" and facts.state != "skipped":
        visit.inconclusive = facts.state != "not_html" or reply.media_type is None
    elif task.purpose == "probe":
        visit.inconclusive = facts.state == "failed"
    return visit
