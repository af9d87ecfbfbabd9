"""The fake clock skips a crawl's pauses, and nothing else."""

from loopback import Reply, in_turn, page

import linksieve


def busy_site(serve):
    return serve({"/": in_turn(Reply(status=429, headers={"Retry-After": "50"}), page())})


def check_pause(site, clock):
    first, second = site.hits("/")
    assert second.at - first.at >= 50 and clock.skipped > 25


def test_a_pause_is_skipped_and_shows_in_the_servers_log(serve, clock):
    site = busy_site(serve)
    linksieve.crawl(site.url())
    check_pause(site, clock)


def test_a_command_shares_the_clock(serve, cli, clock):
    site = busy_site(serve)
    cli("crawl", site.url())
    check_pause(site, clock)


def test_a_slow_answer_takes_real_time(serve, clock):
    graph = linksieve.crawl(serve({"/": Reply(page(), delay=0.6)}).url())
    assert graph.nodes["/"].state == "fetched" and clock.skipped == 0
