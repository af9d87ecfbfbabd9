"""A PDF's lines, links and outline, by PDFium."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from linksieve.core.text import counted
from linksieve.extensions.documents import pdf_layout
from linksieve.extensions.documents.document import Document, Unreadable
from linksieve.extensions.documents.pdf_layout import DIVIDED, Line, Link, PdfPage

# PDFium joins the lines of a word that a hyphen divides, and marks the place.
_LINE = re.compile(f"[^\r\n{DIVIDED}]+{DIVIDED}?")
_MONOSPACED = re.compile(rb"mono|courier|cmtt|consol|sftt|typewriter", re.IGNORECASE)
_SPACE, _RAISED = 0.15, 0.25  # times the size of the text
_FIRST_UNSPACED = "\u0e00"  # Thai, and after it the scripts of East Asia
_LONGEST_NAME = 8192  # bytes


def from_pdf(body: bytes) -> Document:
    try:
        pdf = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable(f"the PDF is {'encrypted' if is_locked else 'damaged'}") from None
    pages, damaged, scanned = [], 0, 0
    outline = _outline(pdf)
    for index in range(len(pdf)):
        try:
            page = pdf[index]
            text = page.get_textpage()
        except pdfium.PdfiumError:
            damaged += 1
            continue
        lines = list(_lines(text.get_text_range(errors="replace"), text.raw))
        scanned += not lines and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        pages.append(PdfPage(index + 1, lines, list(_links(pdf, page, text)), outline[index]))
        page.close()
    if not any(page.lines for page in pages):
        why = "is scanned: it has images and no text" if scanned else "has no text"
        raise Unreadable(f"the PDF {'is damaged' if damaged else why}")
    lacking = {"damaged": damaged, "scanned, with no text": scanned}
    problems = (f"{counted(n, 'page is', 'pages are')} {why}" for why, n in lacking.items() if n)
    title = pdf.get_metadata_value("Title").strip()
    return Document(pdf_layout.as_html(pages), title, tuple(problems))


def _lines(text: str, page: Any) -> Iterator[Line]:
    units = counted_to = 0
    for match in _LINE.finditer(text):
        if not (line := match[0].strip()):
            continue
        # PDFium counts in UTF-16.
        start = match.start() + match[0].index(line)
        units, counted_to = units + _units(text[counted_to:start]), start
        first, last = (
            max(raw.FPDFText_GetCharIndexFromTextIndex(page, at), 0)
            for at in (units, units + _units(line.rstrip(DIVIDED)) - 1)
        )
        size = min(_size(page, first), _size(page, last))
        is_code = all(_is_monospaced(page, at) for at in (first, (first + last) // 2, last))
        boxes = [_box(page, at) for at in range(first, max(first, last) + 1)]
        if len(boxes) == len(line.rstrip(DIVIDED)):
            line = _with_gaps(line, boxes, size)
        middle = (boxes[0].bottom + boxes[0].top) / 2
        yield Line(line, boxes[0].left, boxes[-1].right, middle, size, is_code)


def _box(page: Any, at: int) -> Any:
    box = raw.FS_RECTF()
    raw.FPDFText_GetLooseCharBox(page, at, box)
    return box


def _with_gaps(line: str, boxes: list[Any], size: float) -> str:
    """PDFium misses a space that is made by moving a letter, and reads 10³ as 103."""
    gaps = [after.left - before.right for before, after in pairwise(boxes)]
    widest = median(gaps or [0]) + _SPACE * size
    letters = list(line)
    for at, gap in enumerate(gaps):
        pair = line[at : at + 2]
        if pair.isdigit() and _is_raised(boxes[at + 1], boxes[at], size):
            letters[at] += "^"
        elif gap > widest and " " not in pair and max(pair) < _FIRST_UNSPACED:
            letters[at] += " "
    return "".join(letters)


def _is_raised(box: Any, before: Any, size: float) -> bool:
    """In a line that runs upwards each letter is higher too, but not to the right."""
    return bool(box.bottom - before.bottom > _RAISED * size < box.left - before.left)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _size(page: Any, at: int) -> float:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(page, at, matrix)
    return float(round(raw.FPDFText_GetFontSize(page, at) * math.hypot(matrix.c, matrix.d), 1))


def _is_monospaced(page: Any, at: int) -> bool:
    font = _string(lambda *out: raw.FPDFText_GetFontInfo(page, at, *out, None))
    return _MONOSPACED.search(font) is not None


def _links(pdf: Any, page: Any, text: Any) -> Iterator[Link]:
    position, link, box = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if action and (target := _target(pdf, action)) and raw.FPDFLink_GetAnnotRect(link, box):
            bottom, top = sorted((box.bottom, box.top))
            middle = (bottom + top) / 2  # the box often touches the lines above and below
            label = text.get_text_bounded(box.left, middle - 1, box.right, middle + 1)
            yield Link(target, label.strip(), bottom, top)


def _target(pdf: Any, action: Any) -> str:
    if raw.FPDFAction_GetType(action) == raw.PDFACTION_REMOTEGOTO:  # another PDF
        address = _string(lambda *out: raw.FPDFAction_GetFilePath(action, *out))
    else:
        address = _string(lambda *out: raw.FPDFAction_GetURIPath(pdf, action, *out))
    return address.decode(errors="replace")


def _string(fill: Callable[..., int]) -> bytes:
    buffer = ctypes.create_string_buffer(_LONGEST_NAME)
    fill(buffer, _LONGEST_NAME)
    return buffer.value


def _outline(pdf: Any) -> defaultdict[int | None, dict[str, int]]:
    """By page, the level of each bookmark's title."""
    found: defaultdict[int | None, dict[str, int]] = defaultdict(dict)
    for bookmark in pdf.get_toc():
        if place := bookmark.get_dest():
            found[place.get_index()][bookmark.get_title()] = bookmark.level + 1
    return found
