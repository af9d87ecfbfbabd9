"""Which of its own requests a rendered page may not send with the crawl's login."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from linksieve.core.rules.actions import kind_of, why_action
from linksieve.core.rules.url_patterns import is_found

_CHANGING = ("PUT", "PATCH", "DELETE")
# A POST may stand for another method, or carry a GraphQL mutation.
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_FIELD = re.compile(r"\b_method\W{1,8}(put|patch|delete)\b", re.IGNORECASE)
_MUTATION = re.compile(r'(?:^|"query"\s*:\s*")(?:\s|\\n)*mutation\b')
_STATIC = (".js", ".mjs", ".css", ".wasm")


class ScriptGuard(NamedTuple):
    """It is passed to the browser in `FetchTask.contexts`."""

    url_rules: Sequence[tuple[str, bool | None]]  # each pattern, and its `should_scan`
    refused_kinds: Collection[str]

    def refuses(self, method: str, url: str, headers: Mapping[str, str], body: str) -> bool:
        if next((scans for source, scans in self.url_rules if is_found(source, url)), None):
            return False
        methods = (method, *(headers.get(name, "") for name in _OVERRIDE_HEADERS))
        if any(each.upper() in _CHANGING for each in methods):
            return True
        if method == "POST" and (_OVERRIDE_FIELD.search(f"{url} {body}") or _MUTATION.search(body)):
            return True
        if url.partition("?")[0].endswith(_STATIC):
            return False
        return bool(why_action(url, logged_in=True)) or kind_of(url, "") in self.refused_kinds
