"""Field recordings, summed up."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand
from grindsense.core.overwrite import refuse_to_overwrite
from grindsense.core.recording import Reading, Recording
from grindsense.monitor.batch import OnError
from grindsense.monitor.entries import Entry, MemoryEntry, Stretch, continued, entries_of, one_recording
from grindsense.monitor.load_band import GivenBands
from grindsense.monitor.monitor import Monitor, load
from grindsense.readers.index import is_index, read_index
from grindsense.readers.memory import from_table
from grindsense.readers.source import is_path
from grindsense.recipe.study import ReadingKeys, names_from, reading_from
from grindsense.usage.plan import Plan
from grindsense.usage.result import TABLE_FILES, Usage
from grindsense.usage.survey import survey


def usage_of(
    *recordings: Any,
    index: Any = None,
    model: Monitor | str | PathLike[str] | None = None,
    vibration: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    output: str | PathLike[str] | None = None,
    band: GivenBands = (),
    slope: float | None = None,
    vibration_unit: str | None = None,
    running: float | None = None,
    values: Mapping[str, object] | None = None,
    continuous: bool = False,
    on_error: OnError = None,
    **reading: Unpack[ReadingKeys],
) -> Usage:
    """Time, loads, activities and hand-arm vibration exposure in unlabelled recordings.

    Args:
        recordings: Paths, frames, arrays or `Recording`s, or the path of one index.
        index: A path or a frame that lists recordings, in their place.
        model: A force, state or activity model: a `Monitor`, a model file, or its run's folder.
        vibration: The three axes of an accelerometer at the hand, such as "acc*".
        by: Columns of the index, such as "operator, day". Each of their combinations gets a row. Default: one row.
        output: The folder to write the tables and the report to.
        band: The loads that are wanted, such as (20, 30) or "Fz=20..30".
        slope: The exponent of the S-N curve, for the damage-equivalent load. Default: 5.
        vibration_unit: "g", "mg" or "m/s2", for files that state none.
        running: The vibration in m/s² over which the tool counts as running. Default: 0.5.
        values: The model's settings, as in `predict`.
        continuous: The files are one recording, each going on where the one before it ends.
        on_error: Is given the error of each file that cannot be used, and the others go on.
        reading: As in `read`. Default: as in the model's training.
    """
    monitor = None if model is None else (model if isinstance(model, Monitor) else load(model)).reading(**reading)
    flags = monitor.model.files.readings.get("file", Reading()) if monitor else reading_from(reading)
    options: dict[str, Any] = {"unit": vibration_unit, "running": running, "band": band, "slope": slope}
    plan = Plan.of(monitor.model if monitor else None, flags, vibration=names_from(vibration), **options)
    given = recordings[0] if len(recordings) == 1 and isinstance(recordings[0], list | tuple) else recordings
    if index is None and len(given) == 1 and is_path(given[0]) and is_index(Path(given[0])):
        index, given = given[0], ()
    listed, entries = _entries(given, index, monitor, flags)
    if monitor:
        listed = monitor.model.context.given(listed, values or {})
        monitor.model.context.setting_values(listed)
    elif values:
        raise GrindsenseError("--set gives a model its settings. Give --model, or leave it out.")
    entries = continued(entries, one_recording(listed) if continuous else listed)
    columns = expand(names_from(by), listed.table.columns, owner=listed.name, kind="column")
    if output is not None:
        _check_output(Path(output), Path(index) if is_path(index) else None, entries)

    usage = Usage(plan, tuple(columns), *survey(plan, listed, entries, columns, on_error))
    if output is not None:
        from grindsense.report.usage.page import write_usage_report

        usage.save(output)
        write_usage_report(usage, Path(output, "report.html"))
    return usage


def _entries(given: Sequence[Any], index: Any, monitor: Monitor | None, flags: Reading) -> tuple[Index, list[Entry]]:
    if bool(given) == (index is not None):
        raise GrindsenseError(f"give recordings or an index{', not both' if given else ''}.")
    if index is not None:
        if (listed := read_index(index)).is_table:
            raise GrindsenseError(f'{listed.name} has no "file" column. List the recordings under that heading.')
        read = monitor.model.files.readings if monitor else {}
        return listed, entries_of(listed, [column for column in listed.file_columns if column in {"file", *read}])
    entries = [
        monitor.entry(one, row, len(given)) if monitor else _entry(one, row, flags) for row, one in enumerate(given)
    ]
    return Index("the input", Path(), pl.DataFrame({"file": [entry.name for entry in entries]})), entries


def _entry(given: Any, row: int, flags: Reading) -> Entry:
    if is_path(given):
        return Entry(str(given), {"file": Path(given)}, (Stretch(row),))
    recording = given if isinstance(given, Recording) else from_table(given, flags, f"data {row + 1}")
    return MemoryEntry(recording.name, {}, (Stretch(row),), recording)


def _check_output(folder: Path, index: Path | None, entries: Sequence[Entry]) -> None:
    """Nobody should wait for tables that cannot be saved, or lose a training run's report to them."""
    if folder.exists() and not folder.is_dir():
        raise GrindsenseError(f"{folder} is a file. Give -o a folder.")
    if (folder / "report.html").exists() and not (folder / "usage.csv").exists():
        raise GrindsenseError(f"{folder} holds another report, which would be lost. Choose another folder with -o.")
    for name in TABLE_FILES:
        refuse_to_overwrite(folder / name, index, *(path for entry in entries for path in entry.paths.values()))
