"""Selectors from an example, judged by the items that a crawl then gives."""

import json
import re
import tomllib
from datetime import date

import pytest
import shops
from loopback import Reply, page, redirect
from shops import PRODUCTS, STYLES, Product, layout, shop

import linksieve
from linksieve import InputError, URLRule


@pytest.fixture
def scrape(serve, tmp_path):
    """Crawls the routes, and gives a function from examples to the items by their paths."""

    def crawl(routes, **settings):
        site, store = serve(routes), tmp_path / "shop.crawl"
        linksieve.crawl(site.url(), keep_html=True, store=store, **settings).close()
        kept = store.read_bytes()

        def by_example(on, **options):
            store.write_bytes(kept)
            with linksieve.open_graph(store) as graph:
                by_example.suggested = suggested = linksieve.suggest(graph, on, **options)
            config = tomllib.loads(suggested.config)
            assert config == suggested.settings | {"start_urls": [site.url()]}
            site.log.clear()
            with linksieve.crawl(site.url(), store=store, **suggested.settings) as graph:
                assert site.log == []
                return [(site.path(item.pop("url")), item) for item in graph.items]

        by_example.site = site
        return by_example

    return crawl


@pytest.mark.parametrize("style", STYLES)
def test_any_example_gives_every_value(style, scrape):
    routes, wanted = shop(style)
    by_example = scrape(routes)
    for number in (1, 2, 10, 15):
        path = f"/p/{number}"
        assert dict(by_example({path: wanted[path]})) == wanted, str(by_example.suggested)


def test_selectors_are_the_ones_that_a_person_would_write(scrape):
    routes, wanted = shop(shops.struck_out_prices)
    by_example = scrape(routes)
    by_example({"/p/2": wanted["/p/2"]})
    assert {field.name: field.selector for field in by_example.suggested.fields} == {
        "name": "h1",
        "price": "(//span[has-class('amount')])[last()]",
        "code": "span.sku",
        "stock": r"div.summary p.stock::re(([\d.,]+) in stock)",
    }


def test_structured_data_comes_before_the_template(scrape):
    routes, wanted = shop(shops.json_ld)
    by_example = scrape(routes)
    by_example({"/p/1": wanted["/p/1"]})
    selectors = [field.selector for field in by_example.suggested.fields]
    assert selectors == [f"jsonld:Product.{path}" for path in ("name", "sku", "brand.name")]


def flat(product):
    return "/" + re.sub(r"\W+", "-", product.name.lower())


def nested(product):
    return "/" + "shelf/" * (1 + product.number % 3) + f"item-{product.number}.html"


@pytest.mark.parametrize(
    "path",
    [flat, nested, lambda p: f"/show.php?id={p.number}", lambda p: f"{flat(p)}/dp/{p.code}"],
    ids=["flat", "nested", "query", "slug-first"],
)
def test_pages_of_other_kinds_give_no_item(path, scrape):
    routes, wanted = shop(shops.struck_out_prices, path)
    first, second = list(wanted)[1:3]
    shelf = layout(f"<h1>Shelf</h1>{shops.related(Product(3))}", kind="listing")
    others = {"/kettles": shelf, "/shelf/index.html": shelf, "/show.php?shelf=1": shelf}
    others |= {f"{first}{'&' if '?' in first else '?'}reply=1": routes[first]}
    others |= {f"{second}/review": routes[second]} if "?" not in second else {}
    routes |= others | {"/about": routes["/about"] + page(*others)}
    assert dict(scrape(routes)({first: wanted[first]})) == wanted


def test_the_values_tell_kinds_that_share_a_folder_and_a_template(scrape):
    """As a tracker's issues and messages do. The same issues are under /info/ too."""
    routes, wanted = shop(shops.no_classes, lambda p: f"/t/issue{p.number}")
    others = {f"/info/{path[8:]}": routes[path] for path in wanted}
    for number in range(40):
        message = f"<h2>Kettles</h2><h2>Note {number}</h2><table><tr><td>From<td>{number}</table>"
        others[f"/t/msg{number}"] = layout(message)
    routes |= others | {"/about": routes["/about"] + page(*others)}
    by_example = scrape(routes)
    assert dict(by_example({"/t/issue1": wanted["/t/issue1"]})) == wanted, str(by_example.suggested)


