"""When a group counts as useless, and which of its URLs are requested all the same.

`suggest`, learned rules and the trap warning all decide here, from the evidence alone.
"""

from math import isqrt

from linksieve.extensions.learn.candidates import Candidate, Worth
from linksieve.extensions.learn.evidence import Evidence, Group

# Useless pages in a row. With 3 or 5, a site's first links can make its content seem useless.
SAMPLES = 10
# These will do where something else agrees: the site's canonical links, or the rest of the group.
FEW_SAMPLES = 4
_MORE_FOR_EACH_BREAK = 3
_MOST_SAMPLES = 40
_PLAINNESS = 0.92


def samples_needed(group: Group) -> int:
    if group.is_param and not group.ways and all(p.worth is Worth.CANONICAL for p in group.streak):
        return FEW_SAMPLES
    return min(SAMPLES + _MORE_FOR_EACH_BREAK * group.breaks, _MOST_SAMPLES)


def is_useless(group: Group, awaited: int = 0) -> bool:
    """Or whether it would be, if so many more of its pages turned out useless."""
    if group.is_param and group.is_mixed:  # the parameter has been seen to matter
        return False
    streak = len(group.streak) + awaited
    return streak >= FEW_SAMPLES and streak >= samples_needed(group)


def speaks_for(group: Group, page: Candidate, evidence: Evidence) -> bool:
    """Whether the useless pages of a group are like enough to this URL of it to predict it."""
    # Pagination cannot be sampled, since only a page links to the next. So it gets more pages.
    if page.parent and page.parent.series == page.series and len(group.streak) < _MOST_SAMPLES:
        return False
    has_good_kind = page.kind in evidence.kinds_with_content
    if has_good_kind and group.useless_kinds.get(page.kind, 0) < FEW_SAMPLES:
        return False
    return not group.is_mixed or page.looks_generated


def merit(group: Group, saved: int) -> float:
    """Of groups that save about as much, the better is the plainer one, with fewer useful pages."""
    return saved * _PLAINNESS ** (group.name.count("[") + min(group.content + group.ways, SAMPLES))


def is_spared(page: Candidate, evidence: Evidence) -> bool:
    """Whether the URL is worth a request, whatever groups it is in."""
    is_new_sort = page.is_linked_from_content and evidence.tried.is_new_sort(page)
    return page.is_seed or is_new_sort or evidence.tried.has_good_mode(page) or page.is_next_page


def is_sample(place: int, *, is_listed: bool) -> bool:
    """Whether to request the URL at this place, from 1, among those that a rule would refuse.

    Of n URLs that useful pages list, 3√n are still requested, since such items differ widely.
    Of n other URLs, about log₂ n are.
    """
    if is_listed:
        return isqrt(9 * place) > isqrt(9 * (place - 1))
    return place >= FEW_SAMPLES and place.bit_count() == 1
