import pytest
from nightly import Notes


@pytest.fixture
def notes(serve, tmp_path):
    return Notes(serve, tmp_path / "notes.crawl", 30)
