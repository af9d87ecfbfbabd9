"""The public names, signatures and flags. Once released, a line of surface.txt may only grow."""

import re

import pytest
from generated import FILES, RELEASED, surface

import linksieve
from linksieve.core.settings.model import Settings


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_generated_file_is_current(path):
    assert path.read_text() == FILES[path](), "if the change is meant, run tests/generated.py"


def has_grown_from(old, new):
    """Whether `new` is `old` with more spellings, or with more optional parameters at its end."""
    if not old.endswith(")"):
        return new == old or new.startswith(f"{old} -")
    added = new.removeprefix(old[:-1])
    return added != new and bool(re.fullmatch(r"((, )?(\*+\w*|\w+=[^,]+))*\)", added))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_every_released_line_still_holds(path):
    today = surface().splitlines()
    gone = set(path.read_text().splitlines()) - set(today)
    assert [old for old in gone if not any(has_grown_from(old, new) for new in today)] == []


def test_editors_see_every_setting_as_a_keyword():
    assert list(linksieve.Options.__annotations__) == list(Settings.model_fields)
