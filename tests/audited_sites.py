"""Pages in which an audit finds nothing but what a test puts in."""

import random

from loopback import Reply

import linksieve

NOINDEX = "<meta name=robots content=noindex>"
IMAGE = Reply("x", type="image/png")


def prose(seed):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=150))


def sound(name, *hrefs, head="", body="", **changes):
    """A page with nothing wrong, except for what is put in."""
    parts = {"title": name, "about": f"About {name}", "h1": f"<h1>{name}</h1>", "text": prose(name)}
    parts |= {"top": "<html lang=en><meta name=viewport content=width=device-width>"}
    parts |= {"own": canonical("#"), **changes}
    menu = "".join(f'<a href="{href}">to {href}</a>' for href in ("/", *hrefs))
    head += "" if "canonical" in head else parts["own"]
    return f"""{parts["top"]}<title>{parts["title"]}</title>
        <meta name=description content="{parts["about"]}">
        {head}<body><div>{menu}</div>{parts["h1"]}<p>{parts["text"]}</p>{body}"""


def canonical(href):
    return f"<link rel=canonical href={href}>"


def alternates(**hrefs):
    codes = {code.replace("_", "-"): href for code, href in hrefs.items()}
    return "".join(f"<link rel=alternate hreflang={c} href={href}>" for c, href in codes.items())


def audit(site, **settings):
    settings = {"audit": True, "retries": 0, **settings}
    return linksieve.audit_graph(linksieve.crawl(site.url(), **settings))


def details(site, result, kind):
    findings = (each for each in result.findings if each.kind == kind)
    return {site.path(each.url): each.detail.replace(site.origin, "") for each in findings}
