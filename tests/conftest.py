import gc
import itertools
import os
import signal
import ssl
import sys
from collections import Counter, defaultdict
from contextlib import closing

import pytest
import trustme
from clock import VARIABLE, Clock
from launcher import Launcher
from loopback import Site
from needs import QUICK, needs_browser
from systems import WINDOWS, trusting

from linksieve.core.frontier.moves import is_legal
from linksieve.core.frontier.table import UrlTable

collect_ignore = [] if WINDOWS else ["windows"]
# Scrapy's cookie middleware would download the public suffix list. Windows drops an empty variable.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = " "
# Behind a proxy the address guard looks names up. With this, glibc asks no name server.
os.environ["RES_OPTIONS"] = "attempts:0"
# A shell's background job ignores SIGINT, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("PYTHONUTF8", raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def legal_moves(monkeypatch):
    """Every crawl in the tests' own process is checked against the table of legal moves."""
    set_verdict, illegal = UrlTable.set_verdict, []

    def checked(table, record, verdict):
        if not is_legal(record.verdict, verdict):
            illegal.append((record.url, record.verdict, verdict))
        set_verdict(table, record, verdict)

    monkeypatch.setattr(UrlTable, "set_verdict", checked)
    yield
    assert not illegal


@pytest.fixture(scope="session")
def clock_files(tmp_path_factory):
    """They stay until the session ends, since Windows cannot delete a file that is mapped."""
    folder = tmp_path_factory.mktemp("clocks")
    return (folder / str(number) for number in itertools.count())


@pytest.fixture(autouse=True)
def clock(request, monkeypatch, clock_files):
    """Crawls in the tests' own process and in the launcher's skip their pauses."""
    if request.node.get_closest_marker("real_clock"):
        return None
    (path := next(clock_files)).write_bytes(bytes(8))
    monkeypatch.setenv(VARIABLE, str(path))
    clock = Clock(path)
    clock.install(monkeypatch.setattr)
    return clock


@pytest.fixture(params=["roomy", "tiny"])
def caches(request, monkeypatch):
    """Run a test again with nearly every URL and queue left to the crawl file."""
    if request.param == "tiny":
        monkeypatch.setattr("linksieve.core.frontier.table.MOST_CACHED", 3)
        monkeypatch.setattr("linksieve.core.frontier.backlog.MOST_IN_MEMORY", 2)
        monkeypatch.setattr("linksieve.core.frontier.backlog.READ_AT_ONCE", 2)
        monkeypatch.setattr("linksieve.core.frontier.judge.MOST_SETTLED", 2)
        monkeypatch.setattr("linksieve.core.frontier.frontier.MOST_ORIGINS", 2)
        monkeypatch.setattr("linksieve.core.frontier.policy.MOST_CACHED", 1)
        monkeypatch.setattr("linksieve.core.store.spilling.MOST_IN_MEMORY", 1)


@pytest.fixture
def serve():
    """Start a Site that lasts as long as the test."""
    sites = []

    def start(routes, **options):
        sites.append(Site(routes, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def secure(serve, tmp_path):
    """A site on https, and the setting that trusts it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return serve({}, tls=context), {"ca_file": trusting(authority, tmp_path)}


@pytest.fixture(scope="session")
def launcher():
    with closing(Launcher("linksieve")) as launcher:
        yield launcher


@pytest.fixture
def cli(launcher, tmp_path):
    """Run the command in the test's own folder, and check its exit status."""

    def run(*arguments, status=0, stdin=""):
        done = launcher.run(["linksieve", *arguments], tmp_path, stdin=stdin)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def chromium():
    return needs_browser()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting makes many objects that last, which the garbage collector need never visit."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # as in a crawl's own process
        gc.enable()


def pytest_collection_finish():
    """A spider that a test edits within a second would run from its old cached bytecode."""
    if not WINDOWS:  # where processes start too slowly for that, and need the cache
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
        sys.dont_write_bytecode = True


def without_skips(report):
    """CI has everything that a test can need, so there a skip is a failure."""
    if report.skipped and os.environ.get("LINKSIEVE_TEST_EVERYTHING"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return without_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return without_skips((yield))


def pytest_terminal_summary(terminalreporter):
    """Say what was left out, and why."""
    left_out = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        left_out[reason]["file" if report.when == "collect" else "test"] += 1
    for reason, counts in sorted(left_out.items()):
        amounts = (f"{count} {unit}{'s' * (count > 1)}" for unit, count in sorted(counts.items()))
        terminalreporter.line(f"Left out {' and '.join(amounts)}: {reason}.")
    if QUICK:
        terminalreporter.line("Some tests tried fewer cases than in `make test`.")
