"""The `grindsense` command. Each verb imports what it needs when it runs, so that help comes at once."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Group, MissingArgumentError, Parameter, UnusedCliTokensError

from grindsense.core.errors import GrindsenseError
from grindsense.core.version import __version__

_INTERRUPTED = 130

# By heading: each verb's module, and its line in the list of commands.
_VERBS = {
    "Get to know your data": {
        "demo": ("train", "Try it all on simulated data."),
        "inspect": ("look", "Show a file's channels, units, rates and faults."),
        "record": ("live", "Save a live stream as a recording."),
        "label": ("label", "Mark what happens when, in a browser."),
        "features": ("look", "Write a table of features, for your own analysis."),
        "robot-plan": ("run", "Plan a robot's motions, to collect data for pre-training."),
    },
    "Make a model": {
        "train": ("train", "Fit a model, cross-validate it, and write a report."),
        "adapt": ("train", "Tune a model to one operator or machine."),
        "evaluate": ("evaluate", "Score models on new labelled data, and check for drift."),
    },
    "Put it to work": {
        "predict": ("run", "Estimate force, wear, state or activity from files."),
        "watch": ("live", "Estimate live, with alarms and a dashboard."),
        "usage": ("usage", "Sum up how tools are used: time, load and vibration."),
        "export": ("export", "Write a model as C for a microcontroller."),
        "compile": ("compile", "Compile the kernels now, so that first runs do not wait."),
    },
}


def app_for(words: Sequence[str]) -> App:
    app = App(
        name="grindsense",
        help="Tool force, wheel wear, belt state and operator activity from sensor logs. Try: grindsense demo",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        group_commands=Group("Help", sort_key=len(_VERBS)),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (heading, verbs) in enumerate(_VERBS.items()):
        group = Group(heading, sort_key=place)
        for number, (verb, (module, line)) in enumerate(verbs.items()):
            # The line would replace the verb's docstring, which its own help needs.
            function, summary = f"grindsense.cli.{module}:{verb.replace('-', '_')}", None if verb in words else line
            app.command(function, name=verb, help=summary, group=group, sort_key=number)
    return app


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives redirected output a code page, which may lack a character of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    notices = logging.getLogger("grindsense")
    before = notices.handlers, notices.level
    notices.handlers = [logging.StreamHandler()]
    notices.setLevel(logging.INFO)
    try:
        words = sys.argv[1:] if words is None else words
        return int(app_for(words)(words, exit_on_error=False, print_error=False) or 0)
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
            f'"{error.unused_tokens[0]}" was not expected. Put commas in a list, and quotes round a name with spaces.'
        )
    return str(error)
