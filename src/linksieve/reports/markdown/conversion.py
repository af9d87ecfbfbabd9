"""One page's content, as Markdown or in chunks."""

from linksieve.core.parse.content.prune import PrunedPage, main_content
from linksieve.extensions.markdown import tidying, writer
from linksieve.reports.markdown.sections import Outline, Section


def markdown(page: PrunedPage, *, link_targets: bool = True) -> str:
    """The page's tree is changed on the way."""
    tidying.tidy(page.body, page.url, page.base_url, link_targets=link_targets)
    return writer.write(page.body)


def sections(page: PrunedPage, *, link_targets: bool = True) -> list[Section]:
    """The page's tree is changed on the way."""
    outline = Outline(page.body, page.url)
    tidying.tidy(page.body, page.url, page.base_url, link_targets=link_targets)
    return outline.sections()


def markdown_of(html: str, url: str) -> str:
    """The main content, with nothing known of the page's site."""
    return markdown(main_content(html, url))
