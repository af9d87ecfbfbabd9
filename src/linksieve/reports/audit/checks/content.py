"""What pages say: titles, descriptions, headings and text."""

from collections.abc import Iterator

from linksieve.core.store.audit import SiteUrl
from linksieve.core.text import counted
from linksieve.reports.audit import patterns
from linksieve.reports.audit.check import CRAWLING, GOOGLE, Check, Defect
from linksieve.reports.audit.site import Site, groups, shallowest_first

# About what a search result has room for, in Latin letters.
_LONGEST_TITLE = 60
_LONGEST_DESCRIPTION = 160
_FEWEST_WORDS = 50  # our own figure: search engines name none


@Check(
    "warning",
    "Soft 404s",
    why="Visitors get an error, while search engines and link checkers are told that all is well.",
    fix="Answer 404 or 410, and correct the links that lead here.",
    source=f"{CRAWLING}http-network-errors",
    needs=["not_found_text"],
    is_of_page=True,
)
def soft_404(site: Site) -> Iterator[Defect]:
    """A page answers 200, has little text, and says that it was not found."""
    said = {page.id: text for page, text in site.fact("not_found_text", site.content) if text}
    referrers = site.referrers(site.queries.links_to(said))
    for node, text in said.items():
        page = site.pages[node]
        others = {url: words for url, words in referrers[page.url].items() if url != page.url}
        detail = f"it answers {page.status}, and says '{text}'"
        yield Defect(page.url, detail, others, status=page.status)


@Check(
    "warning",
    "Missing titles",
    why="Tabs, bookmarks and search results all show the title.",
    fix="Give each page a title element.",
    source=f"{GOOGLE}appearance/title-link",
    is_of_page=True,
)
def missing_title(site: Site) -> Iterator[Defect]:
    """A page's title is absent or empty."""
    return (Defect(page.url, "it has no title") for page in site.content if not page.title)


@Check(
    "warning",
    "Duplicate titles",
    why="Nobody can tell these pages apart in search results or tabs.",
    fix="Give each page a title of its own.",
    source=f"{GOOGLE}appearance/title-link",
    related="duplicates",
)
def duplicate_title(site: Site) -> Iterator[Defect]:
    """A page is one of several with the same title, and has the lowest depth of them."""
    for title, pages in groups((page, page.title) for page in site.originals):
        yield _duplicates(pages, f"have the title '{title}'", "its title")


@Check(
    "warning",
    "Duplicate content",
    why="Search engines index one of the copies, and links are split among them.",
    fix="Redirect the copies to one URL, or name it as canonical.",
    source=f"{CRAWLING}canonicalization",
    related="duplicates",
)
def duplicate_content(site: Site) -> Iterator[Defect]:
    """A page is one of several with the same bytes, and has the lowest depth of them."""
    return (_duplicates(pages, "are the same, byte for byte", "its bytes") for pages in site.copies)


@Check(
    "notice",
    "Near duplicates",
    why="Search engines are likely to index only one of them.",
    fix="Merge them, name one as canonical, or give each a text of its own.",
    source=f"{CRAWLING}canonicalization",
    needs=["text_signature", "hreflang"],
    related="duplicates",
)
def near_duplicate(site: Site) -> Iterator[Defect]:
    """A page is one of several with nearly the same main text, and has the lowest depth of them."""
    from linksieve.reports.audit.similarity import clusters

    pages, signatures = [], bytearray()
    for page, signature in site.fact("text_signature", site.originals):
        if signature:
            pages.append(page)
            signatures += signature
    found = [shallowest_first(pages[row] for row in rows) for rows in clusters(signatures)]
    # The versions of a page for several countries are meant to be alike.
    declared = dict(site.json_fact("hreflang", (first for first, *_ in found)))
    for first, *others in found:
        versions = {url for _, url in declared.get(first, ())}
        if others := [page for page in others if page.url not in versions]:
            yield _duplicates([first, *others], "have nearly the same main text", "its text")


