import pytest
import turbohtml
from markdown_it import MarkdownIt

from linksieve.core.parse.content.prune import ContentRules, main_content
from linksieve.core.parse.content.template import Template
from linksieve.core.parse.page import Page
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
        <p><a href=#a>KEEP</a> <a href=#b>KEEP</a> <a href=#c>KEEP</a></p>
        <h3>Range types by range</h3>""",
    "shadow root": """<x-a><template shadowrootmode=open><p>KEEP <slot name=n>JUNK</slot></p>
        <slot>KEEP</slot></template><b slot=n>KEEP</b><i slot=none>JUNK</i></x-a>""",
    "streamed block": """<main><!--$?--><template id="B:0"></template><p>JUNK</p><!--/$-->KEEP
        </main><div hidden id="S:0"><p>KEEP</div>""",
    "second article": f"<main><h1>KEEP</h1><article>{STORY}</article><article><p>KEEP</article>",
    "offer": f"<main><div><h1>KEEP</h1>{STORY}</div><div>£49 KEEP <a href=/buy>KEEP</a></div>",
    "offer with no main": f"<div><h1>KEEP</h1>{STORY}</div><div>KEEP £49 <button>KEEP</button>",
    "longer small print": f"<main><div><p>KEEP <a href=/a>it</a></div><div>{STORY * 4}</div>",
    "answers": f"""<div><h1>KEEP</h1><div><div class=post-text>{STORY}</div></div>
        <div>{f"<div class=answer><a href=/u/1>KEEP</a><p>KEEP {TEXT}</div>" * 2}</div></div>""",
    "thread": """<div class=welcome>JUNK <a href=/join>JUNK</a></div><h1>KEEP</h1>"""
    + "".join(
        f"""<div class=post><dl><dt><a href=/user/{n}>KEEP</a><dd>Posts: JUNK</dl><time>KEEP</time>
        <div class=text>KEEP {text}</div><div class=signature>JUNK {TEXT}</div></div>"""
        for n, text in enumerate([TEXT * 2, "Thanks!", TEXT.upper() * 2])
    )
    + "<ul><li><a href=/t/2>JUNK</a></ul>",
    "issue with comments": "<h1>KEEP</h1><div class=comment-list>"
    + "<div class=comment><a href=/ann>KEEP</a><p>KEEP</div>" * 2,
    "recommended plan": f"<main><h1>KEEP</h1>{STORY}"
    + "".join(
        f"<div class='plan {name}'><h3>KEEP</h3><a href=/a>KEEP</a> <a href=/b>KEEP</a></div>"
        for name in ("", "plan--recommended", "")
    ),
    "unlucky words": f"""{ARTICLE.replace("KEEP", "Keep")}<main><h1>KEEP it</h1>{STORY}
        <div class=share-price>KEEP 412p</div><p class=print-run>KEEP <a href=/a>it</a> so.</p>
        <div class=comments-in-code>KEEP it so.</div>
        <div class=social-history><p>KEEP <a href=/a>it</a></div><p>{TEXT}</main>""",
    "more unlucky words": f"""<main><h1>KEEP</h1>{STORY}<div class=course-credits>KEEP 30</div>
        <div class=hero-overlay><p>KEEP it.</p><button>Tell me more, please</button></div>
        <div class=cookies><p>KEEP oat, £3</p><form><input type=number></form></div>
        <div class=recommended-dose><p>KEEP <a href=/a>this</a> and <a href=/b>that</a>.</div>
        <ul class=menu><li><a href=/soup>KEEP soup £4</a><li><a href=/pie>KEEP pie £5</a></ul>
        <h2>How to <a href=/manual/edit>KEEP</a></h2><p>{TEXT}</main>""",
    "linked sentence and steps": f"""{ARTICLE.replace("KEEP", "Keep")}<main><h1>KEEP it</h1>{STORY}
        <p>Crews <a href=/a>KEEP badly after midnight</a>, and <a href=/b>wake before dawn</a>.</p>
        <ol><li><a href=/c>KEEP the first long step</a></ol>{STORY}</main>""",
    "notes, steps and a section of an article": f"""{ARTICLE.replace("KEEP", "Keep")}<main><article>
        <h1>KEEP it</h1>{STORY}<div class=date-range>KEEP from May</div><p>{TEXT}</p>
        <ul><li>Open <a href=/s>KEEP the settings of the gauge</a></ul>{STORY}</article>
        <section><h2>KEEP</h2><p>It weighs 4 kg: <a href=/m>KEEP</a></section></main>""",
    "footnotes": f"""{ARTICLE.replace("KEEP", "Keep")}<main><article><h1>KEEP it</h1>{STORY}
        <sup><a href=#n1>1</a></sup></article><ol><li id=n1>KEEP <a href=/r>this</a></ol></main>""",
    "product": f"""<meta property=og:type content=product><main><h1>KEEP</h1><p>KEEP £5</p>{STORY}
        <div class=reviews><p>JUNK {TEXT}</div>
        <div><a href=/p2><img src=a.png>JUNK of another kind, £7</a></div></main>""",
    "filters": f"""<main><h1>KEEP</h1><div class=facets>{"<a href=?b=1>JUNK (3)</a>" * 5}</div>
        <select><option>JUNK<option>JUNK</select><div class=filter><p>KEEP water.</div>""",
    "hidden": f"""<main><h1>KEEP</h1>{STORY}<h3>KEEP?</h3><div hidden>KEEP</div>{STORY}<hr>
        <div><div style="display:none">JUNK</div></div>
        <a href=#t>KEEP</a><hr><div id=t hidden>KEEP</div>""",
    "skip and edit links": f"""<a href=#main>JUNK</a><div id=main><h1>KEEP</h1><p>{TEXT}
        <a href=/p?action=edit>KEEP</a> it.<h2>KEEP<span>[<a href=?action=edit>JUNK</a>]</span></h2>
        <ul><li><a href="/q?action=edit&redlink=1">KEEP</a></ul></div>""",
    "frame for no script": "<noscript><iframe src=/t /></noscript><p>KEEP<script>JUNK</script>",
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


