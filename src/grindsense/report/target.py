"""One target of a run, as the sections see it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import polars as pl

from grindsense.report.blocks import number, percent, with_unit
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.metrics import Life, Part, TargetMetrics
from grindsense.training.result import Result

P = TypeVar("P", bound=Part | Life)


@dataclass(frozen=True, eq=False)
class Target:
    """`column` is its place among the examples' targets."""

    result: Result
    name: str
    column: int

    @property
    def examples(self) -> Examples:
        return self.result.examples

    @property
    def metrics(self) -> TargetMetrics:
        return self.result.evaluation.targets[self.name]

    @property
    def is_scored(self) -> bool:
        return self.metrics.score is not None

    @property
    def unit(self) -> str:
        return self.metrics.unit

    @property
    def group(self) -> str:
        return self.result.evaluation.group

    @property
    def axis(self) -> str:
        return with_unit(self.name, self.unit)

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The held-out estimates, along each recording or life."""
        assert self.result.held_out is not None
        return self.result.held_out.filter(target=self.name)

    @cached_property
    def scored(self) -> pl.DataFrame:
        return self.rows.filter(pl.col("scored") & pl.col("estimate").is_not_null())

    @property
    def measure(self) -> str:
        """What `error` holds."""
        return "Error" if self.examples.classes else self.result.evaluation.error_is.upper()

    @property
    def error_axis(self) -> str:
        return with_unit(self.measure, "%" if self.examples.classes else self.unit)

    def on_axis(self, error: float | None) -> float:
        return float("nan") if error is None else error * (100 if self.examples.classes else 1)

    def error(self, value: float | None) -> str:
        return percent(value) if self.examples.classes else number(value, self.unit)

    def title(self, text: str) -> str:
        return f"{text}: {self.name}" if len(self.examples.targets) > 1 else text

    def by_group(self, entries: list[P]) -> list[P]:
        place = {name: at for at, name in enumerate(self.examples.groups)}
        return sorted(entries, key=lambda entry: place.get(entry.group or "", 0))

    def by_importance(self, channels: list[str]) -> list[str]:
        rises = self.metrics.importance or {}
        return sorted(channels, key=lambda name: -rises.get(name, 0))


def targets_of(result: Result) -> list[Target]:
    return [Target(result, name, column) for column, name in enumerate(result.examples.targets)]
