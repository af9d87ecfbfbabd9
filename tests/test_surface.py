"""The public names, signatures and flags. Once released, a line of surface.txt may only grow."""

import pytest
from generated import FILES

import linksieve
from linksieve.settings.model import Settings


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_generated_file_is_current(path):
    assert path.read_text() == FILES[path](), "if the change is meant, run tests/generated.py"


def test_editors_see_every_setting_as_a_keyword():
    assert list(linksieve.Options.__annotations__) == list(Settings.model_fields)


def test_no_name_can_be_imported_that_is_not_listed():
    assert sorted(" ".join(linksieve._HOMES.values()).split()) == sorted(linksieve.__all__)
