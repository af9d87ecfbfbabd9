"""The API reference agrees with the code, and still has all that a release's manual showed."""

import dataclasses
import importlib
import inspect
import re

import pytest
from generated import SURFACE, documented, surface
from loopback import ROOT

import linksieve
from linksieve.core.settings.model import Settings

MODULES = ("linksieve", "linksieve.nutch", "linksieve.scrapy")
ENTRY = re.compile(r"(linksieve(?:\.nutch|\.scrapy)?)\.(\w+)(?:\.(\w+))?(\(.*\))?")
RELEASED = sorted(ROOT.glob("tests/releases/*/surface.txt"))


def entries_of(module):
    """The name, member and arguments of each of a module's entries in the reference."""
    found = (ENTRY.fullmatch(line).groups() for line in documented())
    return [rest for place, *rest in found if place == module]


@pytest.fixture(params=MODULES)
def module(request):
    if request.param == "linksieve.scrapy":
        pytest.importorskip("scrapy")
    return importlib.import_module(request.param)


def signature(function):
    """Names, kinds and defaults, which are what a caller can depend on."""
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare))


def fields_of(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return [*getattr(cls, "_fields", ()), *getattr(cls, "model_fields", ())]


def has_attribute(cls, name):
    is_assigned = re.search(rf"\bself\.{name}\b(: [^=\n]+)? = ", inspect.getsource(cls))
    return hasattr(cls, name) or name in fields_of(cls) or bool(is_assigned)


def test_a_module_exports_exactly_the_names_in_the_reference(module):
    names = [name for name, member, _ in entries_of(module.__name__) if not member]
    assert sorted(names) == sorted(module.__all__)


def test_each_entry_exists_and_takes_the_arguments_shown(module):
    for name, member, arguments in entries_of(module.__name__):
        value = getattr(module, name)
        if member:
            assert has_attribute(value, member), f"{name}.{member}"
            value = getattr(value, member, None)
        if arguments or inspect.isfunction(value) or inspect.ismethod(value):
            assert arguments == signature(value), f"{name}.{member}"


def test_the_reference_lists_every_field_of_a_result():
    listed = {(name, member) for name, member, _ in entries_of("linksieve")}
    fields = {(n, field) for n in linksieve.__all__ for field in fields_of(getattr(linksieve, n))}
    assert {(name, field) for name, field in fields - listed if field[0] != "_"} == set()


def test_the_surface_file_is_current():
    assert SURFACE.read_text().splitlines() == surface(), "if that is meant, run tests/generated.py"


def has_grown_from(old, new):
    """Whether `new` is `old` with more spellings, or with more optional parameters at its end.

    The last parameter of `old` may have become optional too.
    """
    if not old.endswith(")"):
        return new == old or new.startswith(f"{old} -")
    added = new.removeprefix(old[:-1])
    return added != new and bool(re.fullmatch(r"(=[^,]+)?((, )?(\*+\w*|\w+=[^,]+))*\)", added))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_all_that_a_release_showed_is_still_public(path):
    today = surface()
    gone = set(path.read_text().splitlines()) - set(today)
    assert [old for old in gone if not any(has_grown_from(old, new) for new in today)] == []


def test_editors_see_every_setting_as_a_keyword():
    assert list(linksieve.Options.__annotations__) == list(Settings.model_fields)