MASK = bytes([33, *(byte ^ 33 for byte in b"tides@2.1")]).hex()
LINKED = "<link rel=stylesheet href=a.css>"
FRACTION = "<mfrac><mn>1</mn><mn>12</mn></mfrac>"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>may <button>not</button> leave", "may not leave"),
        (f"<math><mn>2</mn>{FRACTION}</math>", "`2 1/12`"),
        ("<math><msup><mn>10</mn><mrow><mo>-</mo><mn>3</mn></mrow></msup></math>", "`10^(-3)`"),
        ("<math><msqrt><mn>2</mn><mi>x</mi></msqrt></math>", "`sqrt(2x)`"),
        ("<p>is <span class=MathJax>r417</span><script type=math/tex>r=417</script>", "is `r=417`"),
        (f"<span class=katex><math>{FRACTION}</math><span class=katex-html>121", "`1/12`"),
        ("<code>2<sup>31</sup></code>", "`2^31`"),
        ("<pre>a = <del>1</del><ins>2</ins></pre>", "```\na = [-1-]2\n```"),
        ("<span style=text-decoration:line-through>10</span>12", "~~10~~ 12"),
        ("<del>10</del><ins>12</ins>", "~~10~~ 12"),
        (
            "<style>.was{text-decoration:line-through}</style><i class=was>£9</i> £7",
            "<i>~~£9~~</i> £7",
        ),
        ("<ul><li><input type=checkbox checked> a<li><input type=checkbox> b", "- ☑ a\n- ☐ b"),
        ("<ul><li><i class='fa fa-times'></i>Alerts", "- ✗ Alerts"),
        ("<p><span aria-hidden=true>✓</span> Alerts", "✓ Alerts"),
        ("<ruby>満<rt>まん</rt></ruby><ruby>潮<rp>(<rt>ちょう<rp>)</ruby>は", "満潮(まんちょう)は"),
        ("<ol type=a><li>x<li>y</ol>", "- (a) x\n- (b) y"),
        ("<ol reversed><li>x<li>y</ol>", "- (2) x\n- (1) y"),
        (f"<pre>npm i <a data-cfemail={MASK}>[email protected]</a>", "```\nnpm i tides@2.1\n```"),
        ("<pre><code style=display:grid><span>a</span><span>b</span></code>", "```\na\nb\n```"),
        ("<pre><span style=user-select:none>1</span>a\n</pre>", "```\na\n```"),
        ("<pre><code>a</code><ul><li>1</ul></pre>", "```\na\n```"),
        ("<pre>from<span class=w> </span>a</pre>", "```\nfrom a\n```"),
        ("<div><code>a<br>b</code></div>", "```\na\nb\n```"),
        ("<b>Price:</b><!-- -->12", "<b>Price:</b>12"),
        ("<span style=display:none>007</span>7", "7"),
        ("<span class=a>49</span><span class=b>99</span>", "4999"),
        (f"{LINKED}<span class=a>49</span><span class=b>99</span>", "49 99"),
        (f"{LINKED}<p><span class=a>Hel</span><span class=b>lo</span>", "Hello"),
        ("<span>49.99</span><span aria-hidden=true>49<span>99</span></span>", "49.99"),
        ("a<br><br>b", "a\n\nb"),
    ],
)
def test_text_reads_as_on_the_page(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(
    ("no", "yes", "cells"),
    [
        ("<svg aria-label=No></svg>", "<svg><title>Yes</title></svg>", ["No", "Yes"]),
        ("<svg><use href=#icon-x /></svg>", "<i class=material-icons>check</i>", ["✗", "✓"]),
        ("<svg><path d=M0 /></svg>", "<svg><path d=M1 /></svg>", ["(icon A)", "(icon B)"]),
    ],
)
def test_cells_with_different_icons_differ(no, yes, cells):
    table = as_read(f"<table><tr><th>Free<th>Paid<tr><td>{no}<td>{yes}</table>")
    assert table.select_one("table").rows()[1] == cells


def test_a_long_quotation_of_an_earlier_post_goes_and_a_short_one_stays():
    quotations = (
        f"<blockquote>{text}</blockquote>{TEXT.upper()}" for text in (TEXT, "long enough")
    )
    posts = (
        f"<div class=post><a href=/u/{n}>user{n}</a><div class=text>{text}</div></div>"
        for n, text in enumerate([TEXT, *quotations])
    )
    result = markdown("<h1>Thread</h1>" + "".join(posts))
    assert result.count(TEXT.strip()) == 1 and "> long enough" in result


@pytest.mark.parametrize("name", PAGES)
def test_what_is_not_kept_is_listed_and_the_audit_counts_the_rest(name):
    page = main_content(PAGES[name], URL)
    shown = main_content(PAGES[name], URL, ContentRules(everything=True)).body.text
    listed = " ".join(block.text for block in page.dropped)
    assert listed.count("JUNK") == shown.count("JUNK") and "KEEP" not in listed
    words = Page(PAGES[name], URL, "UTF-8", {}, max_links=99, robot="a").main_words
    assert (words.count("keep"), words.count("junk")) == (page.body.text.count("KEEP"), 0)


def test_dropped_blocks_come_in_the_same_order_in_every_run():
    html = f"<main>{STORY}</main>"
    for level in range(12):
        html = f"<div>{html}<p>Level {level}</p></div>"
    listed = [block.text for block in main_content(html, URL).dropped]
    assert listed == [f"Level {level}" for level in range(12)]


def test_a_list_in_a_cell_keeps_its_numbers():
    table = "<table><tr><th>Steps<tr><td><ol start=4><li>Drain<li>Dry</ol></table>"
    assert markdown(table).splitlines()[-1] == "| 4. Drain<br>5. Dry |"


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
