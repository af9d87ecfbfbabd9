import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
]


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser):
    """Open a report offline. Any request, dialog or error fails the test."""
    tabs, noise = [], []

    def open_report(path, address="", **device):
        tabs.append(tab := browser.new_page(offline=True, reduced_motion="reduce", **device))
        tab.on("request", lambda sent: sent.url.startswith("http") and noise.append(sent.url))
        tab.on("dialog", lambda dialog: (noise.append(dialog.message), dialog.dismiss()))
        tab.on("pageerror", lambda event: noise.append(event))
        tab.on("console", lambda said: said.type == "error" and noise.append(said.text))
        tab.goto(path.as_uri() + address)
        expect(tab.locator("#legend")).to_contain_text("PageRank", timeout=30_000)
        return tab

    yield open_report
    for tab in tabs:
        tab.close()
    assert noise == []
