"""The verbs that look at recordings."""

import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING

import grindsense
from grindsense.cli.flags import (
    NO_READING,
    Output,
    ReadingFlags,
    check_table_name,
    given,
    matching,
)
from grindsense.core.errors import GrindsenseError, counted
from grindsense.core.overwrite import refuse_to_overwrite

if TYPE_CHECKING:
    import polars as pl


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
        raise GrindsenseError("\n  ".join([f"{counted(len(refused), 'file')} could not be read:", *refused]))


def features(
    file: Path,
    /,
    *,
    output: Output,
    window: float = 0.1,
    hop: float | None = None,
    inputs: str = "",
    bank: str = "force",
    target: str = "",
    group: str | None = None,
    derive: tuple[str, ...] = (),
    reading: ReadingFlags = NO_READING,
) -> None:
    """Write the feature table of a recording, or of all those in an index.

    Args:
        file: A recording, or an index.
        output: A .parquet or .csv file.
        window: The window in seconds. Default: 0.1.
        hop: The seconds from one window to the next. Default: the window.
        inputs: The channels, such as a,b,acc*. Default: all, or for an index those that train would use.
        bank: force (the force paper's, the default), auto, activity or cheap.
        target: For an index: its columns of labels, or channels such as a force, which give each window's median.
        group: For an index: its column of groups. With --target or --group, its other columns are left out.
        derive: For an index: more channels, as in train.
    """
    from grindsense.api.reading import feature_blocks
    from grindsense.core.tables import write_blocks
    from grindsense.readers.index import is_index, read_index
    from grindsense.recipe.study import reading_from

    check_table_name(output, file)
    if output.exists() and is_index(file):
        index = read_index(file)
        columns = [name for name in (*index.file_columns, "reference") if name in index.table.columns]
        refuse_to_overwrite(output, *(index.path(row, name) for name in columns for row in range(len(index.table))))
    keys = {"window": window, "hop": hop, "inputs": inputs, "target": target, "derive": derive}
    shapes = []

    def measured(block: "pl.DataFrame") -> "pl.DataFrame":
        shapes.append((len(block), sum(":" in name for name in block.columns)))
        return block

    write_blocks(map(measured, feature_blocks(file, keys, bank, group, reading_from(given(reading)))), output)
    print(f"{output}: {sum(rows for rows, _ in shapes):,} windows, {shapes[0][1]:,} features")