def test_a_pattern_leaves_room_for_new_pages(scrape):
    routes, wanted = shop(shops.json_ld, lambda p: f"/2024/{p.number % 2 + 1:02}{flat(p)}/")
    by_example, path = scrape(routes), list(wanted)[1]
    by_example({path: wanted[path]})
    pattern = by_example.suggested.settings["url_rules"][0]["pattern"]
    assert re.search(pattern, by_example.site.url("/2025/11/%E8%8C%B6/"))


def two_weights(p):
    net, gross = f"{p.number + 200} g", f"{p.number + 200 + 50 * (p.number % 2)} g"
    body = f"<h1>{p.name}</h1><dl><dt>Net<dd>{net}<dt>Gross<dd>{gross}</dl>"
    return layout(body), {"weight": gross}


def test_a_comment_names_the_pages_of_a_disagreement_and_a_second_example_settles_it(scrape):
    routes, wanted = shop(two_weights)
    by_example = scrape(routes)
    by_example({"/p/2": wanted["/p/2"]})
    [field] = by_example.suggested.fields
    assert set(field.disagreements) == {by_example.site.url(f"/p/{n}") for n in range(1, 36, 2)}
    assert re.search(r'# +\S+/p/1  "201 g" or "251 g"', by_example.suggested.config)
    assert dict(by_example({path: wanted[path] for path in ("/p/2", "/p/1")})) == wanted
    assert by_example.suggested.fields[0].disagreements == {}


def two_templates(p):
    price = f"<p class=offer><b>{p.price}</b>" if p.number % 2 else f"<h4 id=cost>{p.price}</h4>"
    return layout(f"<h1>{p.name}</h1>{price}<p><b>£3.00</b> to send"), p.item("price")


def test_examples_from_two_templates_give_two_selectors_in_one(scrape):
    routes, wanted = shop(two_templates)
    assert dict(scrape(routes)({path: wanted[path] for path in ("/p/1", "/p/2")})) == wanted


def typed(p):
    tags = "".join(f"<a rel=tag>{word}</a>, " for word in shops.WORDS[: p.number % 3 + 1])
    price = f"{p.number * 97 + 5:,}".replace(",", ".")
    body = f"""<h1>{p.name}</h1><p class=preis>{price},50 €</p><img src=/i/{p.number}.png>
        <p class=seit>Seit dem {p.number % 28 + 1}. März 2024</p><p>{tags}</p>"""
    item = {"price": p.number * 97 + 5.5, "since": f"2024-03-{p.number % 28 + 1:02}"}
    return f"<html lang=de>{layout(body)}", item | {"tags": shops.WORDS[: p.number % 3 + 1]}


def test_an_example_may_be_a_number_a_date_a_list_or_a_url(scrape):
    routes, wanted = shop(typed)
    by_example = scrape(routes)
    for path, item in wanted.items():
        item["image"] = by_example.site.url(f"/i/{path[3:]}.png")
    as_text = wanted["/p/13"] | {"price": "1266.5"}
    as_values = wanted["/p/13"] | {"since": date(2024, 3, 14)}
    assert dict(by_example({"/p/13": as_text})) == dict(by_example({"/p/13": as_values})) == wanted


def test_a_value_is_found_as_a_person_would_type_it(scrape):
    def style(p):
        name = f"{p.name}’s\xa0lid"
        return layout(f"<h1>{name}</h1>"), {"name": name}

    routes, wanted = shop(style)
    assert dict(scrape(routes)({"/p/2": {"name": " TIN CUP's lid "}})) == wanted


