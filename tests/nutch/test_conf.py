"""Conf folders: properties, plugins, warnings, links and snapshots."""

import gzip
import json
import shutil
import subprocess
import sys

import pytest

from linksieve.core.errors import InputError
from linksieve.nutch import NutchConf, PrefixURLFilter, RegexURLFilter, URLFilter
from linksieve.nutch.properties import Properties

URL = "http://example.com/a"
REGEX = "org.apache.nutch.urlfilter.regex.RegexURLFilter"
OWN_FILTER = """
from linksieve.nutch import URLFilter

class Short(URLFilter):
    def accepts(self, url):
        return 100 / url.count("a") > 30
"""


def on(plugins):
    return {"plugin.includes": plugins}


def site(body):
    root = '<configuration xmlns:xi="http://www.w3.org/2001/XInclude">'
    return {"nutch-site.xml": f"{root}{body}</configuration>"}


def rewrite(pattern, substitution):
    rule = f"<pattern>{pattern}</pattern><substitution>{substitution}</substitution>"
    return {"regex-normalize.xml": f"<rules>\n<regex>{rule}</regex></rules>"}


def details(conf, url):
    return [opinion.detail for opinion in conf.opinions(url)]


def test_each_verdict_names_its_file_and_line(conf_folder):
    files = {
        "regex-urlfilter.txt": "# no queries\n-[?*!@=]\n+^http",
        "suffix-urlfilter.txt": "+\n.gif",
        "domain-urlfilter.txt": "\nexample.com",
    }
    conf = NutchConf.load(conf_folder(on("urlfilter-(regex|suffix|domain)"), files))
    assert details(conf, URL + "?") == ["regex-urlfilter.txt line 2: -[?*!@=]"]
    assert details(conf, "ftp://a/") == ["regex-urlfilter.txt: no rule matches"]
    assert details(conf, URL + ".gif")[-1] == "suffix-urlfilter.txt line 2: .gif"
    assert details(conf, URL)[-1] == "domain-urlfilter.txt line 2: example.com"
    [rules] = conf.rule_lists()
    assert rules.patterns == ["[?*!@=]", "^http"]
    assert list(rules.matching(URL + "?")) == [0, 1]


def test_with_no_xml_only_the_regex_filter_is_on(conf_folder):
    conf = NutchConf.load(conf_folder(files={"prefix-urlfilter.txt": "ftp://"}))
    assert conf.accepts(URL)
    assert conf.normalize("HTTP://Example.com:80/b/../a#x") == URL
    assert [warning.split(":")[0] for warning in conf.warnings] == [
        "prefix-urlfilter.txt is not applied"
    ]


def test_a_single_file_is_known_by_its_name(conf_folder):
    folder = conf_folder(files={"prefix-urlfilter.txt": "ftp://", "prefix-urlfilters.txt": ""})
    conf = NutchConf.load(folder / "prefix-urlfilter.txt")
    assert (conf.accepts("ftp://a/"), conf.accepts(URL), conf.rewrites) == (True, False, False)
    with pytest.raises(InputError, match=r"did you mean 'prefix-urlfilter\.txt'"):
        NutchConf.load(folder / "prefix-urlfilters.txt")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_saved_on_windows_read_as_the_clean_ones(conf_folder, encoding):
    files = {"regex-urlfilter.txt": "-é\r\n+.\r\n", **rewrite("x", "a"), **site("")}
    conf = NutchConf.load(conf_folder(files={k: v.encode(encoding) for k, v in files.items()}))
    assert (conf.accepts("é"), conf.accepts("e")) == (False, True)
    assert conf.normalize("http://h/x") == "http://h/a"


