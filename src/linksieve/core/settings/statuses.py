"""HTTP statuses as people write them: 403, 500-599 or 5xx."""

import re

_RANGE = re.compile(r"([1-9]\d\d)(?:\s*(?:-|\.\.=?)\s*([1-9]\d\d))?|([1-9])xx", re.IGNORECASE)


def status_range(text: str) -> range:
    if match := _RANGE.fullmatch(text.strip()):
        first, last = (f"{match[3]}00", f"{match[3]}99") if match[3] else match.group(1, 2)
        if statuses := range(int(first), int(last or first) + 1):
            return statuses
    raise ValueError(f"'{text}' is not a status or a range, such as 403, 500-504 or 5xx")
