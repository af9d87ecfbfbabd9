"""What the HTML reports share: escaping, their asset files, and their Content-Security-Policy."""

import base64
import hashlib
import html
from importlib.resources import files

from linksieve.core.rules.readable import with_readable_urls
from linksieve.core.text import inert


def html_text(text: str) -> str:
    return html.escape(inert(with_readable_urls(text)))


def read_asset(path: str) -> str:
    return (files("linksieve.reports") / path).read_text(encoding="utf-8")


def policy_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
