"""The verbs that work on a stream."""

import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

import grindsense
from grindsense.cli.flags import NO_READING, POSITIVE, Limit, Output, ReadingFlags, Values, assignments, given
from grindsense.core.errors import GrindsenseError

if TYPE_CHECKING:
    from grindsense.live.station import Station
    from grindsense.monitor.monitor import Monitor

SourceName = Annotated[str, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group="Source")
@dataclass(frozen=True, kw_only=True)
class SourceFlags:
    speed: Annotated[float | None, POSITIVE] = None
    """Replay a file at this many times real time (inf: at once), and do not follow it."""
    baud: Annotated[int, POSITIVE] = 115_200
    """A serial port's speed. Default: 115200."""
    silence: Annotated[float | None, POSITIVE] = None
    """The seconds without data that make a source silent. Default: 3, and 600 for a folder or table rows."""


@Parameter(name="*", group="Alarms")
@dataclass(frozen=True, kw_only=True)
class AlarmFlags:
    over: tuple[str, ...] = ()
    """VALUE or TARGET=VALUE: an alarm when the estimate's size is over it. Repeat it for more."""
    worn: tuple[str, ...] = ()
    """A class that raises an alarm. Default for state: the last of train's --classes."""
    hold: Annotated[float, Parameter(validator=validators.Number(gte=0))] = 0.5
    """The seconds that a condition must last to raise or clear an alarm. Default: 0.5."""


@Parameter(name="*", group="Showing")
@dataclass(frozen=True, kw_only=True)
class ShowingFlags:
    dashboard: bool = False
    """Serve a page with the estimate, its trace, the alarms and the source's health."""
    host: str = "127.0.0.1"
    """The address that the page listens on. Default: this machine only."""
    port: int = 8765
    """The page's port. Default: 8765; 0 is any free one."""
    publish: str | None = None
    """mqtt[s]://HOST[:PORT]/TOPIC: send to TOPIC/estimates, TOPIC/alarms, TOPIC/raised and TOPIC/status."""


_SOURCE, _ALARMS, _SHOWING = SourceFlags(), AlarmFlags(), ShowingFlags()


def watch(
    model: Path,
    source: SourceName,
    /,
    *,
    values: Values = (),
    limit: Limit = None,
    split: bool = False,
    tool: str | None = None,
    state: Path | None = None,
    settle: Annotated[float, POSITIVE] = 2.0,
    fetching: SourceFlags = _SOURCE,
    alarms: AlarmFlags = _ALARMS,
    showing: ShowingFlags = _SHOWING,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Estimate live: a JSON line each when piped, and a readout on a terminal. Alarms go to stderr.

    Args:
        model: A model.grind.
        source: A growing file, a folder, a serial port, mqtt[s]://HOST[:PORT]/TOPIC, or - for standard input.
            For a finished file, add --speed.
        values: COL=VALUE: a setting, or the first pass's order, measured wear or dressed=true. Repeat it for more.
        limit: Wear: the wear at which to dress. Default: the one from training.
        split: Wear: each file, or the input, holds many passes.
        tool: Wear: whose history this is. Default: the group from --set, or else the source.
        state: The file that keeps the history. Default for wear: beside the model, unless the source ends.
        settle: The seconds that a folder's file must stay the same before it is read. Default: 2.
    """
    from grindsense.core.names import key_for
    from grindsense.live.history import default_path
    from grindsense.live.sources.named import source_named
    from grindsense.live.station import Options, Station

    monitor, chosen = grindsense.load(model), assignments(values)
    monitor = monitor.reading(**given(reading))
    opened = source_named(source, monitor.model, baud=fetching.baud, speed=fetching.speed, settle_s=settle)
    group = key_for(monitor.model.context.group, chosen)
    is_path = opened.rereads or opened.sends_files
    tool = tool or (chosen[group] if group else str(Path(source).resolve()) if is_path else source)
    if state is None and opened.endless and monitor.model.estimates_wear:
        state = default_path(model, tool)
    options = Options(chosen, limit, split, alarms.over, alarms.worn, alarms.hold, fetching.silence, state, tool)
    _run(Station(monitor, opened, options, _print_piped), showing)


def watch_simulator(monitor: "Monitor", seed: int) -> None:
    """Show a demo's model on a simulated tool, with the dashboard, until interrupted."""
    from grindsense.live.sources.simulator import simulator
    from grindsense.live.station import Options, Station

    source = simulator(monitor.model.study.task, seed)
    _run(Station(monitor, source, Options(), _print_piped), ShowingFlags(dashboard=True, port=0))


def record(
    source: SourceName,
    /,
    *,
    output: Output,
    label: tuple[str, ...] = (),
    index: Path | None = None,
    seconds: Annotated[float | None, POSITIVE] = None,
    fetching: SourceFlags = _SOURCE,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Write a source to a new recording until Ctrl-C, and add its row to an index.

    Args:
        source: A serial port, mqtt[s]://HOST[:PORT]/TOPIC, a growing file, or - for standard input.
        output: A .csv file that does not exist yet.
        label: COL=VALUE, for the index. Repeat it for more.
        index: A CSV index, which is made if need be. Default: index.csv beside the recording.
        seconds: Stop after this much data.
    """
    from grindsense.live.recording.index_row import add_row, with_row
    from grindsense.live.recording.recorder import Recorder
    from grindsense.live.sources.named import source_named
    from grindsense.live.station import SILENCE_S
    from grindsense.recipe.study import reading_from

    labels, how = assignments(label, "--label"), reading_from(given(reading))
    listed = index or output.parent / "index.csv"
    if listed.resolve() == output.resolve():
        raise GrindsenseError(f"{output} is the index. Choose another name with -o.")
    opened = source_named(source, how, baud=fetching.baud, speed=fetching.speed)
    recorder = Recorder(opened, output, how, fetching.silence or SILENCE_S, seconds or math.inf)
    # An index that cannot take the row is refused before anyone starts to grind.
    with_row(listed, output, labels)

    def begun() -> None:
        print(f"Recording to {output}", file=sys.stderr)
        try:
            add_row(listed, output, labels)
        except GrindsenseError as fault:
            faults.append(fault)

    faults: list[GrindsenseError] = []
    with _stopping(recorder.stop):
        recorder.run(begun)
    skipped = f", {recorder.skipped:,} torn or garbled line(s) skipped" if recorder.skipped else ""
    print(f"{output}: {recorder.rows:,} rows{f', {recorder.seconds:.1f} s' if recorder.seconds else ''}{skipped}")
    if faults:
        raise GrindsenseError(f"the recording is sound, but has no row in the index: {faults[0]}")
    print(f"{listed}: one row added")


def _run(station: "Station", showing: ShowingFlags) -> None:
    with ExitStack() as stack:
        stack.enter_context(_stopping(station.stop))
        if showing.publish:
            from grindsense.live.broker import Address
            from grindsense.live.outputs.publisher import Publisher

            station.publisher = Publisher(Address.of(showing.publish), station.raised, drops=station.source.drops)
            stack.callback(station.publisher.close)
        if showing.dashboard:
            from grindsense.live.outputs.dashboard import serving

            address = stack.enter_context(serving(station.board, station.dress.set, showing.host, showing.port))
            print(f"Dashboard: {address}  (Ctrl-C stops)", file=sys.stderr)
        if sys.stdout.isatty():
            from grindsense.live.outputs import readout

            stack.enter_context(readout.showing(station.board))
        station.run()


def _print_piped(lines: str) -> None:
    if not sys.stdout.isatty():
        sys.stdout.flush()
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()


@contextmanager
def _stopping(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the work in good order, and a second ends the process."""

    def handle(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