def test_xml_is_read_in_the_encoding_that_it_declares(conf_folder):
    xml = '<?xml version="1.0" encoding="GBK"?><c><property name="a" value="新闻"/></c>'
    folder = conf_folder(files={"nutch-site.xml": xml.encode("gbk")})
    assert Properties(folder, {}).get("a") == "新闻"


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("${env.FULL}${b}", "xy"),
        ("${env.BLANK:-d}|${env.BLANK-d}|${env.UNSET-d}", "d||d"),
        ("${b}${unknown}${b}", "y${unknown}${b}"),
        ("${${name}}", "y"),
    ],
)
def test_variables(conf_folder, monkeypatch, value, wanted):
    monkeypatch.setenv("FULL", "x")
    monkeypatch.setenv("BLANK", "")
    assert Properties(conf_folder({"a": value, "b": "y", "name": "b"}), {}).get("a") == wanted


def test_a_final_default_beats_the_site_file(conf_folder):
    default = '<c><property name="a" value="1" final="true"/><property name="b" value="1"/></c>'
    properties = Properties(conf_folder({"a": "2", "b": "2"}, {"nutch-default.xml": default}), {})
    assert (properties.get("a"), properties.get("b")) == ("1", "2")


@pytest.mark.parametrize("name", ["nutch-site.xml", "regex-normalize.xml"])
def test_an_entity_never_reaches_outside_the_file(conf_folder, name):
    xml = '<!DOCTYPE c [<!ENTITY e SYSTEM "other.txt">]>\n<c>&e;</c>'
    with pytest.raises(InputError, match=f"{name}, line 2: an entity from outside"):
        NutchConf.load(conf_folder(files={name: xml, "other.txt": "text"}))


@pytest.mark.parametrize(
    ("properties", "files", "message"),
    [
        (None, {"regex-urlfilter.txt": "+a\n\t-b"}, r"urlfilter.txt, line 2: .* with '\\t'"),
        (on("urlfilter-automaton"), {}, "there is no 'automaton-urlfilter.txt'"),
        (on("urlfilter-fast"), {"fast-urlfilter.txt": "Host"}, "line 1: Host needs a name"),
        (on("urlfilter-fast"), {"fast-urlfilter.txt": "Host a\nDenyPath (?c)"}, "cannot translate"),
        (on("urlnormalizer-host"), {"host-urlnormalizer.txt": "a\tb"}, "line 1: write two hosts"),
        (on("urlnormalizer-slash"), {"slashes.txt": "a"}, "slashes.txt, line 1"),
        (on("urlfilter-("), {}, "nutch-site.xml, line 2: plugin.includes is not a usable"),
        (on("\nurlfilter-regex\n"), {}, "switches on no plugin"),
        ({"plugin.auto-activation": "false"}, {}, "must name nutch-extensionpoints"),
        ({"urlfilter.order": "${a}", "a": "${urlfilter.order}"}, {}, "20 or more substitutions"),
        ({"urlnormalizer.loop.count": "two"}, {}, "whole number, not 'two'"),
        ({"urlfilter.regex.file": "/etc/rules.txt"}, {}, "is absolute"),
        (None, site("<property>"), "nutch-site.xml, line 1: bad XML"),
        (None, site('<xi:include href="a.xml"/>'), "'a.xml' is not there"),
        (None, site('<xi:include href="nutch-site.xml"/>'), "includes itself"),
        (None, site('<xi:include href="http://127.0.0.1/"/>'), "only files can be included"),
        (on("own"), {"plugins/own.py": "\n1 / 0"}, "own.py, line 2: ZeroDivisionError"),
        (on("own"), {"plugins/own.py": ""}, "defines no subclass"),
    ],
)
def test_what_stops_a_start_says_why(conf_folder, properties, files, message):
    with pytest.raises(InputError, match=message):
        NutchConf.load(conf_folder(properties, files))


MANIFEST = '<plugin id="acme"><extension point="org.apache.nutch.net.URLFilter"/></plugin>'
WITHOUT_LIBRARY = on("nutch-extensionpoints|urlfilter-regex") | {"plugin.auto-activation": "false"}


