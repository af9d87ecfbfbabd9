"""WARC records as compressed bytes. Only this module imports warcio."""

import gzip
import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from linksieve.core.version import __version__

_LEVEL = 4  # of gzip; warcio's own 9 takes longer than parsing the page
# Readers expect HTTP/1.1, so another version is named in a field of the record.
_LATER_VERSION = re.compile(rb"\A((?:\S+ \S+ )?HTTP/)([23])\b(?:\.0)?")


class Record(NamedTuple):
    id: str
    payload_digest: str
    packed: bytes


class _Verbatim(StatusAndHeaders):  # type: ignore[misc]
    """warcio would write its own spelling of each header."""

    def __init__(self, head: bytes) -> None:
        super().__init__("-", [])
        self.headers_buff = head

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        pass


def http(kind: str, url: str, head: bytes, body: bytes, fields: Mapping[str, str]) -> Record:
    """Fields that are empty are left out."""
    given = {name: value for name, value in fields.items() if value}
    if later := _LATER_VERSION.match(head):
        given["WARC-Protocol"] = f"h{later[2].decode()}"
        head = later[1] + b"1.1" + head[later.end() :]
    writer = _writer()
    record = writer.create_warc_record(
        url,
        kind,
        io.BytesIO(body),
        len(body),
        warc_headers_dict=given,
        http_headers=_Verbatim(head),
    )
    return _written(writer, record)


def info(file_name: str) -> Record:
    about = {"software": f"linksieve/{__version__}", "format": "WARC File Format 1.1"}
    return _written(writer := _writer(), writer.create_warcinfo_record(file_name, about))


def _writer() -> Any:
    return WARCWriter(io.BytesIO(), gzip=False, warc_version="1.1")


def _written(writer: Any, record: Any) -> Record:
    writer.write_record(record)
    field = record.rec_headers.get_header
    packed = gzip.compress(writer.out.getvalue(), _LEVEL, mtime=0)
    return Record(field("WARC-Record-ID"), field("WARC-Payload-Digest"), packed)
