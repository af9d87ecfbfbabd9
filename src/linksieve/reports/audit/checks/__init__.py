"""Every check, the most severe first. To add one, declare it in the module of its subject."""

from typing import get_args

from linksieve.reports.audit.check import Check, Severity
from linksieve.reports.audit.checks import (
    canonicals,
    closed,
    content,
    hreflang,
    links,
    markup,
    sitemaps,
    structure,
)

CHECKS = {
    check.kind: check
    for severity in get_args(Severity)
    for module in (closed, links, sitemaps, canonicals, hreflang, content, markup, structure)
    for check in vars(module).values()
    if isinstance(check, Check) and check.severity == severity
}
