"""The document that becomes metrics.json."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from grindsense.recipe.preset import Preset
from grindsense.study.examples import Examples
from grindsense.study.fit import Fit, is_router
from grindsense.study.held_out import random_split_estimates
from grindsense.study.importance import importance
from grindsense.study.life_scores import life_scores
from grindsense.study.notes import Note
from grindsense.study.problem import Problem
from grindsense.study.scores import class_scores, number_errors, number_scores

ERROR_IS = {"force": "mae", "wear": "rmse", "state": "error", "activity": "error"}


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
    inputs |= set(examples.targets if study.task == "force" else ())
    return {
        "task": study.task,
        "method": study.method,
        "error_is": ERROR_IS[study.task],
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
    """`fits` has the folds' models, then the final one."""
    metrics |= {"validated": True, "folds": len(fits) - 1}
    key, final = metrics["error_is"], fits[-1]
    for number, target in enumerate(examples.targets):
        rows = held_out.filter(target=target)
        scored = rows.filter("scored").drop_nulls("estimate")
        scores = class_scores(scored, examples.classes) if examples.classes else number_scores(scored)
        own = [at for at, problem in enumerate(problems) if problem.target == target]
        estimates = np.fmax.reduce(
            [random_split_estimates(problems[at], final.choices[at], preset.random_folds) for at in own]
        )
        tested = np.isfinite(estimates)
        estimates, truth = estimates[tested], examples.facts.y[tested, number]
        if tested.any():
            scores["random_split"] = (
                {"error": float(np.mean(estimates != truth))} if examples.classes else number_errors(estimates, truth)
            )
        for part in (scores, scores["baseline"], scores.get("random_split")):
            if part:
                part["error"] = part[key]
        rises = [importance(examples, problems[at], at, fits[:-1]) for at in own]
        scores["importance"] = {name: float(np.mean([one.get(name, 0) for one in rises])) for name in rises[0]}
        if "verdict" in rows.columns and examples.study.limit is not None:
            curve = final.model.heads[number].curve
            rising = curve is None or bool(getattr(curve.model, "gain", 1) > 0)
            scores["life"] = life_scores(
                rows, examples.rows.fresh[rows["row"].to_numpy()], examples.study.limit, rising=rising
            )
        metrics["targets"][target] |= scores
        curves = (problems[own[0]].cache.get(("curves", _trained(problems[own[0]], fit))) for fit in fits[:-1])
        if found := [one.model_dump() for one in curves if one]:
            metrics["targets"][target]["learning_curves"] = found
    if is_router(examples, problems[0]):
        rows = held_out.filter(target=examples.targets[0])
        judged = problems[0].judged[rows["row"].to_numpy()]
        truth = np.array(examples.per_classes)[examples.per[rows["row"].to_numpy()]]
        metrics["recognition"] = {"error": float(np.mean((rows["recognised"].to_numpy() != truth)[judged]))}


def _trained(problem: Problem, fit: Fit) -> bytes:
    return np.flatnonzero(fit.available & np.isfinite(problem.y)).tobytes()


def json_safe(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value
