"""Looking at recordings: reading, inspecting and describing them."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.names import expand, find
from grindsense.core.recording import Finding, Reading, Recording
from grindsense.core.shelf import Shelf, loaded
from grindsense.parallel.threads import each
from grindsense.readers import read as files
from grindsense.readers.health import REFUSED, summarise
from grindsense.readers.index import is_index, read_index
from grindsense.readers.memory import all_from_table, as_frame, from_table
from grindsense.readers.source import is_path
from grindsense.recipe.study import ReadingKeys, Study, checked, reading_from


def read(source: Any, **reading: Unpack[ReadingKeys]) -> Recording:
    """The recording in a file, a frame, a dict of arrays or an array of samples x channels.

    Args:
        source: A path, or the data itself.
        rate: The samples per second. It overrides a time column.
        time: The time column, if its name does not give it away.
        time_unit: The time column's unit, such as "ms".
        columns: Names for an array, or for a file with no header.
        sheet: The sheet of a workbook, or the group of a file with several.
        tags: The column that says which sensor each row is from.
    """
    if is_path(source):
        return files.read(Path(source), reading_from(reading))
    if not isinstance(source, Recording):
        return from_table(source, reading_from(reading))
    if reading_from(reading) != Reading():
        raise GrindsenseError(f"{source.name} is read already. Give {listing(reading)} when it is first read.")
    return source


def read_all(source: Any, **reading: Unpack[ReadingKeys]) -> list[Recording]:
    """Like `read`, for a file that may hold several recordings: after a reboot, or on several sheets."""
    if is_path(source):
        return files.read_all(Path(source), reading_from(reading))
    return [read(source, **reading)] if isinstance(source, Recording) else all_from_table(source, reading_from(reading))


def inspect(source: Any, *, plot: str | PathLike[str] | None = None, **reading: Unpack[ReadingKeys]) -> dict[str, Any]:
    """The channels, units, rates and findings of a recording, a list of files, or every file that an index names.

    With `plot`, they also go to a page at that path, with the signals. Of several files, one that cannot be read has
    no channels and a finding of the kind "refused".
    """
    paths = source if isinstance(source, list | tuple) else [source]
    if not paths or not all(map(is_path, paths)):
        recordings = read_all(source, **reading)
    else:
        flags = reading_from(reading)
        jobs = [job for path in paths for job in _jobs(Path(path), flags)]
        if len(jobs) == 1:
            recordings = files.read_all(*jobs[0])
        elif plot is None:
            return {"recordings": [one for part in each(_summary, jobs, "Reading") for one in part["recordings"]]}
        else:
            recordings = [one for part in each(_recordings, jobs, "Reading") for one in part]
    summary = summarise(recordings)
    if plot is not None:
        from grindsense.report.inspection import write_inspection

        write_inspection(recordings, summary, Path(plot))
    return summary


def _jobs(path: Path, reading: Reading) -> list[tuple[Path, Reading]]:
    """The file itself, or each file that it lists. As in training, `reading` is for the column `file` alone."""
    if not is_index(path):
        return [(path, reading)]
    index, plain = read_index(path), Reading()
    table = index.table.select(name for name in index.table.columns if name in (*index.file_columns, "reference"))
    names = dict.fromkeys(name for row in table.iter_rows() for name in row if name)
    main = set(table["file"])
    return [(index.folder / name, reading if name in main else plain) for name in names]


def _recordings(job: tuple[Path, Reading]) -> list[Recording]:
    try:
        return files.read_all(*job)
    except (GrindsenseError, OSError) as error:
        return [Recording(str(job[0]), (), (Finding(REFUSED, str(error)),))]


def _summary(job: tuple[Path, Reading]) -> dict[str, Any]:
    return summarise(_recordings(job))


def feature_table(
    source: Any,
    *,
    window: float = 0.1,
    hop: float | None = None,
    inputs: str | Sequence[str] = (),
    bank: str = "force",
    target: str | Sequence[str] | None = None,
    group: str | None = None,
    derive: str | Sequence[str] = (),
    **reading: Unpack[ReadingKeys],
) -> pl.DataFrame:
    """`start_s`, `end_s` and a column for each feature, with a row for each window. Bad data gives empty cells.

    For an index, each row also has its `file`, and the index's labels and groups come before the features.

    Args:
        source: A recording as `read` takes it, or an index as a path or a frame.
        window: The window in seconds.
        hop: The seconds from one window to the next. Default: the window.
        inputs: The channels, such as "a, acc*". Default: all, or for an index those that `train` would use.
        bank: "force" (the force paper's), "auto" (leaner), "activity" (the hand-tool paper's) or "cheap".
        target: For an index, its columns of labels, or channels such as a force. These give each window's median.
        group: For an index, its column of groups. With `target` or `group`, its other columns are left out.
        derive: For an index, more channels, as in `train`.
        reading: As in `read`.
    """
    keys = {"window": window, "hop": hop, "inputs": inputs, "target": target, "derive": derive}
    return pl.concat(feature_blocks(source, keys, bank, group, reading_from(reading)))


def feature_blocks(
    source: Any, keys: Mapping[str, Any], bank: str, group: str | None, reading: Reading
) -> Iterator[pl.DataFrame]:
    """`feature_table` in blocks, so that a long file's table need never be in memory. `keys` are the study's."""
    from grindsense.training.data.feature_table import BANKS, describe_recording

    bank = expand([bank], BANKS, owner="grindsense", kind="bank")[0]
    target = keys["target"]
    study = checked(Study, {**keys, "task": "features", "target": target or "-", **reading.model_dump()})
    if _lists_files(source):
        from grindsense.training.data.index_table import describe_index

        wanted = [*(study.target if target else ()), *filter(None, [group])]
        return iter([describe_index(study, bank, read_index(source), wanted)])
    if target or group or keys["derive"]:
        raise GrindsenseError('target, group and derive are for an index. Give one, with its recordings in "file".')
    given = reading.model_dump(exclude_none=True)
    recordings = files.read_all(Path(source), reading, on_disk=True) if is_path(source) else read_all(source, **given)
    shelf, blocks, headings = Shelf(), [], []
    for number, recording in enumerate(recordings, 1):
        for block in describe_recording(study, bank, recording):
            table = block.select(pl.lit(number).alias("recording"), pl.all()) if recordings[1:] else block
            blocks.append(shelf.put(table))
        headings.append(pl.DataFrame(schema=table.schema))
    if not any(map(len, blocks)):
        raise GrindsenseError(
            f"{recordings[0].name} has no gap-free stretch of {keys['window']:g} s. Use a shorter --window."
        )
    if not recordings[1:]:
        return map(loaded, blocks)
    # The recordings of one file may differ in their channels.
    every = pl.concat(headings, how="diagonal")
    return (pl.concat([every, loaded(block)], how="diagonal") for block in blocks)


def _lists_files(source: Any) -> bool:
    if is_path(source):
        return is_index(Path(source))
    if not isinstance(source, Mapping) and not hasattr(source, "columns"):
        return False
    frame = as_frame(source, "data")
    column = find("file", frame.columns)
    return column is not None and any(Path(str(cell)).is_file() for cell in frame[column][:1])