@Check(
    "notice",
    "Missing descriptions",
    why="Search results show some other text beneath the title.",
    fix="Sum up each page in a meta description.",
    source=f"{GOOGLE}appearance/snippet",
    is_of_page=True,
)
def missing_description(site: Site) -> Iterator[Defect]:
    """A page's meta description is absent or empty."""
    for page, description in site.fact("description", site.originals):
        if not description:
            yield Defect(page.url, "it has no meta description")


@Check(
    "notice",
    "Duplicate descriptions",
    why="These pages look the same in search results.",
    fix="Describe each page in words of its own.",
    source=f"{GOOGLE}appearance/snippet",
    related="duplicates",
)
def duplicate_description(site: Site) -> Iterator[Defect]:
    """A page is one of several with the same description, and has the lowest depth of them."""
    for description, pages in groups(site.fact("description", site.originals)):
        yield _duplicates(pages, f"have the description '{description}'", "its description")


@Check(
    "notice",
    "Long titles",
    why="Search results cut them short.",
    fix="Shorten each, or put what matters first.",
    source=f"{GOOGLE}appearance/title-link",
    audit_only=True,
    is_of_page=True,
)
def long_title(site: Site) -> Iterator[Defect]:
    """A page's title is over 60 characters. A wide one counts as two, a combining mark as none."""
    for page in site.originals:
        if page.title and _width(page.title) > _LONGEST_TITLE:
            detail = f"its title has {len(page.title):,} characters"
            yield Defect(page.url, detail, in_general="its title is too long")


@Check(
    "notice",
    "Long descriptions",
    why="Search results cut them short.",
    fix="Shorten each to a sentence or two.",
    source=f"{GOOGLE}appearance/snippet",
    audit_only=True,
    is_of_page=True,
)
def long_description(site: Site) -> Iterator[Defect]:
    """A page's description is over 160 characters, counted in the same way."""
    for page, description in site.fact("description", site.originals):
        if description and _width(description) > _LONGEST_DESCRIPTION:
            detail = f"its description has {len(description):,} characters"
            yield Defect(page.url, detail, in_general="its description is too long")


@Check(
    "notice",
    "Missing main headings",
    why="Screen readers and search engines take the h1 for the page's subject.",
    fix="Mark up the page's main heading as h1.",
    source=f"{GOOGLE}appearance/title-link",
    audit_only=True,
    is_of_page=True,
)
def missing_h1(site: Site) -> Iterator[Defect]:
    """A page has no `h1`, and is neither built by a script nor the content of a frame."""
    for page, h1 in site.fact("h1", site.originals):
        if h1 is None and not page.script_shell and page.url not in site.framed:
            yield Defect(page.url, "it has no h1")


@Check(
    "notice",
    "Thin pages",
    why="Search engines seldom list a page that says next to nothing.",
    fix="Give each more to say, merge it with another, or mark it noindex.",
    source=f"{GOOGLE}fundamentals/creating-helpful-content",
    needs=["word_count", "not_found_text"],
    is_of_page=True,
)
def thin_page(site: Site) -> Iterator[Defect]:
    """A page is indexable, and has under 50 words of main text."""
    read = (page for page in site.indexable if not (page.script_shell or page.url in site.framed))
    found = (
        page for page, says_not_found in site.fact("not_found_text", read) if not says_not_found
    )
    for page, words in site.fact("word_count", found):
        if words is not None and words < _FEWEST_WORDS:
            detail = f"its main text has {counted(words, 'word')}"
            yield Defect(page.url, detail, in_general=f"it has under {_FEWEST_WORDS} words")


def _duplicates(pages: list[SiteUrl], what: str, shared: str) -> Defect:
    others = [page.url for page in pages[1:]]
    own, other = patterns.difference(pages[0].url, others[0])
    copy = f"*{other}" if own != other else "its URL with another query"
    general = f"{'*' + own if own != other else 'a page'} shares {shared} with {copy}"
    return Defect(pages[0].url, f"{len(pages):,} pages {what}", {}, others, in_general=general)


def _width(text: str) -> int:
    from rich.cells import cell_len

    return cell_len(text)
