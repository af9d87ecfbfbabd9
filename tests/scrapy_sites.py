"""A site for each of the Scrapy projects in scrapy_extra/projects, and a way to kill a crawl."""

import gzip
import json
import sqlite3
import time
from contextlib import closing, suppress
from urllib.parse import parse_qs

from loopback import Reply, page, redirect
from systems import KILL

PASSWORD = "correct-horse"


def shop(elsewhere):
    def product(number):
        price = f"<p class=price>{number}.50</p>" if number % 7 else ""
        related = (f"/products/{(number * 5) % 24}", "/", "/cart", f"/manuals/{number}.pdf")
        return page(*related, body=f"<h1> Tea {number} </h1>{price}<li>green<li>loose")

    def shelf(number):
        products = [f"/products/{each}" for each in range(number * 6, number * 6 + 6)]
        return page(*products, f"/shelf?page={(number + 1) % 4}&sort=name", "/staff/rota")

    return {
        "/robots.txt": Reply("User-agent: *\nDisallow: /staff/\n", type="text/plain"),
        "/": page(
            *("/shelf?page=0&sort=name", "/old-offer", "/products/gone", "/products/busy"),
            *("/about", f"{elsewhere}/shelf"),
        ),
        **{f"/shelf?page={number}&sort=name": shelf(number) for number in range(4)},
        **{f"/products/{number}": product(number) for number in range(24)},
        "/old-offer": redirect("/products/offer", 301),
        "/products/offer": page("/terms", body="<h1>Offer</h1><p class=price>1.00</p>"),
        "/products/busy": Reply(status=503),
    }


def filtered(_):
    def node(hit):
        if hit.headers["X-Signed"] != hit.path:
            return Reply(status=403)
        if hit.path.endswith("c") and not hit.headers["X-Patient"]:
            return page(title="Slow down")
        below = [f"{hit.path.rstrip('/')}/{name}" for name in "abc"]
        return page(*below, f"{below[0]}/advert", f"{below[0]}/print", title=hit.path)

    return {"*": node}


def counted(_):
    return {"*": lambda hit: page(*([] if "-" in hit.path else [f"{hit.path}-notes"]))}


def members(_):
    def log_in(hit):
        if hit.method == "GET":
            form = "<form method=post><input type=hidden name=csrf value=t0k3n><input name=user>"
            return Reply(
                f"{form}<input type=password name=password>", headers={"Set-Cookie": "v=1"}
            )
        expected = {"csrf": ["t0k3n"], "user": ["ada"], "password": [PASSWORD]}
        if parse_qs(hit.body.decode()) != expected or "v=1" not in hit.headers["Cookie"]:
            return Reply(status=403)
        return redirect("/orders/0", **{"Set-Cookie": "session=s3cr3t"})

    def order(hit):
        if "session=s3cr3t" not in (hit.headers["Cookie"] or ""):
            return Reply(status=401)
        number = int(hit.path.rpartition("/")[2])
        following = [f"/orders/{each}" for each in (2 * number + 1, 2 * number + 2) if each < 24]
        return page(*following, title=f"Order {number}")

    return {"/login": log_in, "*": order}


def api(_):
    def as_json(value):
        return Reply(json.dumps(value), type="application/json")

    def search(hit):
        number = json.loads(hit.body)["page"]
        return as_json({"ids": [2 * number, 2 * number + 1], "next": number < 4 and number + 1})

    return {"/search": search, "*": lambda hit: as_json({"of": hit.path})}


def news(_):
    def listing(hit, root, entry, paths):
        entries = "".join(
            f"<{entry}><loc>http://{hit.headers['Host']}{path}</loc></{entry}>" for path in paths
        )
        return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'

    def month(hit):
        paths = [f"/{kind}/{hit.path[1:4]}-{n}" for kind in ("story", "tag") for n in range(9)]
        xml = listing(hit, "urlset", "url", paths).encode()
        return Reply(gzip.compress(xml), type="application/gzip")

    months = ["/jan.xml.gz", "/feb.xml.gz", "/mar.xml.gz"]
    return {
        "/sitemap.xml": lambda hit: Reply(
            listing(hit, "sitemapindex", "sitemap", months), type="text/xml"
        ),
        **dict.fromkeys(months, month),
        "*": lambda hit: page(title=f"Новини {hit.path}"),
    }


def rates(_):
    return {
        "/": page(*(f"/city/{number}" for number in range(12))),
        "*": lambda hit: page(title=hit.path),
    }


def library(_):
    def book(number):
        return page(f"/books/{number + 1}", f"/books/{number}.pdf", title=f"Book {number}")

    return {
        **{f"/books/{number}": book(number) for number in range(12)},
        **{f"/books/{n}.pdf": Reply(f"%PDF {n}", type="application/pdf") for n in range(12)},
    }


def committed_paths(store, site):
    """The paths whose responses are in the crawl file."""
    sql = "SELECT url FROM visited JOIN tasks ON id = task"
    uri = f"{store.as_uri()}?mode=ro"
    # There may be no file yet, or one with no tables.
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as db:
        return {site.path(url) for (url,) in db.execute(sql)}
    return set()


def stop_at(site, project, is_the_moment, once=lambda: True, number=KILL):
    """Signal the crawl during a request, which is held until `once` is true."""
    routes = site.routes
    pending = [number]

    def answer(hit):
        if is_the_moment(hit):
            with suppress(IndexError):  # another request came first
                sent = pending.pop()
                deadline = time.monotonic() + 60
                while not once() and time.monotonic() < deadline:
                    time.sleep(0.005)
                site.routes = routes
                project.signal(sent)
        reply = routes.get(hit.path, routes.get("*", Reply(status=404)))
        return reply(hit) if callable(reply) else reply

    site.routes = {"*": answer}
