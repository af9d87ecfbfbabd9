import json
import random

import pytest

from linksieve.core.parse import audit_facts, soft_404
from linksieve.core.parse.main_text import signature
from linksieve.core.parse.page import Page
from linksieve.reports.audit.similarity import clusters


def parsed(html):
    return Page(html, "http://a.test/", "UTF-8", {}, max_links=99, robot="linksieve")


def prose(seed, length=200):
    return [f"w{n}" for n in random.Random(seed).choices(range(5000), k=length)]


@pytest.mark.parametrize(
    ("html", "words"),
    [
        (
            "<nav>menu</nav><header><a href=/>site</a></header><p>one two<footer>end</footer>",
            "one two",
        ),
        ("<p>beside<main><header><h1><a href=/>one</a></h1></header>two</main>", "one two"),
        ("<main><ul><li><a href=/a>a</a><li><a href=/b>listing</a></ul>", "a listing"),
        ("<main></main><p>It’s<script>x</script></p><span hidden>no", "it’s"),
        ("<p>抹茶をtea", "抹 茶 を tea"),
        ("<p>हिन्दी भाषा", "हिन्दी भाषा"),
        ("<frameset><frame src=a></frameset>", ""),
    ],
)
def test_the_main_text_has_no_menus_and_leaves_the_tree_alone(html, words):
    page = parsed(html)
    before = page.tree.html
    assert page.main_words == words.split()
    assert page.tree.html == before


def test_texts_cluster_when_nearly_all_their_words_are_the_same():
    texts = [prose(seed) for seed in range(300)]
    texts.append([*texts[7][:90], "new", *texts[7][91:]])
    texts.append([*texts[7], "and", "more"])
    texts.append(texts[8][:130] + prose(-1, 70))
    texts += [[town, *prose(999, 13) * 20, town] for town in ("leeds", "york")]
    assert sorted(clusters(b"".join(map(signature, texts)))) == [[7, 300, 301], [303, 304]]
    assert signature(prose(1, 10)) is None
    assert clusters(b"") == []


@pytest.mark.parametrize(
    "said",
    [
        *("404", "Error 404: Not Found", "Page Not Found | Shop", "Shop – 404 Error"),
        *("Oops! That page can’t be found.", "Sorry, we couldn't find that page"),
        *("The page you are looking for doesn't exist", "Product no longer available"),
        *(
            "Seite nicht gefunden",
            "Página no encontrada",
            "Сторінку не знайдено",
            "ページが見つかりません",
        ),
    ],
)
def test_a_short_page_that_says_it_was_not_found_is_a_soft_404(said):
    assert soft_404.evidence(said, None, "", 60)
    assert soft_404.evidence("Shop", said, "", 60)
    assert not soft_404.evidence(said, said, "", 400)


@pytest.mark.parametrize(
    "said",
    [
        *("How to fix a 404", "Page not found: what it means", "Page not found?", "Room 404"),
        *("Lost and not found", "Peugeot 404", "Error", "Unavailable", "No results found"),
    ],
)
def test_other_short_pages_are_not(said):
    assert not soft_404.evidence(said, said, f"{said}\n404", 20)


def test_the_message_may_stand_in_the_text_of_a_very_short_page():
    text = "Sorry, the page you requested could not be found. Try the search."
    assert soft_404.evidence("Shop", None, text, 12) == text.partition(".")[0]
    assert not soft_404.evidence("Shop", None, text, 80)


def test_only_an_image_that_a_reader_meets_needs_an_alt():
    page = parsed(
        """<img src=a><img src=blank data-src=b><input type=IMAGE src=c><img src=x alt>
        <img src=x role=presentation><img src=x aria-label=Logo><p aria-hidden=true><img src=x></p>
        <img src=x width=1 height=1><noscript><img src=x></noscript>
        <template><img src=x></template>"""
    )
    assert json.loads(audit_facts.images_without_alt(page)) == [f"http://a.test/{n}" for n in "abc"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"@type": "Thing"}', None),
        ('[{"@type": ["A", "B"]}, {"type": "C"}]', None),
        ('{"@context": "x", "@graph": [{"@type": "A"}, {"@id": "#a", "name": "a"}]}', None),
        ('{"@type": "Thing",}', "does not parse"),
        ('{"@type": "Thing", "price": NaN}', "NaN is not JSON"),
        pytest.param("[" * 100_000, "does not parse", id="nested"),
        ('/* <![CDATA[ */ {"@type": "Thing"} /* ]]> */', "does not parse"),
        ('{"@context": {"is": "@type"}, "is": "Thing"}', None),
        ('[{"@type": "A", "@id": "#a"}, {"@id": "#a", "name": "a"}]', None),
        (" ", "is empty"),
        ('{"name": "a", "author": {"@type": "Person"}}', "no @type"),
        ('{"@graph": [{"@type": "A"}, {"name": "a"}]}', "no @type"),
        ("[]", "no @type"),
        ("3", "no @type"),
    ],
)
def test_json_ld(text, fault):
    page = parsed(f'<script type="application/LD+json">{text}</script><script>{{</script>')
    errors = json.loads(audit_facts.json_ld_errors(page) or "[]")
    assert [fault in error for error in errors] == ([True] if fault else [])
