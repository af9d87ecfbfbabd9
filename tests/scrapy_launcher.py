"""Runs `scrapy` and `linksieve` as forks of one process, which has paid for their imports.

Each line of input is a command as JSON. The answer is a line with its process id, and then one with
its exit status. Windows has no fork, so there each is a new process.
"""

import gc
import importlib
import json
import os
import subprocess
import sys
import traceback

# Scrapy's cookie middleware would download the public suffix list.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""


def preload():
    from scrapy.settings import Settings
    from scrapy.utils.misc import load_object

    for name, paths in Settings().items():
        if name.endswith("_BASE") and name != "FEED_STORAGES_BASE":
            for path in (*paths, *paths.values()):
                if isinstance(path, str) and path.startswith("scrapy.") and "." in path:
                    load_object(path)
    for module in ("scrapy.cmdline", "linksieve.cli.runspider", "linksieve.scrapy.command"):
        importlib.import_module(module)
    # More commits in a short crawl give a kill more states to meet.
    importlib.import_module("linksieve.scrapy.run").COMMIT_INTERVAL = 0.02
    gc.freeze()


def run(arguments, folder, output):
    os.chdir(folder)
    for descriptor, suffix in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{output}.{suffix}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    sys.argv = arguments
    status = 0
    try:
        if arguments[0] == "scrapy":
            importlib.import_module("scrapy.cmdline").execute()
        else:
            importlib.import_module("linksieve.cli").main()
    except SystemExit as end:
        status = end.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    del sys.path[0]
    if sys.argv[1:] or hasattr(os, "fork"):
        preload()
    if sys.argv[1:]:
        run(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        if hasattr(os, "fork"):
            child = os.fork() or run(**json.loads(line))
            print(child, flush=True)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            command = [sys.executable, __file__, line]
            process = subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **quiet)
            print(process.pid, flush=True)
            print(process.wait(), flush=True)
