"""Chunks, search and documents, through the commands."""

import gzip
import json
import random
import re
import shutil
import statistics
import subprocess
import time
from argparse import Namespace
from collections import Counter, defaultdict
from html import escape
from pathlib import Path
from typing import Any

import turbohtml
from builds import Build
from doc_sites import FOLDERS, Site
from fidelity import read_back, words
from harness import Missing, nginx, program, scratch, table, timed

import linksieve

PYTHON = Site("python3.11-doc")
QUERIES = ("the", "file object", "how do I read the lines of a file", "zipimporter", "nothing4567")


def rows(build: Build, *arguments: object) -> list[dict[str, Any]]:
    printed = subprocess.run(
        build.linksieve(*map(str, arguments)), stdout=subprocess.PIPE, check=True
    ).stdout
    return list(map(json.loads, printed.splitlines()))


def sections(_options: Namespace, build: Build) -> None:
    """The Python manual in chunks, and its own headings as queries."""
    with scratch() as folder, PYTHON.served() as server:
        store = folder / "site.crawl"
        timed(
            build.linksieve("crawl", PYTHON.start(server), "--keep-html", "--store", store, "-q"),
            folder,
        )
        pages = {
            row["url"]: words(read_back(row["markdown"]))
            for row in rows(build, "export", store, "markdown")
        }
        found = [chunk_sizes(build, store, pages, size) for size in (500, 2000)]
        table(("Size", "Chunks", "Median length", "Over the size", "Words in no chunk"), found)
        table(("Queries", "Section first", "Among the first five"), headings_found(build, store))


def chunk_sizes(build: Build, store: Path, pages: dict[str, Counter[str]], size: int) -> tuple:
    chunks = rows(build, "export", store, "markdown", "--chunk-size", size)
    within: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for chunk in chunks:
        within[chunk["url"]] += words(read_back(chunk["markdown"]))
    lengths = [len(chunk["markdown"]) for chunk in chunks]
    lost = sum((whole - within[url]).total() for url, whole in pages.items())
    return size, len(chunks), int(statistics.median(lengths)), sum(n > size for n in lengths), lost


def headings_found(build: Build, store: Path) -> list[tuple]:
    """Search looks a heading up as it stands, so it is also asked with its words shuffled."""
    places = defaultdict(set)
    for chunk in rows(build, "export", store, "markdown", "--chunks"):
        places[(chunk["headings"] or [""])[-1]].add(chunk["link"])
    unique = sorted(heading for heading, links in places.items() if len(links) == 1 and heading)
    chance = random.Random(0)
    headings = chance.sample(unique, 200)

    def shuffled(heading: str) -> str:
        parts = re.findall(r"[^\W\d]\w*", heading)
        return " ".join(chance.sample(parts, len(parts)))

    found = []
    with linksieve.open_graph(store) as graph:
        for name, query_of in {"Headings": str, "Their words, shuffled": shuffled}.items():
            results = [linksieve.search(graph, query_of(each), limit=5) for each in headings]
            hits = [
                [r.link in places[h] for r in rs] for h, rs in zip(headings, results, strict=True)
            ]
            first, among = (sum(any(each[:n]) for each in hits) / len(hits) for n in (1, 5))
            found.append((name, f"{first:.1%}", f"{among:.1%}"))
    return found


def queries(_options: Namespace, build: Build) -> None:
    """Search on 1,000 and on 100,000 pages, each of three paragraphs of the Python manual."""
    if not (manual := FOLDERS[PYTHON.package]).is_dir():
        raise Missing(f"{PYTHON.package} is missing")
    trees = (turbohtml.parse(file.read_bytes()) for file in sorted(manual.glob("library/*.html")))
    texts = [escape(p.text) for tree in trees for p in tree.select("p") if len(p.text) > 100]
    with scratch() as folder:
        stores = [indexed_site(build, folder, texts, pages) for pages in (1000, 100_000)]
        found = []
        for query in QUERIES:
            commands = [build.linksieve("search", store, query) for store in stores]
            rounds = [[timed(command, folder).wall for command in commands] for _ in range(7)]
            few, many = (min(times) for times in zip(*rounds, strict=True))
            found.append((query, few, many, many / few, *(milliseconds(s, query) for s in stores)))
    heads = "Query", "Command on 1,000 pages, s", "On 100,000", "Ratio"
    table((*heads, "In a program, ms on 1,000", "On 100,000"), found)


def indexed_site(build: Build, folder: Path, texts: list[str], pages: int) -> Path:
    (site := folder / str(pages)).mkdir()
    chance = random.Random(pages)
    for number in range(pages):
        chosen = chance.sample(texts, 3)
        parts = (f"<h2>{' '.join(text.split()[:4])}</h2><p>{text} ({number})" for text in chosen)
        links = (
            f"<a href={n}.html>.</a>" for n in range(number * 10 + 1, number * 10 + 11) if n < pages
        )
        html = f"<meta charset=utf-8><nav>{''.join(links)}</nav><main>{''.join(parts)}</main>"
        (site / f"{number}.html").write_text(html)
    store = folder / f"{pages}.crawl"
    with nginx(f"root {site};") as server:
        flags = "--keep-html", "--no-learn-rules", "--store", store, "-q"
        timed(build.linksieve("crawl", f"{server.origin}/0.html", *flags), folder)
    seconds = timed(build.linksieve("search", store, "the"), folder).wall
    print(f"Indexing {pages:,} pages took {seconds:.0f} s.\n")
    return store


def milliseconds(store: Path, query: str) -> float:
    times = []
    with linksieve.open_graph(store) as graph:
        for _ in range(7):
            began = time.perf_counter()
            linksieve.search(graph, query)
            times.append(time.perf_counter() - began)
    return 1000 * min(times)


def pdfs(_options: Namespace, build: Build) -> None:
    """The PDFs of the installed Debian packages, against the words that pdftotext finds."""
    files = [*Path("/usr/share").glob("**/*.pdf"), *Path("/usr/share").glob("**/*.pdf.gz")]
    if not (files := [file for file in sorted(files) if not file.is_symlink()]):
        raise Missing("no PDF is in /usr/share: apt install debian-policy")
    with scratch() as folder, nginx(f"root {folder};") as server:
        names = {f"{server.origin}/{number}.pdf": file for number, file in enumerate(files)}
        for number, file in enumerate(files):
            with (
                (gzip.open if file.suffix == ".gz" else open)(file, "rb") as source,
                (folder / f"{number}.pdf").open("wb") as copy,
            ):
                shutil.copyfileobj(source, copy)
        flags = "--documents", "--keep-html", "--no-follow-links", "--store", folder / "site.crawl"
        timed(build.linksieve("crawl", *names, *flags, "-q"), folder)
        ours = {
            row["url"]: row["markdown"]
            for row in rows(build, "export", folder / "site.crawl", "markdown")
        }
        found = []
        for number, (url, file) in enumerate(names.items()):
            command = [program("pdftotext"), "-q", folder / f"{number}.pdf", "-"]
            theirs = words(subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout)
            kept = theirs & words(read_back(ours.get(url, "")))
            found += [(file.name, theirs.total(), kept.total())] if theirs else []
    found.append(("All", *(sum(row[n] for row in found) for n in (1, 2))))
    table(("File", "Words", "Kept"), [(name, n, f"{kept / n:.2%}") for name, n, kept in found])
