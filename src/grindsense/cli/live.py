"""The verbs that work on a stream."""

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import grindsense
from grindsense.cli.flags import NO_READING, POSITIVE, Output, ReadingFlags, assignments, given
from grindsense.cli.station_flags import (
    NO_SOURCE_FLAGS,
    NO_WATCH_FLAGS,
    ShowingFlags,
    SourceFlags,
    StationEntry,
    WatchFlags,
    read_site,
)
from grindsense.core.errors import GrindsenseError, counted

if TYPE_CHECKING:
    from grindsense.live.site import Plan
    from grindsense.live.station import Station
    from grindsense.monitor.monitor import Monitor

SourceName = Annotated[str, Parameter(allow_leading_hyphen=True)]
_HOST, _PORT = "127.0.0.1", 8765
_PRINTING = threading.Lock()


def watch(model: Path, source: SourceName = "", /, *, flags: WatchFlags = NO_WATCH_FLAGS) -> None:
    """Estimate live: a JSON line each when piped, and a readout on a terminal. Alarms go to stderr.

    Args:
        model: A model.grind. Or a site's .toml file, with a model and a source for each of its stations.
        source: A growing file, a folder, a serial port, mqtt[s]://HOST[:PORT]/TOPIC, opc.tcp://HOST[:PORT], or - for
            standard input. For a finished file, add --speed.
    """
    from grindsense.live.site import Plan

    if (model.suffix.lower() == ".toml") == bool(source):
        raise GrindsenseError("give a MODEL and its SOURCE, or a site's .toml file alone. Add --help to see more.")
    entries, showing = ([StationEntry("", model, source, flags)], flags.showing) if source else read_site(model, flags)
    load = cache(grindsense.load)
    _run([Plan(entry.name, entry.source, partial(_station, entry, load)) for entry in entries], showing)


def _station(entry: StationEntry, load: Callable[[Path], "Monitor"]) -> "Station":
    from grindsense.core.names import key_for
    from grindsense.live.broker import Address
    from grindsense.live.history import default_path
    from grindsense.live.sources.named import source_named
    from grindsense.live.station import Options, Station

    flags, fetching, alarms = entry.flags, entry.flags.fetching, entry.flags.alarms
    monitor, values = load(entry.model).reading(**given(flags.reading)), assignments(flags.values)
    source = source_named(entry.source, monitor.model, settle_s=flags.settle, **_source_keys(fetching))
    group = key_for(monitor.model.context.group, values)
    tool, state = flags.tool or (values[group] if group else source.identity or source.name), flags.state
    if state is None and source.endless and monitor.model.estimates_wear:
        state = default_path(entry.model, tool)
    client_id = fetching.client_id
    if client_id and entry.source.lower().startswith("mqtt"):
        # A broker drops the first of two connections that have one name.
        client_id += "-publish"
    options = Options(
        values=values,
        limit=flags.limit,
        split=flags.split,
        continuous=flags.continuous,
        over=alarms.over,
        band=alarms.band,
        worn=alarms.worn,
        hold_s=alarms.hold,
        silence_s=fetching.silence,
        state=state,
        tool=tool,
        publish=Address.of(flags.showing.publish, client_id) if flags.showing.publish else None,
        name=entry.name,
    )
    return Station(monitor, source, options, _writer())


def _source_keys(flags: SourceFlags) -> dict[str, Any]:
    return {"baud": flags.baud, "speed": flags.speed, "nodes": flags.node, "client_id": flags.client_id}


def watch_simulators(monitor: "Monitor", seed: int, stations: int, port: int) -> None:
    """Show a demo's model on simulated tools, with the dashboard, until interrupted."""
    from grindsense.live.site import Plan
    from grindsense.live.sources.simulator import simulator
    from grindsense.live.station import Options, Station

    plans, order = [], monitor.model.context.order
    for number in range(stations):
        # A site's wheels are of all ages, and its machines share the time that one would take.
        first_pass, speed = 1 + 26 * number % 57, min(6 / stations, 1) if order else 1
        source = simulator(monitor.model.study.task, seed, speed, station=number, first_pass=first_pass)
        name = f"Machine {number + 1}" if stations > 1 else ""
        options = Options(values={order: first_pass} if order else {}, name=name)
        plans.append(Plan(name, source.name, partial(Station, monitor, source, options, _writer())))
    _run(plans, ShowingFlags(dashboard=True, port=port))


def record(
    source: SourceName,
    /,
    *,
    output: Output,
    label: tuple[str, ...] = (),
    index: Path | None = None,
    seconds: Annotated[float | None, POSITIVE] = None,
    fetching: SourceFlags = NO_SOURCE_FLAGS,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Write a source to a new recording until Ctrl-C, and add its row to an index.

    Args:
        source: A serial port, mqtt[s]://HOST[:PORT]/TOPIC, opc.tcp://HOST[:PORT], a growing file, or - for standard
            input.
        output: A .csv file that does not exist yet.
        label: COL=VALUE, for the index. Repeat it for more.
        index: A CSV index, which is made if need be. Default: index.csv beside the recording.
        seconds: Stop after this much data.
    """
    from grindsense.live.freshness import SILENCE_S
    from grindsense.live.recording.index_row import add_row, with_row
    from grindsense.live.recording.recorder import Recorder
    from grindsense.live.sources.named import source_named
    from grindsense.recipe.study import reading_from

    labels, how = assignments(label, "--label"), reading_from(given(reading))
    listed = index or output.parent / "index.csv"
    if listed.resolve() == output.resolve():
        raise GrindsenseError(f"{output} is the index. Choose another name with -o.")
    opened = source_named(source, how, **_source_keys(fetching))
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
    skipped = f", {counted(recorder.skipped, 'torn or garbled line')} skipped" if recorder.skipped else ""
    print(f"{output}: {recorder.rows:,} rows{f', {recorder.seconds:.1f} s' if recorder.seconds else ''}{skipped}")
    if faults:
        raise GrindsenseError(f"the recording is saved, but could not be added to the index: {faults[0]}")
    print(f"{listed}: one row added")


def _run(plans: list["Plan"], showing: ShowingFlags) -> None:
    from grindsense.live.site import Site

    site = Site(plans)
    with ExitStack() as stack:
        stack.enter_context(_stopping(site.stop))
        if showing.dashboard:
            from grindsense.live.outputs.dashboard import serving

            page = serving(site, showing.host or _HOST, _PORT if showing.port is None else showing.port)
            print(f"Dashboard: {stack.enter_context(page)}  (Ctrl-C stops)", file=sys.stderr)
        if sys.stdout.isatty():
            from grindsense.live.outputs import readout

            stack.enter_context(readout.showing(site))
        site.run()


def _writer() -> Callable[[str], object]:
    """Where the JSON lines go. A terminal gets the readout in their place."""
    return (lambda lines: None) if sys.stdout.isatty() else _print


def _print(lines: str) -> None:
    with _PRINTING:
        sys.stdout.flush()
        sys.stdout.buffer.write(lines.encode())
        sys.stdout.buffer.flush()


@contextmanager
def _stopping(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C, SIGTERM or SIGHUP ends the work in good order. A second Ctrl-C or SIGTERM ends the process."""
    hang_up = getattr(signal, "SIGHUP", None)

    def handle(number: int, frame: object) -> None:
        stop.set()
        # A terminal that closes may hang up twice: once by itself, and once through its shell.
        signal.signal(number, signal.SIG_IGN if number == hang_up else signal.SIG_DFL)

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Under nohup, a hang-up is to be ignored.
    if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:
        numbers.append(hang_up)
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
