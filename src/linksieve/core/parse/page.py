"""A parsed page: its links, and the ways to ask it for a fact."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from turbohtml import Document, Element, Namespace

from linksieve.core import urls
from linksieve.core.parse import directives, json_ld, main_text, markup, relations
from linksieve.core.parse.records import FoundLink, Links, PageProblem, links_were_left
from linksieve.core.parse.resolver import Resolver
from linksieve.core.parse.wording import Wording
from linksieve.core.rules.verdicts import LinkAnnotation

MAX_ANCHOR_TEXT = 500
_MAX_JOINED = 120  # of several texts; a page may have hundreds for one URL
MAX_FIELD = 4000  # a title, a description, a heading

_SLOWEST_REDIRECT = 10  # seconds; a later refresh is a timeout or a slide show

# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"\s*(?P<delay>[0-9.]+)(?=[;,\s])\s*[;,]?\s*(?:url\s*=\s*)?"
    r"(?:'(?P<a>[^']*)|\"(?P<b>[^\"]*)|(?P<c>.+))",
    re.IGNORECASE | re.DOTALL,
)
_UPGRADE = re.compile(r"(?:^|[;,])\s*upgrade-insecure-requests\s*(?:[;,]|$)", re.IGNORECASE)
_NOT_IN_HEAD = "is not in the head"
_NOFOLLOW_PAGE = LinkAnnotation(nofollow=True)
_PORTABLE = ("utf8", "url", "encoding", "base", "refresh", "title", "fetched_at", "_is_flat")

_LinkRows = dict[tuple[str, str], tuple[str, str, str, str, LinkAnnotation | None]]


class Refresh(NamedTuple):
    delay: float
    url: str
    # Why it is no redirect, "slow" or "noscript". It becomes the link's rel.
    exception: str = ""


class Page:
    def __init__(
        self,
        html: str,
        url: str,
        encoding: str,
        headers: Mapping[str, Sequence[str]],
        *,
        max_links: int,
        robot: str,
    ) -> None:
        self.html = html
        self.utf8: bytes | None = None  # the response's body, if that is just `html` encoded
        self.url = url
        self.encoding = encoding
        self.headers = headers
        self.max_links = max_links
        self.fetched_at = time.time()
        self.problems: list[PageProblem] = []
        self._is_flat = False
        try:
            self.tree = markup.parse_whole(html)
            self._read(robot)
        except markup.TooComplex:
            message = "the markup is too complex: it was read without nesting"
            self.problems.append(PageProblem("limit", message))
            self.tree, self._is_flat = markup.parse_flat(html), True
            self._read(robot)

    def __getstate__(self) -> dict[str, object]:
        """A page travels to another process without its tree, which is built again if needed."""
        names = _PORTABLE if self.utf8 else (*_PORTABLE, "html")
        return {name: getattr(self, name) for name in names}

    @cached_property
    def html(self) -> str:
        assert self.utf8
        return self.utf8.decode()

    @cached_property
    def tree(self) -> Document:
        return markup.parse_flat(self.html) if self._is_flat else markup.parse(self.html)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.tree, len(self.html), self.url, self.fetched_at, self.title or "")

    @property
    def text(self) -> str:
        return self.wording.text

    @cached_property
    def main_text(self) -> str:
        """What the Markdown has, going by this page alone."""
        from linksieve.core.parse.content.prune import main_content

        return markup.text_of(main_content(self.html, self.url).body, len(self.html)).text

    @cached_property
    def main_words(self) -> list[str]:
        return main_text.words_of(self.main_text)

    @cached_property
    def json_ld(self) -> json_ld.Summary:
        def report(why: str) -> None:
            self.problems.append(PageProblem("limit", why))

        return json_ld.summary_of(list(json_ld.blocks(self.select(json_ld.SCRIPTS), report)))

    @property
    def language(self) -> str | None:
        root = self.tree.root
        return tidy((root and (root.attr("lang") or root.attr("xml:lang"))) or "", 50) or None

    def elements(self, *tags: str) -> Iterator[Element]:
        """Those that are part of the page, which a template's content is not."""
        elements = self.tree.iter_elements(tags)
        if self._inert:
            return (element for element in elements if element not in self._inert)
        return elements

    def select(self, selector: str) -> list[Element]:
        """The same by a selector, which for one tag is far faster: the tree has an index."""
        found = self.tree.select(selector)
        return [each for each in found if each not in self._inert] if self._inert else found

    def text_of(self, tag: str) -> str | None:
        """The text of the first such HTML element."""
        for element in self.select(tag):
            if element.namespace is Namespace.HTML:
                return tidy(element.text, MAX_FIELD)
        return None

    def meta(self, name: str) -> str | None:
        """The content of the first meta element with this name."""
        found = self._metas.get(name)
        return tidy(found[0], MAX_FIELD) if found else None

    @cached_property
    def canonicals(self) -> list[relations.Relation]:
        return list(self._relations("canonical"))

    @cached_property
    def translations(self) -> list[relations.Relation]:
        return [link for link in self._relations("alternate") if link.hreflang is not None]

    def _relations(self, rel: str) -> Iterator[relations.Relation]:
        """The link elements with this relation, and then the Link header's, with absolute URLs."""
        for element in self.select(f"link[rel*={rel} i]"):
            if (
                rel in words(element.attr("rel"))
                and (href := element.attr("href"))
                and (url := self.resolve(href))
            ):
                is_in_head = element.closest("head") or href in self._hrefs_in_head
                flaw = relations.flaw_in([rel], element.attrs) if is_in_head else _NOT_IN_HEAD
                yield relations.Relation(urls.identity(url), [rel], element.attr("hreflang"), flaw)
        for link in relations.of_header(self.headers["link"]) if "link" in self.headers else ():
            if rel in link.rels and (url := urls.resolve(link.href, self.url)):
                yield link._replace(href=urls.identity(url))

    @property
    def canonical_url(self) -> str | None:
        """The first that search engines read."""
        return next((link.href for link in self.canonicals if not link.flaw), None)

    @cached_property
    def _hrefs_in_head(self) -> set[str | None]:
        """Our tree's head ends at an image in a noscript element, and a browser's does not."""
        return {link.attr("href") for link in markup.parse_head(self.html).select("link")}

    def loaded(self, url: str) -> str:
        """What a browser requests for a part of the page that has this URL."""
        return urls.upgraded(url) if self.upgrades_requests else url

    def differing_anchor_texts(self) -> dict[str, str]:
        """For each URL that the page links to with several texts, all of them."""
        texts: defaultdict[str, dict[str, None]] = defaultdict(dict)
        # Reading a flat page's links was already too costly once.
        for element in () if self._is_flat else self.elements("a", "area"):
            address = (element.attr("href") or "").partition("#")[0]
            if address and (url := self.resolve(address)) and (text := anchor_text(element)):
                texts[urls.identity(url)][text] = None
        return {
            url: tidy(" | ".join(said), _MAX_JOINED) for url, said in texts.items() if len(said) > 1
        }

    def add_links(self, links: Iterable[FoundLink]) -> None:
        annotation = _NOFOLLOW_PAGE if directives.says(self.robots, "nofollow") else None
        added = dict.fromkeys(link._replace(annotation=annotation) for link in links)
        self.links: Links = Links.of([*self.links, *added][: self.max_links])

    def _read(self, robot: str) -> None:
        self._read_templates_and_metas()
        self.title = self.text_of("title")
        href = next((element.attr("href") for element in self.select("base[href]")), None)
        base = None if href is None else urls.join(href, self.url, self.encoding)
        is_usable = base and not base.startswith(("data:", "javascript:"))
        self.base = base.partition("#")[0] if base and is_usable else self.url
        self.resolve = Resolver(self.base, self.encoding).resolve

        said = [*self.headers.get("x-robots-tag", ()), *self._metas["robots"], *self._metas[robot]]
        for engine in directives.SEARCH_ENGINES:
            if engine in self._metas and engine != robot:
                said += [f"{engine}: {content}" for content in self._metas[engine]]
        self.robots = (tidy(directives.merged(said, robot), MAX_FIELD) or None) if said else None
        pragmas = self.select("meta[http-equiv]")
        self.upgrades_requests = any(map(_UPGRADE.search, self._policies(pragmas)))
        refreshes = list(self._refreshes(pragmas))
        self.refresh = refreshes[0] if refreshes else None

        rows = self._anchors()
        moves = [FoundLink(each.url, "refresh", rel=each.exception) for each in refreshes]
        for link in (*self._frames(), *sorted(moves, key=lambda link: link.rel)):
            rows.setdefault((urls.identity(link.url), link.kind), link)
        self.links = Links.of(list(rows.values())[: self.max_links])
        if len(rows) > self.max_links:
            self.problems.append(links_were_left(self.max_links))
        if self.robots and directives.says(self.robots, "nofollow"):
            self.links.annotations = [_NOFOLLOW_PAGE] * len(self.links)

    def _read_templates_and_metas(self) -> None:
        self._inert: set[Element] = set()
        for template in self.tree.select("template"):
            if template not in self._inert and template.attr("data-shadowrootmode") is None:
                self._inert.update(template.iter_elements())
        self._metas: defaultdict[str, list[str]] = defaultdict(list)  # contents, by name
        for element in self.select("meta[name]"):
            self._metas[(element.attr("name") or "").lower()].append(element.attr("content") or "")

    def _policies(self, pragmas: list[Element]) -> Iterator[str]:
        yield from self.headers.get("content-security-policy", ())
        for element in pragmas:
            if words(element.attr("http-equiv")) == ["content-security-policy"]:
                yield element.attr("content") or ""

    def _refreshes(self, pragmas: list[Element]) -> Iterator[Refresh]:
        said = [(urls.in_header(content), "") for content in self.headers.get("refresh", ())]
        for element in pragmas:
            if words(element.attr("http-equiv")) == ["refresh"]:
                place = "noscript" if element.closest("noscript") else ""
                said.append((element.attr("content") or "", place))
        for content, place in said:
            found = _REFRESH.match(content)
            if found and (url := self.resolve(found["a"] or found["b"] or found["c"] or "")):
                delay = float(found["delay"].partition(".")[0][:9] or 0)
                yield Refresh(delay, url, "slow" if delay > _SLOWEST_REDIRECT else place)

    def _frames(self) -> Iterator[FoundLink]:
        for element in self.select("iframe") + self.select("frame"):
            if (src := element.attr("src") or "").strip() and (url := self.resolve(src)):
                yield FoundLink(self.loaded(url), element.tag)

    def _resolve_upgrading(self, href: str) -> str | None:
        """Of a page's links, browsers upgrade only those to its own host."""
        url = self.resolve(href)
        is_own = url and urls.upgraded(url).startswith(f"{urls.origin_of(self.url)}/")
        return urls.upgraded(url) if url and is_own else url

    def _anchors(self) -> _LinkRows:
        """One link for each target: with the first text there is, followable if any of them is."""
        links: _LinkRows = {}
        settled: set[str] = set()
        resolve = self._resolve_upgrading if self.upgrades_requests else self.resolve
        has_areas = bool(self.select("area"))
        # Misnested markup can repeat one attribute or text in thousands of elements.
        allowance = 4 * len(self.html) + 100_000
        for element in self.elements("a", "area") if has_areas else self.select("a"):
            href = element.attr("href")
            if href is None and (href := element.attr("xlink:href")) is None:
                continue
            if (allowance := allowance - len(href)) < 0:
                raise markup.TooComplex
            if (address := href.partition("#")[0]) in settled:
                continue
            if address[-1:].isspace():
                address = href  # before a fragment, a space is part of the path
            if (url := resolve(address)) is None or url.endswith(urls.MASKED_EMAIL):
                settled.add(address)
                continue
            kind, text = element.tag if has_areas else "a", element.text
            allowance -= (size := len(text)) + len(url) // 16
            text = (size <= MAX_ANCHOR_TEXT and " ".join(text.split())) or anchor_text(element)
            if rel := element.attr("rel") or "":
                allowance -= len(rel)
                rel = tidy(rel.lower(), MAX_ANCHOR_TEXT)
            key = (urls.identity(url) if "%" in url else url, kind)
            if key in links:
                url, _, earlier_text, earlier_rel, _ = links[key]
                text, rel = earlier_text or text, rel if "nofollow" in earlier_rel else earlier_rel
            elif len(links) > self.max_links:
                break
            links[key] = (url, kind, text, rel, None)
            if text and "nofollow" not in rel and not has_areas:
                settled.add(address)
        return links


def anchor_text(element: Element) -> str:
    if text := tidy(element.text, MAX_ANCHOR_TEXT):
        return text
    image = element if element.tag == "area" else element.find("img")
    name = element.attr("aria-label") or (image and image.attr("alt")) or element.attr("title")
    return tidy(name or "", MAX_ANCHOR_TEXT)


def tidy(text: str, limit: int) -> str:
    """One line, and an ellipsis where it was cut."""
    if len(text) <= limit:
        return " ".join(text.split())
    text = " ".join(text.split(None, limit)[:limit])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def words(value: str | None) -> list[str]:
    return value.lower().split() if value else []
