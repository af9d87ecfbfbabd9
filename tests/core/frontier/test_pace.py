"""`delay="auto"` against the usual kinds of rate limiter, on a fake clock."""

from collections import deque

import pytest

from linksieve.core.frontier.pace import SHORTEST_GAP, AutoPace


def sliding_window(rate):
    served = deque(maxlen=rate)

    def allows(now):
        is_allowed = len(served) < rate or now - served[0] >= 1
        served.extend([now] * is_allowed)
        return is_allowed

    return allows


def fixed_window(rate):
    seconds = []

    def allows(now):
        seconds.append(int(now))
        return seconds[-rate - 1 :].count(int(now)) <= rate

    return allows


def token_bucket(rate):
    full_at = [0.0]

    def allows(now):
        if is_allowed := full_at[0] - now < 2:  # two seconds' worth may come at once
            full_at[0] = max(full_at[0], now) + 1 / rate
        return is_allowed

    return allows


def crawl(pace, allows, start, end, latency=0.01):
    now, answers = start, []
    while now < end:
        answers.append(allows(now))
        if answers[-1]:
            pace.answered(now, latency)
        else:
            pace.refused(now, now + latency)
        now += pace.gap
    return answers


@pytest.mark.parametrize("limiter", [sliding_window, fixed_window, token_bucket])
@pytest.mark.parametrize("rate", [1, 2, 5, 10, 19])
def test_most_of_the_rate_is_used_and_little_is_refused(limiter, rate):
    seconds = max(60, 400 / rate)
    answers = crawl(AutoPace(), limiter(rate), 0, seconds)
    assert sum(answers) >= 0.8 * rate * seconds
    assert answers.count(False) < 0.02 * len(answers)


def test_the_ceiling_holds_and_a_host_that_slows_gets_one_request_at_a_time():
    pace = AutoPace()
    crawl(pace, lambda now: True, 0, 30)
    assert pace.gap == SHORTEST_GAP
    crawl(pace, lambda now: True, 30, 40, latency=0.8)
    assert pace.gap == pytest.approx(0.8, rel=0.05)


def test_the_pace_comes_back_after_an_outage():
    pace = AutoPace()
    crawl(pace, lambda now: not 20 < now < 80, 0, 200)
    assert pace.gap == SHORTEST_GAP
