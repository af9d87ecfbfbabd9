"""Every setting, with its default and the sentence that the help and the manual show."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, WrapValidator

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.rules.file_types import DOCUMENT_EXTENSIONS, SKIPPED_EXTENSIONS
from linksieve.core.rules.models import EdgeRule, Fields, Regex, StrictModel, URLRule
from linksieve.core.rules.scope import parse_place
from linksieve.core.rules.secrets import is_plain_header
from linksieve.core.settings.declaring import OnChange, Traits, setting
from linksieve.core.settings.groups import HelpGroup
from linksieve.core.version import __version__

_IMPLIED_BY_AUDIT = ("sitemap", "check_links")
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_STATUSES = re.compile(r"([1-9]\d\d)(?:\s*(?:-|\.\.=?)\s*([1-9]\d\d))?|([1-9])xx", re.I)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _place(entry: str) -> str:
    if entry != "*":
        parse_place(entry)
    return entry


def _statuses(value: Any) -> Any:
    entries = value if isinstance(value, list | tuple) else [value]
    return [part.strip() for entry in entries for part in str(entry).split(",")]


def status_range(text: str) -> range:
    if match := _STATUSES.fullmatch(text.strip()):
        first, last = (f"{match[3]}00", f"{match[3]}99") if match[3] else match.group(1, 2)
        if statuses := range(int(first), int(last or first) + 1):
            return statuses
    raise ValueError(f"'{text}' is not a status or a range, such as 403, 500-504 or 5xx")


def _status_range(text: str) -> str:
    status_range(text)
    return text


def _folder_url(typed: str) -> str:
    url = urls.resolve(urls.complete(typed))
    if url is None or "?" in url:
        raise ValueError("should be an http or https URL with no query")
    return urls.identity(url).removesuffix("/") + "/"


def one_line(value: str) -> str:
    if re.search(r"[\r\n\0]", value):
        raise ValueError("a header cannot contain a line break")
    return value


def header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("not a valid header name")
    return name


def _seconds_or_auto(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("should be auto, or a number greater than or equal to 0") from None


_Seconds = WrapValidator(_seconds_or_auto)
_Many = BeforeValidator(_listed)
_Place = Annotated[str, AfterValidator(_place)]
_StatusRange = Annotated[str, AfterValidator(_status_range)]
_Line = Annotated[str, AfterValidator(one_line)]
_Extension = Annotated[str, AfterValidator(lambda name: name.lower().lstrip("*."))]


class Settings(StrictModel, allow_inf_nan=False):
    url_rules: tuple[URLRule, ...] = setting(
        (), "URL rules; the first that matches decides.", has_flag=False, group=HelpGroup.SCOPE
    )
    edge_rules: tuple[EdgeRule, ...] = setting(
        (), "Edge rules; the first that matches decides.", OnChange.READ_AGAIN, has_flag=False
    )
    include: Annotated[tuple[Regex, ...], _Many] = setting(
        (),
        "Follow only links to URLs in which one of these regular expressions is found.",
        metavar="REGEX",
        is_common=True,
    )
    exclude: Annotated[tuple[Regex, ...], _Many] = setting(
        (),
        "Skip URLs in which one of these regular expressions is found, before any URL rule.",
        metavar="REGEX",
        is_common=True,
    )
    plugins: tuple[Any, ...] = setting(
        (), "Instances of BaseNodePlugin.", OnChange.UNSTORED, has_flag=False
    )
    nutch_conf: Any = setting(
        None, "A Nutch conf folder, or one of its rule files.", OnChange.COPIED, "PATH"
    )
    allowed_domains: Annotated[tuple[_Place, ...] | None, _Many] = setting(
        None,
        "Hosts to stay on, with their subdomains: host, host:port or *. "
        "By default, each start host with and without www.",
        metavar="A,B",
    )
    follow_links: bool = setting(True, "Follow a page's links, unless its URL rule says otherwise.")
    respect_nofollow: bool = setting(False, "Obey rel=nofollow and nofollow in robots meta.")
    learn_rules: bool | None = setting(
        None,
        "Stop requesting the groups of URLs whose pages turn out to be useless. By default a "
        "crawl with no limit does so, more cautiously, once it finds itself in a trap.",
    )
    drop_params: Annotated[tuple[str, ...], _Many] = setting(
        (), "Query parameters to remove from every URL. Globs such as utm_* work.", metavar="A,B"
    )
    skip_extensions: Annotated[tuple[_Extension, ...], _Many] = setting(
        SKIPPED_EXTENSIONS,
        "File extensions to skip without a request. By default those of images, media, "
        "documents, archives, programs, styles, scripts and fonts.",
        metavar="A,B",
    )
    html_check: Literal["stream", "head"] = setting(
        "stream",
        "stream stops a GET after its headers if it is not HTML; head sends a HEAD first.",
        OnChange.NOTHING,
        "stream|head",
    )
    sitemap: bool | str = setting(
        False,
        "Also crawl the URLs of the sitemaps in robots.txt, or of the sitemap at this URL.",
        metavar="[URL]",
    )
    check_links: bool = setting(
        False,
        "Also check the status of outside links, files, images, scripts and styles.",
        OnChange.FETCH_LACKING,
        group=HelpGroup.AUDIT,
    )
    audit: bool = setting(
        False,
        "Collect what the audit needs, and print its findings. Implies sitemap and check_links.",
        OnChange.FETCH_LACKING,
        is_common=True,
    )
    keep_cookies: bool = setting(
        False,
        "Keep the site's cookies in an audit too. Without a login, it drops them after each chain "
        "of redirects.",
        OnChange.NOTHING,
    )
    site_url: Annotated[str, AfterValidator(_folder_url)] | None = setting(
        None,
        "A built folder's public URL. Links to that URL are checked in the folder.",
        metavar="URL",
    )
    render: bool = setting(
        False, "Load pages in headless Chromium.", OnChange.FETCH_LACKING, group=HelpGroup.RENDERING
    )
    wait_for: str | None = setting(
        None,
        "Read a rendered page only once this CSS or XPath selector matches.",
        OnChange.FETCH_LACKING,
        "SELECTOR",
    )
    scroll: int = setting(
        0,
        "Scroll a rendered page to its end until nothing more loads, at most this many times.",
        OnChange.FETCH_LACKING,
        ge=0,
    )
    keep_html: bool = setting(
        False,
        "Store each page's HTML, compressed.",
        OnChange.FETCH_LACKING,
        group=HelpGroup.CONTENT,
    )
    documents: bool = setting(
        False,
        "Also read PDF, DOCX, plain text and Markdown files, as pages.",
        OnChange.FETCH_LACKING,
    )
    keep_text: bool = setting(
        False, "Store each page's text, as user_data['text_content'].", OnChange.FETCH_LACKING
    )
    warc: Path | None = setting(
        None,
        "Also write each request and response to WARC files in this folder.",
        OnChange.NOTHING,
        "DIR",
    )

    extract: Fields = setting(
        {},
        "Fields of an item for every page, each with its CSS or XPath selector.",
        OnChange.FETCH_LACKING,
        "NAME=SELECTOR",
    )
    extract_each: str | None = setting(
        None,
        "Make an item from each element that this selects, instead of one for the page.",
        OnChange.FETCH_LACKING,
        "SELECTOR",
    )
    extract_key: str | None = setting(
        None, "Keep one item for each value of this field.", OnChange.READ_AGAIN, "NAME"
    )
    follow: Annotated[tuple[str, ...], _Many] = setting(
        (),
        "Follow the URLs that this selects, such as the next page's, even with follow_links off.",
        OnChange.FETCH_LACKING,
        "SELECTOR",
    )

    accept_status: Annotated[tuple[_StatusRange, ...], BeforeValidator(_statuses)] = setting(
        (),
        "Statuses that do not count as a broken link, such as 403,500-504.",
        OnChange.READ_AGAIN,
        "A,B",
        group=HelpGroup.AUDIT,
    )
    ignore_findings: Annotated[tuple[str, ...], _Many] = setting(
        (),
        "Kinds of finding to leave out: everywhere, or as KIND:REGEX on the URLs that match.",
        OnChange.READ_AGAIN,
        "KIND[:REGEX]",
    )

    max_pages: int | None = setting(
        None,
        "Stop after requesting this many URLs.",
        OnChange.JUDGE_IF_LOWERED,
        ge=0,
        group=HelpGroup.STOPPING,
        is_common=True,
    )
    max_pages_per_host: int | None = setting(
        None,
        "Request at most this many URLs of each host, and let the hosts take turns.",
        OnChange.JUDGE_IF_LOWERED,
        ge=0,
    )
    max_depth: int | None = setting(
        None,
        "Go at most this many links away from a start URL.",
        OnChange.JUDGE_IF_LOWERED,
        ge=0,
        is_common=True,
    )
    time_limit: float | None = setting(
        None, "Stop this run after this many seconds.", OnChange.NOTHING, gt=0, is_common=True
    )

    respect_robots: bool = setting(
        True, "Obey robots.txt.", OnChange.ASK_AGAIN, group=HelpGroup.POLITENESS
    )
    delay: Annotated[Annotated[float, Field(ge=0)] | Literal["auto"] | None, _Seconds] = setting(
        None,
        "Seconds between request starts, per domain, or auto to adapt to each server's speed. "
        "By default 1, and 0 on loopback.",
        OnChange.NOTHING,
        "SECONDS|auto",
    )
    per_domain: int | None = setting(
        None,
        "Requests in flight per domain. By default 2, and 16 on loopback.",
        OnChange.NOTHING,
        ge=1,
    )
    concurrency: int = setting(
        64, "Requests in flight, over all domains; with shards, in each.", OnChange.NOTHING, ge=1
    )
    user_agent: _Line = setting(
        f"linksieve/{__version__}",
        "The User-Agent header, and the name to look for in robots.txt.",
        OnChange.ASK_AGAIN,
        "TEXT",
    )

    request_timeout: float = setting(
        30.0,
        "Seconds from a request's start to its last byte.",
        OnChange.NOTHING,
        gt=0,
        group=HelpGroup.NETWORK,
    )
    retries: int = setting(
        3,
        "Retries after no response, or a 408, 429, 500, 502 to 504 or 520 to 524.",
        OnChange.NOTHING,
        ge=0,
    )
    headers: dict[Annotated[str, AfterValidator(header_name)], _Line] = setting(
        {},
        "Extra request headers, sent to the start hosts only and never stored.",
        OnChange.SECRET,
        "'NAME: VALUE'",
        aliases=("--header", "-H"),
    )
    cookies: Path | None = setting(
        None,
        "A cookies.txt file (Netscape format) to crawl logged in with; never stored.",
        OnChange.SECRET,
        "FILE",
    )
    proxy: str | None = setting(
        None,
        "A proxy's URL; never stored. By default, http_proxy, https_proxy and all_proxy apply.",
        OnChange.SECRET,
        "URL",
    )
    ca_file: Path | None = setting(
        None, "Certificates to trust instead of the system's (PEM).", OnChange.NOTHING, "FILE"
    )
    insecure: bool = setting(
        False, "Do not check the start hosts' certificates, in this run.", OnChange.UNSTORED
    )
    allow_private: bool = setting(
        False, "Allow loopback, private and link-local addresses.", OnChange.ASK_AGAIN
    )

    max_body: int = setting(
        32 << 20,
        "The most bytes in a decoded body.",
        OnChange.FETCH_IF_RAISED,
        ge=1,
        group=HelpGroup.GUARDS,
    )
    max_links: int = setting(
        100_000, "The most distinct links taken from one page.", OnChange.FETCH_IF_RAISED, ge=1
    )
    max_url_length: int = setting(8192, "The most characters in a URL.", ge=1)
    max_segment_repeats: int = setting(5, "The most times one segment may be in a path.", ge=1)
    max_redirects: int = setting(20, "The most redirects in a row.", ge=0)
    max_wait: float = setting(
        300.0, "The longest Crawl-delay or Retry-After, in seconds.", OnChange.NOTHING, ge=0
    )

    ignore_changes: Annotated[tuple[str, ...], _Many] = setting(
        (),
        "CSS or XPath selectors of the parts of a page whose text may change unreported.",
        OnChange.READ_AGAIN,
        "SELECTOR",
        group=HelpGroup.HISTORY,
    )
    max_loss: float = setting(
        0.5,
        "Hold back an update that would lose over this share of the pages, and at least ten.",
        OnChange.NOTHING,
        "SHARE",
        ge=0,
        le=1,
    )
    accept_loss: bool = setting(
        False, "Publish the update however many pages it loses.", OnChange.UNSTORED
    )
    due: bool = setting(
        False, "With update, request only the pages that are new or due.", OnChange.UNSTORED
    )
    max_age: float = setting(
        30.0,
        "With due, request each page at least once in this many days.",
        OnChange.NOTHING,
        "DAYS",
        gt=0,
    )
    keep_runs: int = setting(30, "The most runs that the file keeps.", OnChange.NOTHING, ge=2)

    store: Path | None = setting(
        None,
        "The crawl file. If it already has a crawl, that is resumed.",
        OnChange.UNSTORED,
        "FILE",
        group=HelpGroup.RUN,
        is_common=True,
    )
    fresh: bool = setting(
        False,
        "Start again. The old crawl goes once the new one has a page.",
        OnChange.UNSTORED,
        is_common=True,
    )
    update: bool = setting(
        False,
        "Visit a stored crawl again, downloading only what changed.",
        OnChange.UNSTORED,
        is_common=True,
    )
    retry_failed: bool = setting(False, "Request the URLs that failed again.", OnChange.UNSTORED)
    workers: int | None = setting(
        None,
        "Processes that fetch and parse; 0 for none. By default, a busy crawl starts them.",
        OnChange.UNSTORED,
        ge=0,
    )
    shards: int | None = setting(
        None,
        "Split the domains among this many crawling processes, here or on the cluster.",
        OnChange.UNSTORED,
        ge=1,
        le=1024,
    )
    cluster: Any = setting(
        None,
        "The address of a Dask scheduler whose workers fetch and parse, or run the shards.",
        OnChange.UNSTORED,
        "URL",
    )

    @pydantic.model_validator(mode="after")
    def _with_what_audit_implies(self) -> Self:
        # They do not count as given, so that a stored sitemap URL is not overridden.
        if self.audit:
            implied = (name for name in _IMPLIED_BY_AUDIT if name not in self.model_fields_set)
            vars(self).update(dict.fromkeys(implied, True))
        return self

    @classmethod
    def checked(cls, given: Mapping[str, Any], source: str = "") -> Self:
        """Validate, turning every complaint into one line that names the setting."""
        try:
            return cls(**given)
        except ValidationError as error:
            complaints = "; ".join(dict.fromkeys(map(_complaint, error.errors())))
            raise InputError(f"{source}: {complaints}" if source else complaints) from None

    @classmethod
    def traits(cls, name: str) -> Traits:
        return next(each for each in cls.model_fields[name].metadata if isinstance(each, Traits))

    @classmethod
    def group(cls, name: str) -> HelpGroup:
        names = list(cls.model_fields)
        upwards = names[names.index(name) :: -1]
        return next(group for each in upwards if (group := cls.traits(each).group))

    @classmethod
    def named(cls, *on_change: OnChange) -> set[str]:
        return {name for name in cls.model_fields if cls.traits(name).on_change in on_change}

    @property
    def skipped_extensions(self) -> tuple[str, ...]:
        """A list of the user's own holds even for documents."""
        if self.documents and self.skip_extensions == SKIPPED_EXTENSIONS:
            return tuple(name for name in SKIPPED_EXTENSIONS if name not in DOCUMENT_EXTENSIONS)
        return self.skip_extensions

    @property
    def _with_rules(self) -> "tuple[Settings | URLRule, ...]":
        """For what both the crawl and a URL rule can set."""
        return self, *self.url_rules

    @property
    def extracts(self) -> bool:
        return any(each.extract or each.extract_each is not None for each in self._with_rules)

    @property
    def has_selectors(self) -> bool:
        return self.extracts or any(each.follow or each.extract_key for each in self._with_rules)

    @property
    def renders(self) -> bool:
        return self.render or any(rule.render for rule in self.url_rules)

    @property
    def waits_or_scrolls(self) -> bool:
        return any(each.wait_for or each.scroll for each in self._with_rules)

    @property
    def credentials(self) -> list[str]:
        """The credentials in these settings, as messages name them."""
        names = sorted(name.title() for name in self.headers if not is_plain_header(name))
        kinds = [f"the {name} header" for name in names]
        return [*kinds, "cookies"] if self.cookies else kinds

    @property
    def accepted_statuses(self) -> set[int]:
        return {status for text in self.accept_status for status in status_range(text)}

    def is_on_disk(self, origin: str) -> bool:
        """Whether the origin is a built folder's, which needs no rate limit."""
        return self.site_url is not None and urls.origin_of(self.site_url) == origin

    def given(self) -> dict[str, Any]:
        """The settings that were named, rather than left to their defaults."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def stored(self) -> dict[str, Any]:
        """What the crawl file keeps. Defaults are left out, so a new release can change them."""
        unstored = {name for name in type(self).model_fields if not self.traits(name).is_stored}
        kept = self.model_dump(mode="json", exclude=unstored, exclude_defaults=True)
        if self.audit:  # even if they are off
            kept |= {name: getattr(self, name) for name in _IMPLIED_BY_AUDIT}
        if isinstance(self.sitemap, str):  # without a password
            kept["sitemap"] = re.sub(r"^([^/]*//)?[^/]*@", r"\1", self.sitemap)
        paths = {"ca_file": self.ca_file, "warc": self.warc}
        return kept | {name: os.path.abspath(path) for name, path in paths.items() if path}

    def portable(self) -> Self:
        """Without what cannot be sent to another process."""
        return self.model_copy(update={"plugins": (), "nutch_conf": None, "cluster": None})

    def over(self, stored: Mapping[str, Any]) -> Self:
        """These settings, with the stored value of each that was left out."""
        return self.checked({**stored, **self.given()})


def _complaint(error: Any) -> str:
    # Tables are numbered from 1, as rules are everywhere else.
    place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{place}: {message}" if place else message
