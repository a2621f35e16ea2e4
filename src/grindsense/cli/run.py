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
from grindsense.core.errors import GrindsenseError

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: Path,
    /,
    *files: Path,
    output: Output,
    index: Path | None = None,
    values: Values = (),
    limit: Limit = None,
    split: bool = False,
    probabilities: bool = False,
    cluster: str | None = None,
    reading: ReadingFlags = NO_READING,
) -> int:
    """Estimate for new recordings. An activity model also writes a timeline, to OUTPUT-timeline.

    A file that cannot be used is reported, and the others go on. If a run is cut off, the same command resumes it.

    Args:
        model: A model.grind.
        files: Recordings or feature tables, or wildcards. For wear, one tool's passes in their order.
        output: A .csv or .parquet file, with a row per window or pass.
        index: An index of recordings, in place of the files.
        values: COL=VALUE: a setting, or the first pass's order, or dressed=true. Repeat it for more.
        limit: Wear: the wear at which to dress. Default: the one from training.
        split: Wear: each file holds many passes.
        probabilities: Classes: add each class's probability.
        cluster: The address of a Dask scheduler, whose workers then share the files.
    """
    recordings = matching(files)
    check_table_name(output, model, index, *recordings)
    monitor = grindsense.load(model)
    faults: list[GrindsenseError] = []
    with on_cluster(cluster), refusing_an_index(recordings, "Put --index before it."):
        written = monitor.predict_to(
            output,
            *recordings,
            index=index,
            values=assignments(values),
            limit=limit,
            split=split,
            probabilities=probabilities,
            on_error=faults.append,
            **given(reading),
        )
    counts = ", ".join(f"{count:,} {status}" for status, count in written.statuses.items())
    print(f"{output}: {sum(written.statuses.values()):,} rows ({counts})")
    if written.timeline is not None:
        _write_timeline(written.timeline, output.with_stem(f"{output.stem}-timeline"))
    for fault in faults:
        print(f"error: {fault}", file=sys.stderr)
    return 1 if faults else 0


def _write_timeline(stretches: "pl.DataFrame", path: Path) -> None:
    import polars as pl

    from grindsense.core.tables import write_table

    write_table(stretches, path)
    spent = grindsense.time_spent(stretches.with_columns(file=pl.lit(""))).sort("seconds", descending=True)
    shares = (f"{name} {seconds:.0f} s ({share:.0%})" for _, name, seconds, share in spent.rows())
    print(f"{path}: {len(stretches):,} stretches; {', '.join(shares)}")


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


VERBS = (predict, robot_plan)
