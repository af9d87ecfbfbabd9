"""JSON-LD and microdata, as sites write them."""

import json

import pytest
from loopback import page

import linksieve
from linksieve.core.parse.markup import parse
from linksieve.extensions.extract.fields import ItemSpec
from linksieve.extensions.extract.queries import FieldPage

PRODUCT = '{"@type": "Product", "name": "Gauge // <!-- 2, ]"}'


def scripts(*blocks):
    texts = (block if isinstance(block, str) else json.dumps(block) for block in blocks)
    return "".join(f"<script type=application/ld+json>{text}</script>" for text in texts)


def values(path, html):
    spec = ItemSpec.parse({"x": f"all:jsonld:{path}"})
    found = spec.extract(FieldPage(parse(html), "https://a.com/p/"))
    assert found.problems == []
    return found.items[0]["x"]


@pytest.mark.parametrize(
    "block",
    [
        f"// <![CDATA[\n{PRODUCT}\n// ]]>",
        f"//<![CDATA[ {PRODUCT} //]]>",
        f"/*<![CDATA[*/{PRODUCT}/*]]>*/",
        f"<![CDATA[{PRODUCT}]]>",
        f"<!--\n{PRODUCT}\n-->",
        f"<!-- From the plugin -->{PRODUCT}",
        f"\ufeff{PRODUCT};",
        PRODUCT.replace("}", ",\n}"),
        f'{{"@type": "Shop"}}\n{PRODUCT}',
        f'{{"@type": "Shop"}}, [{PRODUCT}],',
        PRODUCT.replace('"', "&quot;"),
        PRODUCT.replace("}", ', "about": "It\\\'s\n5\\8"}'),
    ],
)
def test_a_block_that_needs_mending_is_read_and_is_a_finding(block, serve):
    site = serve({"/": page(head=scripts(block))})
    graph = linksieve.crawl(site.url(), audit=True, extract={"x": "jsonld:Product.name"})
    assert [item["x"] for item in graph.items] == ["Gauge // <!-- 2, ]"]
    assert "structured-data" in {each.kind for each in linksieve.audit_graph(graph).findings}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('"Rope &amp; Tackle &#8211; 2 m"', "Rope & Tackle – 2 m"),
        ('"Rope &amp;amp; Tackle"', "Rope & Tackle"),
        ('"/p?a=1&copy=2&amp;b"', "/p?a=1&copy=2&b"),
        (r'"Tea \ud83c \ud83c\udf75 \\ud83c"', "Tea \ufffd 🍵 \\ud83c"),
        ("12E4567", "12E4567"),
        ("9" * 5000, "9" * 5000),
    ],
    ids=range(6),
)
def test_a_value_is_the_text_that_was_meant(written, value):
    assert values("Product.name", scripts(f'{{"@type": "Product", "name": {written}}}')) == [value]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "Product", "name": "Gauge"},
        {"@context": [{"is": "@type"}], "@graph": [{"is": "Product", "name": "Gauge"}]},
        {"@type": "schema:Product", "schema:name": {"@value": "Gauge"}},
        {"@type": "Product", "http://schema.org/name": "Gauge"},
    ],
)
def test_aliases(block):
    assert values("Product.name", scripts(block)) == ["Gauge"]


def test_nodes_that_share_an_id_are_one():
    html = scripts(
        {"@id": "#p", "review": {"name": "Fine"}},
        {"@type": "Product", "@id": "#p", "name": "Gauge", "review": [{"name": "Good"}]},
        {"@type": "Review", "itemReviewed": {"@id": "#p", "name": "G", "sku": "7"}},
        {"@type": "Shop", "@id": "#p", "name": "Ropes", "logo": "r.png"},
    )
    paths = ("Product.name", "Product.review.name", "Product.sku", "Product.logo", "Shop.name")
    assert [values(path, html) for path in paths] == [
        ["Gauge"],
        ["Fine", "Good"],
        ["7"],
        [],
        ["Ropes"],
    ]


def test_offers_that_share_an_id_keep_their_own_values():
    offers = [{"@type": "Offer", "@id": "#o", "price": price} for price in (3, 4, 3)]
    assert values("Product.offers.price", scripts({"@type": "Product", "offers": offers})) == [
        3,
        4,
        3,
    ]


MICRODATA = """<div itemscope itemtype="https://schema.org/Product" itemref=more>
    <h1 itemprop="name headline"> Brass<br>kettle </h1><img itemprop=image src=k.png>
    <p itemprop=offers itemscope itemtype=https://schema.org/Offer>
    <span itemprop=price content=12.50>£12½</span>
    <time itemprop=until datetime=2030-01-02>Soon</time>
    <p itemprop=isRelatedTo itemscope itemtype=https://schema.org/Product><b itemprop=name>Pot</b>
    </div><p id=more><meta itemprop=sku content=K-1>"""


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Product.name", ["Brass kettle", "Pot"]),
        ("headline", ["Brass kettle"]),
        ("Product.image", ["https://a.com/p/k.png"]),
        ("Product.offers.price", ["12.50"]),
        ("Offer.until", ["2030-01-02"]),
        ("Product.sku", ["K-1"]),
    ],
)
def test_microdata(path, expected):
    assert values(path, MICRODATA) == expected


def test_microdata_gives_what_the_json_ld_lacks():
    html = scripts({"@type": "Product", "name": "Gauge", "offers": {"price": ""}}) + MICRODATA
    assert (values("Product.name", html), values("Product.offers.price", html)) == (
        ["Gauge"],
        ["12.50"],
    )
