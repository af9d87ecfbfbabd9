"""What is there to be operated and not read: buttons, forms, filters, and skip and edit links."""

import re
from collections import Counter
from collections.abc import Iterator

from turbohtml import Element

from linksieve.core.parse.content import blocks
from linksieve.core.parse.content.blocks import HEADINGS, PHRASE, contains, size
from linksieve.core.parse.content.kinds import Kind

BUTTONS = "button, [role=button], a[onclick], a[href='#'], a[href^='javascript:']"
_TYPED_IN = (
    "textarea, input:is(:not([type]), [type=text], [type=email], [type=search], [type=password])"
)
_LIKE_A_BUTTON = "a:is([class*=btn], [class*=button i], [role=button])"
_TOGGLE = re.compile(r"(?:expand|collapse|toggle)(?: \w+)?|(?:show|read) (?:more|less)", re.I)
_EDITS = re.compile(r"(?:[?&;]\w+=|[/_])(?:ve)?edit(?:[/&;?#]|$)", re.IGNORECASE)
_SKIPS, _SKIPS_TO = re.compile(r"\b(?:skip|jump)"), re.compile(r"\s*(?:skip|jump) to ", re.I)
_FILTER = re.compile(r"\b(?:filters?|facets?|refinements?|sort(?:ing|by)?)\b")
_WITH_CHOICES = (
    f":is({blocks.CONTAINERS}, details, fieldset):not(p, table):has(a, input, select, button)"
)
_COUNTED = re.compile(r"\S ?[(\[] ?[\d,.]+ ?[)\]]")
_FEWEST_CHOICES, _MOST_OPTIONS = 4, 20


def forms(body: Element, title: Element | None) -> Iterator[Element]:
    """Those to type in. Some frameworks put the whole page in a form, and a shop its offer."""
    for form in body.select(f"form:has({_TYPED_IN}):not(:has(h1, pre, th))"):
        most = 2 * blocks.NOTICE if form.select_one("textarea") else blocks.NOTICE
        is_content = contains(form, title) or blocks.count_prices(form)
        if blocks.prose(form) < most and not is_content:
            yield form


def filters(body: Element, title: Element | None) -> Iterator[Element]:
    """The choices beside a list of results."""
    for block in body.select(_WITH_CHOICES):
        if not contains(body, block) or (choices := _count_choices(block)) < _FEWEST_CHOICES:
            continue
        if contains(block, title) or block.select_one("h1, pre, th, article, a img, p + p"):
            continue
        if size(block) < PHRASE * choices and len(block.select("img")) < choices / 2:
            yield block


def _count_choices(block: Element) -> int:
    """Unless it is named as a filter, they must be many, and be submitted or count results."""
    choices = len(block.select("option, input:is([type=checkbox], [type=radio])"))
    if _FILTER.search(blocks.names(block)):
        others = _COUNTED.findall(block.text), block.select("button, a[href*='?']")
        return choices + sum(map(len, others))
    if choices < 2 * _FEWEST_CHOICES:
        return 0
    submitted = block.select("input[type=checkbox][name]:not([disabled], td *)")
    return choices if len(_COUNTED.findall(block.text)) + len(submitted) >= _FEWEST_CHOICES else 0


def buttons(body: Element) -> Iterator[Element]:
    """A button stays if it is a word of a sentence, a question, a tab, or a value in a list."""
    found = body.select(f":is(button, {_LIKE_A_BUTTON}):not([role=tab], :has(img[alt], p))")
    uses = Counter(button.text.strip() for button in found)
    for button in found:
        heading = button.closest(f"{HEADINGS}, dt, th")
        if blocks.is_in_sentence(button) or (heading and size(heading) == size(button)):
            continue
        is_short = len(button.text.split()) <= 3 and not blocks.count_prices(button)
        is_value = button.closest("p, li, td, dd, a[href], [aria-controls], [aria-expanded]")
        is_repeated = uses[button.text.strip()] > 2 and not button.closest("td")
        if is_short and (is_repeated or not is_value):
            yield button
    yield from (each for each in body.select("summary") if _TOGGLE.fullmatch(each.text.strip()))
    for link in body.select("div > pre:first-child + a:last-child"):  # "Run", "Copy"
        if len(link.text.split()) == 1 and link.previous_sibling and not link.next_sibling:
            yield link


def fields(body: Element, kind: Kind) -> Iterator[Element]:
    """Lists to choose from, unless they are the sizes of an offer, and the labels of fields."""
    gone = {field.attr("id") for field in body.select(_TYPED_IN) if not field.attr("value")}
    for choice in body.select("select"):
        form = choice.closest("form")
        is_offer = form is not None and (blocks.count_prices(form) or form.select_one("h1"))
        is_value = kind is Kind.PRODUCT or is_offer or choice.closest("td, p")
        if not is_value or len(choice.select("option")) > _MOST_OPTIONS:
            gone.add(choice.attr("id"))
            yield choice
    for label in body.select("label[for]:not(td *, th *)"):
        if label.attr("for") in gone and not blocks.is_in_sentence(label):
            yield label


def script_requests(body: Element) -> Iterator[Element]:
    """A short <noscript> asks to enable scripts. A long one is the page itself."""
    whole = size(body)
    for fallback in body.select("noscript"):
        if 0 < size(fallback) < min(blocks.NOTICE, whole / 2):
            yield fallback


def skip_links(body: Element) -> Iterator[Element]:
    """Links within the page that say so, or that open it and lead to its main region."""
    first = blocks.first_text(body)
    mains = {f"#{main.attr('id')}" for main in body.select(f"{blocks.MAIN}, #content, #main")}
    for link in body.select(f"a[href^='#']:not(:is({HEADINGS}) *)"):
        is_named = _SKIPS.search(blocks.names(link)) or _SKIPS_TO.match(link.text)
        is_first = link.attr("href") in mains and contains(link, first)
        if (is_named or is_first) and not blocks.is_in_sentence(link):
            yield link


def edit_links(body: Element) -> Iterator[Element]:
    """Their address says so. So does a wiki's link to a missing page, but that names the page."""
    for link in body.select("a[href*=edit i]"):
        href = link.attr("href") or ""
        if not (edits := _EDITS.search(href)) or size(link) > PHRASE or "redlink" in href:
            continue
        whole = _with_brackets(link)
        # A path may as well lead to a page about editing.
        is_command = "=" in edits[0] or "edit" in blocks.names(link) + blocks.names(whole)
        if heading := whole.closest(HEADINGS):
            is_extra = is_command and size(heading) > size(whole)
        elif any(each.matches(HEADINGS) for each in blocks.neighbours(whole)):
            is_extra = is_command
        else:
            says_so = "edit" in blocks.words(link.text) and not blocks.is_in_sentence(whole)
            is_extra = says_so and (is_command or not whole.closest("li, td"))
        if is_extra:
            yield whole


def _with_brackets(link: Element) -> Element:
    """The outermost span around it that has no words but those of links."""
    while isinstance(outer := link.parent, Element) and outer.tag == "span":
        if any(map(str.isalnum, blocks.unlinked_text(outer))):
            break
        link = outer
    return link
