import pytest
import turbohtml
from markdown_it import MarkdownIt

from linksieve.core.parse.content.prune import ContentRules, main_content
from linksieve.core.parse.content.template import Template
from linksieve.extensions.extract.selectors import Selector
from linksieve.reports.markdown import conversion

URL = "https://a.com/docs/page"
TEXT = "A sentence that is long enough to be the page's own text. " * 6
LINKS = "".join(f"<li><a href=/{n}>JUNK {n}</a>" for n in range(4))


ARTICLE = "<meta property=og:type content=article><title>KEEP it | Site</title>"
STORY = f"<p>KEEP {TEXT}</p><p>{TEXT}</p><p>{TEXT} KEEP.</p>"


def markdown(html, site=(), keep=(), drop=(), everything=False):
    rules = ContentRules(everything, *([*map(Selector.parse, each)] for each in (keep, drop)))
    content = main_content(html, URL, rules, Template.of(site))
    return conversion.markdown(content).removesuffix("\n")


def as_read(html):
    return turbohtml.parse(MarkdownIt().enable("table").render(markdown(html)))


# Each KEEP must survive, and no JUNK.
PAGES = {
    "blog": f"""<header><h1><a href=/>JUNK</a></h1><nav><ul>{LINKS}</ul></nav></header>
        <article class="hentry tag-social category-cookies"><header><h1>KEEP</h1><p>By KEEP</header>
        <p>{TEXT}<aside>KEEP</aside><blockquote>q<footer>KEEP</footer></blockquote>
        <ul class=share-buttons>{LINKS}</ul><footer>Correction: KEEP</footer></article>
        <section id=comments><p>JUNK</section><aside><p>About JUNK</aside><footer>JUNK</footer>""",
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
    "comments longer than the post": f"""<main><h1>KEEP</h1><p>KEEP {TEXT}</p>
        <div id=comments><h2>Comments</h2><p>JUNK {TEXT * 9}</div></main>""",
    "comments known by their heading": f"""<main><h1>KEEP</h1><p>KEEP {TEXT}</p>
        <div class=k7><h3>コメント (2)</h3><p>JUNK {TEXT}</div></main>""",
    "reply form": f"""<main><h1>KEEP</h1><p>{TEXT}</p><h3>JUNK</h3>
        <form><p>JUNK<textarea></textarea></form></main>""",
    "forum": "<h1>KEEP</h1>" + f"<div class=comment><p>KEEP {TEXT}</div>" * 3,
    "chapter on comments": f"""<h1>KEEP</h1><div class=sect id=names><h2>Names</h2><p>{TEXT}</div>
        <div class=sect id=comments><h2>Comments</h2><p>KEEP</div>
        <div id=comment-functions><table><tr><th>a<th>b<tr><td>KEEP<td>c</table></div>""",
    "consent notice with no name": f"""<h1>KEEP</h1><p>{TEXT}</p>
        <div class=q><p>Ce site dépose des cookies JUNK.</p><button>Oui</button></div>""",
    "recipe for cookies": "<h1>Cookies</h1><div><p>KEEP the cookies cool. <button>Print</button>",
    "teasers": f"""<main><h1>KEEP</h1>{STORY}<h2>JUNK</h2>
        <div><a href=/b><img src=b.png></a><h3><a href=/b>JUNK in another story</a></h3>
        <p>JUNK</div></main>""",
    "listing of teasers": "<main><h1>KEEP</h1>"
    + "<div><img src=b.png><h3><a href=/b>KEEP another story</a></h3><p>KEEP</div>" * 3,
    "archive": "<main><h1>KEEP</h1>"
    + f"<article class=hentry><header><h2><a href=/p>KEEP</a></h2></header><p>{TEXT}</article>" * 3,
    "column with no name": f"""<div><div class=a><h1>KEEP</h1>{STORY}</div>
        <div class=b><h2>JUNK</h2><p>JUNK <a href=/x>JUNK</a></div></div>""",
    "article": f"""{ARTICLE.replace("KEEP", "Keep")}<div><p>JUNK</p><h1>KEEP it</h1>
        <p class=byline>By JUNK</p>{STORY}<p>Read also: <a href=/x>JUNK in another long story</a>
        <figure><img src=a.png><figcaption>KEEP</figcaption></figure>
        <figure><img src=b.png><figcaption>JUNK © Agency</figcaption></figure>
        <h2>KEEP</h2>KEEP {TEXT}<p>Share JUNK</p></div>""",
    "contents above a like heading": """<title>Range types</title><h2>Range types</h2>
        <p><a href=#a>KEEP</a><a href=#b>KEEP</a><a href=#c>KEEP</a></p>
        <h3>Range types by range</h3>""",
    "shadow root": """<x-a><template shadowrootmode=open><p>KEEP <slot name=n>JUNK</slot></p>
        <slot>KEEP</slot></template><b slot=n>KEEP</b><i slot=none>JUNK</i></x-a>""",
    "streamed block": """<main><!--$?--><template id="B:0"></template><p>JUNK</p><!--/$-->KEEP
        </main><div hidden id="S:0"><p>KEEP</div>""",
    "deep": "<div>" * 2000 + "KEEP",
}


