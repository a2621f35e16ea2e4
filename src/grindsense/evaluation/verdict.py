"""An evaluation in plain sentences."""

from grindsense.evaluation.figures import Difference, EvaluationMetrics, ModelEvaluation, TargetEvaluation
from grindsense.training.evaluate.verdict import amount, life_lines

_WORTH_TELLING = 0.5
"""A bias is told if it is over this share of the error."""


def verdict(figures: EvaluationMetrics) -> list[str]:
    lines = []
    if figures.simulated:
        lines.append(
            "A model was trained on simulated data, so these figures are no evidence of accuracy on real tools."
        )
    for model in figures.models:
        subject = model.name if figures.models[1:] else "The model"
        for name, target in model.targets.items():
            lines += _target_lines(subject, name, target, model)
    return lines + [_difference_line(difference, figures) for difference in figures.differences] + figures.cautions


def error_text(error: float, model: ModelEvaluation, target: str) -> str:
    return f"{error:.1%}" if model.error_is == "error" else amount(error, model.targets[target].unit)


def _target_lines(subject: str, name: str, target: TargetEvaluation, model: ModelEvaluation) -> list[str]:
    found, promise, about = target.overall, target.promised, f" for {name}" if len(model.targets) > 1 else ""
    if target.drifted:
        lines = [f"{subject} has drifted{about}: {'; '.join(target.signs)}. Run adapt on this data, or train again."]
    else:
        lines = [f"{subject} shows no drift{about}."]
    error = error_text(found.error, model, name)
    told = (
        f"{error} of the labels are wrong"
        if found.coverage is None
        else f"{name} is off by {error} ({model.error_is.upper()})"
    )
    promised = (
        f"In training, the held-out error was {error_text(promise.error, model, name)}."
        if promise
        else "The model holds no held-out score to compare that with."
    )
    lines.append(f"On {found.examples:,} examples, {told}. {promised}")
    if found.coverage is not None and found.bias is not None:
        lines[-1] += f" The 90% interval held {found.coverage:.0%} of the measurements."
        if abs(found.bias) > _WORTH_TELLING * found.error:
            side = "high" if found.bias > 0 else "low"
            lines[-1] += f" It reads {amount(abs(found.bias), target.unit)} too {side} on average."
    if target.unscored:
        lines[-1] += f" {target.unscored:,} more are bad data, and are not scored."
    return lines + (life_lines(target.life, target.unit) if target.life else [])


def _difference_line(found: Difference, figures: EvaluationMetrics) -> str:
    first = figures.models[0]

    def size(difference: float) -> str:
        unit = first.targets[found.target].unit
        return f"{100 * difference:.1f} points" if first.error_is == "error" else amount(difference, unit)

    side = "lower" if found.difference < 0 else "higher"
    line = f"The error of {found.model} for {found.target} is {size(abs(found.difference))} {side} than that of "
    if found.low is None or found.high is None:
        return f"{line}{found.against}. There are too few examples to say how sure that is."
    outcome = "could be chance" if found.low <= 0 <= found.high else "is more than chance"
    return (
        f"{line}{found.against}. That {outcome}: over {found.pairs} {found.over}s, the 95% interval of the difference "
        f"is {size(found.low)} to {size(found.high)}."
    )
