"""Faults in a page's markup."""

from collections.abc import Iterator

from linksieve.core.text import counted
from linksieve.reports.audit.check import CRAWLING, GOOGLE, Check, Defect
from linksieve.reports.audit.site import Site


@Check(
    "warning",
    "Invalid structured data",
    why="Search engines may ignore the block, and the page then gets no rich result from it.",
    fix="Make it valid JSON, with an @type.",
    source=f"{GOOGLE}appearance/structured-data/intro-structured-data",
    needs=["json_ld_errors"],
    is_of_page=True,
)
def structured_data(site: Site) -> Iterator[Defect]:
    """A page's JSON-LD does not parse, or has no type."""
    for page, errors in site.json_fact("json_ld_errors", site.distinct):
        for error in errors:
            yield Defect(page.url, error, in_general=error.partition(", near")[0])


@Check(
    "warning",
    "Images without alt",
    why="A screen reader can only read out the file's name.",
    fix='Describe the image in alt, or write alt="" if it is decoration.',
    source=f"{GOOGLE}appearance/google-images",
    needs=["images_without_alt"],
    is_of_page=True,
)
def missing_alt(site: Site) -> Iterator[Defect]:
    """A page has an image with no `alt`. An empty `alt` is fine."""
    for page, images in site.json_fact("images_without_alt", site.distinct):
        for url in images:
            detail = f"no alt on {url or 'an inline image'}"
            general = "it has images with no alt"
            yield Defect(page.url, detail, {}, [url] if url else (), in_general=general)


@Check(
    "warning",
    "Mistyped links",
    why="Browsers and search engines do not take them for the address that was meant.",
    fix="Correct how each begins, as in https://.",
    source=f"{CRAWLING}links-crawlable",
    needs=["mistyped_links"],
    is_of_page=True,
)
def mistyped_link(site: Site) -> Iterator[Defect]:
    """A page has a link whose scheme is mistyped, as in `htps://` or `https//`."""
    for page, hrefs in site.json_fact("mistyped_links", site.distinct):
        yield from (Defect(page.url, f"it links to '{href}'") for href in hrefs)


@Check(
    "notice",
    "Links without text",
    why="Neither search engines nor screen readers can tell where they lead.",
    fix="Give each link a text, or its image an alt.",
    source=f"{CRAWLING}links-crawlable",
    needs=["links_without_text"],
    is_of_page=True,
)
def link_without_text(site: Site) -> Iterator[Defect]:
    """A page links to a URL, and none of its links to it has a text, a label or an `alt`."""
    for page, targets in site.json_fact("links_without_text", site.distinct):
        for url in targets:
            detail, general = f"no text on its link to {url}", "it has links with no text"
            yield Defect(page.url, detail, related=[url], in_general=general)


@Check(
    "notice",
    "Repeated titles, descriptions or headings",
    why="Search engines choose one of them, which may not be the one that was meant.",
    fix="Leave one of each on a page.",
    source=f"{GOOGLE}appearance/title-link",
    needs=["repeated_elements"],
    is_of_page=True,
)
def repeated_element(site: Site) -> Iterator[Defect]:
    """A page has more than one title, meta description or `h1`."""
    for page, repeated in site.json_fact("repeated_elements", site.indexable):
        for name, count in repeated:
            detail = f"it has {counted(count, name)}"
            yield Defect(page.url, detail, in_general=f"it has more than one {name}")


@Check(
    "notice",
    "Missing languages",
    why="Screen readers, translators and Bing have to guess the page's language.",
    fix="Give the html element a lang attribute.",
    source="https://html.spec.whatwg.org/multipage/dom.html#attr-lang",
    audit_only=True,
    is_of_page=True,
)
def missing_lang(site: Site) -> Iterator[Defect]:
    """A page's `html` element has no `lang`."""
    for page, language in site.fact("language", site.indexable):
        if not language:
            yield Defect(page.url, "its html element has no lang")


@Check(
    "notice",
    "Missing viewports",
    why="Phones show the page zoomed out, and search engines judge it as it looks on a phone.",
    fix="Add a viewport meta element, with width=device-width.",
    source=f"{CRAWLING}special-tags",
    needs=["lacks_viewport"],
    is_of_page=True,
)
def missing_viewport(site: Site) -> Iterator[Defect]:
    """A page has no viewport meta element, and is not the content of a frame."""
    for page, lacks_viewport in site.fact("lacks_viewport", site.indexable):
        if lacks_viewport and page.url not in site.framed:
            yield Defect(page.url, "it has no viewport meta element")
