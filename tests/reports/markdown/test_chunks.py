import random
import re
from collections import Counter
from itertools import pairwise

import pytest
import random_markup
import turbohtml
from markdown_it import MarkdownIt
from needs import seeds

from linksieve.core.parse.content.prune import ContentRules, main_content
from linksieve.reports.markdown import chunks, conversion

URL = "https://a.com/docs/page"
READER = MarkdownIt().enable(["table", "strikethrough"])


def content(html):
    return main_content(html, URL, ContentRules(everything=True))


def split(html, size=None, overlap=0, **options):
    return chunks.chunks(conversion.sections(content(html), **options), URL, size, overlap)


def read_back(markdown):
    return turbohtml.parse(READER.render(markdown)).select_one("body")


def sentences(count, name="Reading"):
    return [f"{name} {n} was taken at the north quay." for n in range(count)]


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def test_chunks_have_their_heading_path_and_anchor():
    html = """<p>Lead<h1 id=top>Guide</h1><section id=set-up><h2>Set_up<a href=#set-up>¶</a></h2>
        <pre># no heading</pre><h3>Linux</h3><blockquote><h2>Quoted</h2></blockquote></section>
        <a name="été (2)"></a><h2>Use</h2><p>So.<h2><span id=end>End</span></h2>"""
    found = split(html)
    assert [(chunk.headings, chunk.link.removeprefix(URL)) for chunk in found] == [
        ([], ""),
        (["Guide", "Set_up"], "#set-up"),
        (["Guide", "Set_up", "Linux"], "#set-up"),
        (["Guide", "Use"], "#%C3%A9t%C3%A9%20%282%29"),
        (["Guide", "End"], "#end"),
    ]
    assert "\n".join(chunk.markdown for chunk in found) == conversion.markdown(content(html))


@pytest.mark.parametrize(
    ("html", "paths"),
    [
        ("<h2>A</h2><p>a<div><h3>Note</h3><p>Mind it.</div><p>b", ["A", "A Note", "A"]),
        ("<h2>A</h2><p>a</p><aside><h2>Tip</h2><p>Mind it.</aside><p>b", ["A", "Tip", "A"]),
        ("<section><h3>A</h3><p>a<div><h3>Note</h3><p>Mind it.</div></section>", ["A", "A Note"]),
        ("<header><h1>T</h1><p>By me</header><p>a<h2>B</h2><p>b", ["T", "T B"]),
        ("<div><div><h2>A</h2><p>In short</div><p>a</div><div><h2>B</h2><p>b</div>", ["A", "B"]),
        ("<h2>A</h2><p>a</p><div><h2>B</h2><a href=/e>edit</a></div><p>b", ["A", "B"]),
        ("<h2>10<sup>3</sup> m</h2><p>a", ["10^3 m"]),
    ],
)
def test_a_headings_scope_ends_with_its_box(html, paths):
    assert [" ".join(chunk.headings) for chunk in split(html)] == paths


def test_a_long_paragraph_is_cut_between_sentences_and_keeps_its_heading():
    texts = [text.replace("north", "<b>north</b>") for text in sentences(60)]
    found = split(f"<h2>Log</h2><p>{' '.join(texts)}", 300)
    assert found[0].markdown.startswith("## Log\n\nReading 0 ")
    assert all(chunk.markdown.endswith("quay.\n") and chunk.headings == ["Log"] for chunk in found)
    assert len(found) < 20


def test_each_piece_of_a_table_has_its_headings():
    rows = "".join(f"<tr><td rowspan=2>port {n}<td>a|{n}<tr><td>{n}.5" for n in range(40))
    tables = [
        read_back(c.markdown).select_one("table").rows()
        for c in split(f"<table><tr><th>Port<th>Height{rows}", 200)
    ]
    assert len(tables) > 5 and all(table[0] == ["Port", "Height"] for table in tables)
    heights = [row[1] for table in tables for row in table[1:]]
    assert heights == [text for n in range(40) for text in (f"a|{n}", f"{n}.5")]