@pytest.mark.parametrize("has_number_in_menu", [False, True])
@pytest.mark.parametrize(
    "forms",
    [("{} comment", "{} comments"), ("Reply {}", "Replies {}"), ("{} person", "{} people")],
    ids=["ending", "ending-before", "irregular"],
)
def test_a_number_is_tied_to_its_words_or_its_place(forms, has_number_in_menu, scrape, serve):
    def with_menu(entry):
        def style(p):
            count = p.number % 3
            line = f"<p class=talk>(<a href=#talk>{forms[count != 1].format(count)}</a>)</p>"
            return layout(f"<a href=/>{entry}</a><h1>{p.name}</h1>{line}"), {"count": str(count)}

        return shop(style)

    routes, wanted = with_menu("Top 5" if has_number_in_menu else "Best")
    by_example = scrape(routes)
    assert dict(by_example({"/p/2": wanted["/p/2"]})) == wanted, str(by_example.suggested)
    later = serve(with_menu("Top 10 kettles")[0])
    rule = URLRule(pattern="/p/", extract={"count": by_example.suggested.fields[0].selector})
    with linksieve.crawl(later.url(), url_rules=[rule]) as graph:
        assert {later.path(item.pop("url")): item for item in graph.items} == wanted


def blog(entry, month="Month {}"):
    """Its index and its archives have the template of a post. One month has a single post."""

    def meta(p):
        return f"<h6 class=meta>Posted by: <a>{p.maker or 'Staff'}</a></h6><p>It pours well.</p>"

    def framed(title, body):
        trail = f"<ul class=trail><li>Home<li class=here>{title}</ul>"
        return layout(f"<h1>{title}</h1>{trail}<div class=middle>{body}</div><b>{title}</b>")

    def post(p):
        return framed(p.name, meta(p)), {"title": p.name, "author": p.maker or "Staff"}

    def index(title, numbers):
        return framed(title, "".join(entry.format(n, meta(Product(n))) for n in numbers))

    routes, wanted = shop(post, lambda p: f"/blog/post-{p.number}/")
    months = enumerate([range(10), range(10, 20), range(20, 35), [35]], 1)
    lists = {f"/blog/archive/2026/{at}/": index(month.format(at), posts) for at, posts in months}
    lists["/blog/"] = index("Blog", range(10))
    return routes | lists | {"/about": routes["/about"] + page(*lists)}, wanted


@pytest.mark.parametrize("around", ["{}", "<div>{}</div>"])
def test_listings_in_the_template_of_a_post_give_no_item(around, scrape):
    routes, wanted = blog(around.format("<h2><a href=/blog/post-{}/>Read</a></h2>{}"))
    assert dict(scrape(routes)({"/blog/post-1/": wanted["/blog/post-1/"]})) == wanted


def test_archives_under_one_heading_give_no_item_though_they_repeat_no_value(scrape):
    routes, wanted = blog("<h2><a href=/blog/post-{}/>Read</a></h2>{}", month="Archive")
    del routes["/blog/"]
    titles = {path: {"title": item["title"]} for path, item in wanted.items()}
    assert dict(scrape(routes)({"/blog/post-1/": titles["/blog/post-1/"]})) == titles


