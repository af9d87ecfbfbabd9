"""Nutch's basic normalizer: case, ports, escapes and dot segments."""

import re
from urllib.parse import quote

from ada_url import idna

from linksieve.core import urls
from linksieve.nutch import java, javaurl
from linksieve.nutch.normalizers import Normalizer

_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21}
# Most URLs of a crawl are like this, and no step changes them.
_ALREADY_NORMAL = re.compile(
    r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::(?!80/|443/)[1-9][0-9]{0,4})?"
    r"(?:/(?![/.])[\w!$&'()*+,.:;=@~-]*+)++(?:\?[\w!$&'()*+,./:;=?@~-]*)?",
    re.ASCII,
)
_ESCAPE = re.compile("%[0-9A-Fa-f]{2}")
_NEEDS_ESCAPE = re.compile(r'[^!-~]+|["<>\[\]^`{|}]|%(?![0-9A-Fa-f]{2})')
_MAY_NORMALIZE = re.compile(r"/[/.]|\./")
_URI = re.compile(r"[a-z]+:(?://([^/?#]*))?(/[^?#]*)(\?[^#]*)?(?:#(.*))?", re.DOTALL)
_NOT_IN_URI = re.compile(r'[\s\x00-\x1f\x7f-\x9f"#<>\\^`{|}]|%(?![0-9A-Fa-f]{2})')


class BasicURLNormalizer(Normalizer, key="basic"):
    def _read(self, idn: str = "", idna2008: bool = False, trim_dot: bool = False) -> None:
        self._idn, self._idna2008, self._trim_dot = idn.lower(), idna2008, trim_dot

    def normalize(self, url: str, scope: str) -> str:
        if not url or (self._idn != "tounicode" and _ALREADY_NORMAL.fullmatch(url)):
            return url
        url = java.trim(url)
        parsed = javaurl.parse(url)
        scheme, host, port, user = parsed.scheme, parsed.host, parsed.port, None
        file = _normalize_escapes(parsed.file)
        changed = not url.startswith(scheme)
        has_path = scheme == "file"
        if scheme in _DEFAULT_PORTS:
            host = self._normal_host(host)
            port = None if port == _DEFAULT_PORTS[scheme] else port
            user = parsed.user if scheme == "ftp" else None
            has_path = file.startswith("/")
            file = file if has_path else f"/{file}"
            changed |= host != parsed.authority or parsed.fragment is not None
        if has_path:
            is_rebuilt = changed or file != parsed.file
            whole = javaurl.build(scheme, host, port, file, user) if is_rebuilt else url
            file = _without_dots(whole, file)
        if changed or file != parsed.file:
            return javaurl.build(scheme, host, port, file, user)
        return url

    def _normal_host(self, host: str) -> str:
        host = (javaurl.form_decode(host) if "%" in host else host).lower()
        is_2008 = self._idna2008
        try:
            if self._idn == "toascii" and not host.isascii():
                host = _uts46(host, to_ascii=True) if is_2008 else host.encode("idna").decode()
            elif self._idn == "tounicode" and "xn--" in host:
                host = _uts46(host, to_ascii=False) if is_2008 else _idna2003_unicode(host)
        except UnicodeError:
            raise javaurl.MalformedURL(f"'{host}' is not a valid international name") from None
        return host.removesuffix(".") if self._trim_dot else host


def _normalize_escapes(file: str) -> str:
    file = _ESCAPE.sub(lambda escape: urls.identity(escape[0]), file)
    return _NEEDS_ESCAPE.sub(lambda run: quote(run[0], safe="", errors="replace"), file)


def _without_dots(url: str, file: str) -> str:
    """The path and query after `java.net.URI.normalize`, which only takes a legal URI."""
    uri = _URI.fullmatch(url) if _MAY_NORMALIZE.search(file.partition("?")[0]) else None
    if uri and _is_legal(uri):
        kept: list[str] = []
        for segment in re.findall("[^/]+/?", uri[2]):
            if segment in ("..", "../") and kept and kept[-1] != "../":
                kept.pop()
            elif segment not in (".", "./"):
                kept.append(segment)
        file = "/" + "".join(kept) + (uri[3] or "")
        # After one whole "/..", Nutch drops each further one without looking at what follows.
        if file.startswith("/../") or file == "/..":
            file = re.sub(r"^(?:/\.\.)+", "", file)
    return file if file.startswith("/") else f"/{file}"


def _is_legal(uri: re.Match[str]) -> bool:
    brackets = re.search(r"[\[\]]", uri[1] or "") and not uri[1].rpartition("@")[2].startswith("[")
    return not brackets and not any(_NOT_IN_URI.search(part) for part in uri.groups(""))


def _idna2003_unicode(host: str) -> str:
    def decoded(label: str) -> str:
        try:
            return label.encode("idna").decode("idna")
        except UnicodeError:
            return label

    return ".".join(map(decoded, re.split("[.\u3002\uff0e\uff61]", host)))


def _uts46(host: str, *, to_ascii: bool) -> str:
    """ICU's conversion, which checks hyphens and lengths where a browser's does not."""

    encoded = idna.encode(host).decode()
    decoded = idna.decode(encoded)
    labels = decoded.removesuffix(".").split(".")
    if any(not label or "-" in (label[0], label[-1]) or label[2:4] == "--" for label in labels):
        raise UnicodeError(host)
    if to_ascii and (len(encoded.removesuffix(".")) > 253 or re.search("[^.]{64}", encoded)):
        raise UnicodeError(host)
    return encoded if to_ascii else decoded