def test_each_piece_of_code_has_its_fence_even_within_a_list():
    lines = [f"{' ' * (n % 3 * 4)}step({n})" for n in range(80)]
    code = "\n".join(lines)
    found = split(f"<ol start=4><li>a<li><pre class=language-python>{code}</pre></ol>", 200)
    blocks = [block for chunk in found for block in read_back(chunk.markdown).select("pre > code")]
    assert len(blocks) > 5 and {block.attr("class") for block in blocks} == {"language-python"}
    assert "".join(block.text for block in blocks).splitlines() == lines
    assert found[-1].markdown.startswith("5. ")


def test_tiny_sections_are_joined_and_large_ones_are_not():
    tiny = "".join(f"<h2>Knot {n}</h2><p>Tie it.</p>" for n in range(50))
    found = split(f"<h1>Knots</h1>{tiny}", 400)
    assert 3 <= len(found) <= 8 and {tuple(chunk.headings) for chunk in found} == {("Knots",)}
    large = "".join(f"<h2>{name}</h2>{paragraphs(sentences(4))}" for name in "AB")
    assert [chunk.headings for chunk in split(large, 400)] == [["A"], ["B"]]


def test_an_overlap_repeats_the_end_of_the_chunk_before():
    found = split(f"<h2>Log</h2>{paragraphs(sentences(60))}", 400, 100)
    numbers = [list(map(int, re.findall(r"Reading (\d+)", chunk.markdown))) for chunk in found]
    assert all(len(chunk.markdown) <= 400 for chunk in found)
    for before, after in pairwise(numbers):
        assert before[-2] <= after[0] <= before[-1] < after[-1]


def test_an_overlap_passes_over_an_image_with_no_words():
    found = split(f"<p><img src=/{'a' * 60}.png></p>" * 6, 120, 20)
    assert len(found) == 6 and all(len(chunk.markdown) <= 120 for chunk in found)


def test_link_targets_can_be_left_out():
    html = "<p><a href=/a>one</a><a href=/b>two</a> <img src=c.png alt=three>"
    assert [chunk.markdown for chunk in split(html, link_targets=False)] == ["one two three\n"]


@pytest.mark.parametrize("seed", range(5))
def test_ids_survive_edits_elsewhere_even_in_the_same_section(seed):
    texts = sentences(200, f"Gauge {seed} reading")
    before = split(f"<h1>Log</h1>{paragraphs(texts)}", 500)
    texts.insert(random.Random(seed).randrange(200), "A new paragraph, and a long one. " * 3)
    after = split(f"<p>New lead<h1>Renamed</h1>{paragraphs(texts)}", 500)
    assert (
        len({chunk.id for chunk in before} - {chunk.id for chunk in after}) <= 5 < len(before) / 4
    )


def test_equal_chunks_have_different_ids():
    assert len({chunk.id for chunk in split("<h2>Note</h2><p>Mind it." * 3)}) == 3


@pytest.mark.parametrize(
    "html",
    [
        "x" * 1000,
        "満潮" * 500,
        f"<a href=/{'x' * 500}>link</a> <img src=/{'x' * 500} alt=cat>",
        f"<h1>{'word ' * 100}</h1><p>a",
        f"<table><tr><th>{'head ' * 50}<th>b<tr><td>{'cell ' * 50}<td>c<tr><td>d<td>e</table>",
        f"<table><tr><th>{'head ' * 50}<th>b</table>",
        f"<pre>{'`' * 300}</pre>",
        "<blockquote><ul><li>" * 30 + "word " * 100,
    ],
    ids=lambda html: html[:12],
)
def test_nothing_is_too_long_to_split(html):
    assert_split_whole(html, 50)


@pytest.mark.parametrize("seed", seeds(6, 1))
def test_chunks_of_generated_markup_fit_and_have_all_its_text(seed):
    for number in range(seed * 25, seed * 25 + 25):
        assert_split_whole(random_markup.page(number), (50, 120, 400)[number % 3])


def assert_split_whole(html, size):
    found = [chunk.markdown for chunk in split(html, size)]
    assert [text for text in found if len(text) > size] == []

    def letters(markdown):
        body = read_back(markdown)
        alts = "".join(image.attr("alt") for image in body.select("img"))
        return Counter(filter(str.isalnum, body.text + alts))

    whole = letters(conversion.markdown(content(html)))
    assert whole - sum(map(letters, found), Counter()) == Counter()
