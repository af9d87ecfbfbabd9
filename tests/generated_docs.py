"""The pages of the manual that are made from the code. Run this module to write them again."""

import re

import typer
from loopback import ROOT
from typer.core import TyperArgument

from linksieve.cli import COMMANDS, build_app
from linksieve.core.settings.groups import HelpGroup
from linksieve.core.settings.model import Settings
from linksieve.reports.audit.checks import CHECKS
from linksieve.reports.export.targets import EXPORTS, formats_of

REFERENCE = ROOT / "docs/reference"


def row(*cells):
    return f"| {' | '.join(cells)} |\n"


def escaped(help_text):
    """Help is plain text, in which Markdown would take these for markup."""
    return re.sub(r"[*|<]", r"\\\g<0>", help_text)


SETTINGS_INTRO = """# Settings

Each setting can be given in three ways. For example, `max_pages` is a keyword in Python, the flag
`--max-pages` on the command line, and a key in a TOML file that you give to `--config`. A flag
overrides the config file, and the config file overrides what the crawl file has stored.

- The config file may also have `start_urls`, and the [rule tests](../guides/debugging.md)
  `must_crawl` and `must_skip`. Paths in it are relative to the file.
- `url_rules` and `edge_rules` have no flags, and `plugins` can be given only in Python.
- To switch off a stored setting, put `no-` before its flag, as in `--no-keep-html`. To remove a
  stored limit, give `none`, as in `--max-pages none`.

The third column says what happens when you run an existing crawl with another value.

<!-- Written by tests/generated_docs.py from the settings model. -->
"""
SETTINGS_TABLE = """
## {}

| Setting | Default | In a stored crawl, a new value | Meaning |
|---|---|---|---|
"""


def settings_reference():
    tables = dict.fromkeys(HelpGroup, "")
    for name, field in Settings.model_fields.items():
        traits = Settings.traits(name)
        names = ", ".join(f"`{each}`" for each in (name, *traits.aliases))
        is_plain = isinstance(field.default, bool | int | float | str)
        default = f"`{field.default}`" if is_plain else ""
        meaning = escaped(field.description)
        tables[Settings.group(name)] += row(names, default, traits.on_change.value, meaning)
    return SETTINGS_INTRO + "".join(
        SETTINGS_TABLE.format(group) + rows for group, rows in tables.items() if rows
    )


CHECKS_INTRO = """# Audit checks

Each row is one `kind` of [finding](../guides/audit.md#findings). The first words under "Found when"
say what the finding's `url` is: a page, a link's target or a sitemap entry, for example. A check
that needs `--audit` runs only on a crawl that was made with that flag.

The source of a check is Google's documentation, or where that is silent, the standard. Figures such
as 60 characters, 50 words and 4 clicks are our own.

<!-- Written by tests/generated_docs.py from the declarations in reports/audit/checks/. -->

| `kind` | Severity | Needs | Found when | Why it matters, and the fix |
|---|---|---|---|---|
"""


def checks_reference():
    def check_row(check):
        needs = "`--audit`" if check.needs or check.audit_only else ""
        advice = f"{check.why} {check.fix} [Source]({check.source})"
        return row(f"`{check.kind}`", check.severity, needs, check.find.__doc__, advice)

    return CHECKS_INTRO + "".join(map(check_row, CHECKS.values()))


COMMANDS_INTRO = """# Commands

This page lists each command's arguments and its own flags. Flags that are settings are on the
[settings page](settings.md). Every command takes `-h` or `--help`, and `linksieve --version` shows
the version.

<!-- Written by tests/generated_docs.py from the declarations in cli/. -->

## Exit status

| Status | Meaning |
|---|---|
| 0 | The command finished, or a crawl stopped at a limit. |
| 1 | A crawl failed, or a check that you asked for did. The commands below say when |
| 2 | The usage or an input is wrong, or a file cannot be read or written |
| 130 | The command was interrupted, by Ctrl-C or SIGTERM |
"""
EXITS_1_WHEN = {
    "crawl": "no start URL could be fetched, an update reached no page or was held back, a site "
    "denied most requests,\nthe login expired, or there is a finding that `--fail-on` names",
    "runspider": "[the run failed](../guides/spiders.md#a-run-that-failed)",
    "check": "a URL in the config's `must_crawl` would be skipped, or one in `must_skip` would\n"
    "be crawled",
    "read": "the URL gives no page or document",
    "audit": "there is a finding that `--fail-on` names, or with that flag, if an outage kept\n"
    "the crawl from the site",
    "diff": "there is a change that `--fail-on` names, or with that flag, if an outage kept\n"
    "the last run from the site",
    "migration": "a row has a verdict that `--fail-on` names, or an outage left URLs unchecked",
}


def commands_in(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def usage_of(argument):
    name = f"{argument.metavar}..." if argument.nargs == -1 else argument.metavar
    return name if argument.required else f"[{name}]"


def parameter_row(parameter, command):
    if isinstance(parameter, TyperArgument):
        return row(f"`{parameter.metavar}`", escaped(parameter.help))
    spelling, meaning = parameter.get_help_record(typer.Context(command))
    return row(f"`{spelling.strip()}`".replace("|", "\\|"), escaped(" ".join(meaning.split())))


def command_section(name, command):
    settings = [each.name for each in command.params if each.name in Settings.model_fields]
    own = [each for each in command.params if each.name not in settings]
    usage = [usage_of(each) for each in own if isinstance(each, TyperArgument)]
    rows = "".join(parameter_row(each, command) for each in own)
    notes = []
    if settings == [each for each in Settings.model_fields if Settings.traits(each).has_flag]:
        notes.append("It also takes the flags of all [settings](settings.md).\n")
    elif settings:
        names = ", ".join(f"`{each}`" for each in settings)
        notes.append(f"It also takes the flags of these [settings](settings.md): {names}.\n")
    if name in EXITS_1_WHEN:
        notes.append(f"It exits 1 if {EXITS_1_WHEN[name]}.\n")
    return "\n".join(
        [
            f"\n## {name}\n",
            f"`{' '.join(['linksieve', name, '[OPTIONS]', *usage])}`\n",
            f"{escaped(command.help)}\n",
            "| Argument or flag | Meaning |\n|---|---|\n" + rows,
            *notes,
        ]
    )


def commands_reference():
    commands = commands_in(typer.main.get_command(build_app(*COMMANDS)))
    return COMMANDS_INTRO + "".join(command_section(*each) for each in commands)


def exports_reference():
    """The page is written by hand, but for the formats of each export."""
    page = (REFERENCE / "exports.md").read_text()
    for what in EXPORTS:
        names = ", ".join(f"`{name}`" for name in formats_of(what))
        page, rows = re.subn(rf"(?m)^(\| `{what}` \|[^|\n]*\|)[^|\n]*\|$", rf"\1 {names} |", page)
        assert rows == 1, f"docs/reference/exports.md needs a row for {what}"
    return page


GENERATED = {
    REFERENCE / "checks.md": checks_reference,
    REFERENCE / "commands.md": commands_reference,
    REFERENCE / "exports.md": exports_reference,
    REFERENCE / "settings.md": settings_reference,
}

if __name__ == "__main__":
    for path, write in GENERATED.items():
        path.write_text(write())
