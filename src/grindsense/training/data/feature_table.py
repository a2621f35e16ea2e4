"""One recording's features as a table, for use outside grindsense."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from grindsense.align.grid import aligned
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.core.recording import Recording
from grindsense.core.tiles import per_tile
from grindsense.frontends.rows import FeatureRows
from grindsense.frontends.sensors import LARGEST, Sensor
from grindsense.frontends.windows import WindowCutter
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.window_plan import window_features, window_front

BANKS = ("force", "auto", "activity", "cheap")
_BLOCK_VALUES = 1_000_000


def describe_recording(study: Study, bank: str, recording: Recording) -> Iterator[pl.DataFrame]:
    """The table in one or more blocks."""
    names = expand(study.inputs, recording.names, owner=recording.name, kind="channel") or recording.names
    if not names:
        raise GrindsenseError(f"{recording.name} has no channel of numbers. Check it with `grindsense inspect`.")
    samples = aligned([recording[name] for name in names], owner=recording.name)
    sensors = [
        Sensor(
            name=name,
            rate_hz=samples.rate_hz,
            low=-LARGEST,
            high=LARGEST,
            typical=_first_number(row),
        )
        for name, row in zip(names, samples.channels, strict=True)
    ]
    preset = Preset(bank=bank)
    front = window_front(study, preset, sensors, ())
    features = window_features(front, preset)
    cutter = WindowCutter(front, features, samples.rate_hz)
    size = max(_BLOCK_VALUES * front.hop // (len(features) + len(names) * front.hop), 1)
    for number, block in enumerate(samples.blocks(size), 1):
        cut = cutter.push if number * size < len(samples.times) else cutter.whole
        yield as_table(cut(block.values, block.times))


def _first_number(values: Floats) -> float:
    firsts = per_tile(lambda part: float(part[np.isfinite(part).argmax()]), values)
    return next(filter(np.isfinite, firsts), float(values[0]))


def as_table(rows: FeatureRows) -> pl.DataFrame:
    rows.x[rows.bad] = np.nan
    table = pl.from_numpy(rows.x, list(rows.names), orient="row")
    times = pl.DataFrame({"start_s": rows.start_s.round(9), "end_s": rows.end_s.round(9)})
    return times.hstack(table.fill_nan(None) if rows.bad.any() else table)
