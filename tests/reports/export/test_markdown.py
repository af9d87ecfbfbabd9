import re
import unicodedata

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from needs import repeats
from systems import makes_symlinks, posix_only

from linksieve.core.errors import InputError
from linksieve.core.urls import resolve
from linksieve.reports.export.folder import file_name, write
from linksieve.reports.graph.tables import Table


def write_folder(rows, folder):
    write(Table(lambda: rows, dict, lambda: rows), folder)


def page(url="https://a.com/docs/x", title="X"):
    return {"url": url, "title": title, "hash": "0123", "markdown": "# Hi\n"}


def front_matter(path):
    _, fields, body = re.split(r"(?m)^---\n", path.read_text(encoding="utf-8"), maxsplit=2)
    return yaml.safe_load(fields), body


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://a.com/", "a.com/index.md"),
        ("https://a.com/docs/", "a.com/docs/index.md"),
        ("https://a.com/docs/json.html", "a.com/docs/json.html.md"),
        ("http://127.0.0.1:8000/a", "127.0.0.1+8000+http/a.md"),
        ("https://a.com/Docs/My%20Page?id=7", "a.com/docs/my-page-id-7~TAG.md"),
        ("https://a.com/%E6%97%A5%E6%9C%AC", "a.com/日本~TAG.md"),
        ("https://a.com/aux/con.txt", "a.com/aux_/con_.txt~TAG.md"),
        ("https://a.com/.git/..%2F..%2Fx", "a.com/git/x~TAG.md"),
    ],
)
def test_names_are_readable(url, name):
    assert re.sub(r"~\w{20}", "~TAG", str(file_name(url))) == name


PIECES = ["a", "A", "/", "/", ".md", ".MD", "index", ".", "%2F", "%5C", "?", "~", "_", "-", ":"]
PIECES += ["nul", "com1", "%20", "%00", "%FF", "é", "e\u0301", "ß", "ss", "x" * 59, "字" * 90]
ORIGINS = ["https://a", "http://a", "https://a:80", "https://a+80", "https://a.", "http://[::1]"]
ORIGINS += ["https://con", "https://..", "https://a+http"]
URLS = st.builds(
    lambda origin, pieces: resolve(f"{origin}/{''.join(pieces)}"),
    st.sampled_from(ORIGINS),
    st.lists(st.sampled_from(PIECES), max_size=8),
).filter(bool)
AWKWARD = ["a", "a/", "a.md", "a.md/b", "a.md_/b", "A", "a?", "a/index", "a//", "a/_/", "", "index"]


@settings(derandomize=True, max_examples=repeats(60, 10), deadline=None, database=None)
@given(st.sets(URLS, min_size=10, max_size=40))
def test_names_are_portable_and_never_collide(urls):
    urls |= {f"{origin}/{path}" for origin in ORIGINS[:5] for path in AWKWARD}
    names = [file_name(url) for url in urls]

    def folded(path):
        return unicodedata.normalize("NFD", str(path)).casefold()

    files = set(map(folded, names))
    assert len(files) == len(urls)
    assert files.isdisjoint(folded(parent) for name in names for parent in name.parents)
    for name in names:
        assert len(str(name).encode()) <= 210
        for part in name.parts:
            assert not re.search(r'[\x00-\x20<>:"/\\|?*]|^\.|\.$', part)
            assert not re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", part.partition(".")[0])


def test_each_page_gets_its_own_file(tmp_path):
    urls = [f"https://a.com/{path}" for path in [*AWKWARD, "x" * 999, "d/" * 999]]
    for _ in range(2):
        write_folder(map(page, urls), tmp_path / "new" / "out")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sorted(front_matter(path)[0]["url"] for path in files) == sorted(urls)


@pytest.mark.parametrize(
    "title",
    [
        None,
        "",
        "no",
        "1e3",
        "a: b # c",
        '"\\',
        "x\n---\ny: z",
        "\x00\x1b\x7f\x85\u2028\uffff",
        "é😀",
    ],
)
def test_front_matter_keeps_any_title(tmp_path, title):
    write_folder([page(title=title)], tmp_path)
    fields, body = front_matter(tmp_path / "a.com/docs/x.md")
    assert fields == {"url": "https://a.com/docs/x", "title": title, "hash": "0123"}
    assert body == "\n# Hi\n"


def test_a_hard_link_to_an_earlier_export_keeps_its_text(tmp_path):
    write_folder([page(title="Old")], tmp_path)
    (tmp_path / "backup").hardlink_to(target := tmp_path / "a.com/docs/x.md")
    write_folder([page(title="New")], tmp_path)
    assert [front_matter(f)[0]["title"] for f in (tmp_path / "backup", target)] == ["Old", "New"]


@makes_symlinks
def test_a_symbolic_link_is_neither_replaced_nor_written_through(tmp_path):
    write_folder([page(title="Old")], tmp_path)
    (link := tmp_path / "a.com/docs/x.md").rename(tmp_path / "outside")
    link.symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="did not come from an export"):
        write_folder([page()], tmp_path)
    assert link.is_symlink() and front_matter(link)[0]["title"] == "Old"


@pytest.mark.parametrize(
    "text", [b"My notes", b"\xff\0", b'---\nurl: "https://a.com/docs/x"\n---\nhash: mine\n']
)
def test_a_file_of_the_users_is_neither_replaced_nor_removed(tmp_path, text):
    chunks = [page() | {"chunk": number} for number in range(3)]
    write_folder(chunks, tmp_path)
    (mine := tmp_path / "a.com/docs/x~1.md").write_bytes(text)
    with pytest.raises(InputError, match=r"x~1\.md did not come from an export"):
        write_folder([*chunks, page("https://a.com/y")], tmp_path)
    write_folder([page()], tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*.md")) == ["x.md", "x~1.md", "y.md"]
    assert mine.read_bytes() == text


@posix_only("file modes")
def test_an_earlier_export_keeps_its_mode_and_may_have_other_line_ends(tmp_path):
    write_folder([page(title="Old")], tmp_path)
    file = tmp_path / "a.com/docs/x.md"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    file.chmod(0o640)
    write_folder([page(title="New")], tmp_path)
    assert (front_matter(file)[0]["title"], file.stat().st_mode & 0o777) == ("New", 0o640)


@makes_symlinks
def test_a_linked_folder_within_is_refused(tmp_path):
    for name in ("out", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "out/a.com").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match=r"a\.com is a link"):
        write_folder([page()], tmp_path / "out")
    assert list((tmp_path / "outside").iterdir()) == []


@makes_symlinks
def test_the_folder_itself_may_be_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "out").symlink_to(tmp_path / "real")
    write_folder([page()], tmp_path / "out")
    assert (tmp_path / "real/a.com/docs/x.md").is_file()


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match=r"cannot write .*out"):
        write_folder([page()], tmp_path / "out")


def test_a_page_that_shrinks_leaves_no_chunk_behind(tmp_path):
    for count, names in ((3, ["x.md", "x~1.md", "x~2.md"]), (2, ["x.md", "x~1.md"])):
        write_folder([page() | {"chunk": number} for number in range(count)], tmp_path)
        assert sorted(path.name for path in tmp_path.rglob("*.md")) == names
