"""Comparing two crawls. This is the one definition of "changed" for the summary, diff and feed."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from xxhash import xxh3_64_intdigest

from linksieve.core import urls
from linksieve.core.rules.signatures import without_signatures
from linksieve.core.store import diff as queries
from linksieve.core.store.diff import PageVersion
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import MetaKey
from linksieve.extensions.comparison.copies import PageCopy
from linksieve.extensions.comparison.differences import Differences
from linksieve.extensions.comparison.evidence import Evidence, TemplateBlocks, Unchanged, Verdicts
from linksieve.extensions.comparison.fields import Changes, changed_fields
from linksieve.extensions.comparison.ignoring import IgnoredParts
from linksieve.extensions.comparison.judged import JudgedPage
from linksieve.extensions.comparison.pairing import Pairing

# The keys of the blocks that earlier runs showed to be noise.
NOISE: MetaKey[list[int]] = MetaKey("noise", [])
_SAMPLED = 200  # pages, on which to count the blocks that did not change


@dataclass(frozen=True)
class PageChange:
    """`old` and `new` are as stored, and None where a crawl lacks the URL."""

    url: str
    old: PageVersion | None
    new: PageVersion | None
    changes: Changes = field(default_factory=dict)
    judged: JudgedPage | None = field(default=None, repr=False, compare=False)

    @property
    def kind(self) -> Literal["added", "removed", "changed"]:
        return "added" if self.old is None else "removed" if self.new is None else "changed"

    @property
    def lines(self) -> list[str]:
        """Each begins with "- " or "+ ". They are read from the files, if those keep the text."""
        return self.judged.lines() if self.judged else []


class TemplateEdit(NamedTuple):
    lines: list[str]
    pages: int
    examples: list[str]


class _Survey(NamedTuple):
    verdicts: Verdicts
    unsettled: bytearray  # by the new task's id, whether its page differs beyond certain noise
    unselected: int


class Comparison:
    """The files are read when something is first asked: once in all, and once for each `pages`.

    `ignored` are selectors. Unless `pairs_origins` is off, crawls that began on different origins
    are compared path by path.
    """

    def __init__(
        self, old: Reader, new: Reader, ignored: Sequence[str] = (), *, pairs_origins: bool = True
    ) -> None:
        self._old, self._new = old, new
        self._ignored = IgnoredParts(ignored)
        self.pairing = Pairing(old, new, pairs_origins=pairs_origins)
        old_meta, new_meta = old.meta(), new.meta()
        # A later run has weighed what an earlier one stored.
        self._known = (new_meta if NOISE.name in new_meta.of_extensions else old_meta)[NOISE]
        self._shared_facts = {*old_meta.facts} & {*new_meta.facts}
        self._has_one_start = len(new_meta.start_urls) == 1

    @property
    def noise(self) -> set[int]:
        """The keys of the blocks that are noise, by these crawls or by what they have stored."""
        return set(self._survey.verdicts.noise)

    @property
    def unselected(self) -> int:
        """How many pages differ to which not all selectors could be applied, for want of HTML."""
        return self._survey.unselected

    @cached_property
    def template_edits(self) -> Sequence[TemplateEdit]:
        edits = map(self._template_edit, self._survey.verdicts.template)
        return sorted(edits, key=lambda edit: (-edit.pages, edit.examples, edit.lines))

    def pages(self) -> Iterator[PageChange]:
        """Each URL that was added, removed, or changed beyond noise and template edits."""
        unsettled = self._survey.unsettled
        for old, new in self.pairing.pairs():
            if old and new:
                if "queued" in (old.state, new.state):
                    continue
                is_settled = new.id >= len(unsettled) or not unsettled[new.id]
                if (change := self.between(old, new, has_same_text=is_settled)).changes:
                    yield change
            elif page := old or new:
                yield PageChange(page.url, old, new)

    def between(
        self, old: PageVersion, new: PageVersion, *, has_same_text: bool = False
    ) -> PageChange:
        """Any two requested versions, such as a page and the one that it now redirects to."""
        before, after = old.as_answered(), new.as_answered()
        changes = changed_fields(before, after, self.pairing, self._shared_facts)
        if has_same_text or not before.state == after.state == "fetched":
            return PageChange(new.url, old, new, changes)
        judged = self._judged(old, new)
        return PageChange(new.url, old, new, changes | judged.changes(), judged)

    def is_only_noise(self, url: str) -> bool:
        """Whether no export, diff or audit could tell the two versions apart but by noise."""
        old, new = self._versions(url)
        if not (old and new) or _outcome(old) != _outcome(new):
            return False
        if changed_fields(old, new, self.pairing, self._shared_facts):
            return False
        if new.state != "fetched":
            return self.pairing.is_same_url(old.location, new.location)
        return self._judged(old, new).is_only_noise()

    def is_same_but_for_noise(self, url: str, old_text: str, new_text: str) -> bool:
        """For the Markdown of the page's two versions."""
        if without_signatures(old_text) == without_signatures(new_text):
            return True
        old, new = self._versions(url)
        if not (old and new and old.state == new.state == "fetched"):
            return False
        return self._judged(old, new).is_same_markdown(old_text, new_text)

    @cached_property
    def _survey(self) -> _Survey:
        evidence, unsettled = Evidence(), bytearray()
        sample: list[tuple[int, PageVersion, PageVersion]] = []
        pages = unselected = 0
        for old, new in self.pairing.pairs(only_pages=True):
            if not (old and new):
                continue
            pages += 1
            push = heapq.heappush if len(sample) < _SAMPLED else heapq.heappushpop
            push(sample, (xxh3_64_intdigest(new.url.encode()), new, old))
            if old.content_hash == new.content_hash:
                continue
            found = self._differences(old, new)
            if (edits := found.doubtful_edits()) or found.in_text is None:
                unsettled.extend(bytes(max(0, new.id + 1 - len(unsettled))))
                unsettled[new.id] = True
                unselected += not found.has_all_selectors
                evidence.add(new.url, edits, found.elapsed, is_home=self._is_home(new))

        def count(keys: set[int]) -> Unchanged:
            requested: Counter[int] = Counter()
            in_all: Counter[int] = Counter()
            for _, new, old in sample:
                same = dict.fromkeys(
                    self._differences(old, new).unchanged(keys), pages // len(sample)
                )
                in_all.update(same)
                requested.update(same if old.fetched_at != new.fetched_at else {})
            return Unchanged(requested, in_all)

        return _Survey(evidence.verdicts(self._known, pages, count), unsettled, unselected)

    def _is_home(self, page: PageVersion) -> bool:
        return page.depth == 0 and (self._has_one_start or urls.target_of(page.url) == "/")

    def _template_edit(self, blocks: TemplateBlocks) -> TemplateEdit:
        old, new = self._versions(blocks.examples[0])
        lines = self._judged(old, new).template_lines(blocks.sides) if old and new else []
        return TemplateEdit(lines, blocks.pages, blocks.examples)

    def _versions(self, url: str) -> tuple[PageVersion | None, PageVersion | None]:
        old = queries.page_version(self._old, self.pairing.earlier(url))
        return old, queries.page_version(self._new, url)

    def _differences(self, old: PageVersion, new: PageVersion) -> Differences:
        copies = PageCopy(self._old, old, self._ignored), PageCopy(self._new, new, self._ignored)
        return Differences(*copies, self.pairing)

    def _judged(self, old: PageVersion, new: PageVersion) -> JudgedPage:
        return JudgedPage(self._differences(old, new), self._survey.verdicts)


def _outcome(page: PageVersion) -> object:
    return page.state, page.detail, page.status, page.failing, page.extras
