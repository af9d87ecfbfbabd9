"""Putting into text what a page says by other means: icons, check boxes, ruby, masked addresses."""

import re
from contextlib import suppress
from functools import cache
from string import ascii_uppercase

from turbohtml import Element, Text

from linksieve.core.parse.content.blocks import children, letters, neighbours, size
from linksieve.core.urls import MASKED_EMAIL, unmask_email

_ICONS = (
    "svg:not(svg *), :is(i, span):is([class], td [aria-label], td [title]):empty, "
    ":is(i, span, div)[role=img]:empty"
)
# An icon font draws a word, such as "check_circle", as a picture.
_LIGATURES = ":is(i, span):is([class*=material-icon], [class*=material-symbol]):not(:has(*))"
_TICK = re.compile(r"\b(?:check|checkmark|tick|yes|ok|done|true)\b")
_CROSS = re.compile(r"\b(?:times|xmark|x|cross|close|cancel|no|false|remove|ban|clear)\b")
_CONTROLS = "a[href], button, summary, [role=button]"
_FIELDS = "input[value]:is(:not([type]), [type=text], [type=number], [type=url], [type=email])"


def spell_out(body: Element) -> None:
    _unmask(body)
    _name_icons(body)
    _show_states(body)
    _set_readings_apart(body)
    for twin in body.select("span[aria-hidden=true]"):
        # A price may be drawn as 49 with a small 99, beside the 49.99 that a screen reader gets.
        if (drawn := letters(twin)) and drawn in map(letters, neighbours(twin)):
            twin.extract()


def _unmask(body: Element) -> None:
    for link in body.select(f"a[href*='{MASKED_EMAIL}#']"):
        link.attrs["href"] = f"mailto:{_unmasked((link.attr('href') or '').partition('#')[2])}"
    for mask in body.select("[data-cfemail]"):
        mask.replace_with(Text(_unmasked(mask.attr("data-cfemail") or "") or mask.text))
    for reverse in body.select("bdo[dir=rtl], [style*=bidi-override][style*=rtl]"):
        if reverse.text.isascii():
            reverse.text = reverse.text[::-1]


def _unmasked(digits: str) -> str:
    with suppress(ValueError):
        return unmask_email(digits).decode()
    return ""


def _name_icons(body: Element) -> None:
    unnamed: dict[str, str] = {}
    size_of = cache(lambda cell: -1 if cell.select_one("img") else size(cell))
    for icon in body.select(f"{_ICONS}, {_LIGATURES}"):
        cell = icon.closest("td")
        is_value = cell is not None and size_of(cell) == size(icon)
        name = ""
        if labels := icon.select("text, foreignObject"):  # of a chart
            name = " ".join(label.text for label in labels)
        elif is_value or not icon.closest(f"{_CONTROLS}, pre"):
            name = _name_of(icon) or (_mark_of(icon) if is_value or icon.closest("li") else "")
        if is_value and not name and icon.tag == "svg" and not icon.closest(_CONTROLS):
            # Whatever they mean, two cells with different pictures differ.
            letter = ascii_uppercase[len(unnamed) % len(ascii_uppercase)]
            name = unnamed.setdefault(icon.inner_html, f"(icon {letter})")
        if name:
            icon.replace_with(Text(f" {name} "))
        elif size(icon):
            icon.clear()


def _name_of(icon: Element) -> str | None:
    if icon.matches("[aria-hidden=true], [aria-hidden=true] *") and not icon.closest("td"):
        return None
    title = next((child.text for child in children(icon) if child.tag == "title"), None)
    tooltip = title or icon.attr("title")
    return icon.attr("aria-label") or (tooltip if icon.closest("td, li, p") else None)


def _mark_of(icon: Element) -> str:
    """A tick or a cross, going by the names that icon sets give them."""
    names = [icon.attr("class"), icon.attr("data-icon"), icon.text]
    names += [use.attr("href") or use.attr("xlink:href") for use in icon.select("use")]
    # In a class such as translate-x-2, an x is an axis.
    words = re.sub(r"-x-\S+|[-_#]|(?<=[a-z])(?=[A-Z])", " ", " ".join(filter(None, names))).lower()
    return "✓" if _TICK.search(words) else "✗" if _CROSS.search(words) else ""


def _show_states(body: Element) -> None:
    """A box is shown where it records something, and not where it only waits for a click."""
    for box in body.select("input[type=checkbox], [role=checkbox]:empty"):
        is_ticked = box.matches("[checked], [aria-checked=true]")
        is_record = is_ticked or box.matches("[disabled], [readonly], [role], td *, li > *")
        if is_record and box.closest("li, td, p, label, dd") and not box.matches("[hidden]"):
            box.insert_after(Text("☑ " if is_ticked else "☐ "))
    for choice in body.select("input[type=radio][checked]:is(label > *, td > *, [disabled])"):
        choice.replace_with(Text("◉ "))
    for field in body.select(f"{_FIELDS}:is([readonly], [disabled], p > *, td > *)"):
        field.replace_with(Text(f" {field.attr('value')} "))
    for gauge in body.select(":is(meter, progress)[value][max]:empty:is(p *, td *, li *)"):
        gauge.text = f" {gauge.attr('value')}/{gauge.attr('max')} "
    for option in body.select("option:has(~ option)"):
        option.append(Text(", ") if size(option) else Text(""))


def _set_readings_apart(body: Element) -> None:
    """漢字(かんじ): the word stays whole, even if each of its characters has a reading."""
    reading = ""
    for ruby in body.select("ruby:not(ruby *)"):
        reading += "".join(text.text.strip() for text in ruby.select("rt"))
        ruby.remove("rt, rp")
        if getattr(ruby.next_sibling, "tag", None) != "ruby" and reading:
            ruby.append(Text(f"({reading})"))
            reading = ""
