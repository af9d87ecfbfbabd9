"""The settings as keywords, for editors and type checkers. A test compares it with the model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from linksieve.core.rules.models import EdgeRule, URLRule


class Options(TypedDict, total=False):
    url_rules: Sequence[URLRule]
    edge_rules: Sequence[EdgeRule]
    include: Sequence[str]
    exclude: Sequence[str]
    plugins: Sequence[Any]
    nutch_conf: str | PathLike[str] | Sequence[Any] | Any
    allowed_domains: Sequence[str] | None
    follow_links: bool
    respect_nofollow: bool
    learn_rules: bool | None
    drop_params: Sequence[str]
    skip_extensions: Sequence[str]
    html_check: Literal["stream", "head"]
    sitemap: bool | str
    check_links: bool
    audit: bool
    keep_cookies: bool
    site_url: str | None
    render: bool
    wait_for: str | None
    scroll: int
    keep_html: bool
    documents: bool
    keep_text: bool
    warc: str | PathLike[str] | None
    extract: Mapping[str, str | Mapping[str, Any]]
    extract_each: str | None
    extract_key: str | None
    follow: str | Sequence[str]
    accept_status: Sequence[int | str]
    ignore_findings: Sequence[str]
    max_pages: int | None
    max_pages_per_host: int | None
    max_depth: int | None
    time_limit: float | None
    respect_robots: bool
    delay: float | Literal["auto"] | None
    per_domain: int | None
    concurrency: int
    user_agent: str
    request_timeout: float
    retries: int
    headers: Mapping[str, str]
    cookies: str | PathLike[str] | None
    proxy: str | None
    ca_file: str | PathLike[str] | None
    insecure: bool
    allow_private: bool
    max_body: int
    max_links: int
    max_url_length: int
    max_segment_repeats: int
    max_redirects: int
    max_wait: float
    ignore_changes: Sequence[str]
    max_loss: float
    accept_loss: bool
    due: bool
    max_age: float
    keep_runs: int
    store: str | PathLike[str] | None
    fresh: bool
    update: bool
    retry_failed: bool
    workers: int | None
    shards: int | None
    cluster: Any
