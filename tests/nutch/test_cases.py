"""Nutch's own answers, for the sets in cases/ and for third parties' files beside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from needs import SHARED

from linksieve.nutch import NutchConf
from linksieve.nutch.conf import load

HERE = Path(__file__).parent
PUBLIC = SHARED / "checks/nutch/public"


def answer_files(pattern):
    found = [*sorted(HERE.glob(f"cases/*/{pattern}")), *sorted(PUBLIC.glob(f"*/{pattern}"))]
    sets = [pytest.param(path, id=f"{path.parent.name}/{path.stem}") for path in found]
    absent = pytest.mark.skip(reason="needs ../shared beside the checkout")
    return sets if PUBLIC.is_dir() else [*sets, pytest.param(None, marks=absent, id="public")]


def lines(path):
    return path.read_bytes().decode(errors="replace").split("\n")[:-1]


def live_and_restored(folder, part):
    conf = load(folder / "conf", {}, part)
    return conf, NutchConf.from_snapshot(json.loads(json.dumps(conf.snapshot())))


def normalized(conf, url, scope):
    try:
        return conf.normalize(url, scope)
    except ValueError:
        return ""


@pytest.mark.parametrize("answers", answer_files("expected.txt"))
def test_filters_give_nutchs_verdicts(answers):
    urls = lines(answers.with_name("urls.txt"))
    for conf in live_and_restored(answers.parent, "filters"):
        assert ["-+"[conf.accepts(url)] + url for url in urls] == lines(answers)


@pytest.mark.parametrize("answers", answer_files("normalized*.txt"))
def test_normalizers_give_nutchs_urls(answers):
    urls = lines(answers.with_name("urls.txt"))
    scope = answers.stem.partition(".")[2] or "default"
    for conf in live_and_restored(answers.parent, "normalizers"):
        assert [normalized(conf, url, scope) for url in urls] == lines(answers)


def test_exemptions_are_nutchs():
    folder = HERE / "cases/ignoreexempt"
    for conf in live_and_restored(folder, None):
        for line in lines(folder / "exempted.txt"):
            objection = conf.ignore_link("http://elsewhere.test/", line[1:], redirect=False)
            assert (objection is None) == (line[0] == "+"), line


@pytest.mark.parametrize("name", ["regex-line-syntax", "norm-querystring-ajax"])
def test_the_command_line_gives_them_too(name):
    check = [sys.executable, HERE / "nutch_cases.py", "--root", HERE / "cases" / name]
    done = subprocess.run([*check, sys.executable, "-m", "linksieve"], capture_output=True)
    assert done.returncode == 0, done.stdout
    assert done.stdout.rstrip().endswith(b" passed, 0 failed")
