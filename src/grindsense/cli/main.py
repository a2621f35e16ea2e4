"""The `grindsense` command. Each verb imports what it needs when it runs, so that help comes at once."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from grindsense.cli import export, live, look, run, train
from grindsense.core.errors import GrindsenseError
from grindsense.core.version import __version__

_INTERRUPTED = 130

app = App(
    name="grindsense",
    help="Tool force, wheel wear, belt state and operator activity from sensor logs. Try: grindsense demo",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_VERBS: tuple[Any, ...] = (*train.VERBS, *run.VERBS, *look.VERBS, *live.VERBS, *export.VERBS)
for number, verb in enumerate(_VERBS):
    app.command(verb, sort_key=number)


def main(words: Sequence[str] | None = None) -> int:
    notices = logging.getLogger("grindsense")
    notices.handlers, notices.level = [logging.StreamHandler()], logging.INFO
    try:
        return int(app(words, exit_on_error=False, print_error=False) or 0)
    except (GrindsenseError, CycloptsError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, CycloptsError) else 1
    except MemoryError:
        print("error: out of memory. Use fewer --inputs, a longer --hop, or fewer files.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has gone, and Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