@pytest.mark.parametrize("name", PAGES)
def test_content_stays_and_boilerplate_goes(name):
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
        ("<img src=wait.gif data-lazy-src=/i.png alt=cat>", "![cat](https://a.com/i.png)"),
        ("<img data-srcset='/i.png 1x, /j.png 2x' alt=cat>", "![cat](https://a.com/i.png)"),
        (
            "<img class=lazy src=wait.gif alt=cat><noscript><img src=/i.png alt=cat></noscript>",
            "![cat](https://a.com/i.png)",
        ),
        ("<pre>\x1b[2J&#7;a&#13;\x9b</pre>", "```\n\ufffd[2J\ufffda\ufffd\n```"),
        ("<iframe src=/v title=Talk></iframe>", "[Talk](https://a.com/v)"),
        ("<a href=/p><h3>Hat</h3><p>$5</p></a>", "### [Hat](https://a.com/p)\n\n$5"),
        ("<code><a href=/f>f</a></code>", "[`f`](https://a.com/f)"),
        ("snake_case __init__ <code>a\\_b</code>", "snake_case \\_\\_init\\_\\_ `a\\_b`"),
        ("<title>Usage - Site</title><h1>Site</h1><main><h2>Usage</h2></main>", "## Usage"),
        ("<h2>1.&nbsp;Use<span role=tooltip>Tip</span></h2>", "## 1. Use\n\nTip"),
        ("a<a href=/icon> </a>b", "a b"),
        ("Sil&shy;ben", "Silben"),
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


NOTICE = (
    "<div class=z9><p>Every order over twenty pounds is sent free of charge, on the same day.</div>"
)


def post(number, extra=NOTICE):
    return f"<main><h1>Post {number}</h1><p>Of number {number}. {TEXT}</p>{extra}</main>"


def test_a_block_that_many_pages_repeat_is_dropped():
    site = [post(number) for number in range(6)] + [post(6, ""), post(7, "")]
    assert "twenty pounds" in markdown(site[0])
    assert markdown(site[0], site) == markdown(post(0, ""))


@pytest.mark.parametrize(
    "site",
    [
        [post(0), post(1)],
        [post(0)] * 9 + [post(1, ""), post(2, "")],
        [post(0) + f"<p>Seen {number} times" for number in range(9)],
    ],
    ids=["two pages", "true copies", "near copies"],
)
def test_repeats_that_are_no_template_stay(site):
    assert markdown(site[0], site) == markdown(site[0])


def test_repeated_code_and_short_values_stay():
    extra = "<pre>pip install kettle</pre><p>In stock</p>"
    site = [post(number, extra if number < 6 else "") for number in range(9)]
    assert markdown(site[0], site) == markdown(site[0])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, "b c"),
        ({"everything": True}, "a b c d e"),
        ({"keep": ["footer .x"]}, "b c e"),
        ({"keep": ["//nav"], "drop": ["main .x"]}, "a b"),
        ({"everything": True, "drop": ["footer"], "keep": [".x"]}, "a b c e"),
        ({"keep": ["p"], "drop": [".x"]}, "a b d"),
        ({"drop": ["body"], "keep": ["nav"]}, "a"),
    ],
)
def test_the_user_overrules_the_guess(rules, expected):
    html = "<nav><p>a</nav><main><p>b<p class=x>c</main><footer><p>d<p class=x>e</footer>"
    assert markdown(html, **rules).split() == expected.split()
