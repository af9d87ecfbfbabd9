"""The moves that a task's verdict may make. The tests check each change against this table."""

from typing import Literal

from linksieve.core.rules.verdicts import Step, Verdict

Stage = Literal["new", "refused", "queued", "declined", "answered"]

# A task that was admitted is never refused by the sieve again. A replay starts every task anew.
LEGAL_MOVES: dict[Stage, set[Stage]] = {
    "new": {"refused", "queued", "declined", "answered"},
    # The sieve refused each link so far. Another link may pass more of its steps, or all.
    "refused": {"refused", "queued", "declined", "answered"},
    "queued": {"queued", "declined", "answered"},
    # It was stopped just before its request, as by robots.txt or a learned rule.
    "declined": {"queued", "declined", "answered"},
    # A failure may be asked for again, and a redirect may turn out to be a loop.
    "answered": {"queued", "answered"},
}


def is_legal(old: Verdict, new: Verdict) -> bool:
    before, after = _stage(old), _stage(new)
    return after in LEGAL_MOVES[before] and (after != "refused" or new.step >= old.step)


def _stage(verdict: Verdict) -> Stage:
    if verdict.state != "skipped":
        return "queued" if verdict.state == "queued" else "answered"
    if verdict.step == Step.NONE:
        return "new"
    return "refused" if verdict.step < Step.FETCH else "declined"
