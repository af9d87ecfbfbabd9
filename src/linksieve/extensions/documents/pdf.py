"""A PDF's lines, links and outline, by PDFium."""

import ctypes
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from linksieve.core.text import counted
from linksieve.extensions.documents import pdf_layout
from linksieve.extensions.documents.document import Document, Unreadable
from linksieve.extensions.documents.pdf_layout import Line, Link, PdfPage

# PDFium joins the lines of a word that a hyphen divides, and marks the place.
_LINE = re.compile("[^\r\n\ufffe]+\ufffe?")
_MONOSPACED = re.compile(rb"mono|courier|cmtt|consol|sftt|typewriter", re.IGNORECASE)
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
        lines = list(_lines(text))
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


def _lines(page: Any) -> Iterator[Line]:
    text, units, counted_to = page.get_text_range(errors="replace"), 0, 0
    for match in _LINE.finditer(text):
        if not (line := match[0].strip()):
            continue
        # PDFium counts in UTF-16.
        start = match.start() + match[0].index(line)
        units, counted_to = units + _units(text[counted_to:start]), start
        first, last = (
            max(raw.FPDFText_GetCharIndexFromTextIndex(page, at), 0)
            for at in (units, units + _units(line.rstrip("\ufffe")) - 1)
        )
        left, bottom, _, top = page.get_charbox(first, loose=True)
        right = page.get_charbox(last, loose=True)[2]
        size = min(_size(page, first), _size(page, last))
        is_code = all(_is_monospaced(page, at) for at in (first, (first + last) // 2, last))
        yield Line(line, left, right, (bottom + top) / 2, size, is_code)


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
