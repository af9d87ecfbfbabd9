"""Which tasks are being fetched, and what the requests have spent of the page limits."""

from linksieve.core.frontier.policy import FetchPolicy
from linksieve.core.frontier.record import UrlRecord
from linksieve.core.frontier.table import UrlTable
from linksieve.core.rules.sieve import Ruling, Sieve
from linksieve.core.rules.verdicts import REQUESTED, Verdict
from linksieve.core.store import tasks, totals
from linksieve.core.store.reader import Reader


class Leases:
    """A leased task stays queued in the crawl file, so one that is never reported comes back."""

    def __init__(self, table: UrlTable, policy: FetchPolicy, sieve: Sieve) -> None:
        self.records: set[UrlRecord] = set()
        self._table = table
        self._policy = policy
        self._budgets = policy.budgets
        self._sieve = sieve

    def count_earlier_runs(self, facts: Reader) -> None:
        budgets = self._budgets
        if budgets.go_by_url:
            for url in tasks.requested_urls(facts):
                budgets.spend(1, url, self._sieve.ruling(url) if budgets.has_rules else None)
        else:
            nodes = totals.states(facts)
            budgets.spend(sum(nodes[state] for state in REQUESTED))

    def blocker(self, record: UrlRecord) -> Verdict | None:
        """What keeps an admitted task from being requested now."""
        if record.outcome and record.outcome.state == "skipped":
            return record.outcome
        policy = self._policy
        blocker = policy.forbids(record.request_url, needs_request=record.outcome is None)
        if (blocker := blocker or policy.too_deep(record.level)) or self._is_free(record):
            return blocker
        return self._budgets.over(record.url, self._rule(record))

    def take(self, record: UrlRecord) -> None:
        self.spend(record, 1)
        self.records.add(record)

    def release(self, record: UrlRecord) -> None:
        if record in self.records:
            self.records.remove(record)
            self.spend(record, -1)

    def spend(self, record: UrlRecord, pages: int) -> None:
        if not self._is_free(record):
            self._budgets.spend(pages, record.url, self._rule(record))

    def _rule(self, record: UrlRecord) -> Ruling | None:
        return record.ruling_by(self._sieve) if self._budgets.has_rules else None

    def _is_free(self, record: UrlRecord) -> bool:
        """max_pages counts URLs, so a second request for one is free. So is an outdated copy."""
        if record.is_copy:
            return True
        for other in self._table.family(record):
            if other is not record and (other in self.records or other.verdict.state in REQUESTED):
                return True
        return False
