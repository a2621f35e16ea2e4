"""The features of a recording or of an index as a table, for use outside grindsense."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from grindsense.align.grid import on_one_clock
from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import expand, find_column
from grindsense.core.recording import Recording
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.frontends.windows import WindowCutter
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.build import build_examples
from grindsense.training.data.dataset import load_dataset
from grindsense.training.data.windows import window_features, window_front

BANKS = ("force", "auto", "activity", "cheap")
_NO_TARGET = "(no target)"


def describe_recording(study: Study, bank: str, recording: Recording) -> pl.DataFrame:
    names = expand(study.inputs, recording.names, owner=recording.name, kind="channel") or recording.names
    if not names:
        raise GrindsenseError(f"{recording.name} has no channel of numbers. Check it with `grindsense inspect`.")
    samples = on_one_clock([recording[name] for name in names], owner=recording.name)
    sensors = [
        Sensor(
            name=name,
            rate_hz=samples.rate_hz,
            low=-LARGEST,
            high=LARGEST,
            typical=float(row[np.isfinite(row).argmax()]),
        )
        for name, row in zip(names, samples.values, strict=True)
    ]
    preset = Preset(bank=bank)
    front = window_front(study, preset, sensors, ())
    rows = WindowCutter(front, window_features(front, preset), samples.rate_hz).whole(samples.values, samples.times)
    return _table(rows)


def describe_index(study: Study, bank: str, index: Index, wanted: Sequence[str]) -> pl.DataFrame:
    """The windows that training would cut, with their labels.

    `wanted` names columns of the index, or channels to take each window's median of. Without any, every column comes.
    """
    files = (*index.file_columns, "reference", "start_s", "end_s")
    labels = [name for name in index.table.columns if name not in files]
    channels = [name for name in study.target if name in wanted and not find_column(name, labels)]
    if wanted:
        labels = list(dict.fromkeys(index.column(name) for name in wanted if name not in channels))
    task = Task(name="features", title="", labels="signal" if channels else "number", loss="squared", presets={})
    numbered = replace(index, table=index.table.with_columns(pl.lit(0).alias(_NO_TARGET)))
    examples = build_examples(load_dataset(study.but(target=channels or _NO_TARGET), task, Preset(bank=bank), numbered))
    table, origin = _table(examples.rows), examples.labels.origin
    columns = [pl.Series(name, index.labels(name)) if index.written.get(name) else index.table[name] for name in labels]
    known = [cells.gather(origin) for cells in columns]
    if channels:
        known += [
            pl.Series(name, y, nan_to_null=True) for name, y in zip(examples.targets, examples.labels.y.T, strict=True)
        ]
    first = pl.Series("file", examples.labels.file.tolist(), pl.String)
    return pl.DataFrame([first, *table[:, :2], *known, *table[:, 2:]])


def _table(rows: FeatureRows) -> pl.DataFrame:
    rows.x[rows.bad] = np.nan
    table = pl.from_numpy(rows.x, list(rows.names), orient="row")
    times = pl.DataFrame({"start_s": rows.start_s.round(9), "end_s": rows.end_s.round(9)})
    return times.hstack(table.fill_nan(None) if rows.bad.any() else table)
