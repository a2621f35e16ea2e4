"""What a training run found."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from grindsense.core.atomic import write_text
from grindsense.core.tables import write_table
from grindsense.monitor.monitor import Monitor
from grindsense.recipe.study import Study
from grindsense.recipe.study_file import study_text
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.metrics import Metrics, as_json
from grindsense.training.evaluate.verdict import verdict

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

WITH_LEARNERS = "# This run was given learners= in Python, which a study file cannot hold.\n"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A trained or adapted model, with what was found out about it.

    `monitor` is the model, and `study` the keys with what their defaults came to. `metrics`, `predictions` and
    `verdict` say how it fared. The other fields serve the report: `evaluation` is `metrics` with types, `held_out`
    is `held_out_estimates` or None, `show` makes the HTML that a notebook displays, and `draw` the `figures`.
    """

    study: Study
    monitor: Monitor
    evaluation: Metrics
    examples: Examples = field(repr=False)
    held_out: pl.DataFrame | None = field(repr=False)
    has_user_learners: bool = False
    show: Callable[["Result"], str] | None = None
    draw: Callable[["Result"], Mapping[str, "Figure"]] | None = None

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        document: dict[str, Any] = as_json(self.evaluation)
        return document

    @property
    def predictions(self) -> pl.DataFrame:
        """The held-out estimates in index order, with `predict`'s columns and `truth`.

        The scores follow from the rows that are `scored`, with their `group`, and for a number the `baseline`.
        """
        if self.held_out is None:
            columns = ["file", "start_s", "end_s", "target", "estimate", "status", "truth", "reason", "group", "scored"]
            return pl.DataFrame(schema=columns)
        place = self.examples.sequence[self.held_out["row"].to_numpy()]
        last = [name for name in ("reason", "group", "baseline", "scored") if name in self.held_out.columns]
        private = ["row", *(f"p_{name}" for name in self.examples.classes)]
        first = [name for name in self.held_out.columns if name not in (*private, *last)]
        rows = self.held_out.sort(pl.Series(place), maintain_order=True).select(*first, *last)
        return rows.with_columns(pl.col("scored") & pl.col("estimate").is_not_null())

    @cached_property
    def figures(self) -> Mapping[str, "Figure"]:
        """The report's charts by title, as plotly figures. A notebook shows one, and `write_image` saves it."""
        return self.draw(self) if self.draw else {}

    @property
    def verdict(self) -> list[str]:
        """The outcome in plain sentences."""
        return verdict(self.evaluation)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write model.grind, study.toml, metrics.json and predictions.csv to the folder."""
        self.monitor.save(Path(folder, "model.grind"))
        self.save_scores(Path(folder))

    def save_scores(self, folder: Path) -> None:
        """`save` without the model."""
        remark = WITH_LEARNERS if self.has_user_learners else ""
        write_text(folder / "study.toml", remark + study_text(self.study, folder))
        write_text(folder / "metrics.json", json.dumps(self.metrics, indent=1, ensure_ascii=False) + "\n")
        write_table(self.predictions, folder / "predictions.csv")

    def _repr_html_(self) -> str | None:
        return self.show(self) if self.show else None

    def __repr__(self) -> str:
        return "\n".join(self.verdict)
