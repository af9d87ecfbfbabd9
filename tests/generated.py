"""Writes tests/surface.txt: the names in the API reference, the settings and the flags."""

import re

import typer
from loopback import ROOT

from linksieve.cli import COMMANDS, build_app
from linksieve.core.settings.model import Settings

REFERENCE = ROOT / "docs/reference/api.md"
SURFACE = ROOT / "tests/surface.txt"
CODE = re.compile(r"`([^`]+)`")


def documented():
    """Each name with its module, and with its arguments where the reference gives them.

    A `##` heading names the module. A table's first column has names, and the middle one of three
    has their members.
    """
    for line in REFERENCE.read_text().splitlines():
        if line.startswith("## "):
            (module,) = CODE.findall(line)
        elif line.startswith("| `"):
            names, *members, _ = line.strip("|").split("|")
            for entry in CODE.findall(names):
                name, _, arguments = entry.partition("(")
                listed = CODE.findall("".join(members))
                if "Its arguments" in "".join(members):
                    listed[:0] = re.findall(r"(?:^|, )(\w+)", arguments)
                yield f"{module}.{entry}"
                yield from (f"{module}.{name}.{member}" for member in listed)


def flags(name, command):
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {subname}", subcommand)
    for parameter in command.params:
        yield f"{name} {' '.join([*parameter.opts, *parameter.secondary_opts])}"


def surface():
    """The pages on settings and commands are written from the declarations that are read here."""
    settings = [f"linksieve.Options.{name}" for name in Settings.model_fields]
    commands = flags("linksieve", typer.main.get_command(build_app(*COMMANDS)))
    return [*sorted([*documented(), *settings]), *commands]


if __name__ == "__main__":
    SURFACE.write_text("\n".join(surface()) + "\n")
