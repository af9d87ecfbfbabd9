"""The properties that say how Nutch fetches. Some become the crawl's own settings."""

import math

from linksieve.core.errors import InputError
from linksieve.nutch import java
from linksieve.nutch.properties import Properties

_AGENT = tuple(f"http.agent.{part}" for part in ("name", "version", "description", "url", "email"))
_DELAY, _DELAY_IF_PARALLEL = "fetcher.server.delay", "fetcher.server.min.delay"
_MOST_OF_A_HOST = "generate.max.count"  # for each of Nutch's rounds; -1 is no limit
# The families of properties that decide what is requested, when and how.
_OF_FETCHING = (
    *("http.", "ftp.", "file.", "protocol.", "selenium.", "libselenium.", "htmlunit."),
    *("fetcher.", "generate.", "partition.", "sitemap.", "scoring.depth."),
    *("db.fetch.", "db.max.outlinks.", "db.update.additions.", "parser.html.outlinks."),
)


def crawl_settings(properties: Properties, warnings: list[str]) -> dict[str, str | float]:
    """The crawl's settings from these properties. One warning lists those that are ignored."""
    settings: dict[str, str | float] = {}
    obeyed: set[str] = set()
    if agent := _user_agent(properties):
        settings["user_agent"] = agent
        obeyed.update(_AGENT)
    if (delay := _seconds(properties, name := _delay_property(properties))) is not None:
        settings["delay"] = delay
        obeyed.add(name)
    if (pages := properties.integer(_MOST_OF_A_HOST, -1)) > 0:
        settings["max_pages_per_host"] = pages
    obeyed.add(_MOST_OF_A_HOST)
    ignored = [n for n in properties.chosen() if n.startswith(_OF_FETCHING) and n not in obeyed]
    if ignored:  # never with their values, which may be passwords
        warnings.append(
            "linksieve fetches by its own settings, and ignores these Nutch properties: "
            + ", ".join(ignored)
        )
    return settings


def _user_agent(properties: Properties) -> str:
    """In Nutch's form: NAME/VERSION (DESCRIPTION; URL; EMAIL). An editor may wrap a value."""
    name, version, *about = (" ".join(properties.text(part).split()) for part in _AGENT)
    comment = "; ".join(filter(None, about))
    return name and name + (version and f"/{version}") + (comment and f" ({comment})")


def _delay_property(properties: Properties) -> str:
    """Nutch has another delay for hosts that get several requests at once."""
    has_other = _seconds(properties, _DELAY_IF_PARALLEL)
    is_parallel = has_other and properties.integer("fetcher.threads.per.queue", 1) > 1
    return _DELAY_IF_PARALLEL if is_parallel else _DELAY


def _seconds(properties: Properties, name: str) -> float | None:
    if not (value := java.trim(properties.text(name))):
        return None
    try:
        seconds = float(value.rstrip("fFdD"))  # Java allows a letter for the type
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise InputError(f"{properties.about(name)} must be a number of seconds, not '{value}'")
    return max(seconds, 0.0)
