"""The two ways in: finding the project, settings, and errors."""

import json
import subprocess
import sys

import pytest
import scrapy_sites
from loopback import page
from systems import posix_only

import linksieve

SINGLE = """
    import scrapy

    class Single(scrapy.Spider):
        name = "single"

        async def start(self):
            yield scrapy.Request(self.start_url)

        def parse(self, response):
            settings = self.settings
            yield {name: settings[name] for name in self.shown.split(",")}
"""


@pytest.fixture
def single(project, serve):
    folder, site = project(), serve({"/": page()})
    folder.write("single.py", SINGLE)

    def run(*flags, shown="BOT_NAME", **options):
        arguments = ("-a", f"start_url={site.url()}", "-a", f"shown={shown}")
        return folder.run("linksieve", "runspider", "single.py", *arguments, *flags, **options)

    run.site, run.folder = site, folder
    return run


def test_a_single_file_prints_its_items_and_takes_our_flags(single):
    flags = ("--delay", "0.01", "-s", "DOWNLOAD_DELAY=9", "-s", "retries=1", "-s", "OWN=x", "-q")
    done = single(*flags, shown="DOWNLOAD_DELAY,RETRY_TIMES,OWN")
    assert json.loads(done.stdout) == {"DOWNLOAD_DELAY": 0.01, "RETRY_TIMES": 1, "OWN": "x"}
    assert done.stderr == ""
    assert not list(single.folder.folder.glob("*.crawl*"))


def test_a_responses_items_pass_the_pipelines_concurrent_items_at_a_time(single):
    code = SINGLE.replace("yield {name", "for _ in range(7): yield {name")
    pipeline = """
    import asyncio

    class Counting:
        inside = 0

        async def process_item(self, item):
            self.inside += 1
            inside = self.inside
            await asyncio.sleep(0.01)
            self.inside -= 1
            return {"inside": inside}
    """
    single.folder.write("single.py", code + pipeline)
    done = single("-s", 'ITEM_PIPELINES={"single.Counting": 0}', "-s", "CONCURRENT_ITEMS=3")
    counts = [json.loads(line)["inside"] for line in done.stdout.splitlines()]
    assert (len(counts), max(counts)) == (7, 3)


def test_the_consoles_are_off_unless_the_project_asks(single):
    # With their extensions out of the way, since no test may open them.
    paths = ("telnet.TelnetConsole", "remote_control.RemoteControl")
    known = [f"scrapy.extensions.{path}" for path in paths]
    absent = ("-s", f"EXTENSIONS={json.dumps(dict.fromkeys(known))}")
    names = "TELNETCONSOLE_ENABLED,REMOTE_CONTROL_ENABLED"
    assert set(json.loads(single(*absent, shown=names, consoles=()).stdout).values()) == {False}
    asks = 'name = "single"\n        custom_settings = {"TELNETCONSOLE_ENABLED": True}'
    single.folder.write("single.py", SINGLE.replace('name = "single"', asks))
    assert json.loads(single(*absent, shown=names, consoles=()).stdout)["TELNETCONSOLE_ENABLED"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-s", "JOBDIR=job"), "JOBDIR cannot be used with linksieve"),
        (("-s", "SCHEDULER=scrapy.core.scheduler.BaseScheduler"), "SCHEDULER is scrapy.core"),
        (("-s", "LINKSIEVE_EXCLUDES=a"), "did you mean 'LINKSIEVE_EXCLUDE'?"),
        (("-s", "LINKSIEVE_URL_RULES=[{"), "LINKSIEVE_URL_RULES should be a JSON list"),
        (("--render",), "the setting 'render' has no effect when Scrapy runs the spider"),
        (("--max-depth", "0"), "DEPTH_LIMIT reads 0 as no limit"),
        (("--store", "%(shop)s.crawl"), "the spider has no 'shop'"),
        (("--store", "single.py"), "single.py is not a crawl file"),
        (("--store", "a.csv", "-O", "a.csv"), "a.csv is both a feed and the crawl file"),
        (("-O", "items.docx"), "docx"),
    ],
)
def test_a_conflict_is_an_error_before_any_request(single, flags, message):
    error = single(*flags, "-q", status=2).stderr
    assert message in error
    assert "Traceback" not in error
    assert not single.site.log


