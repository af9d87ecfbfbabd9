"""Every setting, with its default and the sentence that the help and the manual show."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError

from linksieve.errors import InputError
from linksieve.rules.file_types import SKIPPED_EXTENSIONS
from linksieve.rules.models import EdgeRule, Regex, StrictModel, URLRule
from linksieve.rules.scope import parse_place
from linksieve.version import __version__

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _place(entry: str) -> str:
    if entry != "*":
        parse_place(entry)
    return entry


def one_line(value: str) -> str:
    if re.search(r"[\r\n\0]", value):
        raise ValueError("a header cannot hold a line break")
    return value


def header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("not a valid header name")
    return name


_Many = BeforeValidator(_listed)
_Line = Annotated[str, AfterValidator(one_line)]
_Extension = Annotated[str, AfterValidator(lambda name: name.lower().lstrip("*."))]

# Never written to the crawl file: secrets, live objects, and what concerns one run alone.
SECRETS = frozenset({"headers", "proxy"})
UNSTORED = SECRETS | {
    *("plugins", "nutch_conf", "workers", "cluster"),
    *("store", "fresh", "update", "retry_failed"),
}


def _setting(default: Any, description: str, **bounds: Any) -> Any:
    return Field(default=default, description=description, **bounds)


class Settings(StrictModel):
    model_config = ConfigDict(allow_inf_nan=False)

    # What to crawl
    url_rules: tuple[URLRule, ...] = _setting((), "URL rules; the first that matches decides.")
    edge_rules: tuple[EdgeRule, ...] = _setting((), "Edge rules; the first that matches decides.")
    include: Annotated[tuple[Regex, ...], _Many] = _setting(
        (), "Follow only links to URLs in which one of these regular expressions is found."
    )
    exclude: Annotated[tuple[Regex, ...], _Many] = _setting(
        (), "Skip URLs in which one of these regular expressions is found, before any URL rule."
    )
    plugins: tuple[Any, ...] = _setting((), "Instances of BaseNodePlugin.")
    nutch_conf: Any = _setting(None, "A Nutch conf folder, or one of its rule files.")
    allowed_domains: Annotated[tuple[Annotated[str, AfterValidator(_place)], ...] | None, _Many] = (
        _setting(
            None,
            "Hosts to stay on, with their subdomains: host, host:port or *. "
            "By default, each start host with its www. twin.",
        )
    )
    follow_links: bool = _setting(True, "Follow the links of pages that no rule speaks for.")
    respect_nofollow: bool = _setting(False, "Obey rel=nofollow and nofollow in robots meta.")
    drop_params: Annotated[tuple[str, ...], _Many] = _setting(
        (), "Query parameters to remove from every URL. Globs such as utm_* work."
    )
    skip_extensions: Annotated[tuple[_Extension, ...], _Many] = _setting(
        SKIPPED_EXTENSIONS,
        "File extensions to skip without a request. By default those of images, media, "
        "documents, archives, programs, styles, scripts and fonts.",
    )
    html_check: Literal["stream", "head"] = _setting(
        "stream", "stream drops a GET at its headers when it is not HTML; head asks by HEAD first."
    )
    sitemap: bool | str = _setting(
        False, "Also crawl the URLs of the sitemaps in robots.txt, or of the sitemap at this URL."
    )
    check_links: bool = _setting(
        False, "Also ask for the status of outside links, files, images, scripts and styles."
    )
    render: bool = _setting(False, "Load pages in headless Chromium.")
    keep_html: bool = _setting(False, "Store each page's HTML, compressed.")
    keep_text: bool = _setting(False, "Store each page's text, as user_data['text_content'].")

    # When to stop
    max_pages: int | None = _setting(None, "Stop after requesting this many URLs.", ge=0)
    max_depth: int | None = _setting(None, "Go no more clicks than this from a start URL.", ge=0)
    time_limit: float | None = _setting(None, "Stop this run after this many seconds.", gt=0)

    # Manners
    respect_robots: bool = _setting(True, "Obey robots.txt.")
    delay: float | None = _setting(
        None, "Seconds between request starts, per domain. By default 1, and 0 on loopback.", ge=0
    )
    per_domain: int | None = _setting(
        None, "Requests in flight per domain. By default 2, and 16 on loopback.", ge=1
    )
    concurrency: int = _setting(64, "Requests in flight in all.", ge=1)
    user_agent: _Line = _setting(
        f"linksieve/{__version__}", "The User-Agent header, and the name sought in robots.txt."
    )

    # The network
    request_timeout: float = _setting(
        30.0, "Seconds from a request's start to its last byte.", gt=0
    )
    retries: int = _setting(3, "Further tries after no answer, 408, 429 or a 5xx.", ge=0)
    headers: dict[Annotated[str, AfterValidator(header_name)], _Line] = _setting(
        {}, "Extra request headers, sent to the start hosts only and never stored."
    )
    proxy: str | None = _setting(
        None, "A proxy's URL; never stored. By default http_proxy and its kin are obeyed."
    )
    ca_file: Path | None = _setting(None, "Certificates to trust instead of the system's (PEM).")
    allow_private: bool = _setting(False, "Allow loopback, private and link-local addresses.")

    # Guards
    max_body: int = _setting(32 << 20, "The most bytes in a decoded body.", ge=1)
    max_links: int = _setting(100_000, "The most distinct links taken from one page.", ge=1)
    max_url_length: int = _setting(8192, "The most characters in a URL.", ge=1)
    max_segment_repeats: int = _setting(5, "The most times one segment may be in a path.", ge=1)
    max_redirects: int = _setting(20, "The most redirects in a row.", ge=0)
    max_wait: float = _setting(300.0, "The longest Crawl-delay or Retry-After, in seconds.", ge=0)

    # This run
    store: Path | None = _setting(None, "The crawl file. A crawl that is there already goes on.")
    fresh: bool = _setting(False, "Discard the crawl file and start again.")
    update: bool = _setting(False, "Visit a stored crawl again, downloading only what changed.")
    retry_failed: bool = _setting(False, "Ask again for the URLs that failed.")
    workers: int | None = _setting(
        None, "Processes that fetch and parse; 0 for none. By default, started when it pays.", ge=0
    )
    cluster: Any = _setting(None, "The address of a Dask scheduler whose workers fetch and parse.")

    @classmethod
    def checked(cls, given: Mapping[str, Any], source: str = "") -> Self:
        """Validate, turning every complaint into one line that names the setting."""
        try:
            return cls(**given)
        except ValidationError as error:
            complaints = "; ".join(dict.fromkeys(map(_complaint, error.errors())))
            raise InputError(f"{source}: {complaints}" if source else complaints) from None

    def given(self) -> dict[str, Any]:
        """The settings that were named, rather than left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def stored(self) -> dict[str, Any]:
        """What the crawl file keeps: the choices made, so that defaults follow the release."""
        kept = self.model_dump(mode="json", exclude=set(UNSTORED), exclude_defaults=True)
        return kept | ({"ca_file": os.path.abspath(self.ca_file)} if self.ca_file else {})

    def over(self, stored: Mapping[str, Any]) -> Self:
        """These settings, with the stored value of each that was left out."""
        return self.checked({**stored, **self.given()})


def _complaint(error: Any) -> str:
    # Tables are numbered from 1, as rules are everywhere else.
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{place}: {message}" if place else message
