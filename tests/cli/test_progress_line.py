"""The progress line, and the summary's next steps."""

from loopback import Reply, page

from linksieve.cli.running import _Display
from linksieve.core.engine.context import Progress


def test_no_time_is_given_while_the_queue_grows(capsys):
    with _Display(quiet=False, may_advise=False) as display:
        for second, left in enumerate([*range(100, 1300, 100), *range(1200, 0, -100)]):
            display.update(Progress({"queued": left}, 10 * second, second, left))
    growing, shrinking = capsys.readouterr().err.splitlines()
    assert growing.endswith("10/s") and shrinking.endswith("10/s, at least 0:40 left")


def test_the_next_steps_offer_the_audit_and_explain_a_missing_page(serve, cli):
    links = "https://elsewhere.example/", "/logo.png", "/private?page=2", "/private", "/about"
    robots = Reply("User-agent: *\nDisallow: /private", type="text/plain")
    site = serve({"/": page(*links), "/about": page(), "/robots.txt": robots})
    steps = cli("crawl", site.url(), "--store", "a.crawl").stderr.partition("\nNext\n")[2]
    assert f"linksieve explain a.crawl {site.url('/private')}\n" in steps
    assert "the same command with --audit" in steps
