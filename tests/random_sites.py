"""Random sites and rules, and the plainest statement of what a crawl of them must give."""

import re
from dataclasses import dataclass

from loopback import Reply, page, redirect

from linksieve import EdgeRule, URLRule

SECTIONS = "abcd"


@dataclass
class Spec:
    kind: str  # page, redirect, missing or file
    targets: list[str]
    edition: int = 0


def random_paths(rng, size):
    endings = ["", "", "", "", "", "", ".pdf"]
    return ["/"] + [f"/{rng.choice(SECTIONS)}/{n}{rng.choice(endings)}" for n in range(size)]


def random_specs(rng, here, there, size=30, loops=False):
    """What each URL of two hosts serves. Unless `loops`, redirects only lead onwards."""
    urls = [here.url(path) for path in random_paths(rng, size)]
    urls += [there.url(path) for path in random_paths(rng, 4)]
    specs = {}
    for number, url in enumerate(urls):
        kind = rng.choice(["page"] * 6 + ["redirect"] * (5 if loops else 2) + ["missing", "file"])
        onward = urls if loops else urls[number + 1 :]
        if number == 0 or (kind == "redirect" and not onward):
            specs[url] = Spec("page", rng.sample(urls, 5))
        elif kind == "redirect":
            specs[url] = Spec(kind, [rng.choice(onward)])
        else:
            specs[url] = Spec(kind, rng.sample(urls, rng.randint(0, 5)) if kind == "page" else [])
    return specs


def publish(specs, *sites, jitter=None):
    """Serve the specs. With a `jitter` generator, answers overtake each other."""

    def answer(site, hit):
        if hit.path == "/robots.txt":
            return Reply("User-agent: *\nDisallow: /d/1\n", type="text/plain")
        spec = specs[site.url(hit.path)]
        body = page(*spec.targets, title=f"Edition {spec.edition}")
        etag = {"ETag": f'"{hash(body)}"'}
        reply = {
            "page": Reply(body, headers=etag),
            "redirect": redirect("".join(spec.targets)),
            "missing": Reply(status=404),
            "file": Reply("%PDF", type="application/pdf"),
        }[spec.kind]
        if spec.kind == "page" and hit.headers["If-None-Match"] == etag["ETag"]:
            reply = Reply(status=304)
        reply.delay = jitter.choice([0, 0, 0.003, 0.01]) if jitter else 0
        return reply

    for site in sites:
        site.routes["*"] = lambda hit, site=site: answer(site, hit)


def random_settings(rng):
    def pattern():
        return rng.choice([f"/{rng.choice(SECTIONS)}/", rf"/{rng.randint(1, 9)}\d*$", r"0\.0\.2"])

    def maybe():
        return rng.choice([None, None, None, True, False])

    url_rules = [
        URLRule(
            pattern=pattern(),
            priority=rng.randint(1, 10),
            should_scan=maybe(),
            should_follow_links=maybe(),
            create_edge=maybe(),
        )
        for _ in range(rng.randint(0, 4))
    ]
    edge_rules = [
        EdgeRule(
            source_pattern=rng.choice([None, pattern()]),
            target_pattern=rng.choice([None, pattern()]),
            max_depth_diff=rng.choice([None, 0, 1]),
            action=rng.choice(["create", "skip"]),
        )
        for _ in range(rng.randint(0, 2))
    ]
    max_depth = rng.choice([None, None, 2, 3])
    return {"url_rules": url_rules, "edge_rules": edge_rules, "max_depth": max_depth}


def model(specs, start, url_rules, edge_rules, max_depth):
    """Each URL's state, reason and depth, and the edges: by relaxing until nothing changes."""

    def rule(url):
        return next((r for r in url_rules if re.search(r.pattern, url)), URLRule(pattern="."))

    def refusal(source, url):
        """The step and reason that refuse one link."""
        if rule(source).should_follow_links is False and specs[source].kind == "page":
            return 1, "not-followed"
        if rule(url).should_scan is not None:
            return None if rule(url).should_scan else (4, "url-rule")
        if not url.startswith(start) and not rule(source).should_follow_links:
            return 5, "scope"
        return (7, "extension") if url.endswith(".pdf") else None

    def outcome(url):
        if "/d/1" in url:
            return "skipped", "robots"
        if max_depth is not None and depths[url] > max_depth:
            return "queued", "max-depth"
        return {
            "page": ("fetched", None),
            "redirect": ("redirect", None),
            "missing": ("failed", "status"),
            "file": ("not_html", "content-type"),
        }[specs[url].kind]

    def links():
        read = [url for url in depths if outcome(url)[0] in ("fetched", "redirect")]
        return [
            (url, target, refusal(url, target)) for url in read for target in specs[url].targets
        ]

    def keeps(source, url):
        said = [r.should_create_edge(source, url, depths[source], depths[url]) for r in edge_rules]
        return next(each for each in [rule(url).create_edge, *said, True] if each is not None)

    depths, before = {start: 0}, None
    while depths != before:
        before = dict(depths)
        for source, url, refused in links():
            if not refused:
                depth = depths[source] + (specs[source].kind == "page")
                depths[url] = min(depth, depths.get(url, depth))

    refusals = sorted((refused, url) for _, url, refused in links() if refused)
    urls = {url: ("skipped", reason, None) for (_, reason), url in refusals}
    urls |= {url: (*outcome(url), depth) for url, depth in depths.items()}
    edges = {
        (source, url)
        for source, url, refused in links()
        if refused != (1, "not-followed") and urls[url][0] != "skipped" and keeps(source, url)
    }
    return urls, edges
