"""The verbs that look at recordings."""

import json as jsonlib
from pathlib import Path
from typing import Any

import grindsense
from grindsense.cli.flags import (
    NO_READING,
    Output,
    ReadingFlags,
    check_table_name,
    given,
    matching,
    refuse_to_overwrite,
    refusing_an_index,
)
from grindsense.core.errors import GrindsenseError


def inspect(
    file: Path, /, *more: Path, json: bool = False, plot: Path | None = None, reading: ReadingFlags = NO_READING
) -> None:
    """Show the channels, units, rates and health of recordings, or of all those in an index.

    Args:
        file: A recording, an index or a wildcard.
        more: Further ones.
        json: Print JSON in place of tables.
        plot: Also write a page with the signals to this path.
    """
    files = matching([file, *more])
    if plot is not None:
        refuse_to_overwrite(plot, *files)
        if len(files) > 1:
            raise GrindsenseError("--plot shows one recording, or one index. List these files in an index.")
    parts = [grindsense.inspect(one, plot=plot, **given(reading)) for one in files]
    summary = {"recordings": [recording for part in parts for recording in part["recordings"]]}
    if json:
        print(jsonlib.dumps(summary, indent=1))
        return
    for recording in summary["recordings"]:
        _show(recording)


def _show(recording: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.6g}"

    numbers = (Column(name, justify="right") for name in ("rate [Hz]", "samples", "first"))
    table = Table(Column("channel", overflow="fold"), "unit", *numbers, box=None)
    for own in recording["channels"]:
        table.add_row(own["name"], own["unit"], number(own["rate_hz"]), f"{own['samples']:,}", number(own["first"]))
    console = Console(markup=False, highlight=False, emoji=False)
    duration = "no clock" if recording["duration_s"] is None else f"{recording['duration_s']:.6g} s"
    console.print(f"{recording['name']}: {duration}", style="bold", soft_wrap=True)
    console.print(table)
    for finding in recording["findings"]:
        console.print(f" {finding['kind']}: {finding['message']}", soft_wrap=True)
    console.print()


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


VERBS = (inspect, features)