@pytest.mark.parametrize(
    ("properties", "files", "accepted", "warning"),
    [
        (None, {"regex-urlfilter.txt": " -a\n+."}, True, "line 1: an indented rule"),
        (None, {"regex-urlfilter.txt": "-a \n+."}, True, "line 1: the white space that ends"),
        (None, {"regex-urlfilter.txt": "-z"}, False, "no final catch-all"),
        ({"urlfilter.order": f"{REGEX},x"}, {"regex-urlfilter.txt": "-."}, True, "not at commas"),
        (on("\nurlfilter-regex|parse-html"), {}, True, "this is off: urlfilter-regex"),
        (
            on("urlfilter-suffix"),
            {"suffix-urlfilter.txt": "+\n-print\n.z"},
            False,
            "not a suffix",
        ),
        (on("urlfilter-automaton"), {"automaton-urlfilter.txt": "-^h.*\n+@"}, True, "^ is a plain"),
        (on("urlfilter-domain"), {"domain-urlfilter.txt": "*.example.com"}, False, "never matches"),
        (on("urlfilter-prefix"), {}, False, "lists no prefix"),
        (on("urlfilter-fast"), {"fast-urlfilter.txt": "Domain .\nDenyPath ("}, True, "skipped"),
        (on("urlfilter-(regex|domainblacklist)"), {}, True, "on urlfilter-domainblacklist, which"),
        (on("ac.*"), {"plugins/x/plugin.xml": MANIFEST}, True, "on acme, which is not applied"),
        (WITHOUT_LIBRARY, {"regex-urlfilter.txt": "-."}, True, "needs lib-regex-filter"),
        (None, rewrite("a&b", ""), True, "none of the file's rules is applied"),
    ],
)
def test_a_surprise_keeps_nutchs_verdict(conf_folder, properties, files, accepted, warning):
    conf = NutchConf.load(conf_folder(properties, files))
    assert conf.accepts(URL) == accepted
    assert warning in conf.warnings[0]


def test_a_sound_folder_has_no_warnings(conf_folder):
    assert NutchConf.load(conf_folder({}, rewrite("x", "y"))).warnings == []


def test_the_fast_filter_reads_a_packed_file(conf_folder):
    properties = on("urlfilter-fast") | {"urlfilter.fast.file": "rules.gz"}
    folder = conf_folder(properties, {"rules.gz": gzip.compress(b"Domain com\nDenyPath ^/a")})
    assert details(NutchConf.load(folder), URL) == ["rules.gz line 2: DenyPath ^/a"]


@pytest.mark.parametrize(
    ("files", "url", "message"),
    [
        ({}, "gopher://a/", "urlnormalizer-basic: .* scheme 'gopher'"),
        (rewrite("a$", "$1"), URL, r"regex-normalize.xml, line 2: \$1 in the substitution"),
        (rewrite("(a|aa)+(?=b)\\1c", ""), URL + "a" * 200 + "baac", "line 2 ran out of time"),
    ],
    ids=["malformed", "bad substitution", "slow"],
)
def test_a_dropped_url_names_the_normalizer(conf_folder, files, url, message):
    with pytest.raises(ValueError, match=message):
        NutchConf.load(conf_folder(files=files)).normalize(url, "outlink")


@pytest.mark.parametrize(
    ("direction", "idna2008", "host", "wanted"),
    [
        ("toAscii", "true", "faß.example", "xn--fa-hia.example"),
        ("toUnicode", "true", "xn--fa-hia.example", "faß.example"),
        ("toUnicode", "false", "xn--fa-hia.xn--bcher-kva.example", "xn--fa-hia.bücher.example"),
    ],
)
def test_international_hosts(conf_folder, direction, idna2008, host, wanted):
    properties = {
        "urlnormalizer.basic.host.idn": direction,
        "urlnormalizer.basic.host.idna2008": idna2008,
    }
    conf = NutchConf.load(conf_folder(properties))
    assert conf.normalize(f"http://{host}/") == f"http://{wanted}/"