def test_a_conflict_stops_scrapy_crawl_too(project):
    folder = project().copy_of("members").add_addon('JOBDIR = "job"')
    log = folder.run("scrapy", "crawl", "members", status=None).stderr  # 0 in older releases
    assert "JOBDIR cannot be used" in log
    assert "Spider opened" not in log


def test_a_spiders_file_finds_its_project_from_outside(project, serve):
    site = serve(scrapy_sites.shop("http://127.0.0.2:9"))
    project("inside").copy_of("shop")
    outside = project("outside")
    file = "../inside/shop/spiders/products.py"
    done = outside.run("linksieve", "runspider", file, "-a", f"origin={site.origin}")
    assert ["with_tax" in line for line in done.stdout.splitlines()] == [True] * 21


def test_a_wrong_name_or_argument_is_named(project):
    folder = project().copy_of("shop")
    assert "did you mean 'shop'" in folder.run("linksieve", "runspider", "shops", status=2).stderr
    assert "argument: 'origin'" in folder.run("linksieve", "runspider", "shop", status=2).stderr
    error = project("empty").run("linksieve", "runspider", "shop", status=2).stderr
    assert "no Scrapy project" in error


def test_scrapys_debugging_commands_leave_the_crawl_file_alone(project, serve):
    site = serve({"/": page(title="Hello")})
    folder = project().copy_of("counted").add_addon()
    assert "Hello" in folder.run("scrapy", "fetch", site.url()).stdout
    assert not list(folder.folder.glob("*.crawl*"))


def test_a_spider_of_local_files_keeps_its_items(single):
    single.folder.write("page.html", page())
    url = (single.folder / "page.html").as_uri()
    single("-a", f"start_url={url}", "--store", "s.crawl")
    with linksieve.open_graph(single.folder / "s.crawl") as graph:
        assert list(graph.items) == [{"BOT_NAME": "scrapybot"}]
        assert repr(graph).endswith("0 nodes>")
    for command in (("audit", "--html", "report.html"), ("export", "graph", "-o", "graph.dot")):
        single.folder.run("linksieve", command[0], "s.crawl", *command[1:], consoles=())


@posix_only("setrlimit")
def test_a_full_disk_stops_the_crawl_and_it_resumes(project, serve):
    site = serve(scrapy_sites.members(None))
    folder = project().copy_of("members")
    limit = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
"""
    code = folder.settings.read_text()
    folder.settings.write_text(code + limit)
    command = (
        "linksieve",
        "runspider",
        "members",
        "-a",
        f"origin={site.origin}",
        "--store",
        "m.db",
    )
    assert "error: m.db cannot be written" in folder.run(*command, status=2).stderr
    folder.settings.write_text(code)
    folder.run(*command, "-O", "items.jsonl")
    assert len(set(folder.lines("items.jsonl"))) == len(folder.lines("items.jsonl")) == 24


def without_scrapy(folder, code):
    code = f"import sys; sys.modules['scrapy'] = None\n{code}"
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


def test_without_the_extra_the_command_says_how_to_get_it(tmp_path):
    (tmp_path / "single.py").write_text("import scrapy\nclass S(scrapy.Spider): name = 's'")
    command = "sys.argv[1:] = ['runspider', 'single.py']; import linksieve.cli as c; c.main()"
    done = without_scrapy(tmp_path, command)
    assert done.returncode == 2
    assert """extra 'scrapy': pip install "cryptography" "scrapy<""" in done.stderr


def test_nothing_outside_the_extra_imports_scrapy(tmp_path):
    done = without_scrapy(
        tmp_path,
        """
import importlib, pathlib, linksieve
root = pathlib.Path(linksieve.__file__).parent
for file in root.rglob("*.py"):
    parts = file.relative_to(root).with_suffix("").parts
    if parts[0] not in ("scrapy", "__main__") and parts[-1] != "__init__":
        try:
            importlib.import_module(".".join(["linksieve", *parts]))
            print(file)
        except Exception as error:
            assert "scrapy" not in str(error), file
""",
    )
    assert done.returncode == 0, done.stderr
    assert "runspider.py" in done.stdout
