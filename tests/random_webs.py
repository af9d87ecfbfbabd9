"""Random webs of many hosts, for crawls that have to agree however they are split."""

import itertools
import sqlite3
from collections import Counter
from contextlib import closing

from loopback import Reply, page, redirect, urlset

from linksieve import URLRule

PATHS = ["/", "/a/1", "/a/2", "/b/3", "/b/4", "/no/5", "/c/6.pdf"]


def random_web(rng, origins):
    """The routes of each origin. Redirects cross hosts and may loop, as may those of robots.txt."""
    everywhere = [origin + path for origin in origins for path in PATHS]

    def some(origin, count):
        near = [origin + path for path in PATHS]
        return [rng.choice(near if rng.random() < 0.5 else everywhere) for _ in range(count)]

    web = {}
    for origin in origins:
        routes = web[origin] = {"/": page(*some(origin, 5))}
        for path in PATHS[rng.random() < 0.8 :]:
            routes[path] = rng.choice(
                [page(*some(origin, rng.randint(1, 5)), title=origin + path)] * 6
                + [redirect(*some(origin, 1))] * 3
                + [Reply(status=404), Reply("%PDF", type="application/pdf")]
            )
        routes["/rules.txt"] = Reply(f"User-agent: *\nDisallow: {rng.choice(['/no', '/b/4'])}")
        routes["/robots.txt"] = rng.choice(
            [routes["/rules.txt"], redirect(f"{rng.choice(origins)}/rules.txt"), Reply(status=404)]
        )
        routes["/sitemap.xml"] = urlset(*some(origin, 2))
    one, other = rng.sample(origins, 2)
    web[one]["/a/2"], web[other]["/b/3"] = redirect(f"{other}/b/3"), redirect(f"{one}/a/2")
    return web


def random_choices(rng):
    rule = URLRule(
        pattern=rng.choice(["/a/", "/b/", r"\.3:"]),
        priority=rng.randint(1, 10),
        should_scan=rng.choice([None, None, True, False]),
        should_follow_links=rng.choice([None, True, False]),
    )
    return {
        "url_rules": [rule] * rng.randint(0, 1),
        "allowed_domains": rng.choice([None, ["*"], ["*"]]),
        "max_depth": rng.choice([None, 1, 2, 3]),
        "max_redirects": rng.choice([2, 20]),
        "sitemap": rng.random() < 0.3,
        "check_links": rng.random() < 0.3,
    }


def smallest_gap(sites):
    gaps = (b.at - a.at for site in sites for a, b in itertools.pairwise(site.log))
    return min(gaps, default=float("inf"))


def inconsistencies(store):
    """What the graph's outline does not show: its totals and its parents."""
    with closing(sqlite3.connect(store)) as db:
        totals = db.execute("SELECT state, reason, detail, urls FROM totals WHERE urls")
        counted = db.execute("""SELECT state, coalesce(reason, ''), coalesce(detail, '')
                                FROM verdicts WHERE node = task""")
        found = ["totals"] * ({row[:3]: row[3] for row in totals} != Counter(counted))
        orphans = db.execute("""
            SELECT url FROM pages p WHERE depth > 0 AND reason IS NOT 'trap' AND NOT EXISTS (
                SELECT 1 FROM url_links l JOIN verdicts j ON j.task = p.parent
                WHERE l.source = j.node AND l.target = p.id AND p.depth - j.depth IN (0, 1))""")
        return found + [url for (url,) in orphans]


def link_checks(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("SELECT url, state, status, location FROM probes").fetchall()
