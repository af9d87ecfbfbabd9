"""Every check, the most severe first. To add one, declare it in the module of its subject."""

from typing import get_args

from linksieve.reports.audit.check import Check, Severity
from linksieve.reports.audit.checks import content, indexing, links, noindex, sitemaps, structure

CHECKS = {
    check.kind: check
    for severity in get_args(Severity)
    for module in (noindex, links, sitemaps, indexing, content, structure)
    for check in vars(module).values()
    if isinstance(check, Check) and check.severity == severity
}
