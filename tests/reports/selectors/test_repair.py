"""An update that empties a field is held back, and `suggest` then writes new selectors."""

import json
import warnings

import pytest
import shops
from loopback import Reply
from shops import PRODUCTS, Product, layout, shop

import linksieve
from linksieve import InputError, LinksieveWarning, URLRule

FIELDS = {"name": "h1.product_title", "code": ".sku", "price": "number:.summary .amount:last-child"}


def first_theme(p):
    tags = "".join(f"<a rel=tag>{word}</a>" for word in shops.WORDS[: p.number % 3 + 1])
    sizes = "".join(f"<tr><td>{n + p.number} cl<td>{p.code}-{n}" for n in range(2))
    body = f"""<div class=summary><h1 class=product_title>{p.name}</h1>
        <b class=amount>{p.price}</b></div><span class=sku>{p.code}</span>{tags}
        <div class=text><p>A <em>fine</em> {p.name}.</p></div><table id=sizes>{sizes}</table>"""
    return f"<html lang=en>{layout(body)}", None


def second_theme(p):
    tags = "".join(f"<li>{word}" for word in shops.WORDS[: p.number % 3 + 1])
    sizes = "".join(f"<p class=size><b>{n + p.number} cl</b><i>{p.code}-{n}</i>" for n in range(2))
    body = f"""<h1 class=product_title>Kettle Shop</h1><h2 class=top>{p.name}</h2>
        <p>Now {p.price}</p><ul>{p.facts("<li>{}: {}")}</ul><ul class=tags>{tags}</ul>
        <section><p>A <em>fine</em> {p.name}.</p></section>{sizes}{shops.related(p)}"""
    return f"<html lang=en>{layout(body)}", None


@pytest.fixture
def site(serve):
    return serve(shop(first_theme)[0])


@pytest.fixture
def run(site, tmp_path):
    """Gives the items that readers see afterwards, and the outcome of the run."""

    def crawl(**settings):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LinksieveWarning)
            with linksieve.crawl(site.url(), store=tmp_path / "shop.crawl", **settings) as graph:
                return sorted(graph.items, key=str), graph.runs[-1].outcome

    return crawl


def suggested(tmp_path, on=None):
    with linksieve.open_graph(tmp_path / "shop.crawl") as graph:
        return linksieve.suggest(graph, on)


MORE_FIELDS = {
    "tags": "all:a[rel=tag]",
    "text": "markdown:.text",
    "sizes": {"extract_each": "#sizes tr", "extract": {"size": "td", "code": "td + td"}},
}


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize("on_rule", [False, True])
def test_repair_gives_the_same_items(site, run, tmp_path, update, on_rule):
    fields = FIELDS | MORE_FIELDS
    own = (
        {"url_rules": [URLRule(pattern="/p/", extract=fields)]} if on_rule else {"extract": fields}
    )
    good, _ = run(keep_html=True, **own)
    site.routes.update(shop(second_theme)[0])
    assert run(update=True) == (good, "held-back")
    site.log.clear()
    repaired = suggested(tmp_path)
    assert [field.name for field in repaired.fields if not field.is_broken] == list(fields)
    found, outcome = run(update=update, **repaired.settings)
    products = [[item for item in items if "/p/" in item["url"]] for items in (found, good)]
    assert (products[0], outcome, bool(site.log)) == (products[1], "done", update), str(repaired)


@pytest.mark.parametrize("update", [False, True])
def test_a_page_that_does_not_answer_keeps_its_item_through_a_repair(site, run, tmp_path, update):
    good, _ = run(keep_html=True, url_rules=[URLRule(pattern="/p/", extract=FIELDS)], retries=0)
    site.routes.update(shop(second_theme)[0] | {"/p/7": Reply("Busy", 503)})
    run(update=True)
    assert run(update=update, **suggested(tmp_path).settings) == (good, "done")


def test_the_commands_say_what_to_do_and_spare_the_file(site, cli, tmp_path):
    flags = [f"--extract={name}={selector}" for name, selector in FIELDS.items()]
    crawl = ["crawl", site.url(), "--store", "shop.crawl", "-O", "items.csv"]
    cli(*crawl, "--keep-html", *flags)
    good = (tmp_path / "items.csv").read_bytes()
    site.routes.update(shop(second_theme)[0])
    said = " ".join(cli(*crawl, "--update", status=1).stderr.split())
    assert "'name' would be 'Kettle Shop' in every item and 'code' would lose 36 of its 36" in said
    assert "linksieve suggest writes new selectors" in said
    cli(*crawl, *flags, status=1)  # the same selectors are no better for the new pages
    assert (tmp_path / "items.csv").read_bytes() == good
    config = cli("suggest", "shop.crawl").stdout
    assert "# It gives 100% of the last good values.\n# It was .sku\n" in config
    (tmp_path / "rules.toml").write_text(config, "utf-8")
    cli(*crawl, "--config", "rules.toml")
    assert "Iron kettle,K-285,490.5" in (tmp_path / "items.csv").read_text("utf-8")


