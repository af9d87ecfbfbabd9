"""A crawl's link graph, with what a rule may do to each URL."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from linksieve.core.store.answers import Sample
from linksieve.core.store.reader import Reader
from linksieve.extensions.learn.derivation import MAY_BE_REAL, Derivation
from linksieve.extensions.learn.evidence import CHOICE, CURSOR, NEXT, Evidence, Page
from linksieve.extensions.learn.learner import Learner
from linksieve.extensions.learn.parts import Param, parts_of
from linksieve.extensions.learn.stored import new_learner, replay
from linksieve.extensions.learn.worth import Worth

_KNOWN_TEXT = (Worth.LITTLE, Worth.REPEAT, Worth.COPY)
_SEVERAL = 3


class Need(IntEnum):
    WASTE = 0
    SPARE = 1  # useless today, as an empty list of closed issues is
    VIEW = 2  # made out of others, but with new lines or the first links to real pages
    WAY = 3  # a list's next page, or a page of its own through which real ones were found
    TEXT = 4  # made out of others, but with a new paragraph
    REAL = 5


@dataclass(eq=False, slots=True)
class Node:
    url: str
    derivation: Derivation
    worth: Worth | None
    need: Need
    is_seed: bool
    is_near: bool
    is_next: bool
    parent: "Node | None" = field(default=None, repr=False)
    links: list["Node"] = field(default_factory=list, repr=False)

    @property
    def is_sample(self) -> bool:
        return self.worth is not None and not self.worth.is_useful

    @property
    def must_stay_in_reach(self) -> bool:
        """A page that is real for its id alone may be lost with the views that link to it."""
        return self.need is Need.REAL and (self.derivation is Derivation.OWN or not self.is_sample)


def read_nodes(
    reader: Reader, is_asked_for: Callable[[str], bool], sample: Sample | None = None
) -> list[Node]:
    """In the order of finding: a sample of the pages, or all, and the URLs that they link to."""
    learner = new_learner(reader, is_bold=True)
    pages: dict[int, Page] = {}
    targets: dict[int, list[Page]] = {}
    for page, links in replay(reader, learner, sample):
        pages[page.id] = page
        targets[page.id] = [pages.setdefault(link.id, link) for link in links]
    nodes = {
        task: _node(pages[task], targets.get(task, ()), learner, is_asked_for)
        for task in sorted(pages)
    }
    for task, node in nodes.items():
        node.parent = nodes.get(pages[task].parent or 0)
        node.is_seed |= node.parent is None
        node.links = [nodes[link.id] for link in targets.pop(task, ())]
    _prefer_plain_urls(nodes.values())
    return list(nodes.values())


def _prefer_plain_urls(nodes: Collection[Node]) -> None:
    """A page that was first found with a query, and is the same without it, needs none."""
    plain = {n.url: n for n in nodes if "?" not in n.url and n.worth in _KNOWN_TEXT}
    for node in nodes:
        is_first = "?" in node.url and node.derivation in MAY_BE_REAL and not node.is_seed
        if is_first and (page := plain.pop(parts_of(node.url).address, None)):
            page.need, node.need = max(page.need, node.need), min(node.need, Need.SPARE)
            page.derivation, node.derivation = node.derivation, Derivation.VIEW


def merged(nodes: Iterable[Node], rewrite: Callable[[str], str]) -> list[Node]:
    """With one node for the URLs that are rewritten alike: the one that is needed most."""
    alike: dict[str, list[Node]] = {}
    for node in nodes:
        alike.setdefault(rewrite(node.url), []).append(node)
    best = {}
    for url, group in alike.items():
        chosen = max(group, key=lambda node: (node.need, node.worth is not None))
        chosen.url, chosen.is_seed = url, any(node.is_seed for node in group)
        chosen.links = [link for node in group for link in node.links]
        best.update(dict.fromkeys(group, chosen))
    for node in (kept := list(dict.fromkeys(best.values()))):
        node.links = [best[link] for link in node.links]
    return kept


def reached(nodes: Iterable[Node], refused: set[Node]) -> dict[Node, Node | None]:
    """Each with the page before it on a shortest way."""
    before: dict[Node, Node | None] = {node: None for node in nodes if node.is_seed}
    for page in (unread := list(before)):
        new = [link for link in page.links if link not in before and link not in refused]
        before.update(dict.fromkeys(new, page))
        unread += new
    return before


def _node(
    page: Page, links: Sequence[Page], learner: Learner, is_asked_for: Callable[[str], bool]
) -> Node:
    evidence = learner.evidence
    is_needed = not page.level or is_asked_for(page.url)
    return Node(
        url=page.url,
        derivation=evidence.derivation(page),
        worth=evidence.worth(page.id),
        need=Need.REAL if is_needed else _need(page, links, learner),
        is_seed=not page.level,
        is_near=evidence.is_near(page),
        is_next=_is_next(page, evidence),
    )


def _need(page: Page, links: Sequence[Page], learner: Learner) -> Need:
    evidence = learner.evidence
    derivation, worth = evidence.derivation(page), evidence.worth(page.id)
    is_near = evidence.is_near(page)
    params = parts_of(page.url).params
    has_token = any(param.is_token for param in params)
    is_item = derivation is Derivation.VALUE and (has_token or len(params) < _SEVERAL)
    has_name = derivation in MAY_BE_REAL or (
        is_item and is_near and not _is_filter(page, links, evidence)
    )
    if worth and worth.is_useful and (has_name or derivation is Derivation.DATE):
        return Need.REAL
    if worth is Worth.PROSE:
        return Need.REAL if is_item else Need.TEXT
    if derivation is Derivation.OWN and evidence.is_page(page.id):
        return Need.REAL
    if _is_next(page, evidence) or _is_other_list(page, evidence):
        return Need.WAY
    if evidence.is_useful(page.id):
        return Need.WAY if derivation is Derivation.OWN else Need.VIEW
    if (worth and worth.is_declared) or not (is_near or has_name) or learner.objection(page):
        return Need.WASTE
    # A list may have shown all its text before, so an id is enough.
    has_id = worth is Worth.REPEAT and any(param.is_token for param in _step(page, evidence))
    return Need.REAL if has_name and (worth is None or has_id) else Need.SPARE


def _is_other_list(page: Page, evidence: Evidence) -> bool:
    """One of a page's few tabs, such as its closed issues. It may list more next week."""
    parent, worth = evidence.parent_of(page), evidence.worth(page.id)
    return (
        bool(parent and parent.url == parts_of(page.url).address and worth and worth < Worth.COPY)
        and evidence.is_near(page)
        and not evidence.flags[page.id] & CHOICE
        and all(param.is_word for param in parts_of(page.url).params)
    )


def _is_next(page: Page, evidence: Evidence) -> bool:
    """What only looked like a cursor is found out by its page."""
    flags = evidence.flags[page.id]
    if flags & CURSOR and evidence.worth(page.id):
        return evidence.is_useful(page.id) and len(_step(page, evidence)) == 1
    return bool(flags & NEXT)


def _is_filter(page: Page, links: Iterable[Page], evidence: Evidence) -> bool:
    """Whether it sets a word on its parent's path, or its own links keep what it sets."""
    parts, step = parts_of(page.url), _step(page, evidence)
    if parts.address != parts_of((evidence.parent_of(page) or page).url).address:
        return False
    if evidence.worth(page.id) is None:
        return bool(evidence.flags[page.id] & CHOICE) and all(param.is_word for param in step)
    keeping = sum(step < set(parts_of(link.url).params) for link in links if "?" in link.url)
    return keeping >= _SEVERAL and not any(param.is_token for param in step)


def _step(page: Page, evidence: Evidence) -> set[Param]:
    parent = evidence.parent_of(page) or page
    return parts_of(page.url).set_after(parts_of(parent.url))
