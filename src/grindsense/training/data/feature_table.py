"""One recording's features as a table, for use outside grindsense."""

import numpy as np
import polars as pl

from grindsense.align.grid import on_one_clock
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.core.recording import Recording
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.frontends.windows import WindowCutter
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.window_plan import window_features, window_front

BANKS = ("force", "auto", "activity", "cheap")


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
    return as_table(rows)


def as_table(rows: FeatureRows) -> pl.DataFrame:
    rows.x[rows.bad] = np.nan
    table = pl.from_numpy(rows.x, list(rows.names), orient="row")
    times = pl.DataFrame({"start_s": rows.start_s.round(9), "end_s": rows.end_s.round(9)})
    return times.hstack(table.fill_nan(None) if rows.bad.any() else table)
