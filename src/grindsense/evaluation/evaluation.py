"""Scoring stored models on one labelled index."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl

from grindsense.core.atomic import write_text
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.tables import write_table
from grindsense.evaluation.drift import signs_of_drift
from grindsense.evaluation.estimates import group_column, labelled_estimates
from grindsense.evaluation.figures import EvaluationMetrics, ModelEvaluation, TargetEvaluation
from grindsense.evaluation.scoring import fared, fared_by, paired_difference, with_periods
from grindsense.evaluation.verdict import verdict
from grindsense.model.countdown import is_rising
from grindsense.model.model import Model
from grindsense.monitor.carried import Carried
from grindsense.tasks.registry import task_of
from grindsense.tasks.task import Measure
from grindsense.training.evaluate.metrics import as_json
from grindsense.training.evaluate.scores import life_score

_LATEST_SHARE, _FEWEST_LATEST = 0.25, 20
_INTERNAL = ("labelled", "index_row", "place", "fresh")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How stored models fared on new labelled data. `figures` holds `metrics` as typed objects."""

    figures: EvaluationMetrics
    predictions: pl.DataFrame
    """Each `model`'s estimates in index order, with `predict`'s columns, `truth`, `group` and `scored`."""

    @property
    def drifted(self) -> bool:
        """Whether any of the models does clearly worse than its training promised."""
        return self.figures.drifted

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        document: dict[str, Any] = as_json(self.figures)
        return document

    @property
    def verdict(self) -> list[str]:
        """The outcome in plain sentences."""
        return verdict(self.figures)

    def save(self, folder: Path) -> None:
        write_text(folder / "metrics.json", json.dumps(self.metrics, indent=1, ensure_ascii=False) + "\n")
        write_table(self.predictions, folder / "predictions.csv")

    def __repr__(self) -> str:
        return "\n".join(self.verdict)


def evaluate_models(models: Mapping[str, Model], index: Index, group: str | None) -> Evaluation:
    """Each later model is compared with the first."""
    (first_name, first), *others = models.items()
    measure = task_of(first.study).measure
    for name, model in others:
        if task_of(model.study).measure != measure or set(model.targets) != set(first.targets):
            raise GrindsenseError(
                f"{name} estimates {listing(model.targets)} ({model.study.task}), and {first_name} "
                f"{listing(first.targets)} ({first.study.task}). Evaluate each on its own."
            )
    group = group_column(first, index, group)
    estimates, evaluated, notes = {}, [], []
    for name, model in models.items():
        rows, left_out = labelled_estimates(model, index, group)
        rows = rows.select(pl.lit(name).alias("model"), pl.all())
        estimates[name] = rows = Carried.of(index, model.study).onto(rows, rows["index_row"].to_numpy())
        targets = {target: _target(model, rows.filter(target=target), measure) for target in model.targets}
        drifted = any(target.drifted for target in targets.values())
        evaluated.append(
            ModelEvaluation(name=name, task=model.study.task, error_is=measure, drifted=drifted, targets=targets)
        )
        notes += left_out
    differences = []
    for (name, _), target in product(others, first.targets):
        old, new = (_scored(estimates[one].filter(target=target)) for one in (first_name, name))
        differences.append(paired_difference(old, new, measure))
    figures = EvaluationMetrics(
        drifted=any(model.drifted for model in evaluated),
        group=group or "table",
        simulated=any(model.study.simulated for model in models.values()),
        models=evaluated,
        differences=list(filter(None, differences)),
        cautions=list(dict.fromkeys(str(note) for note in notes if note.level == "caution")),
        notes=list(dict.fromkeys(str(note) for note in notes if note.level != "caution")),
    )
    in_order = (rows.sort("place", maintain_order=True).drop(_INTERNAL) for rows in estimates.values())
    return Evaluation(figures, pl.concat(in_order, how="diagonal"))


def _scored(rows: pl.DataFrame) -> pl.DataFrame:
    """The index's order is taken to be that of time."""
    return with_periods(rows.filter("scored").sort("place"))


def _target(model: Model, rows: pl.DataFrame, measure: Measure) -> TargetEvaluation:
    target, scored = rows["target"][0], _scored(rows)
    head, promise = next(head for head in model.heads if head.target == target), model.promises.get(target)
    overall = fared(scored, measure)
    signs = list(signs_of_drift(overall, scored["group"].n_unique(), promise, head.unit))
    # A long record of good results must not hide a recent change. The end of one tool's life is no such change.
    latest = scored.tail(round(_LATEST_SHARE * len(scored)))
    if not signs and len(latest) >= _FEWEST_LATEST and (groups := latest["group"].n_unique()) > bool(head.curve):
        lately = signs_of_drift(fared(latest, measure), groups, promise, head.unit)
        signs = [f"in the last quarter of the data, {sign}" for sign in lately]
    unscored = len(rows.filter("labelled")) - len(scored)
    if unscored > len(scored):
        signs.append(f"{unscored / (unscored + len(scored)):.0%} of the examples are bad data to it")
    life = None
    if "verdict" in rows.columns and model.study.limit is not None:
        life = life_score(rows, rows["fresh"].to_numpy(), model.study.limit, rising=is_rising(head.curve))
    return TargetEvaluation(
        unit=head.unit,
        drifted=bool(signs),
        signs=signs,
        promised=promise,
        overall=overall,
        unscored=unscored,
        per_group=fared_by(scored, "group", measure),
        per_period=fared_by(scored, "period", measure),
        life=life,
    )
