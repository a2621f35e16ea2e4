"""The verb that sums up field recordings."""

import sys
from pathlib import Path

import grindsense
from grindsense.cli.flags import (
    NO_READING,
    Bands,
    Output,
    ReadingFlags,
    Values,
    assignments,
    given,
    matching,
    on_cluster,
)
from grindsense.core.errors import counted


def usage(
    file: Path,
    /,
    *more: Path,
    output: Output,
    model: Path | None = None,
    vibration: str = "",
    by: tuple[str, ...] = (),
    band: Bands = (),
    slope: float | None = None,
    vibration_unit: str | None = None,
    running: float | None = None,
    values: Values = (),
    continuous: bool = False,
    cluster: str | None = None,
    reading: ReadingFlags = NO_READING,
) -> int:
    """Sum up field recordings: time, loads, activities and hand-arm vibration exposure.

    For example: grindsense usage index.csv --model run --vibration "acc*" --by operator,day -o usage

    A file that cannot be used is reported, and the others go on.

    Args:
        file: An index, a recording or a wildcard.
        more: Further recordings.
        output: The folder for usage.csv, cycles.csv, loads.csv and report.html.
        model: A force, state or activity model: a model.grind, or its folder.
        vibration: The three axes of an accelerometer at the hand, such as "acc*". It needs no model.
        by: Columns of the index, or file. Each of their combinations gets a row. Default: one row.
        band: Force: the loads that are wanted, as LOW..HIGH or TARGET=LOW..HIGH.
        slope: Force: the exponent of the S-N curve, for the damage-equivalent load. Default: 5.
        vibration_unit: g, mg or m/s2, for files that state none.
        running: The vibration in m/s² over which the tool counts as running. Default: 0.5.
        values: COL=VALUE: a setting of the model. Use commas for more.
        continuous: The files are one recording, each going on where the one before it ends.
        cluster: The address of a Dask scheduler, whose workers then share the files.
    """
    from grindsense.report.usage.lead import usage_lead

    with on_cluster(cluster):
        found = grindsense.usage_of(
            *matching([file, *more]),
            model=model,
            vibration=vibration,
            by=",".join(by),
            output=output,
            band=band,
            slope=slope,
            vibration_unit=vibration_unit,
            running=running,
            values=assignments(values),
            continuous=continuous,
            on_error=lambda fault: print(f"error: {fault}", file=sys.stderr),
            **given(reading),
        )
    lead = usage_lead(found)
    print(*lead.lines, *(f"Caution: {line}" for line in lead.cautions), sep="\n")
    print(f"{output / 'usage.csv'}: {counted(len(found.table), 'row')}. The report is {output / 'report.html'}.")
    return 1 if found.faults else 0
