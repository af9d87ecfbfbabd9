"""The parameters that have never been seen to change a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from linksieve.extensions.learn.derivation import Derivation
from linksieve.extensions.learn.nodes import Need, Node
from linksieve.extensions.learn.parts import parts_of
from linksieve.extensions.learn.worth import Worth

_COPIES = 4
_SEVERAL = 3  # values of a parameter, or pages with it, from which to generalize


def needless_params(nodes: Sequence[Node]) -> Iterator[tuple[str, list[Node]]]:
    """Each with the URLs that are copies of others but for it."""
    carriers: defaultdict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        for name in dict(parts_of(node.url).params) if "?" in node.url else ():
            carriers[name].append(node)
    by_url = {parts_of(node.url).without(()): node for node in nodes} if carriers else {}
    for name, users in carriers.items():
        pages: defaultdict[str, list[Node]] = defaultdict(list)
        for node in users:
            pages[parts_of(node.url).without((name,))].append(node)
        alike = [[by_url[url], *same] if url in by_url else same for url, same in pages.items()]
        if any(sum(map(_is_useful, same)) > 1 for same in alike):
            continue
        copies = [node for same in alike for node in _all_but_the_best(same)]
        if _is_needless(name, [node for node in copies if node.worth], users):
            yield name, copies


def _is_needless(name: str, samples: Sequence[Node], users: Sequence[Node]) -> bool:
    """A return address, a session's id, or a tag that canonical links take off again."""
    values = {
        param for node in samples for param in parts_of(node.url).params if param.name == name
    }
    if len(samples) < _COPIES or len(values) < _SEVERAL:
        return False
    if all(_is_alone(node) for node in users):
        if 5 * sum(node.derivation is Derivation.ADDRESS for node in users) >= 4 * len(users):
            return True
        if all(node.worth is Worth.CANONICAL for node in samples):
            return not any(
                node.need in (Need.VIEW, Need.WAY) or _leads_on(node, name) for node in users
            )
    pages = {parts_of(node.url).without((name,)) for node in samples}
    is_token = 10 * sum(value.is_token for value in values) >= 9 * len(values)
    is_on_real_pages = sum(node.worth in (Worth.PROSE, Worth.LINES) for node in users) >= _SEVERAL
    is_on_all = 2 * len({parts_of(node.url).address for node in users if _is_useful(node)}) >= len(
        pages
    )
    return is_token and len(pages) >= _SEVERAL and is_on_real_pages and is_on_all


def _is_alone(node: Node) -> bool:
    return len(parts_of(node.url).params) == 1


def _is_useful(node: Node) -> bool:
    return node.worth is not None and node.worth.is_useful


def _leads_on(node: Node, name: str) -> bool:
    """Pagination may name its first page as canonical, and lead to items that are still queued."""
    return any(
        link.parent is node and not link.worth and name not in dict(parts_of(link.url).params)
        for link in node.links
    )


def _all_but_the_best(same: Iterable[Node]) -> list[Node]:
    return sorted(same, key=lambda node: (not _is_useful(node), node.worth is None))[1:]
