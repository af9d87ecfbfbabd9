"""Every check, gravest first. To add one, declare it in the module of its subject."""

from typing import get_args

from linksieve.audit.check import AuditCheck, Severity
from linksieve.audit.checks import indexing, links, pages

CHECKS = {
    check.kind: check
    for severity in get_args(Severity)
    for module in (links, indexing, pages)
    for check in vars(module).values()
    if isinstance(check, AuditCheck) and check.severity == severity
}
