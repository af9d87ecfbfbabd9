"""What a page brings by itself. A text belongs to the first indexable page that had it."""

import re

from linksieve.core.frontier.health import is_unanswered
from linksieve.core.parse import directives
from linksieve.core.parse.blocks import Blocks
from linksieve.core.store.answers import PageAnswer
from linksieve.extensions.learn.candidates import Candidate, Worth
from linksieve.extensions.learn.tried import Tried

# New numbers that make a table of data. A heading, a count and a time stamp are fewer.
_MANY_FIGURES = 8
# Hashes that are kept. Then all are forgotten, which can only make pages seem more useful.
_MOST_HASHES = 1_000_000
_WORTH_OF_STATE = {"failed": Worth.ERROR, "redirect": Worth.REDIRECT, "not_html": Worth.NOT_HTML}
_NAMED_FILE = re.compile(r"^[^?]*/[^/?]*[A-Za-z]\.html?$")


def is_evidence(answer: PageAnswer) -> bool:
    """A timeout, a 5xx or a limit of ours says nothing about a page."""
    if answer.state != "failed":
        return answer.state != "skipped"
    return answer.reason == "status" and not is_unanswered("failed", "status", answer.status)


class Appraiser:
    def __init__(self, tried: Tried) -> None:
        self._tried = tried
        self._texts: set[int] = set()
        self._blocks: set[int] = set()
        self._shapes: set[int] = set()

    def worth(self, page: Candidate, answer: PageAnswer, *, has_canonical: bool) -> Worth:
        if answer.has_items:
            return Worth.TEXT
        if answer.state in _WORTH_OF_STATE:
            return _WORTH_OF_STATE[answer.state]
        if has_canonical:
            return Worth.CANONICAL
        if answer.robots and directives.says(answer.robots, "noindex", directives.SEARCH_ENGINES):
            return Worth.NOINDEX
        if answer.script_shell:
            return Worth.LITTLE_TEXT  # its text was not seen

        if len(self._texts) + len(self._blocks) + len(self._shapes) > _MOST_HASHES:
            self._texts, self._blocks, self._shapes = set(), set(), set()
        if (text := hash((answer.title, answer.text_hash))) in self._texts:
            return Worth.REPEAT
        self._texts.add(text)
        if answer.text_blocks is None:
            return Worth.TEXT
        prose, echoes, figures = self._new_blocks(Blocks.unpack(answer.text_blocks))
        if prose or figures >= _MANY_FIGURES or _is_plain_file(page):
            return Worth.TEXT
        # A name or a number may be all that a real page has, or just its template's echo of the
        # URL. The text cannot tell which, so the page is doubted only if its URL gives cause.
        is_rearranged = not (echoes or figures)
        is_doubted = (
            (is_rearranged and "?" in page.url)
            or self._differs_in_token(page)
            or (page.ends_long_chain and not echoes)
            or page.is_recombined
        )
        return Worth.REPEAT if is_doubted else Worth.LITTLE_TEXT

    def _differs_in_token(self, page: Candidate) -> bool:
        """Whether a page of its title was fetched before, under another session's id."""
        return any(
            original.title == page.title and page.parent and name in page.parent.tokens_handed_on
            for name, original in self._tried.originals_of(page).items()
        )

    def _new_blocks(self, blocks: Blocks) -> tuple[int, int, int]:
        """How many have new words, how many such echo the URL, and how many have new numbers."""
        shapes, texts = set(blocks.shapes) - self._shapes, set(blocks.texts) - self._blocks
        self._shapes |= shapes
        self._blocks |= texts
        echoes = shapes.intersection(blocks.shapes[at] for at in blocks.echoes)
        return len(shapes) - len(echoes), len(echoes), max(0, len(texts) - len(shapes))


def _is_plain_file(page: Candidate) -> bool:
    """No trap is made of named files, such as `install.html`, unless they link to queries."""
    return bool(_NAMED_FILE.search(page.url)) and not any("?" in link.url for link in page.links)
