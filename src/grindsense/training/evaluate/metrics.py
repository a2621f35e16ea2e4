"""The document that becomes metrics.json."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.learners.networks import NetworkMember
from grindsense.learners.problem import Problem
from grindsense.model.countdown import is_rising
from grindsense.tasks.preset import Preset
from grindsense.training.data.examples import Examples
from grindsense.training.data.notes import Note
from grindsense.training.evaluate.held_out import random_split_estimates, refused_rows
from grindsense.training.evaluate.importance import importance
from grindsense.training.evaluate.life_scores import life_scores
from grindsense.training.evaluate.scores import class_scores, number_errors, number_scores
from grindsense.training.fit.models import Fit, is_router
from grindsense.training.fit.problems import problems_for

_MANY_ROWS = 2000
"""Beyond this, two fifths of the rows are enough to show how a random split flatters."""


def overview(examples: Examples, fit: Fit, notes: Sequence[Note]) -> dict[str, Any]:
    """What was trained on and what was chosen. `error_is` names the measure that `error` holds."""
    study = examples.study
    targets: dict[str, Any] = {
        name: {"unit": unit, "models": []}
        for name, unit in zip(examples.targets, examples.described.units, strict=True)
    }
    for choice in fit.choices[fit.model.router is not None :]:
        weights = np.array(choice.head.blends[0].weights)
        blend = {
            member.name: float(weight / weights.sum())
            for member, weight in zip(choice.head.members, weights, strict=True)
            if weight
        }
        leaderboard = dict(sorted(choice.leaderboard.items(), key=lambda pair: pair[1]))
        targets[choice.head.target]["models"].append(
            {"when": choice.head.when, "blend": blend, "leaderboard": leaderboard}
        )
    inputs = {sensor.called or sensor.name for sensor in examples.front.sensors}
    inputs |= set(examples.targets if examples.task.labels == "signal" else ())
    return {
        "task": study.task,
        "method": study.method,
        "error_is": examples.task.measure,
        "simulated": study.simulated,
        "validated": False,
        "group": study.group or ("file" if examples.described.signals else "row"),
        "groups": len(examples.groups),
        "per": study.per,
        "has_clock": fit.model.heads[0].curve is not None,
        "examples": int(examples.scored().sum()),
        "inputs": [{"name": s.name, "unit": s.unit, "rate_hz": s.rate_hz or None} for s in examples.front.sensors],
        "features_used": len(fit.model.features),
        "targets": targets,
        "alignments": {name: asdict(alignment) for name, alignment in examples.described.alignments.items()},
        "notes": [asdict(note) for note in notes if note.channel is None or note.channel in inputs],
    }


def add_scores(
    metrics: dict[str, Any],
    examples: Examples,
    preset: Preset,
    problems: Sequence[Problem],
    fits: Sequence[Fit],
    held_out: pl.DataFrame,
) -> None:
    """`fits` has the folds' models, then the final one. What stands beside a score leaves out the rows that it does."""
    metrics |= {"validated": True, "folds": len(fits) - 1}
    refused = refused_rows(examples, held_out)
    problems = [problem.unjudged(refused) for problem in problems]
    for number, target in enumerate(examples.targets):
        own = problems_for(target, problems)
        rows = held_out.filter(target=target)
        scored = rows.filter("scored").drop_nulls("estimate")
        scores = class_scores(scored, examples.classes) if examples.classes else number_scores(scored)
        scores["unscored"] = _unscored(examples, number, refused, scored)
        parts = preset.random_folds
        if len(scored) > _MANY_ROWS:
            parts = min(parts, preset.random_folds_if_large)
        if flattering := _random_split(examples, number, own, fits[-1], parts):
            scores["random_split"] = flattering
        for part in filter(None, [scores, scores["baseline"], flattering]):
            part["error"] = part[metrics["error_is"]]
        scores["importance"] = _importance(examples, own, fits[:-1])
        if "verdict" in rows.columns and examples.study.limit is not None:
            fresh, rising = examples.rows.fresh[rows["row"].to_numpy()], is_rising(fits[-1].model.heads[number].curve)
            scores["life"] = life_scores(rows, fresh, examples.study.limit, rising=rising)
        if found := _learning_curves(min(own), fits[:-1]):
            scores["learning_curves"] = found
        metrics["targets"][target] |= scores
    if is_router(examples, problems[0]):
        metrics["recognition"] = {"error": _recognition_error(examples, problems[0], held_out)}


def errors_of(examples: Examples, estimates: Floats, truth: Floats) -> dict[str, Any]:
    return {"error": float(np.mean(estimates != truth))} if examples.classes else number_errors(estimates, truth)


def _unscored(examples: Examples, target: int, refused: Bools, scored: pl.DataFrame) -> dict[str, Any]:
    """How many examples would be in the score but for being bad data, and the groups that have no others."""
    lost, present = refused & examples.labelled(target), set(scored["group"].unique())
    groups = (examples.groups[group] for group in np.unique(examples.group[lost]))
    return {"examples": int(lost.sum()), "groups": [name for name in groups if name not in present]}


def _random_split(
    examples: Examples, target: int, problems: dict[int, Problem], final: Fit, parts: int
) -> dict[str, Any] | None:
    by_head = [random_split_estimates(problem, final.choices[at], parts) for at, problem in problems.items()]
    estimates = np.fmax.reduce(by_head)
    tested = np.isfinite(estimates)
    return errors_of(examples, estimates[tested], examples.facts.y[tested, target]) if tested.any() else None


def _importance(examples: Examples, problems: dict[int, Problem], fits: Sequence[Fit]) -> dict[str, float]:
    by_head = [importance(examples, problem, at, fits) for at, problem in problems.items()]
    return {name: float(np.mean([rises.get(name, 0) for rises in by_head])) for name in by_head[0]}


def _recognition_error(examples: Examples, router: Problem, held_out: pl.DataFrame) -> float:
    rows = held_out.filter(target=examples.targets[0])
    row = rows["row"].to_numpy()
    wrong = rows["recognised"].to_numpy() != np.array(examples.per_classes)[examples.per[row]]
    return float(wrong[router.judged[row]].mean())


def _learning_curves(number: int, fits: Sequence[Fit]) -> list[dict[str, Any]]:
    members = (member for fit in fits for member in fit.choices[number].head.members)
    return [member.curves.model_dump() for member in members if isinstance(member, NetworkMember)]


def json_safe(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
