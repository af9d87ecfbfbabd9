"""The files that are made from the code. Run this module to write them again."""

import enum
import inspect

import typer
from loopback import ROOT

import linksieve
import linksieve.nutch
from linksieve.cli import COMMANDS, build_app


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
    ROOT / "tests/surface.txt": promised_surface,
}

if __name__ == "__main__":
    for path, write in FILES.items():
        path.write_text(write())