@pytest.mark.parametrize(
    ("own_replies", "other_replies", "has_links"),
    [([0, 2], [3], True), ([0], [3], False), ([0], [0, 0, 3], True)],
    ids=["both-have-replies", "no-links", "few-have-replies"],
)
def test_a_thread_with_many_authors_is_no_listing(own_replies, other_replies, has_links, scrape):
    """The threads are in two folders, and may link to those in the example's."""

    def thread(p):
        replies = other_replies if p.number % 2 else own_replies
        authors = [
            f"user{p.number + at}" for at in range(1 + replies[p.number // 2 % len(replies)])
        ]
        links = "".join(f"<a href=/a/{n}>See</a>" for n in range(0, 12, 2)) * has_links
        posts = "".join(f"<div class=post>Posted by: <a>{name}</a></div>" for name in authors)
        return layout(f"<h1>{p.name}</h1>{posts}{links}"), {"title": p.name, "author": authors[0]}

    routes, wanted = shop(thread, lambda p: f"/{'ab'[p.number % 2]}/{p.number}")
    assert dict(scrape(routes)({"/a/4": wanted["/a/4"]})) == wanted


def test_an_example_with_every_field_empty_is_of_another_kind(scrape):
    """These listings link to no post, so only the user can tell. One stands for its folder."""
    routes, wanted = blog("<h2>Post {}</h2>{}")
    by_example, on = scrape(routes), {"/blog/post-1/": wanted["/blog/post-1/"]}
    assert {"/blog/", "/blog/archive/2026/2/"} <= dict(by_example(on)).keys()
    on |= {path: {"title": "", "author": ""} for path in ("/blog/", "/blog/archive/2026/1/")}
    assert dict(by_example(on)) == wanted


@pytest.mark.parametrize("names", [["maker"], ["maker", "stock"]])
def test_a_page_without_the_values_does_not_rule_out_those_that_have_them(names, scrape):
    def style(p):
        item = p.item(*names)
        facts = "".join(f"<dt>{name}<dd>{value}" for name, value in item.items() if value)
        return layout(f"<h1>{p.name}</h1><dl>{facts}</dl>"), item

    routes, wanted = shop(style, lambda p: f"/{'ab'[p.number % 2]}/{p.number}")
    found = dict(scrape(routes)({path: wanted[path] for path in ("/b/1", "/a/28")}))
    filled = {path: item for path, item in wanted.items() if any(item.values())}
    assert {path: item for path, item in found.items() if any(item.values())} == filled


def test_a_page_that_cannot_be_ruled_out_is_explained(scrape):
    routes, wanted = shop(shops.json_ld)
    on = {"/p/1": wanted["/p/1"], "/p/2": dict.fromkeys(wanted["/p/1"])}
    with pytest.raises(InputError, match=r"nor its markup tells .*/p/2 from the pages"):
        scrape(routes)(on)


# Listings


def cards(p):
    badge = "<span class=badge>Sale</span>" * bool(p.old_price)
    short = p.name if len(p.name) < 14 else f"{p.name[:11]}..."
    return f"""<li class='{"odd" if p.number % 2 else "even"} card'>{badge}
        <h3><a title="{p.name}">{short}</a></h3><span>{p.price}</span><i>{p.code}</i>"""


LISTINGS = {
    "cards": ("<ol class=grid>{}</ol>", cards),
    "table": (
        "<table><tr><th>Name<th>Price<th>Code{}</table>",
        lambda p: f"<tr><td>{p.name}<td>{p.price}<td>{p.code}",
    ),
    "terms": ("<dl>{}</dl>", lambda p: f"<dt>{p.name}<dd><b>{p.price}</b> <i>{p.code}</i>"),
    "lines": ("<ul>{}</ul>", lambda p: f"<li><b>{p.name}</b> {p.price} [{p.code}]"),
    "script": (
        '<script id=data type=application/json>{{"shop": {{"rows": [{} null]}}}}</script>',
        lambda p: json.dumps({"n": p.name, "cost": {"text": p.price}, "sku": p.code}) + ",",
    ),
}


def listing(style):
    around, row = LISTINGS[style]
    routes, wanted = {}, []
    for at in range(3):
        path, products = f"/all?page={at + 1}" if at else "/all", range(12 * at, 12 * at + 12)
        body = f"<h1>Shelf {at}</h1>" + around.format("".join(row(Product(n)) for n in products))
        links = f"<a href=/all?page={min(at + 2, 3)}>{at + 2}</a><a href=/all?sort=name>Sort</a>"
        routes[path] = layout(f"{body}<p>{links}</p>")
        wanted += [(path, Product(n).item("name", "price", "code")) for n in products]
    routes |= {"/all?sort=name": routes["/all"], "/about": layout("<ul><li>Hello<li>There</ul>")}
    return routes | {"/": layout("<a href=/all>All</a>")}, wanted


@pytest.mark.parametrize("style", LISTINGS)
@pytest.mark.parametrize("row", [0, 2, 14])
def test_an_example_from_a_listing_gives_an_item_for_each_row(style, row, scrape):
    routes, wanted = listing(style)
    by_example = scrape(routes)
    found = by_example(dict([wanted[row]]))
    assert sorted(found, key=str) == sorted(wanted, key=str), str(by_example.suggested)


def test_a_listing_is_read_past_a_cursor_though_a_row_links_to_the_number_two(scrape):
    def rows(numbers):
        cells = (f"<tr><td><a href=/all/{n}>{n}</a><td>{Product(n).code}" for n in numbers)
        return f"<table>{''.join(cells)}</table>"

    routes = {f"/all/{n}": layout(rows([n])) for n in range(20)}
    routes["/all"] = layout(rows(range(10)) + "<a href=/all?after=10>More</a>")
    routes |= {"/all?after=10": layout(rows(range(10, 20))), "/": layout("<a href=/all>All</a>")}
    found = scrape(routes)({"/all": {"code": "K-137"}})
    assert sorted(item["code"] for _, item in found) == sorted(Product(n).code for n in range(20))


def test_a_row_can_have_a_field_of_its_page(scrape):
    routes, wanted = listing("cards")
    found = scrape(routes)({"/all": wanted[2][1] | {"shelf": "Shelf 0"}})
    shelves = {item["code"]: item["shelf"] for _, item in found}
    assert shelves == {Product(n).code: f"Shelf {n // 12}" for n in range(PRODUCTS)}


def test_each_overrules_what_the_page_seems_to_be(scrape):
    routes, wanted = listing("table")
    assert scrape(routes)(dict(wanted[:1]), each=False) == wanted[:1]


# With no value


def test_the_fields_of_a_page_are_proposed_by_their_labels(scrape):
    routes, _ = shop(shops.old_price_first)
    found = dict(scrape(routes)("/p/2"))
    assert len(found) == PRODUCTS
    assert found["/p/4"] == {
        "title": "Stone tray (round)",
        **Product(4).item("price", "maker", "code"),
        "weight": "204 g",
    }


def test_the_fields_of_a_table_are_proposed_by_their_columns(scrape):
    routes, wanted = listing("table")
    assert sorted(scrape(routes)("/all"), key=str) == sorted(wanted, key=str)


def test_the_fields_of_a_json_response_are_proposed_by_their_keys(scrape):
    rows = [Product(n).item("name", "code") for n in range(5)]
    reply = Reply(json.dumps({"total": 5, "rows": rows}), type="application/json")
    rule = URLRule(pattern=".", extract_each="json:rows", extract={"code": "json:code"})
    by_example = scrape({"/": reply}, url_rules=[rule])
    assert [item for _, item in by_example("/")] == rows


# The crawl's own rules, and mistakes


def test_the_new_rule_keeps_what_the_crawls_own_rule_says(scrape):
    routes, wanted = shop(shops.json_ld)
    rules = [URLRule(pattern="/cart", should_scan=False), URLRule(pattern=".", priority=7)]
    by_example = scrape(routes, url_rules=rules)
    assert dict(by_example({"/p/1": wanted["/p/1"]})) == wanted
    cart, new, rest = by_example.suggested.settings["url_rules"]
    assert (cart["pattern"], new["priority"], rest) == ("/cart", 7, {"pattern": ".", "priority": 7})


def test_a_field_is_added_to_the_rule_that_its_pages_have(scrape):
    routes, wanted = shop(shops.json_ld)
    rule = URLRule(pattern="/p/", extract={"name": "h1", "code": "h2"})
    with pytest.warns(linksieve.LinksieveWarning, match="never matched"):
        by_example = scrape(routes, url_rules=[rule])
    assert dict(by_example({"/p/1": Product(1).item("code", "maker")})) == wanted
    assert [each["pattern"] for each in by_example.suggested.settings["url_rules"]] == ["/p/"]


@pytest.mark.parametrize(
    ("on", "message"),
    [
        ({"/p/2": {"price": "£198.50"}}, "price: '£198.50' is not on .*/p/2; .* are '£199.50'"),
        ({"/p/200": {"price": "£1"}}, "/p/200 is not a page of the crawl"),
        ({"/p/2": {"url": "Tin cup"}}, "choose another name"),
        ({"/p/2": {"maker": None}}, "no example gives it a value"),
    ],
)
def test_a_bad_example_is_explained(on, message, scrape):
    with pytest.raises(InputError, match=message):
        scrape(shop(shops.no_classes)[0])(on)


def test_a_crawl_without_html_is_explained(serve):
    graph = linksieve.crawl(serve({"/": page()}).url())
    with pytest.raises(InputError, match="crawl again with --keep-html"):
        linksieve.suggest(graph, "/")


def test_the_three_commands(serve, cli, tmp_path):
    routes, wanted = shop(two_weights)
    hostile = "\x1b[2J\n[evil]\u2028"
    routes["/p/3"] = routes["/p/3"].replace("253 g", hostile)
    site = serve(routes | {"/about": redirect("/p/2")})
    cli("crawl", site.url(), "--keep-html", "--store", "shop.crawl")
    examples = ["--on", "/about", "--field", "weight=202 g", "--on", "/p/1", "--field=weight=251 g"]
    config = cli("suggest", "shop.crawl", *examples, "--field", "name=Copper teapot - tall").stdout
    assert '# Filled in 100%: "202 g", "251 g"' in config and "\x1b" not in config
    (tmp_path / "rules.toml").write_text(config, "utf-8")
    site.log.clear()
    printed = cli("crawl", "--config", "rules.toml", "--store", "shop.crawl", "-O", "-").stdout
    items = {site.path(item["url"]): item for item in map(json.loads, printed.splitlines())}
    assert (len(items), site.log) == (PRODUCTS, [])
    assert items["/p/5"] == {"url": site.url("/p/5"), **wanted["/p/5"], "name": "Iron kettle"}


def test_no_selector_is_printed_with_a_control_character(serve):
    selector = "//p[.='\x9b2J\u202e']"
    own = {"extract_each": selector}
    own["extract"] = {"rows": {"extract_each": selector, "extract": {"text": selector}}}
    with pytest.warns(linksieve.LinksieveWarning, match="no item"):
        graph = linksieve.crawl(serve({"/": page()}).url(), **own)
    config = linksieve.suggest(graph).config
    assert config.replace("\n", "").isprintable()
    assert own.items() <= tomllib.loads(config).items()


def test_xpath_is_printed_as_it_is_and_not_taken_for_a_password(serve, cli):
    fields = {"tags": "all://p[.='Tags:\xa0']/a[@rel='tag']", "ids": "all://self::a/@id"}
    flags = [f"--extract={name}={selector}" for name, selector in fields.items()]
    cli("crawl", serve({"/": page()}).url(), *flags, "--store=s.crawl")
    assert tomllib.loads(cli("suggest", "s.crawl").stdout)["extract"] == fields


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--field", "a=b"], "needs --on"), (["--on", "/", "--field", "a"], "NAME=VALUE")],
)
def test_a_bad_flag_is_explained(flags, message, cli):
    assert message in cli("suggest", "shop.crawl", *flags, status=2).stderr


def test_a_missing_field_does_not_take_the_value_of_the_next(scrape):
    """The few makers recur, and so look like labels of the stock that follows them."""
    wanted = {
        f"/p/{n}": {
            "name": f"Kettle {'abcdefghijklmnopqrst'[n] * 3}",
            "maker": ["Acme", "Birks", "Cole"][n % 3] if n % 4 != 3 else None,
            "stock": ["In stock", "Sold out"][n % 2] if n % 5 != 4 else None,
        }
        for n in range(20)
    }

    def product(item):
        lines = (f"<p class={name}>{item[name]}</p>" for name in ("maker", "stock") if item[name])
        return page(body=f"<h1>{item['name']}</h1>{''.join(lines)}<p>All about {item['name']}.")

    by_example = scrape({"/": page(*wanted)} | {p: product(item) for p, item in wanted.items()})
    assert dict(by_example({"/p/0": wanted["/p/0"]})) == wanted
