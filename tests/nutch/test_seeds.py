import pytest

from linksieve.core.errors import InputError, LinksieveWarning
from linksieve.nutch import read_seeds
from linksieve.nutch.seeds import parse_seeds


def test_a_folder_is_read_file_by_file(tmp_path):
    (tmp_path / "b.txt").write_bytes("http://b/\r\n".encode("utf-16"))
    (tmp_path / "a").write_bytes(
        "# 新闻\n\n http://a/ \tk=v=w\tjunk\tnutch.score=2.5\n".encode("gbk")
    )
    (tmp_path / ".a.crc").write_bytes(b"\xff\x01")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/c.txt").write_text("http://c/")
    assert read_seeds(tmp_path) == [
        ("http://a/", {"k": "v=w", "nutch.score": "2.5"}, "a, line 3"),
        ("http://b/", {}, "b.txt, line 1"),
    ]
    assert [seed.url for seed in read_seeds(tmp_path / "b.txt")] == ["http://b/"]


def test_a_bad_number_is_ignored_aloud():
    with pytest.warns(LinksieveWarning, match=r"list, line 1: nutch\.fetchInterval is ignored"):
        [seed] = parse_seeds(["u\tnutch.fetchInterval=1.5\tnutch.fetchInterval.fixed=-1"], "list")
    assert seed.metadata == {}


def test_a_url_after_a_tab_is_skipped_aloud():
    with pytest.warns(LinksieveWarning, match="line 1: skipped"):
        assert list(parse_seeds(["\thttp://a/"], "list")) == []


def test_what_cannot_be_read_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no seed file"):
        read_seeds(tmp_path)
    with pytest.raises(InputError, match="cannot read"):
        read_seeds(tmp_path / "seed.txt")
    (tmp_path / "seed.txt").write_bytes(b"\nhttp://a/caf\xe9")
    with pytest.raises(InputError, match=r"seed\.txt, line 2: not UTF-8"):
        read_seeds(tmp_path)
