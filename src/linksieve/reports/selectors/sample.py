"""The pages that get a vote."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, zip_longest

import xxhash

from linksieve.core import urls
from linksieve.core.parse.markup import parse
from linksieve.core.store import items, samples
from linksieve.core.store.reader import Reader
from linksieve.core.store.samples import KeptUrl
from linksieve.extensions.extract.queries import FieldPage
from linksieve.extensions.learn import lists
from linksieve.reports.selectors.url_shapes import shape_of
from linksieve.reports.sequences import grouped

PAGES = 100  # of each of three groups: the example's folder, its form of URL, and all others
_OF_ANOTHER_FORM = 12
_MOST_CHARACTERS, _FEWEST_PAGES = 30_000_000, 30  # a tree takes about 8 bytes for each


class SamplePage(FieldPage):
    def __init__(self, reader: Reader, kept: KeptUrl) -> None:
        html = reader.html_of(kept.task) or ""
        super().__init__(parse(html), kept.url, items.language_of(reader, kept.task))
        self.kept, self.size, self._reader = kept, len(html), reader

    @cached_property
    def texts(self) -> set[str]:
        return {" ".join(text.split()) for text in self.tree.stripped_strings}

    @cached_property
    def classes(self) -> Counter[str]:
        return Counter(" ".join(map(str, self.tree.xpath_iter("//@class"))).split())

    @cached_property
    def ids(self) -> set[str]:
        return set(map(str, self.tree.xpath_iter("//@id")))

    @cached_property
    def links(self) -> set[str]:
        targets = (urls.resolve(str(href), self.base) for href in self.tree.xpath_iter("//a/@href"))
        return {urls.identity(url) for url in targets if url}

    @cached_property
    def next_pages(self) -> list[str]:
        """The links to the next page of a list, where a parameter says which page is meant."""
        anchors = self.tree.select("a[href], link[rel~=next][href]")
        targets = (urls.resolve(each.attr("href") or "", self.base) for each in anchors)
        links = {at: urls.identity(url) for at, url in enumerate(targets) if url}
        labels = [(at, e.text.strip(), e.attr("rel") or "") for at, e in enumerate(anchors)]
        numbered = [links[at] for at in sorted(lists.next_pages(self.url, links, labels.copy))]
        address = self.url.partition("?")[0]
        in_query = [url for url in numbered if url.partition("?")[0] == address]
        return in_query or [links[at] for at in sorted(lists.cursors(self.url, links))]

    @cached_property
    def is_copy(self) -> bool:
        """Whether it is another view of a page, such as one with a form for a review or a reply."""
        named = self.kept.canonical_url
        if named and (named == self.url or samples.at(self._reader, named)):
            return named != self.url
        address = self.url.partition("?")[0].rstrip("/")
        outer = (address.rsplit("/", levels)[0] for levels in range(3))
        found = (samples.at(self._reader, url + end) for url in outer for end in ("", "/"))
        others = (each for each in found if each and each.url != self.url)
        return bool(self.kept.h1) and any(each.h1 == self.kept.h1 for each in others)


def pages_around(reader: Reader, examples: Sequence[SamplePage]) -> list[SamplePage]:
    """Without the examples. Every form of URL is among them, and most are like the first's."""
    given, own = {page.url for page in examples}, shape_of(examples[0].url)
    pool = shuffled(each for each in samples.around(reader, given) if each.url not in given)
    in_folder = [each for each in pool if _folder_of(each) == own.folder]
    others = [each for each in pool if _folder_of(each) != own.folder]
    alike = [each for each in others if shape_of(each.url).frame == own.frame]
    unlike = [each for each in others if shape_of(each.url).frame != own.frame]
    unlike.sort(key=lambda each: len(shape_of(each.url).parameters ^ own.parameters))
    forms = (
        islice(_in_turn(grouped(form, _folder_of).values()), _OF_ANOTHER_FORM)
        for form in grouped(unlike, lambda each: shape_of(each.url).frame).values()
    )
    groups = (
        _in_turn(grouped(in_folder, lambda each: min(each.depth or 0, 3)).values()),
        _in_turn(grouped(alike, _folder_of).values()),
        _in_turn(islice(forms, PAGES // 3)),
    )
    following = (samples.at(reader, url) for url in examples[0].next_pages[:3] if url not in given)
    chosen = [*filter(None, following), *_in_turn(islice(group, PAGES) for group in groups)]
    return parsed(reader, dict.fromkeys(chosen))


def parsed(reader: Reader, kept: Iterable[KeptUrl]) -> list[SamplePage]:
    """As many as fit in memory."""
    pages, size = [], 0
    for each in kept:
        pages.append(page := SamplePage(reader, each))
        if (size := size + page.size) > _MOST_CHARACTERS and len(pages) >= _FEWEST_PAGES:
            break
    return pages


def shuffled(kept: Iterable[KeptUrl]) -> list[KeptUrl]:
    """In the same order every time."""
    return sorted(
        kept, key=lambda each: xxhash.xxh3_64_intdigest(urls.target_of(each.url).encode())
    )


def _folder_of(kept: KeptUrl) -> tuple[str, ...]:
    return shape_of(kept.url).folder


def _in_turn(groups: Iterable[Iterable[KeptUrl]]) -> Iterator[KeptUrl]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
