"""The verb that checks a model in service."""

import sys
from pathlib import Path

import grindsense
from grindsense.cli.flags import NO_READING, Limit, Output, ReadingFlags, given

_MOST_NOTES = 5


def evaluate(
    *models: Path,
    index: Path,
    output: Output,
    group: str | None = None,
    limit: Limit = None,
    reading: ReadingFlags = NO_READING,
) -> None:
    """Score stored models on new labelled data, and tell whether they have drifted.

    For example: grindsense evaluate run adapted --index march.csv -o check

    Args:
        models: Each a model.grind, or its folder. Each later one is compared with the first.
        index: The labelled recordings or feature table, in time order, with the column names used in training.
        output: The folder for report.html, metrics.json and predictions.csv.
        group: The column to give the errors by. Default: the group from training, or else the file.
        limit: Wear: the limit to score the advice at. Default: the one from training.
    """
    found = grindsense.evaluate(*models, index=index, output=output, group=group, limit=limit, **given(reading))
    notes = found.figures.notes
    for note in notes[:_MOST_NOTES]:
        print(f"note: {note}", file=sys.stderr)
    if notes[_MOST_NOTES:]:
        print(f"note: the report lists {len(notes) - _MOST_NOTES} more that are left out.", file=sys.stderr)
    print(*found.verdict, f"Report: {output / 'report.html'}", sep="\n")
