"""Which column is time, in which unit, and whether the result can be believed."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.names import folded
from grindsense.core.recording import Finding, Reading
from grindsense.core.tiles import thinned
from grindsense.core.units import SECONDS
from grindsense.readers.columns import Column
from grindsense.readers.naming import time_rank, words

_YEAR_S = 365.25 * 86400


def rank(column: Column, reading: Reading) -> int:
    named = time_rank(column.name, column.unit, reading.time)
    return max(named, 3 if column.is_time or column.is_date else 0)


def time_columns(columns: Sequence[Column], reading: Reading, stated_hz: float | None) -> list[Column]:
    """The columns that are named like time and run like it, the surest first."""
    ranked = []
    for column in columns:
        # A rising "T" may be a temperature, so a mere hint never outweighs a stated rate.
        if (sureness := rank(column, reading)) <= bool(stated_hz):
            continue
        rises, falls, steps = _movement(column.values)
        if sureness >= 3:
            # Newest first is a time column too, and the user's choice needs only to move.
            runs = min(rises, falls) <= 0.2 * max(rises, falls) or sureness == 4 or column.is_time
        else:
            runs = falls <= 0.02 * rises + (rises > 20) and (sureness == 2 or 2 * rises > steps)
        if runs and rises + falls:
            has_unit = column.is_date or _labelled_unit(column.name, column.unit) is not None
            ranked.append(((sureness == 4, sureness > 1, round(rises / steps, 1), has_unit, sureness), column))
    return [column for _, column in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def spent(clocks: Sequence[Column], reading: Reading) -> list[Column]:
    """The clock, and the further ones that are no channels either. A bare "t" beside a clock may be a channel."""
    return [*clocks[:1], *(c for c in clocks[1:] if rank(c, reading) > 1 or _labelled_unit(c.name, c.unit))]


def _movement(values: Floats) -> tuple[int, int, int]:
    """How many steps rise, how many fall, and how many there are, near the start or else all over."""
    for looked_at in (values[:4096], values):
        part = thinned(looked_at, 4096) if looked_at is values else looked_at
        part = part[np.isfinite(part)]
        rises, falls = int(np.count_nonzero(part[1:] > part[:-1])), int(np.count_nonzero(part[1:] < part[:-1]))
        if rises + falls:
            break
    return rises, falls, max(len(part) - 1, 1)


@lru_cache(maxsize=4096)
def _labelled_unit(name: str, unit: str) -> float | None:
    # "10 ms" or "1/100 s" may be the unit or the step, but is neither milliseconds nor seconds for sure.
    if re.search(r"\((?!1 ?[^\W\d])[\d.,/ ]+[^\W\d]+\)", f"{name}({unit})"):
        return None
    labels = [folded(unit), *words(unit), *reversed(words(re.sub(r"_\d+$", "", name)))]
    return next((SECONDS[label] for label in labels if label in SECONDS), None)


def unit_of(column: Column, reading: Reading) -> tuple[float | None, list[Finding]]:
    """The length of the column's unit in seconds, or None if it could as well be seconds as milliseconds."""
    if column.is_date:
        return 1.0, []
    # A unit that was given for another file's column does not apply to this one.
    if reading.time_unit and (reading.time is None or rank(column, reading) == 4):
        return SECONDS[reading.time_unit], []
    if (labelled := _labelled_unit(column.name, column.unit)) is not None:
        return labelled, []
    start = column.values[:4096]
    start = start[np.isfinite(start)]
    if column.is_time or len(start) < 2:
        return 1.0, []
    first, steps = float(start[0]), np.abs(start[1:] - start[:-1])
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        # Unix time from 2001 to 2100 shows its unit by its size.
        if 1e9 <= first * unit_s <= 4.1e9 and np.median(steps) * unit_s <= 60:
            return unit_s, []
    if 36_000 < first < 73_000 and {"date", "datum", "datetime"} & set(words(column.name)):
        return 86400.0, []
    remedy = "Give --time-unit (s, ms, us, ns, min, h or d) or --rate."
    if (start == np.rint(start)).all():
        return None, [Finding("rate", f'The time column "{column.name}" has no unit, so the rate is unknown. {remedy}')]
    if _counts_days(first, abs(start[-1] - first) / len(steps)):
        return None, [Finding("rate", f'The time column "{column.name}" may count days, or seconds. {remedy}')]
    if 36_000 < first < 73_000 and np.median(steps) < 2e-4:
        message = f'The time column "{column.name}" was read as seconds. If it holds dates, give --time-unit d.'
        return 1.0, [Finding("time", message)]
    if steps.max() >= 0.5 and np.median(steps) >= 0.5:
        return 1.0, [Finding("time", f'The time column "{column.name}" has no unit and was read as seconds. {remedy}')]
    return 1.0, []


def _counts_days(first: float, step: float) -> bool:
    """Whether a step in days gives a round rate of 0.1 Hz or more. In seconds it would give one such as 86,400 Hz."""
    if not 1e-11 < step < 1.2e-4:
        return False
    digits = 10 ** (math.log10(1.0001 / (step * 86400)) % 1)
    # Converters do run at 216 kHz, so rates such as 2.5 Hz need a date of this century too.
    rates = (1, 2, 2.5, 4, 5) if 36_000 < first < 73_000 else (1, 5)
    is_matlab_date = 7e5 < first < 7.7e5
    return is_matlab_date or any(math.isclose(digits, 1.0001 * usual, rel_tol=1e-4) for usual in rates)


def judge(name: str, unit_s: float, rate_hz: float, count: int, reading: Reading) -> tuple[bool, list[Finding]]:
    """Whether a clock can be used at all, and any doubt about it."""
    remedy = "Check its unit, and give --time-unit or --rate."
    duration_s = count / rate_hz
    if duration_s > _YEAR_S or rate_hz > 1e9:
        length = f"{duration_s / _YEAR_S:.3g} years" if duration_s > _YEAR_S else f"{duration_s:.3g} s"
        return False, [Finding("rate", f'By its time column "{name}" it lasts {length}, so no rate is used. {remedy}')]
    if reading.time_unit is None and (rate_hz < 0.1 or (unit_s == 1e-3 and rate_hz >= 2e5)):
        return True, [Finding("time", f'The time column "{name}" gives an unlikely rate, {rate_hz:.6g} Hz. {remedy}')]
    return True, []
