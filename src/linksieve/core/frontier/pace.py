"""`delay="auto"`: finding the pace that a host bears, from its latency and its refusals."""

import math
from dataclasses import dataclass

SHORTEST_GAP = 0.05  # seconds: the ceiling is 20 requests a second for a domain
_FIRST_GAP, _LONGEST_GAP = 1.0, 60.0
_GROWTH = 0.5  # of the rate in a second, until the first refusal
_CREEP = 0.0005  # of the rate with each answer after that, so that refusals are rare
_DEEP_CUT, _CUT = 0.75, 0.88  # of the rate, at the first refusal and at a later one
_OUTAGE = 6  # refusals in a row


@dataclass(slots=True)
class AutoPace:
    _gap: float = _FIRST_GAP
    _latency: float = 0.0  # a moving average
    _least_latency: float = math.inf
    _cut_at: float = -math.inf
    _cuts_in_a_row: int = 0
    _answers_in_a_row: int = 0
    _is_searching: bool = True

    @property
    def gap(self) -> float:
        """A host that has become slower gets one request at a time."""
        is_strained = self._latency > 2 * self._least_latency + SHORTEST_GAP
        return max(self._gap, self._latency if is_strained else 0.0)

    def answered(self, started: float, latency: float) -> None:
        self._latency = 0.7 * (self._latency or latency) + 0.3 * latency
        self._least_latency = min(self._least_latency, self._latency)
        if started > self._cut_at:
            self._answers_in_a_row += 1
            growth = _GROWTH * min(self._gap, 1.0) if self._is_searching else _CREEP
            self._gap, self._cuts_in_a_row = max(self._gap / (1 + growth), SHORTEST_GAP), 0

    def refused(self, started: float, now: float) -> None:
        """A 429, a 503 or no response. Requests that were already under way count as one sign."""
        if started > self._cut_at:
            # Refusals with hardly an answer between them show a pace that is far too fast.
            is_far_over = self._is_searching or 0 < self._answers_in_a_row < 3
            cut, self._answers_in_a_row = _DEEP_CUT if is_far_over else _CUT, 0
            self._gap, self._cut_at = min(self._gap / cut, _LONGEST_GAP), now
            self._cuts_in_a_row += 1
            # So many are an outage, which says nothing of the pace that the host bears.
            self._is_searching = self._cuts_in_a_row >= _OUTAGE
