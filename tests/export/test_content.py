import pytest
import turbohtml
from markdown_it import MarkdownIt

from linksieve.export.content import to_markdown

URL = "https://a.com/docs/page"
TEXT = "A sentence that is long enough to be the page's own text. " * 6
LINKS = "".join(f"<li><a href=/{n}>JUNK {n}</a>" for n in range(4))


def markdown(html):
    return to_markdown(html, URL).removesuffix("\n")


def as_read(html):
    return turbohtml.parse(MarkdownIt().enable("table").render(markdown(html)))


# Each KEEP must survive, and no JUNK.
PAGES = {
    "blog": f"""<header><h1><a href=/>JUNK</a></h1><nav><ul>{LINKS}</ul></nav></header>
        <article class="post tag-social category-cookies"><header><h1>KEEP</h1><p>By KEEP</header>
        <p>{TEXT}<aside>KEEP</aside><blockquote>q<footer>KEEP</footer></blockquote>
        <ul class=share-buttons>{LINKS}</ul><footer>Correction: KEEP</footer></article>
        <section id=comments><p>KEEP</section><aside><p>About JUNK</aside><footer>JUNK</footer>""",
    "news": f"""<div class=cookie-banner>We use JUNK <button>OK</button></div>
        <div class=hero><h1>KEEP</h1><p>KEEP</div><main><p>{TEXT}<div class=ad>JUNK</div>
        <div class=related-stories><h2>JUNK</h2><ul>{LINKS}</ul></div><p>KEEP</main><p>JUNK""",
    "shop": f"""<div id=header><a href=/>JUNK</a></div><ol class=breadcrumb>{LINKS}</ol>
        <form><h1>KEEP</h1><div class=card-footer>KEEP</div>
        <select><option>KEEP<option>KEEP</select>
        <button>JUNK</button></form><div role=tabpanel hidden>KEEP {TEXT}</div>
        <h3><button>KEEP?</button></h3><div id=footer>JUNK</div>""",
    "listing": """<main><h1>KEEP</h1><ul><li><a href=/1>KEEP</a><li><a href=/2>KEEP</a></ul>
        <div class=pagination><a href=?p=2>JUNK</a></div></main>""",
    "no names": f"""<div class=x1><ul>{LINKS}</ul></div><div><h1>KEEP</h1><p>{TEXT}
        <ul><li><a href=/a>KEEP</a><li><a href=/b>KEEP</a><li><a href=/c>KEEP</a></ul></div>
        <div class=x2>© JUNK</div>""",
    "layout table": f"""<table><tr><td><ul class=menu>{LINKS}</ul><td><h1>KEEP</h1><p>{TEXT}""",
    "restaurant": f"<p>{TEXT}<div class=menu><p>KEEP soup, 4.50<p>KEEP <a href=/p>pie</a></div>",
    "section named by its heading": f"""<main><p>{TEXT}<section id=navigation><h2>Navigation</h2>
        <p>KEEP <a href=/x>this</a></section></main>""",
    "sidebar in the text": f"<p>{TEXT}</p><div class=sidebar>KEEP</div><p>{TEXT}",
    "wrapper named after its sidebar": f"<div class=sidebar><p>KEEP {TEXT}</div>",
    "unclosed nav": f"<nav><a href=/>home</a><h1>KEEP</h1><p>{TEXT}",
    "empty main": f"<main></main><div>KEEP {TEXT}</div>",
    "site map": f"<nav>{LINKS}</nav><main><h1>KEEP</h1><nav><a href=/a>KEEP</a></nav></main>",
    "only a menu": "<nav><a href=/a>KEEP</a></nav>",
    "two mains": "<main>KEEP<div role=main>KEEP</div></main><main>KEEP</main>",
    "title in the header": f"<header><h1>KEEP</h1><nav>{LINKS}</nav></header><p>{TEXT}",
    "only noscript": "<div id=app></div><noscript><p>KEEP</p></noscript><script>JUNK</script>",
    "plea in noscript": f"<p>KEEP {TEXT}<noscript>Enable JUNK</noscript><template>JUNK</template>",
    "short page on copyright": "<h1>KEEP</h1><p>Copyright KEEP, all rights reserved.",
    "deep": "<div>" * 2000 + "KEEP",
}


