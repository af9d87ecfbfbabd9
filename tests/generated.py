"""The files that are made from the code. Run this module to write them again."""

import enum
import inspect
import re

import typer
from loopback import ROOT

import linksieve
import linksieve.nutch
from linksieve.cli import COMMANDS, build_app
from linksieve.core.settings.groups import HelpGroup
from linksieve.core.settings.model import Settings
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.export.targets import EXPORTS, formats_of

SETTINGS_INTRO = """# Settings

A setting `max_pages` is that keyword in Python, `--max-pages` on the command line, and `max_pages`
in a TOML file given to `--config`. Flags beat the file, and the file beats what a crawl has stored.
The file may also hold `start_urls`, and the [rule tests](../guides/debugging.md) `must_crawl` and
`must_skip`. Paths in it are relative to it. Rules have no flags, and plugins are given only in
Python.

<!-- Written by tests/generated.py from the settings model. -->
"""
SETTINGS_TABLE = """
## {}

| Setting | Default | In a stored crawl, a new value | Meaning |
|---|---|---|---|
"""


def settings_reference():
    def row(name, field):
        plain = isinstance(field.default, bool | int | float | str)
        default = f"`{field.default}`" if plain else ""
        stored = Settings.traits(name).on_change.value
        meaning = field.description.replace("*", "\\*")
        return f"| `{name}` | {default} | {stored} | {meaning} |\n"

    tables = dict.fromkeys(HelpGroup, "")
    for name, field in Settings.model_fields.items():
        tables[Settings.group(name)] += row(name, field)
    return SETTINGS_INTRO + "".join(
        SETTINGS_TABLE.format(group) + rows for group, rows in tables.items() if rows
    )


CHECKS_INTRO = """# Audit checks

Each row is a `kind` of [finding](../guides/audit.md#findings).
"Found when" begins with what its `url` is.

<!-- Written by tests/generated.py from the declarations in audit/checks/. -->

| `kind` | Severity | Needs | Found when | Why it matters, and the fix |
|---|---|---|---|---|
"""


def checks_reference():
    def row(check):
        needs = "`--audit`" if check.needs or check.audit_only else ""
        cells = (f"`{check.kind}`", check.severity, needs, check.find.__doc__)
        return f"| {' | '.join(cells)} | {check.why} {check.fix} |\n"

    return CHECKS_INTRO + "".join(map(row, CHECKS.values()))


def exports_reference():
    """The page is written by hand, but for the formats of each export."""
    page = (ROOT / "docs/reference/exports.md").read_text()
    for what in EXPORTS:
        names = ", ".join(f"`{name}`" for name in formats_of(what))
        page, rows = re.subn(rf"(?m)^(\| `{what}` \|[^|\n]*\|)[^|\n]*\|$", rf"\1 {names} |", page)
        assert rows == 1, f"docs/reference/exports.md needs a row for {what}"
    return page


def signature(function):
    """Names, kinds and defaults, which are what a caller can depend on."""
    bare = [
        each.replace(annotation=each.empty, default=shown(each.default))
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls") and not each.name.startswith("_")
    ]
    return str(inspect.Signature(bare))


def shown(default):
    plain = default is inspect.Parameter.empty or isinstance(
        default, bool | int | float | str | None
    )
    return default if plain or default == () else ...


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("linksieve")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted(name for name in names if not name.startswith(("_", "model_"))):
        member = getattr(cls, name, None)
        yield (
            name + signature(member)
            if inspect.isfunction(member) or inspect.ismethod(member)
            else name
        )


def is_constructed_by_users(cls):
    has_own_init = any(
        "__init__" in vars(base) for base in cls.__mro__ if base.__module__.startswith("linksieve")
    )
    return (has_own_init or hasattr(cls, "model_fields")) and not issubclass(cls, enum.Enum)


def flags(name, command):
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {subname}", subcommand)
    for parameter in command.params:
        yield f"{name} {' '.join([*parameter.opts, *parameter.secondary_opts])}"


def surface():
    lines = []
    for module in (linksieve, linksieve.nutch):
        for name in module.__all__:
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            is_class = inspect.isclass(value)
            called = is_constructed_by_users(value) if is_class else callable(value)
            lines.append(full + signature(value) if called else full)
            lines += [f"{full}.{member}" for member in members(value)] if is_class else []
    lines += flags("linksieve", typer.main.get_command(build_app(*COMMANDS)))
    return "\n".join(lines).replace("Ellipsis", "...") + "\n"


RELEASED = sorted(ROOT.glob("tests/releases/*/surface.txt"))


def promised_surface():
    """Today's lines, and then the released ones that have since grown: those calls still work."""
    released = [line for path in RELEASED for line in path.read_text().splitlines(keepends=True)]
    return "".join(dict.fromkeys([*surface().splitlines(keepends=True), *released]))


FILES = {
    ROOT / "docs/reference/checks.md": checks_reference,
    ROOT / "docs/reference/exports.md": exports_reference,
    ROOT / "docs/reference/settings.md": settings_reference,
    ROOT / "tests/surface.txt": promised_surface,
}

if __name__ == "__main__":
    for path, write in FILES.items():
        path.write_text(write())
