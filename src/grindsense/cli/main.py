"""The `grindsense` command. Each verb imports what it needs when it runs, so that help comes at once."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnusedCliTokensError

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
_VERBS = {
    "train": ("demo", "train", "adapt"),
    "evaluate": ("evaluate",),
    "run": ("predict", "robot_plan"),
    "usage": ("usage",),
    "look": ("inspect", "features"),
    "label": ("label",),
    "live": ("watch", "record"),
    "export": ("export",),
    "compile": ("compile",),
}
for number, (module, verb) in enumerate((module, verb) for module, verbs in _VERBS.items() for verb in verbs):
    app.command(f"grindsense.cli.{module}:{verb}", name=verb.replace("_", "-"), sort_key=number)


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives redirected output a code page, which may lack a character of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    notices = logging.getLogger("grindsense")
    before = notices.handlers, notices.level
    notices.handlers = [logging.StreamHandler()]
    notices.setLevel(logging.INFO)
    try:
        return int(app(words, exit_on_error=False, print_error=False) or 0)
    except (GrindsenseError, CycloptsError) as error:
        print(f"error: {_in_words(error)}", file=sys.stderr)
        return 2 if isinstance(error, CycloptsError) else 1
    except MemoryError:
        print("error: out of memory. Use fewer --inputs, a longer --hop, or fewer files.", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader has gone, and Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        notices.handlers = before[0]
        notices.setLevel(before[1])


def _in_words(error: Exception) -> str:
    if isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        return f"{' or '.join(error.argument.names)} is missing. Add --help to see what it takes."
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        return (
            f'"{error.unused_tokens[0]}" is a word too many. Put commas in a list, and quotes round a name with spaces.'
        )
    return str(error)
