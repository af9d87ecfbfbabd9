"""Kinds of file: those that are not worth a request, and those that `documents` reads."""

# Extensions that may be HTML (.php, .pl) are absent.
_BY_KIND = {
    "images": "ai apng avif bmp eps gif heic ico jpeg jpg jxl png psd svg svgz tif tiff webp",
    "media": "3gp aac aiff avi flac flv m3u8 m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus"
    " swf wav webm wma wmv",
    "documents": "csv doc docm docx epub mobi odg odp ods odt pdf pps ppt pptx ps rtf"
    " xls xlsm xlsx",
    "archives": "7z bz2 cab gz iso rar tar tbz2 tgz xz zip zst",
    "programs": "apk bin deb dll dmg exe jar msi pkg rpm wasm whl",
    "styles and scripts": "css js mjs",
    "fonts": "eot otf ttf woff woff2",
}

SKIPPED_EXTENSIONS = tuple(name for names in _BY_KIND.values() for name in names.split())

PDF, TEXT, MARKDOWN = "application/pdf", "text/plain", "text/markdown"
JSON = "application/json"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
DOCUMENT_EXTENSIONS = {"pdf": PDF, "docx": DOCX, "txt": TEXT, "md": MARKDOWN, "markdown": MARKDOWN}
DOCUMENT_TYPES = {
    **{name: name for name in (PDF, DOCX, TEXT, MARKDOWN)},
    "application/x-pdf": PDF,
    "text/x-markdown": MARKDOWN,
}
# What servers call a file that they know nothing of, or want saved. Its first bytes tell more.
VAGUE_TYPES = (
    *(None, "application/octet-stream", "binary/octet-stream", "application/msword"),
    *("application/download", "application/x-download", "application/force-download"),
)
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


def may_be_document(media_type: str | None) -> bool:
    return media_type in DOCUMENT_TYPES or media_type in VAGUE_TYPES


def may_be_json(media_type: str | None) -> bool:
    """APIs also label it as text, as a script or as HTML."""
    names = ("text/", "json", "javascript")
    return media_type is None or any(name in media_type for name in names)


def document_type(media_type: str | None, url: str, start: bytes) -> str | None:
    """What kind of document a body is, by its first bytes, its declared type and its name."""
    if start.lstrip().startswith(b"%PDF-"):
        return PDF
    named = DOCUMENT_EXTENSIONS.get(url.partition("?")[0].rpartition(".")[2].lower())
    if media_type in VAGUE_TYPES:
        is_office = start.startswith(b"PK") and (b"word/" in start or b"[Content_Types]" in start)
        found = DOCX if is_office and b"xl/" not in start and b"ppt/" not in start else named
    else:
        found = DOCUMENT_TYPES.get(media_type or "")
    if found not in (TEXT, MARKDOWN):
        return found
    if b"\0" in start and not start.startswith(_BYTE_ORDER_MARKS):
        return None  # some servers call every unknown file text
    return MARKDOWN if named == MARKDOWN else found
