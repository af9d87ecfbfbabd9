"""A site of notes that a test edits between the runs of its crawl."""

import time

from loopback import Reply, page

import linksieve

DAY = 86400
FOOTER = "<footer><p>Written at the harbour.<p>Read at home.<p>Kept for good.</footer>"


class Notes:
    """The start page links to every note. `sitemap` gives each note's time of editing."""

    def __init__(self, serve, store, count):
        self.store = store
        self.texts = {f"/n{number}": f"Note {number} as first written." for number in range(count)}
        self.edited = dict.fromkeys(self.texts, "2020-01-01")
        self.site = serve({"*": self.note, "/": self.home, "/sitemap.xml": self.sitemap})
        self.site.routes["/robots.txt"] = ""

    def home(self, hit):
        return page(*self.texts, title="Notes")

    def note(self, hit):
        if hit.path not in self.texts:
            return Reply(status=404)
        token = f"<input type=hidden name=csrf value={len(self.site.log)}>"
        body = f"<main><h1>{hit.path}</h1><p>{self.texts[hit.path]}</p></main>{FOOTER}{token}"
        return page(title=f"Note {hit.path}", body=body)

    def sitemap(self, hit):
        entries = (
            f"<url><loc>{self.site.url(path)}</loc><lastmod>{self.edited[path]}</lastmod></url>"
            for path in self.texts
        )
        return Reply(f"<urlset>{''.join(entries)}</urlset>", type="application/xml")

    def edit(self, *paths, text="Revised.", is_announced=True):
        for path in paths:
            self.texts[path] = f"{text} This is {path}."
            if is_announced:
                self.edited[path] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

    def crawl(self, **settings):
        self.site.log.clear()
        chosen = {"keep_html": True, "retries": 0} | settings
        return linksieve.crawl(self.site.url(), store=self.store, **chosen)

    def update(self, **settings):
        return self.crawl(update=True, **settings)

    def feed(self, since, rows=linksieve.changes, **options):
        with linksieve.open_graph(self.store) as graph:
            found = rows(graph, since, **options)
            return {self.site.path(row["url"]): row["change"] for row in found}
