"""File extensions that are not worth a request. Those that may be HTML (.php, .pl) are absent."""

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