def test_a_field_that_is_gone_is_an_error_until_an_example_is_given(site, run, cli, tmp_path):
    run(keep_html=True, url_rules=[URLRule(pattern="/p/", extract=FIELDS)])
    site.routes.update(shop(lambda p: (second_theme(p)[0].replace("K-", "Z"), None))[0])
    run(update=True)
    assert "last good values of code; give" in cli("suggest", "shop.crawl", status=1).stderr
    found, outcome = run(**suggested(tmp_path, {"/p/1": {"code": "Z137"}}).settings)
    assert outcome == "done"
    assert {"url": site.url("/p/5"), "name": "Iron kettle", "code": "Z285", "price": 490.5} in found


def test_repair_needs_the_new_html(site, run, tmp_path):
    good, _ = run(url_rules=[URLRule(pattern="/p/", extract=FIELDS)])
    site.routes.update(shop(second_theme)[0])
    run(update=True)
    with pytest.raises(InputError, match="again with --keep-html"):
        suggested(tmp_path)
    run(update=True, keep_html=True)
    assert run(**suggested(tmp_path).settings) == (good, "done")


def rows(form, around="{}"):
    products = map(Product, range(PRODUCTS))
    return around.format("".join(form.format(p.name, p.code) for p in products))


def api(key, name):
    found = [{name: Product(n).name, "code": Product(n).code} for n in range(PRODUCTS)]
    return Reply(json.dumps({key: found}), type="application/json")


@pytest.mark.parametrize(
    ("before", "after", "each", "fields"),
    [
        (
            rows("<tr><td>{}<td>{}", "<table>{}</table>"),
            rows("<div class=card><small>{1}</small><h3>{0}</h3></div>"),
            "tr",
            {"name": "td", "code": "td + td"},
        ),
        (
            rows("<li><b>{}</b><i>{}</i>"),
            rows("<li><strong>{}</strong><i>{}</i>"),
            "li",
            {"name": "b", "code": "i"},
        ),
        (
            api("rows", "name"),
            api("data", "title"),
            "json:rows",
            {"n": "json:name", "c": "json:code"},
        ),
    ],
    ids=["rows", "field", "api"],
)
def test_a_listing_is_repaired(site, run, tmp_path, before, after, each, fields):
    site.routes["/"] = before
    good, _ = run(keep_html=True, extract_each=each, extract=fields)
    site.routes["/"] = after
    assert run(update=True) == (good, "held-back")
    assert run(**suggested(tmp_path).settings) == (good, "done")


def test_a_rule_that_tells_pages_by_their_markup_is_repaired(site, run, tmp_path):
    good, _ = run(keep_html=True, extract_each="html:has(.sku)", extract=FIELDS)
    site.routes.update(shop(second_theme)[0])
    assert (len(good), run(update=True)) == (PRODUCTS, (good, "held-back"))
    assert run(**suggested(tmp_path).settings) == (good, "done")


def without_code(products):
    def style(p):
        html, _ = first_theme(p)
        return html.replace("sku", "gone") if p.number < products else html, None

    return shop(style)[0]


@pytest.mark.parametrize(
    ("lost", "settings", "outcome"),
    [
        (18, {}, "done"),
        (19, {}, "held-back"),
        (12, {"max_loss": 0.2}, "held-back"),
        (36, {"max_loss": 1}, "done"),
        (36, {"accept_loss": True}, "done"),
    ],
)
def test_max_loss_says_how_many_values_may_go(site, run, lost, settings, outcome):
    run(url_rules=[URLRule(pattern="/p/", extract=FIELDS)])
    site.routes.update(without_code(lost))
    assert run(update=True, **settings)[1] == outcome


@pytest.mark.parametrize(("pattern", "outcome"), [("/p/[0-2]$", "held-back"), ("/p/1$", "done")])
def test_a_small_site_is_held_back_if_it_loses_every_value(site, run, pattern, outcome):
    run(url_rules=[URLRule(pattern=pattern, extract=FIELDS)])
    site.routes.update(without_code(PRODUCTS))
    assert run(update=True)[1] == outcome


def test_a_rare_field_may_vanish(site, run):
    site.routes["/"] = "<li><b>Sale</b>" * 15 + "<li>Plain" * 200
    run(extract_each="li", extract={"badge": "b", "text": "."})
    site.routes["/"] = "<li>Plain" * 215
    assert run(update=True)[1] == "done"


def test_accept_loss_publishes_the_nulls_with_no_request(site, run):
    run(url_rules=[URLRule(pattern="/p/", extract=FIELDS)])
    site.routes.update(without_code(PRODUCTS))
    run(update=True)
    site.log.clear()
    found, outcome = run(accept_loss=True)
    assert ({item["code"] for item in found}, outcome, site.log) == ({None}, "done", [])
