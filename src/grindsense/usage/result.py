"""What `usage` found, as tables."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from grindsense.core.errors import GrindsenseError
from grindsense.core.tables import write_table
from grindsense.dsp.hand_arm import HIGH_HZ, TRUE_UP_TO
from grindsense.model.profile_errors import PERCENTILES
from grindsense.usage.bouts import CONTACT, IDLE, NO_ESTIMATE, Bouts
from grindsense.usage.exposure import ACTION_M_S2, LIMIT_M_S2
from grindsense.usage.loads import LoadProfile
from grindsense.usage.plan import Plan
from grindsense.usage.survey import Group
from grindsense.usage.tally import Tally

TABLE_FILES = ("usage.csv", "cycles.csv", "loads.csv")
LOAD_FIGURES = ("mean", *(f"p{percent}" for percent in PERCENTILES), "peak")
Row: TypeAlias = dict[str, float | int | None]
_SD_PER_HALF_WIDTH = 1 / 1.645


class Uncertain(NamedTuple):
    """A figure of the estimates, and the 90% interval for that of the true loads."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Usage:
    """`table` has a row for each group. `cycles` has the rainflow counts, and `loads` the time at each load."""

    plan: Plan
    by: tuple[str, ...]
    tallies: Mapping[Group, Tally]
    faults: list[GrindsenseError] = field(default_factory=list)

    @cached_property
    def total(self) -> Tally:
        total = Tally.empty(self.plan)
        for tally in self.tallies.values():
            total.add(tally)
        return total

    @cached_property
    def labels(self) -> list[str]:
        """What the model can say is being done."""
        if self.plan.model is None:
            return []
        classes = [CONTACT, IDLE] if self.plan.scales else self.plan.model.heads[0].classes
        return list(dict.fromkeys([*classes, *self.total.bouts]))

    @cached_property
    def table(self) -> pl.DataFrame:
        rows = {group: self.row_of(tally) for group, tally in self.tallies.items()}
        types = {
            name: pl.Int64 if isinstance(cell, int) else pl.Float64 for name, cell in self.row_of(self.total).items()
        }
        return self._by_group(((group, pl.DataFrame([row], types)) for group, row in rows.items()), types)

    @cached_property
    def cycles(self) -> pl.DataFrame:
        """`range` is the upper edge of a bin, and `mean` the middle of one."""

        def columns(profile: LoadProfile) -> Iterable[object]:
            return *(profile.cycles.bins * profile.scale.step).T, profile.cycles.weights

        return self._by_target(["range", "mean", "cycles"], columns)

    @cached_property
    def loads(self) -> pl.DataFrame:
        """The `seconds` of contact at loads from `low` to `high`, and the `seconds_over` the `low` edge."""

        def columns(profile: LoadProfile) -> Iterable[object]:
            low, seconds = profile.time_at_load()
            return low, low + profile.scale.step, seconds, np.cumsum(seconds[::-1])[::-1]

        return self._by_target(["low", "high", "seconds", "seconds_over"], columns)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write usage.csv, cycles.csv and loads.csv. Without a force model, the last two have only their headings."""
        for name, table in zip(TABLE_FILES, (self.table, self.cycles, self.loads), strict=True):
            write_table(table, Path(folder, name))

    def load_figures(self, target: str, profile: LoadProfile) -> dict[str, Uncertain]:
        """Nothing without contact. Where the model has no `profile_errors`, each figure gets an estimate's interval."""
        if not (profile.seconds and self.plan.model):
            return {}
        errors, found = self.plan.model.profile_errors.get(target), {}
        for name, value in profile.figures.items():
            below, above = errors.bounds[name] if errors else (-profile.half_width, profile.half_width)
            found[name] = Uncertain(value, value + below, value + above)
        found["peak"] = max(found["greatest"], found["least"], key=lambda figure: abs(figure.value))
        return {name: found[name] for name in LOAD_FIGURES}

    def spread(self, target: str) -> float:
        """The estimates' standard deviation as a share of the true loads': held out, or else from the intervals."""
        assert self.plan.model is not None
        errors, profile = self.plan.model.profile_errors.get(target), self.total.loads[target]
        return (
            errors.spread
            if errors
            else profile.sd / (np.hypot(profile.sd, profile.half_width * _SD_PER_HALF_WIDTH) or 1)
        )

    def row_of(self, tally: Tally) -> Row:
        row: Row = {"files": tally.files, "unusable_files": tally.unusable_files}
        row |= {"recorded_s": tally.recorded_s, "lost_s": tally.lost_s}
        if self.plan.axes:
            row["running_s"] = tally.exposure.running_s
        if self.plan.model:
            row |= {"no_estimate_s": tally.unestimated_s, "unfamiliar_s": tally.unfamiliar_s}
            row |= self._contacts(tally) if self.plan.scales else self._classes(tally)
        for target, profile in tally.loads.items():
            row |= {f"{target}_{name}": cell for name, cell in self._load(target, profile).items()}
        return row | (self._exposure(tally) if self.plan.wants_exposure else {})

    def _contacts(self, tally: Tally) -> Row:
        contacts, idle = (tally.bouts.get(label, Bouts()) for label in (CONTACT, IDLE))
        return {
            "idle_s": idle.seconds,
            "contact_s": contacts.seconds,
            "contacts": contacts.count,
            "mean_contact_s": contacts.seconds / contacts.count if contacts.count else None,
            "longest_contact_s": contacts.longest_s if contacts.count else None,
        }

    def _classes(self, tally: Tally) -> Row:
        row: Row = {}
        for label in self.labels:
            bouts = tally.bouts.get(label, Bouts())
            row |= {f"seconds_{label}": bouts.seconds, f"bouts_{label}": bouts.count}
            row[f"longest_s_{label}"] = bouts.longest_s if bouts.count else None
        return row

    def _load(self, target: str, profile: LoadProfile) -> Row:
        row: Row = {}
        figures = self.load_figures(target, profile)
        for name in LOAD_FIGURES:
            row |= zip((name, f"{name}_low", f"{name}_high"), figures.get(name, [None] * 3), strict=True)
        row["cycles"] = float(profile.cycles.weights.sum())
        row["equivalent_range"] = profile.equivalent_range if profile.seconds else None
        if profile.scale.band:
            row |= {"under_band_s": profile.under_s, "in_band_s": profile.within_s, "over_band_s": profile.over_s}
        return row

    def _exposure(self, tally: Tally) -> Row:
        exposure = tally.exposure
        is_measured = np.isfinite(exposure.slowest_hz)
        row: Row = {"a_hv": exposure.a_hv, "A8": exposure.a8 if is_measured else None}
        for axis, dose in zip("xyz", exposure.doses, strict=True):
            row[f"a_hw{axis}"] = (dose / exposure.running_s) ** 0.5 if exposure.running_s else None
        row |= {"left_to_action_s": exposure.left_s(ACTION_M_S2), "left_to_limit_s": exposure.left_s(LIMIT_M_S2)}
        for label in [*self.labels, NO_ESTIMATE] if self.labels else []:
            row[f"dose_share_{label}"] = exposure.by_label.get(label, 0) / exposure.dose if exposure.dose else None
        row["covered_hz"] = covered_hz(exposure.slowest_hz) if is_measured else None
        return row | {"clipped_s": exposure.clipped_s}

    def _by_target(self, names: list[str], columns: Callable[[LoadProfile], Iterable[object]]) -> pl.DataFrame:
        parts = (
            (
                group,
                pl.DataFrame(list(columns(profile)), names, orient="col").select(
                    pl.lit(target).alias("target"), pl.all()
                ),
            )
            for group, tally in self.tallies.items()
            for target, profile in tally.loads.items()
        )
        return self._by_group(parts, {"target": pl.String} | dict.fromkeys(names, pl.Float64))

    def _by_group(
        self, parts: Iterable[tuple[Group, pl.DataFrame]], types: Mapping[str, type[pl.DataType]]
    ) -> pl.DataFrame:
        """The groups' frames under each other. A column of `by` that is named like a figure gets `by_` in front."""
        listed = list(parts)
        figures = pl.concat([pl.DataFrame(schema=types), *(frame for _, frame in listed)])
        keys = [
            pl.Series(
                f"by_{name}" if name in types else name,
                [group[at] for group, frame in listed for _ in range(len(frame))],
                pl.String,
            )
            for at, name in enumerate(self.by)
        ]
        return pl.DataFrame([*keys, *figures.with_columns(pl.col(pl.Float64).round_sig_figs(10))])

    def __repr__(self) -> str:
        return f"<Usage: {self.total.files:,} files, {self.total.recorded_s:,.0f} s>\n{self.table}"


def covered_hz(rate_hz: float) -> float:
    """Up to where a logger of this rate sees Wh's band."""
    return min(TRUE_UP_TO * rate_hz, HIGH_HZ)