@pytest.mark.parametrize("name", PAGES)
def test_content_stays_and_furniture_goes(name):
    result = markdown(PAGES[name])
    assert result.count("KEEP") == PAGES[name].count("KEEP")
    assert "JUNK" not in result


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("", ""),
        ("<frameset></frameset>", ""),
        ("<h2>Use<a href=#use>¶</a></h2>", "## Use"),
        ("<h2><a href=#use>Use</a></h2>", "## Use"),
        ("<h2>Use <a class=anchor href=#use>Link to this</a></h2>", "## Use"),
        ("<a href=#n>1</a>", "[1](https://a.com/docs/page#n)"),
        ("<base href=/v2/><a href=a//b title=t>x</a>", "[x](https://a.com/v2/a//b)"),
        ("<a href='http://['>x</a> <a href='javascript:go()'>y</a><a href=/e></a>", "x y"),
        ("<img src=data:, data-src=i.png alt=cat>", "![cat](https://a.com/docs/i.png)"),
        ("<img src='data:image/png;base64,AAAA' alt=cat>", "cat"),
        ("<iframe src=/v title=Talk></iframe>", "[Talk](https://a.com/v)"),
        ("<a href=/p><h3>Hat</h3><p>$5</p></a>", "### [Hat](https://a.com/p)\n\n$5"),
        ("<code><a href=/f>f</a></code>", "[`f`](https://a.com/f)"),
        ("snake_case __init__ <code>a\\_b</code>", "snake_case \\_\\_init\\_\\_ `a\\_b`"),
        ("<title>Usage - Site</title><h1>Site</h1><main><h2>Usage</h2></main>", "## Usage"),
        ("<h2>1.&nbsp;Use<span role=tooltip>Tip</span></h2>", "## 1. Use\n\nTip"),
        ("a<a href=/icon> </a>b", "a b"),
        ("<table><tr><th>n<tr><td>-1.5</table>", "| n |\n| --- |\n| -1.5 |"),
        ("<b>Note:</b> <i>a_b</i>", "**Note:** *a_b*"),
        ("<b>Été</b>, un<i> mot </i>de<b> </b>plus", "**Été**, un *mot* de plus"),
        ("<span><b>(a)</b></span>b <i>c</i><b>d</b>", "<b>(a)</b>b <i>c</i><b>d</b>"),
        ("<b><h2>a</h2><p>b</p></b>", "## a\n\nb"),
        ("2<sup>31</sup>", "2<sup>31</sup>"),
        ("<math alttext='x^2'><mi>x</mi><mn>2</mn></math>", "`x^2`"),
        ("<dl><dt>f(<em>x</em>)<dd>Does it.</dl>", "**f(x)**\n\nDoes it."),
        ("<div class=highlight-sql><div><pre>a\n\n  b</pre></div></div>", "```sql\na\n\n  b\n```"),
        (
            "<pre><span class=linenos>1</span>a\n<span class=linenos>2</span>7</pre>",
            "```\na\n7\n```",
        ),
        ("<pre class=line-numbers>a\n1</pre>", "```\na\n1\n```"),
        ("<b><code><pre>a\n b</pre></code></b>", "```\na\n b\n```"),
        ("<table><tr><td class=gutter><pre>1\n2</pre><td><pre>a\nb</pre>", "```\na\nb\n```"),
        ("<table><tr><td>a<td>b</table>", "|  |  |\n| --- | --- |\n| a | b |"),
    ],
)
def test_markdown(html, expected):
    assert markdown(html) == expected


def test_cells_stay_in_their_columns():
    table = as_read(
        """<ul><li>In a list<table><caption>Sizes</caption><tr><th>a<th>b<th>c
        <tr><td rowspan=2>1<td colspan=2>x|y<tr><td><code>p || q</code><td><p>u<p>v</table></ul>"""
    )
    assert "Sizes" in table.text
    assert table.select_one("li table").rows() == [
        ["a", "b", "c"],
        ["1", "x|y", ""],
        ["", "p || q", "uv"],
    ]
    assert table.select_one("td br")


def test_a_table_gives_way_to_the_code_within():
    html = "<table><tr><th>Name<th>Use<tr><td>f<td><pre>if a:\n    f()</pre></table>"
    assert "**Name:** f\n\n**Use:**\n\n```\nif a:\n    f()\n```" in markdown(html)


def test_text_stays_text():
    text = "&lt;img src=x onerror=go()&gt; [a](javascript:go())"
    page = as_read(
        f"""<p>{text}<sup onclick=go()>{text}</sup><table onclick=go()><tr><th>a<th>{text}
        <tr><td><ul onclick=go()><li>{text}</ul><td><code>`|{text}</code></table>"""
    )
    assert page.select("img, a, [onclick]") == []
    assert page.text.count("<img src=x onerror=go()>") == 5


@pytest.mark.parametrize(
    "html",
    [
        "<table>" + "<tr><td colspan=999 rowspan=999>word" * 300,
        "<table><tr>" + "<td>" * 1000 + "<tr><td>word" * 300,
        f"<p><a href=/{'x' * 20_000}>" + "<p>word" * 300,
    ],
    ids=["spans", "ragged", "unclosed link"],
)
def test_output_stays_in_proportion(html):
    result = markdown(html)
    assert result.count("word") == 300
    assert len(result) < 2 * len(html)
