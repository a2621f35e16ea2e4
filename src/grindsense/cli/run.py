"""The verbs that put a model or a plan to use."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import grindsense
from grindsense.cli.flags import (
    NO_READING,
    Limit,
    Output,
    ReadingFlags,
    Values,
    assignments,
    check_table_name,
    given,
    matching,
    on_cluster,
    refusing_an_index,
)
from grindsense.core.errors import GrindsenseError, counted
from grindsense.core.names import key_for
from grindsense.core.overwrite import refuse_to_overwrite

if TYPE_CHECKING:
    import polars as pl

    from grindsense.model.model import Model


def predict(
    model: Path,
    /,
    *files: Path,
    output: Output,
    index: Path | None = None,
    values: Values = (),
    limit: Limit = None,
    split: bool = False,
    continuous: bool = False,
    probabilities: bool = False,
    carry: tuple[str, ...] = (),
    cluster: str | None = None,
    reading: ReadingFlags = NO_READING,
) -> int:
    """Estimate for new recordings.

    For example: grindsense predict run new.csv -o estimates.csv

    A file that cannot be used is reported, and the others go on. If a run is cut off, the same command resumes it.

    Args:
        model: A model.grind, or its folder.
        files: Recordings or feature tables, or wildcards. For wear, one tool's passes in their order.
        output: A .csv or .parquet file, with a row per window or pass. Activity adds OUTPUT-timeline.
        index: An index of recordings, in place of the files.
        values: COL=VALUE: a setting, or the first pass's order, measured wear or dressed=true. Use commas for more.
        limit: Wear: the wear at which to dress. Default: the one from training.
        split: Wear: each file holds many passes.
        continuous: The files are one recording, each going on where the one before it ends.
        probabilities: Classes: add each class's probability.
        carry: Columns of the index to add to the output, such as operator,day, or "*" for all.
        cluster: The address of a Dask scheduler, whose workers then share the files.
    """
    recordings, chosen = matching(files), assignments(values)
    if stray := [path for path in recordings if values and "=" in path.name and not path.exists()]:
        raise GrindsenseError(f'"{stray[0]}" is no file. If it is a setting, put --set before it too.')
    check_table_name(output, model, index, *recordings)
    timeline = output.with_stem(f"{output.stem}-timeline")
    monitor = grindsense.load(model)
    if monitor.model.has_timeline:
        refuse_to_overwrite(timeline, index, *recordings)
    faults: list[GrindsenseError] = []
    with on_cluster(cluster), refusing_an_index(recordings, "Put --index before it."):
        written = monitor.predict_to(
            output,
            *recordings,
            index=index,
            values=chosen,
            limit=limit,
            split=split,
            continuous=continuous,
            probabilities=probabilities,
            carry=",".join(carry),
            on_error=faults.append,
            **given(reading),
        )
    counts = ", ".join(f"{count:,} {status}" for status, count in written.statuses.items())
    print(f"{output}: {counted(sum(written.statuses.values()), 'row')} ({counts})")
    if written.timeline is not None:
        _write_timeline(written.timeline, written.summary.recorded_s, timeline)
    for line in written.summary.lines():
        print(f"  {line}")
    if "unfamiliar" in written.statuses:
        print(
            "note: unfamiliar rows are unlike the training data, and their estimates may be far off.", file=sys.stderr
        )
    if recordings and (remedy := _unknown_past(monitor.model, chosen)):
        print(f"note: the tool's past is unknown, so each pass is judged alone. {remedy}", file=sys.stderr)
    for fault in faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if faults else 0


def _unknown_past(model: "Model", chosen: dict[str, str]) -> str | None:
    """How to tell a wear model where bare files lie in their tool's life, if it could use that and was not told."""
    context = model.context
    if not model.front.signals or not context.has_lives or context.clock is None:
        return None
    order = context.order if context.clock.is_age else None
    if any(key_for(name, chosen) for name in ("dressed", order)):
        return None
    otherwise = f", or else --set {order}=VALUE for the first pass" if order else ""
    return f"Add --set dressed=true if it starts fresh{otherwise}."


def _write_timeline(stretches: "pl.DataFrame", recorded_s: float, path: Path) -> None:
    import polars as pl

    from grindsense.core.tables import write_table

    write_table(stretches, path)
    spent = stretches.filter(pl.col("estimate") != "bad-data").group_by("estimate").agg(pl.sum("seconds"))
    times = dict(spent.sort("seconds", "estimate", descending=True).rows())
    if (rest_s := recorded_s - sum(times.values())) >= 0.5:
        times["no estimate"] = rest_s
    shares = (f"{name} {seconds:.0f} s ({seconds / sum(times.values()):.0%})" for name, seconds in times.items())
    print(f"{path}: {counted(len(stretches), 'stretch', 'stretches')}; {', '.join(shares)}")


def robot_plan(
    activity: str,
    /,
    *,
    output: Output,
    passes: int = 10,
    rate: float = 100,
    max_speed: float = 100,
    max_acceleration: float = 500,
    seed: int = 0,
) -> None:
    """Write time-stamped 6-DOF poses, for a robot that collects training data.

    Args:
        activity: cut, engrave, route or sand.
        output: A .csv or .parquet file.
        passes: How many passes. Default: 10.
        rate: Poses per second. Default: 100.
        max_speed: In mm/s. Default: 100.
        max_acceleration: In mm/s². Default: 500.
        seed: Another seed varies depth, speed and angle differently.
    """
    from grindsense.core.tables import write_table

    check_table_name(output)
    limits = {"max_speed_mm_s": max_speed, "max_acceleration_mm_s2": max_acceleration}
    poses = grindsense.robot_plan(activity, passes=passes, rate_hz=rate, seed=seed, **limits)
    write_table(poses, output)
    print(f"{output}: {len(poses):,} poses, {len(poses) / rate:.0f} s")
