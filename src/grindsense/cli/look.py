"""The verbs that look at recordings."""

import json as jsonlib
from pathlib import Path

import grindsense
from grindsense.cli.flags import (
    NO_READING,
    Output,
    ReadingFlags,
    check_table_name,
    given,
    matching,
    refusing_an_index,
)
from grindsense.core.errors import GrindsenseError
from grindsense.core.overwrite import refuse_to_overwrite


def inspect(
    file: Path, /, *more: Path, json: bool = False, plot: Path | None = None, reading: ReadingFlags = NO_READING
) -> None:
    """Show the channels, units, rates and health of recordings, or of all those in an index.

    Args:
        file: A recording, an index or a wildcard.
        more: Further ones.
        json: Print JSON in place of tables, with every recording in full.
        plot: Also write a page with the signals to this path.
    """
    files = matching([file, *more])
    if plot is not None:
        refuse_to_overwrite(plot, *files)
    summary = grindsense.inspect(files, plot=plot, **given(reading))
    if json:
        print(jsonlib.dumps(summary, indent=1))
    else:
        from grindsense.cli.inspection import show

        show(summary["recordings"])
    from grindsense.readers.health import REFUSED

    if refused := [f["message"] for one in summary["recordings"] for f in one["findings"] if f["kind"] == REFUSED]:
        raise GrindsenseError("\n  ".join([f"{len(refused):,} file(s) could not be read:", *refused]))


def features(
    file: Path,
    /,
    *,
    output: Output,
    window: float = 0.1,
    hop: float | None = None,
    inputs: str = "",
    bank: str = "force",
    reading: ReadingFlags = NO_READING,
) -> None:
    """Write the feature table of a recording.

    Args:
        file: A recording.
        output: A .parquet or .csv file.
        window: The window in seconds. Default: 0.1.
        hop: The seconds from one window to the next. Default: the window.
        inputs: The channels, such as a,b,acc*. Default: all.
        bank: force (the force paper's, the default), auto, activity or cheap.
    """
    from grindsense.core.tables import write_table

    check_table_name(output, file)
    with refusing_an_index([file], "Give one of the files that it lists."):
        table = grindsense.feature_table(file, window=window, hop=hop, inputs=inputs, bank=bank, **given(reading))
    write_table(table, output)
    print(f"{output}: {len(table):,} windows, {table.width - 2:,} features")
