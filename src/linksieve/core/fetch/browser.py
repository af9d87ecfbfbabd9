"""Headless Chromium: finding it, keeping it alive, and giving each page a tab of its own.

Chromium itself cannot reach the network. Whatever a page loads, the crawl's own client fetches.
"""

import asyncio
import os
import shutil
from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from linksieve.core import system
from linksieve.core.errors import InputError, require, warn
from linksieve.core.fetch.completeness import note_served_size
from linksieve.core.fetch.config import FetchSettings
from linksieve.core.fetch.http import Client
from linksieve.core.fetch.outcome import judge
from linksieve.core.fetch.response import FetchFailure, HttpResponse
from linksieve.core.fetch.subresources import Subresources
from linksieve.core.fetch.tab_scripts import MATCHES
from linksieve.core.fetch.task import FetchResult, FetchTask

if TYPE_CHECKING:
    from playwright import async_api

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_HOW_TO_GET_ONE = "put chromium on PATH (apt install chromium), or run: playwright install chromium"
# Chromium obeys only the last such list, so this one repeats what matters in Playwright's.
_FEATURES_OFF = (
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "OptimizationHints"),
    *("NetworkTimeServiceQuerying", "DestroyProfileOnBrowserClose", "PaintHolding"),
    # The toolbar of a window that nobody sees would cost several times what the page does.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIReloadButton"),
    *("InitialWebUI", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
)
_FLAGS = (
    # No name or address resolves, which stops all that is not a page's request: WebSockets,
    # prefetches, the browser's own calls. Only WebRTC's UDP goes around the resolver.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
    "--block-new-web-contents",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--disable-gpu",
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_MOST_TABS = 4  # in each process; a tab is a process of about 100 MB
_PATIENCE = 30.0  # seconds for Chromium to open or close something, before it counts as hung


async def require_browser() -> None:
    """Start Chromium once, so that a crawl that cannot render is refused before it begins."""
    chromium = await _Chromium.launch()
    await chromium.aclose()
    if chromium.lost_sandbox:
        warn("this system does not let Chromium use its sandbox, so pages run without it")


async def check_selectors(selectors: Iterable[str]) -> None:
    """Only the browser knows which selectors it can read."""
    async with aclosing(await _Chromium.launch()) as chromium:
        from playwright.async_api import Error

        page = await chromium.browser.new_page()
        for selector in selectors:
            try:
                await page.evaluate(MATCHES, selector)
            except Error:
                raise InputError(f"wait_for: '{selector}' is not a CSS or XPath selector") from None


class Browser:
    def __init__(self, client: Client, settings: FetchSettings) -> None:
        self._settings = settings
        self._subresources = Subresources(client)
        self._tabs = asyncio.Semaphore(_MOST_TABS)
        self._launching = asyncio.Lock()
        self._chromium: _Chromium | None = None

    async def render(
        self, task: FetchTask, reply: HttpResponse, visit: FetchResult, *, encoding: str
    ) -> tuple[str, list[str]] | None:
        """The page's HTML and where it tried to go; or None, with the failure put in `visit`.

        If the page reloads itself, `reply` and `visit` become those of its last load.
        """
        async with self._tabs:
            chromium = await self._running()
            from playwright.async_api import Error

            from linksieve.core.fetch.tab import Tab
            from linksieve.core.fetch.tab_requests import TabRequests

            tab = Tab(TabRequests(task, visit, self._subresources, self._settings))
            try:
                try:
                    await asyncio.wait_for(tab.open(chromium.browser), _PATIENCE)
                except Exception:  # nothing of the page has run yet, so the browser is at fault
                    chromium.kill()
                    raise
                rendered = await tab.render(reply, encoding)
                if tab.requests.reloaded:
                    self._adopt(task, tab.requests.reloaded, reply, visit)
                if visit.facts.state != "fetched":
                    return None
                note_served_size(visit.facts, reply)
                return rendered
            except FetchFailure as error:
                reason, detail = error.fault.reason, error.fault.detail
                visit.retry = error.fault.retry and not task.last_try
            except Exception as error:  # Playwright's are not all of its own class
                cause = _first_line(error) if isinstance(error, Error) else repr(error)
                reason, detail = "error", f"the browser failed: {cause}"
            finally:
                try:
                    await asyncio.wait_for(tab.close(), _PATIENCE)
                except Exception:  # a browser that cannot close a tab is replaced
                    chromium.kill()
        if not chromium.is_alive:  # which need not be this page's doing
            reason, detail, visit.retry = "error", "the browser died", not task.last_try
        visit.facts.state, visit.facts.reason, visit.facts.detail = "failed", reason, detail
        return None

    async def close(self) -> None:
        chromium, self._chromium = self._chromium, None
        if chromium:
            await chromium.aclose()

    def _adopt(
        self, task: FetchTask, last: HttpResponse, reply: HttpResponse, visit: FetchResult
    ) -> None:
        """Overwrites the first load's objects, since the fetcher and the hooks refer to them."""
        last.sent_at, last.cookies = reply.sent_at, visit.cookies
        judged = judge(task, last, self._settings.max_wait)
        judged.facts.problems = visit.facts.problems
        _overwrite(visit.facts, judged.facts)
        judged.facts = visit.facts
        _overwrite(visit, judged)
        _overwrite(reply, last)

    async def _running(self) -> "_Chromium":
        async with self._launching:
            if self._chromium is None or not self._chromium.is_alive:
                await self.close()
                self._chromium = await _Chromium.launch()
            return self._chromium


@dataclass
class _Chromium:
    driver: "async_api.Playwright"
    browser: "async_api.Browser"
    pid: int
    lost_sandbox: bool
    killed: bool = False

    @classmethod
    async def launch(cls) -> Self:
        launching = asyncio.create_task(cls._launch())
        try:
            return await asyncio.shield(launching)
        except asyncio.CancelledError:
            # Playwright cannot be stopped halfway without leaving its processes behind.
            with suppress(Exception):
                await (await launching).aclose()
            raise

    @classmethod
    async def _launch(cls) -> Self:
        playwright = require("playwright.async_api", "browser")
        if not system.loop_starts_processes():
            raise InputError(
                "rendering needs an event loop that can start a process: "
                "use asyncio.ProactorEventLoop, or call crawl() in place of async_crawl()"
            )
        try:
            driver = await playwright.async_playwright().start()
        except Exception as error:  # Playwright raises that very class
            raise InputError(f"rendering needs Playwright, which did not start: {error}") from None
        try:
            browser, lost_sandbox = await _start_any(driver, playwright.Error)
            session = await browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        except InputError:
            await driver.stop()
            raise
        except playwright.Error as error:
            await driver.stop()
            raise InputError(_no_browser(f"it did not start ({_first_line(error)})")) from None
        pid = next(process["id"] for process in processes if process["type"] == "browser")
        return cls(driver, browser, pid, lost_sandbox)

    @property
    def is_alive(self) -> bool:
        return not self.killed and self.browser.is_connected()

    def kill(self) -> None:
        if self.is_alive:
            self.killed = True
            system.kill(self.pid)

    async def aclose(self) -> None:
        try:
            await asyncio.wait_for(self.browser.close(), _PATIENCE)
        except Exception:
            self.kill()
        await self.driver.stop()


def _programs() -> list[str]:
    folders = dict.fromkeys(map(os.path.realpath, os.get_exec_path()))
    found = (shutil.which(name, path=folder) for name in _PROGRAMS for folder in folders)
    return list(filter(None, found))


async def _start_any(
    driver: "async_api.Playwright", failure: "type[async_api.Error]"
) -> tuple["async_api.Browser", bool]:
    """The first browser that starts, and whether it lost its sandbox. One on PATH may be a stub."""
    start = partial(
        driver.chromium.launch,
        args=_FLAGS,
        ignore_default_args=["--disable-popup-blocking"],
        # Signals are the crawl's to handle, and it closes the browser itself.
        handle_sigint=False,
        handle_sigterm=False,
    )
    has_sandbox = not system.is_root()  # Chromium has none for root
    errors = []
    for program in (*_programs(), None):  # None is Playwright's own
        try:
            return await start(executable_path=program, chromium_sandbox=has_sandbox), False
        except failure as error:
            if not (has_sandbox and "sandbox" in error.message.lower()):
                errors.append((program, error))
                continue
        try:
            return await start(executable_path=program, chromium_sandbox=False), True
        except failure as error:
            errors.append((program, error))
    causes = [
        f"{program or 'the one that Playwright has'} did not start ({_first_line(error)})"
        for program, error in errors
        if "Executable doesn't exist" not in error.message
    ]
    raise InputError(_no_browser(", and ".join(causes) or "none was found"))


def _no_browser(cause: str) -> str:
    return f"rendering needs Chromium, and {cause}: {_HOW_TO_GET_ONE}"


def _overwrite(old: Any, new: Any) -> None:
    for field in fields(old):
        setattr(old, field.name, getattr(new, field.name))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
