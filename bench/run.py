"""The benchmarks, as Markdown. They need Linux, and all their traffic stays on loopback."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import answers
import audits
import generated
import known_urls
import large_inputs
import learning
import many_hosts
import moves
import nights
import pacing
import real_sites
import scraping
import shards
import targets
from builds import Build, prepare
from doc_sites import FOLDERS
from fidelity import fidelity
from harness import BENCH, Missing, need_module, scratch, table
from memory import memory
from realistic import realistic
from tenfold import tenfold

Job = Callable[[argparse.Namespace], None]


def in_turn(job: Callable[[argparse.Namespace, Build], None]) -> Job:
    """For a job that measures one build. Those that time short runs alternate them instead."""

    @wraps(job)
    def run(options: argparse.Namespace) -> None:
        for build in options.builds:
            if len(options.builds) > 1:
                print(f"### {build.name}\n")
            job(options, build)

    return run


def printed_by(build: Build, script: Path) -> Any:
    done = subprocess.run(build.python(script), stdout=subprocess.PIPE)
    if done.returncode:
        raise RuntimeError(f"{script.name} gave status {done.returncode}")
    return json.loads(done.stdout)


def nutch(_options: argparse.Namespace, build: Build) -> None:
    """Nutch's regex filter, against a loop over compiled patterns."""
    found = printed_by(build, BENCH / "nutch_rules.py")
    many, long = (
        [found[f"{case}_{what}"] for what in ("linksieve_us", "re_us", "speedup")]
        for case in ("many_rules", "long_url")
    )
    rows = [("2,030 rules", *many), ("The loop rule, a long URL", *long)]
    table(("Case", "linksieve, µs a URL", "`re`, µs a URL", "Times as fast"), rows)


def content(_options: argparse.Namespace, build: Build) -> None:
    """What the Markdown export keeps of each page."""
    need_module("lxml", "dev")
    need_module("markdown_it", "dev")
    need_module("trafilatura", "bench")
    # The build's own script, since it calls private functions.
    for site, scores in printed_by(build, build.root / "bench/content.py").items():
        if isinstance(scores, str):
            print(f"{site} is left out: {scores}\n")
            continue
        measures = next(iter(scores.values()))
        rows = [(n.replace("_", " "), *(str(s[n]) for s in scores.values())) for n in measures]
        table((site, *scores), rows)


JOBS = {
    job.__name__: job
    for job in (
        *(targets.targets, real_sites.sites, real_sites.startup, realistic, real_sites.spider),
        *(real_sites.tools, real_sites.fields, real_sites.project),
        *map(in_turn, (many_hosts.hosts, many_hosts.idle, generated.cluster, large_inputs.inputs)),
        *map(in_turn, (known_urls.known, known_urls.starts, memory, pacing.paced, pacing.auto)),
        *(fidelity, *map(in_turn, (answers.sections, answers.queries, answers.pdfs))),
        *map(in_turn, (nights.nights, known_urls.update, moves.moves, tenfold)),
        *map(in_turn, (scraping.examples, scraping.sampling, shards.shards)),
        *map(in_turn, (audits.audit, learning.applications, learning.learning, nutch, content)),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument(
        "--site",
        action="append",
        default=[],
        choices=FOLDERS,
        help="use only this site in sites, tools and learning",
    )
    parser.add_argument(
        "--target", action="append", choices=targets.PARTS, help="run only this part of targets"
    )
    parser.add_argument("--rounds", type=int, help="the most times that each contender runs")
    parser.add_argument(
        "--pages",
        type=int,
        choices=[10**5, 10**6, 10**7],
        default=10**6,
        help="the pages of audit; cluster takes a tenth of them",
    )
    parser.add_argument(
        "--millions", type=int, default=3, help="the URLs that known and update come to know"
    )
    parser.add_argument(
        "--concurrent-items",
        type=int,
        default=1,
        help="Scrapy's CONCURRENT_ITEMS in project; 1 is its fastest, and 100 its default",
    )
    parser.add_argument(
        "--against", action="append", default=[], metavar="COMMIT", help="run this commit too"
    )
    parser.add_argument(
        "--no-peers", dest="peers", action="store_false", help="run no other crawler"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"there is no job '{unknown[0]}'; choose from {', '.join(JOBS)}")

    with scratch() as folder:
        try:
            options.builds = prepare(options.against, folder)
        except ValueError as error:
            parser.error(str(error))
        run_jobs(options)


def run_jobs(options: argparse.Namespace) -> None:
    machine = f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f} at the start"
    print(f"Python {platform.python_version()}, {machine}\n")
    failed = []
    for name in options.jobs or JOBS:
        print(f"## {name}\n\n{JOBS[name].__doc__}\n", flush=True)
        try:
            JOBS[name](options)
        except Missing as missing:
            print(f"Left out: {missing}\n")
        except RuntimeError as error:
            print(f"\nFAILED: {error}\n")
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
