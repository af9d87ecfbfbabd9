"""Small shops in many styles of markup. Each gives a product's page, and the item that is right."""

import json
from typing import NamedTuple

from loopback import page

WORDS = "Brass Copper Tin Glass Stone Iron Clay Oak Steel Silk Reed".split()
THINGS = ["kettle", "teapot - tall", "cup", "caddy: small", "tray (round)"]
PRODUCTS = 36


class Product(NamedTuple):
    number: int

    @property
    def name(self):
        return f"{WORDS[self.number % 11]} {THINGS[self.number % 5]}"

    @property
    def price(self):
        return f"£{self.number * 97 + 5:,}.50"

    @property
    def old_price(self):
        return f"£{self.number * 97 + 20:,}.00" if self.number % 3 == 1 else None

    @property
    def code(self):
        return f"K-{self.number * 37 + 100}"

    @property
    def maker(self):
        return (
            ["Acme", "Bell & Sons", "Old Forge Ltd"][self.number % 3] if self.number % 4 else None
        )

    @property
    def stock(self):
        return str(self.number % 7) if self.number % 7 else None

    @property
    def others(self):
        return [Product((self.number + step) % PRODUCTS) for step in range(1, self.number % 4 + 1)]

    def item(self, *names):
        return {name: getattr(self, name) for name in names}

    def facts(self, form):
        weight = f"{self.number + 200} g"
        rows = {"Maker": self.maker, "Code": self.code, "Weight": weight}
        return "".join(form.format(*row) for row in rows.items() if row[1])


def layout(body, title="Shop", head="", kind="page"):
    menu = "<nav><ul><li><a href=/>Home</a><li><a href=/about>About</a></ul><b>Basket: 0</b></nav>"
    return page(
        title=title,
        head=head,
        body=f"<body class='shop {kind}'>{menu}<main>{body}</main><footer>Since 1999</footer>",
    )


def related(product):
    cards = (
        f"<li class=card><h3>{other.name}</h3><p class=price>{other.price}</p>"
        f"<p class=stock>{other.stock or 1} in stock</p>"
        for other in product.others
    )
    return f"<section class=related><h2>See also</h2><ul>{''.join(cards)}</ul></section>"


def no_classes(p):
    badge = '<p class="v">Sale</p>' * bool(p.old_price)
    body = f'<h2>Kettles</h2>{badge}<h2>{p.name}</h2><p class="v">{p.price}</p>'
    body += f"<table>{p.facts('<tr><td>{}<td>{}')}</table>"
    return layout(body), p.item("name", "price", "code", "maker")


def struck_out_prices(p):
    price = f"<span class=amount>{p.price}</span>"
    if p.old_price:
        price = f"<del><span class=amount>{p.old_price}</span></del> <ins>{price}</ins>"
    stock = f"{p.stock} in stock" if p.stock else "Back in 3 weeks"
    body = f"""<div class='product post-{p.number}'><div class=summary>
        <h1 class=product_title>{p.name}</h1><p class=price>{price}</p><p class=stock>{stock}</p>
        <input name=quantity value=1><span class=meta>SKU: <span class=sku>{p.code}</span></span>
        </div></div>{related(p)}"""
    return layout(body, f"{p.name} - Shop"), p.item("name", "price", "code", "stock")


def old_price_first(p):
    old = f"<span class='price old'>{p.old_price}</span>" if p.old_price else ""
    new = "<span class=flag>New</span>" * (p.number % 5 == 0)
    body = f"<h1>{p.name} {new}</h1><div class=box>{old}<span class=price>{p.price}</span></div>"
    return layout(f"{body}<dl>{p.facts('<dt>{}<dd><b>{}</b>')}</dl>"), p.item(
        "name", "price", "maker"
    )


def old_price_last(p):
    prices = f"<p class=regular><span class=sum>{p.price}</span></p>"
    if p.old_price:
        prices = prices.replace("regular", "special")
        prices += f"<p class=was><span class=sum>{p.old_price}</span></p>"
    return layout(f"<h1>{p.name}</h1><div class=prices>{prices}</div>"), p.item("name", "price")


