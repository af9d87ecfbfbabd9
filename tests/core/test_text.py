"""Turning users' files into text."""

import codecs

import pytest

from linksieve import InputError
from linksieve.core.text import decode

TEXT = "# Café\n新闻\n"


@pytest.mark.parametrize("mark", ["", "\ufeff", "\ufeff\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_reads_alike(encoding, mark):
    assert decode((mark + TEXT).encode(encoding), "file") == TEXT


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_become_line_feeds(ending):
    assert decode(TEXT.replace("\n", ending).encode(), "file") == TEXT


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_another_encoding_is_an_error_that_names_the_line(mark):
    with pytest.raises(InputError, match="file, line 3: not UTF-8 text; save the file as UTF-8"):
        decode(mark + "a\r\nb\r\né".encode("cp1252"), "file")
