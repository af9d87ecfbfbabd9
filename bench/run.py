"""The benchmarks, as Markdown. They need Linux, and all their traffic stays on loopback."""

import argparse
import compileall
import os
import platform
import sys
from pathlib import Path

import generated
import many_hosts
import real_sites
from harness import Missing, at_least, need_module, table

import linksieve


def nutch(_options: argparse.Namespace) -> None:
    """Nutch's regex filter, against a loop over compiled patterns."""
    import nutch_rules

    found = nutch_rules.measure()
    many, long = (
        [found[f"{case}_{what}"] for what in ("linksieve_us", "re_us", "speedup")]
        for case in ("many_rules", "long_url")
    )
    rows = [("2,030 rules", *many, at_least(many[2], 30)), ("The loop rule, a long URL", *long, "")]
    table(("Case", "linksieve, µs a URL", "`re`, µs a URL", "Times as fast", "Target"), rows)


def content(_options: argparse.Namespace) -> None:
    """What the Markdown export keeps of each page."""
    need_module("lxml", "dev")
    need_module("markdown_it", "dev")
    from content import measure

    for site, scores in measure().items():
        if isinstance(scores, str):
            print(f"{site} is left out: {scores}\n")
            continue
        measures = next(iter(scores.values()))
        rows = [(n.replace("_", " "), *(str(s[n]) for s in scores.values())) for n in measures]
        table((site, *scores), rows)


JOBS = {
    job.__name__: job
    for job in (
        *(real_sites.sites, many_hosts.hosts, many_hosts.idle, generated.scale),
        *(real_sites.tools, real_sites.spider, generated.cluster, nutch, content),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    parser.add_argument(
        "--site", choices=real_sites.FOLDERS, help="the one site for sites and tools"
    )
    parser.add_argument(
        "--pages",
        type=int,
        choices=[10**4, 10**5, 10**6, 10**7],
        default=10**6,
        help="the larger site of scale; cluster takes a tenth of it",
    )
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in JOBS]:
        parser.error(f"there is no job '{unknown[0]}'; choose from {', '.join(JOBS)}")

    compileall.compile_dir(Path(linksieve.__file__).parent, quiet=1)
    machine = f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f} at the start"
    print(f"linksieve {linksieve.__version__}, Python {platform.python_version()}, {machine}\n")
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