def price_missing_beside_others(p):
    price = p.price if p.stock else None
    body = f"<h1>{p.name}</h1>{f'<p class=price>{price}</p>' * bool(price)}"
    return layout(f"{related(p)}<article>{body}</article>"), {"name": p.name, "price": price}


def labels_in_lines(p):
    body = f"<h1>{p.name}</h1><ul>{p.facts('<li>{}: {}')}</ul><p>Only {p.price} with VAT</p>"
    return layout(body), p.item("name", "price", "code", "maker")


def labels_in_bold(p):
    body = f"<div><h1>{p.name}</h1><p>{p.facts('<b>{}:</b> {}<br>')}</p></div>"
    return layout(body), p.item("name", "code", "maker")


def labels_in_plain_text(p):
    body = f"<h1>{p.name}</h1><p>{p.facts('{}: {}<br>')}</p>"
    return layout(body), p.item("code", "maker")


def labels_before_links(p):
    return layout(f"<h1>{p.name}</h1>{p.facts('{}: <a>{}</a> ')}"), p.item("code", "maker")


def labels_over_columns(p):
    table = f"<table><tr>{p.facts('<th>{0}')}<tr>{p.facts('<td>{1}')}</table>"
    return layout(f"<h1>{p.name}</h1>{table}"), p.item("name", "code", "maker")


def utility_classes(p):
    row = "<div class='flex p-2'><div class='w-1/2 bold'>{}</div><div class='w-1/2'>{}</div></div>"
    body = f"<div class='flex p-2'><div class='text-xl bold'>{p.name}</div></div>{p.facts(row)}"
    return layout(body, f"Shop | {p.name}"), p.item("name", "code", "maker")


def only_in_the_title(p):
    body = f"<div class=buy><p>{p.price}</p></div>"
    return layout(body, f"{p.name} - Kettle Shop"), p.item("name", "price")


def json_ld(p):
    data = {"@type": "Product", "name": p.name, "sku": p.code, "brand": {"name": p.maker}}
    head = f"<script type=application/ld+json>{json.dumps(data)}</script>"
    return layout(f"<h1>{p.name}</h1>", head=head), p.item("name", "code", "maker")


def json_ld_on_some_pages(p):
    html, _ = json_ld(p) if p.number % 6 else (layout(f"<h1>{p.name}</h1>"), None)
    return html, p.item("name")


def data_in_a_script(p):
    data = {"props": {"page-props": {"product": {"title": p.name, "sku": p.code}}}}
    script = f"<script id=__NEXT_DATA__ type=application/json>{json.dumps(data)}</script>"
    return layout(f"<div id=app>Loading</div>{script}"), p.item("name", "code")


def text_cut_short_elsewhere(p):
    lines = [f"The {p.name} is made to last."] + ["It pours well, too."] * (p.number % 2)
    text = " ".join(lines)
    head = f"<meta name=description content='{text[:45]}'>"
    body = f"<h1>{p.name}</h1><div class=about>{''.join(f'<p>{line}</p>' for line in lines)}</div>"
    return layout(body, head=head), {"about": text}


STYLES = (
    *(no_classes, struck_out_prices, old_price_first, old_price_last, price_missing_beside_others),
    *(labels_in_lines, labels_in_bold, labels_in_plain_text, labels_before_links),
    *(labels_over_columns, utility_classes, only_in_the_title, json_ld, json_ld_on_some_pages),
    *(data_in_a_script, text_cut_short_elsewhere),
)


def shop(style, path=lambda product: f"/p/{product.number}"):
    """Its routes, and the right item for each product's path."""
    made = {path(Product(number)): style(Product(number)) for number in range(PRODUCTS)}
    routes = {path: html for path, (html, _) in made.items()}
    links = "".join(f"<a href='{path}'>More</a>" for path in routes)
    routes |= {"/": layout(f"<h1>Welcome</h1>{links}"), "/about": layout("<h1>Us</h1><p>Hello")}
    return routes, {path: item for path, (_, item) in made.items()}
