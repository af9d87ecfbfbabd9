"""`linksieve nutch`, as a real process."""

import socket
import subprocess
import sys
from contextlib import contextmanager

NUTCH = [sys.executable, "-m", "linksieve", "nutch"]
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


def run(*arguments, given=b""):
    done = subprocess.run([*NUTCH, *arguments], input=given, capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode().splitlines(), done.stderr.decode()


@contextmanager
def started(*arguments):
    with subprocess.Popen([*NUTCH, *arguments], bufsize=0, **PIPES) as process:
        try:
            yield process
        finally:
            process.kill()


def test_nutchs_options_and_the_deciding_line(conf_folder):
    folder = conf_folder(files={"mine.txt": " +a\n-.*b\n+@"})
    options = ["-Durlfilter.automaton.file=mine.txt", "-filterName", "urlfilter-automaton"]
    status, lines, messages = run(
        "filterchecker", "--conf", folder, *options, "-stdin", "--why", given=b"a\r\nb"
    )
    assert status == 0
    assert lines == [
        "Checking combination of these URLFilters: AutomatonURLFilter ",
        "+a\tmine.txt line 3: +@",
        "-b\tmine.txt line 2: -.*b",
    ]
    assert messages.startswith("warning: mine.txt, line 1: an indented rule")


def test_normalizers_say_which_line_rewrote(conf_folder):
    rule = "<regex><pattern>x</pattern><substitution>y</substitution></regex>"
    files = {"regex-normalize.xml": f"<r>\n{rule}</r>", "slashes.txt": "\n\nh +"}
    folder = conf_folder({"plugin.includes": "urlnormalizer-(slash|regex)"}, files)
    given = "http://h/x\nnonsense\n".encode("utf-16")
    assert run("normalizerchecker", "--conf", folder, "--why", given=given)[1] == [
        "Checking combination of these URLNormalizers: RegexURLNormalizer SlashURLNormalizer ",
        "http://h/y/\tregex-normalize.xml line 2; slashes.txt line 3: h +",
        "\tslashes.txt: the URL has no scheme",
    ]


def test_bad_rules_and_bad_usage_give_no_verdict(conf_folder):
    folder = conf_folder(files={"regex-urlfilter.txt": "+("})
    status, lines, messages = run("filterchecker", "--conf", folder, "-stdin", given=b"a\n")
    assert (status, lines) == (2, [])
    assert messages.startswith("error: regex-urlfilter.txt, line 1: bad pattern (")
    assert run("filterchecker")[0] == 2


def test_answers_stream_and_a_closed_pipe_is_quiet(conf_folder):
    with started("filterchecker", "--conf", conf_folder(), "-stdin") as process:
        process.stdin.write(b"a\n")
        assert process.stdout.readline().startswith(b"Checking")
        assert process.stdout.readline() == b"+a\n"
        process.stdout.close()
        process.stdin.write(b"b\n")
        assert process.stderr.read() == b""


def test_listening(conf_folder):
    options = ["-listen", "0", "-keepClientCnxOpen"]
    with started("filterchecker", "--conf", conf_folder(), *options) as process:
        port = int(process.stderr.readline().rpartition(b":")[2])
        with socket.create_connection(("127.0.0.1", port), timeout=30) as client:
            client.sendall(b"a\n\n")
            client.shutdown(socket.SHUT_WR)
            assert client.makefile("rb").read() == b"+a\n-\n"
