import pytest
import turbohtml

from linksieve.core.parse import markup
from linksieve.core.parse.blocks import Blocks
from linksieve.core.parse.page import Page


def read(html, target="/"):
    return Page(html, f"http://a.test{target}", "UTF-8", {}, max_links=100, robot="robot")


def blocks(html, target="/"):
    return Blocks.unpack(read(html, target).wording.fingerprint())


@pytest.mark.parametrize(
    ("around", "item"),
    [
        ("{}", "<a href=/x>{}</a> "),
        ("<ol>{}</ol>", "<li>{}"),
        ("<table>{}</table>", "<tr><td>{}<td>each"),
        ("<table><tr>{}</table>", "<td>{}"),
        ("{}", "<div>{}</div><script>'{{}}'</script>"),
    ],
)
def test_a_label_is_the_same_block_in_any_list(around, item):
    def texts(*labels):
        return set(blocks(around.format("".join(map(item.format, labels)))).texts)

    whole = texts("Tea", "Brass kettle", "Mug")
    assert texts("Mug", "Tea") < whole
    assert len(texts("Mug", "Pot") - whole) == 1


def test_a_new_number_changes_one_block_and_not_its_shape():
    html = "<title>Tea</title><p>Green tea<p>Page: <b>{}ms</b><p>Request {}<p>Bye"
    old, new = blocks(html.format(28, "3fa9")), blocks(html.format(7, "3fa9"))
    assert [a == b for a, b in zip(old.texts, new.texts, strict=True)] == [1, 1, 0, 1, 1]
    assert old.shapes == new.shapes == blocks(html.format(7, "c0de")).shapes


def test_a_short_block_with_a_word_of_the_url_is_an_echo():
    html = f"<title>Shop</title><h1>Чай</h1><p>Plain<p>All that is Green<p>{'green tea ' * 30}"
    assert blocks(html, "/%D1%87%D0%B0%D0%B9?colour=green").echoes == [1, 3]


def test_a_long_page_keeps_its_ends_apart_and_loses_no_change():
    def with_edit(at):
        return blocks("".join(f"<p>{'new' if n == at else 'old'} {n}" for n in range(9000))).texts

    plain = with_edit(None)
    assert len(plain) == 2001
    for at, block in {0: 0, 5000: 1800, 8999: 2000}.items():
        assert [n for n, text in enumerate(with_edit(at)) if text != plain[n]] == [block]


def test_the_text_is_laid_out_as_when_its_hash_was_first_stored():
    html = "<h1>Tea</h1><ol><li>A <a href=/>pot</a></ol><table><tr><td>a<td>b<tr><td>long<td>c"
    assert read(html).text == "Tea\n\n1. A pot\n\na     b\nlong  c"


def test_a_table_of_very_many_cells_is_read_without_its_layout_and_stays_a_table():
    html = "<table>" + "<tr><td>one<th>two" * 26_000
    tree = turbohtml.parse(html)
    assert markup.text_of(tree, len(html)).text.split("\n\n") == ["one", "two"] * 26_000
    assert tree.equals(turbohtml.parse(html))