EXTERNAL = {"db.ignore.external.links": "true", **on("urlfilter-ignoreexempt")}
INTERNAL = {"db.ignore.internal.links": "true"}
BY_DOMAIN = {"db.ignore.external.links.mode": "BYDOMAIN"}


@pytest.mark.parametrize(
    ("properties", "target", "as_link", "as_redirect"),
    [
        (EXTERNAL, "https://example.com:8443/", True, True),
        (EXTERNAL, "http://www.example.com/", False, False),
        (EXTERNAL, "http://example.org/a.png", True, False),
        (EXTERNAL | BY_DOMAIN, "http://www.example.com/", True, True),
        (EXTERNAL | BY_DOMAIN, "http://example.org/a.png", False, False),
        (EXTERNAL | {"db.ignore.also.redirects": "false"}, "http://example.org/", False, True),
        (INTERNAL, "http://example.com/b", False, False),
        (INTERNAL | BY_DOMAIN, "http://www.example.com/", False, True),
        ({"db.max.outlink.length": "20"}, URL + "b", False, True),
    ],
)
def test_which_links_count(conf_folder, properties, target, as_link, as_redirect):
    conf = NutchConf.load(conf_folder(properties, {"db-ignore-external-exemptions.txt": "+png$"}))
    assert conf.ignores_links
    assert (conf.ignore_link(URL, target, redirect=False) is None) == as_link
    assert (conf.ignore_link(URL, target, redirect=True) is None) == as_redirect


def test_python_filters_are_switched_on_and_ordered_like_the_others(conf_folder):
    files = {"plugins/urlfilter-short.py": OWN_FILTER, "plugins/off.py": "raise SystemExit"}
    properties = on("urlfilter-(regex|short)") | {"urlfilter.order": f"Short {REGEX}"}
    conf = NutchConf.load(conf_folder(properties, files))
    assert conf.warnings == []
    assert details(conf, URL) == ["Short: accepted", "regex-urlfilter.txt line 1: +."]
    assert details(conf, "aaaa") == ["Short: refused"]
    assert not conf.accepts("b")
    assert details(conf, "b") == ["Short raised ZeroDivisionError: division by zero"]


def test_a_chain_built_in_python():
    class NotB(PrefixURLFilter):
        def accepts(self, url):
            return super().accepts(url) and "b" not in url

    conf = NutchConf.of([RegexURLFilter.from_text("-z\n+."), NotB.from_text("http:")])
    verdicts = [conf.accepts(url) for url in (URL, URL + "z", URL + "b", "ftp://a/")]
    assert verdicts == [True, False, False, False]
    assert NutchConf.from_snapshot(conf.snapshot()).left_out == ["NotB"]
    with pytest.raises(InputError, match="not an instance"):
        NutchConf.of([URLFilter])


def test_a_snapshot_holds_what_decides_and_runs_no_code(conf_folder):
    def snapshot(password, script):
        properties = on("urlfilter-(regex|short)") | {"http.proxy.password": password}
        folder = conf_folder(properties, {"plugins/urlfilter-short.py": script})
        saved = json.dumps(NutchConf.load(folder).snapshot())
        shutil.rmtree(folder)
        return saved

    saved = snapshot("hunter2", OWN_FILTER)
    assert "hunter2" not in saved
    assert "url.count" not in saved
    assert saved == snapshot("other", OWN_FILTER)
    assert saved != snapshot("hunter2", OWN_FILTER.replace("30", "40"))
    restored = NutchConf.from_snapshot(json.loads(saved))
    assert restored.left_out == ["Short"]
    assert details(restored, "aaaa") == ["regex-urlfilter.txt line 1: +."]
    with pytest.raises(InputError, match="damaged"):
        NutchConf.from_snapshot({"filters": [{"id": "os.system"}]})


def test_importing_loads_no_engine():
    script = "from linksieve.nutch import *; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "linksieve.nutch.conf" in loaded
    assert not {"re2", "regex", "publicsuffixlist"} & set(loaded)
