"""Scrapy's settings, and what each becomes here."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from linksieve.core.errors import InputError
from linksieve.core.text import suggestion

SCRAPY_NAMES = {
    "CLOSESPIDER_PAGECOUNT": "max_pages",
    "CLOSESPIDER_TIMEOUT": "time_limit",
    "CONCURRENT_REQUESTS": "concurrency",
    "CONCURRENT_REQUESTS_PER_DOMAIN": "per_domain",
    "DEFAULT_REQUEST_HEADERS": "headers",
    "DEPTH_LIMIT": "max_depth",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_MAXSIZE": "max_body",
    "DOWNLOAD_TIMEOUT": "request_timeout",
    "REDIRECT_MAX_TIMES": "max_redirects",
    "RETRY_TIMES": "retries",
    "ROBOTSTXT_OBEY": "respect_robots",
    "URLLENGTH_LIMIT": "max_url_length",
    "USER_AGENT": "user_agent",
}
# In Scrapy, 0 lifts these limits.
_LIFTED = {
    **dict.fromkeys(("CLOSESPIDER_PAGECOUNT", "CLOSESPIDER_TIMEOUT", "DEPTH_LIMIT")),
    **dict.fromkeys(("DOWNLOAD_MAXSIZE", "URLLENGTH_LIMIT"), 1 << 40),
}
_READ_HERE = (
    *("CLOSESPIDER_ITEMCOUNT", "HTTPERROR_ALLOW_ALL", "HTTPERROR_ALLOWED_CODES", "RETRY_ENABLED"),
    *("METAREFRESH_ENABLED", "REDIRECT_ENABLED", "REFERER_ENABLED"),
)
# Only the command writes feeds and sets up logging.
READ_BY_COMMAND = ("FEED_EXPORT_FIELDS", "LOG_ENABLED", "LOG_LEVEL")
_INSTEAD = {
    "AUTOTHROTTLE_ENABLED": "set delay; a crawl slows down by itself on 429 and 503",
    "DOWNLOADER_MIDDLEWARES": "see the settings headers and proxy, and a rule's process_request",
    "FEEDS": "use -O or -o, or graph.items",
    "FEED_URI": "use -O or -o, or graph.items",
    "ITEM_PIPELINES": "the items are kept as the callbacks gave them",
    "JOBDIR": "use store, from which any crawl resumes",
}


class SpiderSettings(dict[str, Any]):
    """A spider's `settings`: the upper-case ones that were given. Values from -s are text."""

    def getbool(self, name: str, default: bool = False) -> bool:
        text = str(self.get(name, default)).lower()
        if text not in ("true", "1", "false", "0", "none"):
            raise InputError(f"{name} should be True or False, not {self[name]!r}")
        return text in ("true", "1")

    def getint(self, name: str, default: int = 0) -> int:
        return int(self._read(name, default, int, "a whole number"))

    def getfloat(self, name: str, default: float = 0.0) -> float:
        return float(self._read(name, default, float, "a number"))

    def getlist(self, name: str, default: list[Any] | None = None) -> list[Any]:
        value = self.get(name, default) or []
        return value.split(",") if isinstance(value, str) else list(value)

    def getdict(self, name: str, default: dict[Any, Any] | None = None) -> dict[Any, Any]:
        def read(value: Any) -> dict[Any, Any]:
            return dict(json.loads(value) if isinstance(value, str) else value or {})

        return dict(self._read(name, default, read, "a JSON object"))

    def _read(self, name: str, default: Any, read: Callable[[Any], Any], what: str) -> Any:
        try:
            return read(self.get(name, default))
        except (TypeError, ValueError):
            raise InputError(f"{name} should be {what}") from None


class SpiderOptions:
    """The settings that only a spider has."""

    def __init__(self, settings: SpiderSettings) -> None:
        codes = [str(code).strip() for code in settings.getlist("HTTPERROR_ALLOWED_CODES")]
        if not all(code.isdecimal() for code in codes):
            raise InputError("HTTPERROR_ALLOWED_CODES should be statuses, such as 404,410")
        self.allowed_statuses = frozenset(map(int, codes))
        self.allows_every_status = settings.getbool("HTTPERROR_ALLOW_ALL")
        self.follows_redirects = settings.getbool("REDIRECT_ENABLED", True)
        self.follows_refreshes = settings.getbool("METAREFRESH_ENABLED", True)
        self.sends_referer = settings.getbool("REFERER_ENABLED", True)
        self.item_limit = settings.getint("CLOSESPIDER_ITEMCOUNT")


def translate(layer: Mapping[str, Any]) -> dict[str, Any]:
    """One source's settings under our names, which win where it has both."""
    ours: dict[str, Any] = {}
    theirs = SpiderSettings(layer)
    for name in filter(layer.__contains__, SCRAPY_NAMES):
        value = layer[name]
        if name in _LIFTED and not (value and theirs.getfloat(name)):
            value = _LIFTED[name]
        elif name == "DEFAULT_REQUEST_HEADERS":
            value = theirs.getdict(name)
        ours[SCRAPY_NAMES[name]] = value
    if not theirs.getbool("RETRY_ENABLED", True):
        ours["retries"] = 0
    return ours | {name: value for name, value in layer.items() if not name.isupper()}


def unused(settings: SpiderSettings, also_read: tuple[str, ...]) -> list[str]:
    """A warning for each setting that has no effect on the crawl."""
    known = [*SCRAPY_NAMES, *_READ_HERE, *also_read]
    return [
        f"the setting {name} is not supported, and has no effect on the crawl"
        + (f": {_INSTEAD[name]}" if name in _INSTEAD else suggestion(name, known, cutoff=0.85))
        for name in settings
        if name not in known
    ]
