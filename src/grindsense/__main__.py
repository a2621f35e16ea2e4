"""The `grindsense` process, and `python -m grindsense`."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # Imports make many objects and no garbage, so looking for it as often as usual only slows the start.
    gc.set_threshold(300_000)
    # pydantic would read every installed package's metadata, in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from grindsense.cli.main import main

    status = main()
    # An ordinary exit would take the libraries apart, which is a tenth of a short run. After Ctrl-C it would also wait
    # for the jobs that other threads are still running.
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    run()
