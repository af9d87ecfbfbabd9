"""The default crawl of seeded sites. SEEDS=200 tries more of them."""

import os
import random
import re

import pytest
from loopback import Reply, outline
from random_sites_with_traps import random_site

import linksieve

SEEDS = range(int(os.environ.get("SEEDS", 6)))
MOST_REQUESTS = 2500


@pytest.mark.filterwarnings("ignore:The crawl is in a trap")
@pytest.mark.parametrize("learn_rules", [None, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_site_with_traps_ends_and_loses_no_page(seed, learn_rules, serve):
    chance = random.Random(seed)
    routes, real, sections = random_site(seed, traps=chance.randint(1, 3))
    # Past the limit the site has no more links, so that a crawl that would not end does.
    site = serve({"*": lambda h: routes["*"](h) if len(site.log) < MOST_REQUESTS else Reply()})
    linksieve.crawl(site.url(), learn_rules=learn_rules, per_domain=chance.choice([1, 4, 16]))
    assert len(site.log) < MOST_REQUESTS, sections
    assert real - {re.sub(r"[?;]sid=\w+", "", path) for path in site.requested()} == set()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_site_with_no_trap_is_crawled_as_without_learning(seed, serve, recwarn):
    routes, real, _ = random_site(seed, traps=0)
    site = serve(routes)
    graph = linksieve.crawl(site.url(), per_domain=random.Random(seed).choice([1, 4, 16]))
    assert real <= set(site.requested()) and not recwarn
    assert outline(graph) == outline(linksieve.crawl(site.url(), learn_rules=False))
