"""A run's metrics in plain sentences."""

from grindsense.core.errors import listing
from grindsense.embedded.footprint import kilobytes
from grindsense.training.evaluate.metrics import (
    Adaptation,
    BudgetCost,
    ClassScore,
    LifeScore,
    Metrics,
    NumberScore,
    TargetMetrics,
)

_ADDS_NOTHING = 0.95
_LEAST_COVERAGE = 0.8


def verdict(metrics: Metrics) -> list[str]:
    """The scores first, then the cautions. The report and the command line both lead with these."""
    lines = []
    if metrics.simulated:
        lines.append("The data is simulated, so these figures are no evidence of accuracy on real tools.")
    if not metrics.validated and not any(target.adaptation for target in metrics.targets.values()):
        lines.append("The model is fitted, but has no score on held-out groups.")
    for name, target in metrics.targets.items():
        if isinstance(target.score, ClassScore):
            lines += _class_lines(name, target.score, target, metrics)
        elif target.score:
            lines += _number_lines(name, target.score, target, metrics)
        if target.life:
            lines.append(life_line(target.life, target.unit))
        if target.comparison:
            lines.append(f"The smallest set of sensors within noise of the best is {target.comparison.smallest}.")
        if target.adaptation:
            lines.append(_adaptation_line(name, target.adaptation, metrics))
    if metrics.recognition:
        lines.append(
            f"The {metrics.per} is recognised rightly in {1 - metrics.recognition.error:.1%} of working windows."
        )
    if metrics.budget:
        lines.append(_budget_line(metrics.budget, metrics))
    return lines + [note.message for note in metrics.notes if note.level == "caution"]


def amount(value: float, unit: str = "") -> str:
    """Three significant digits, or whole units from a thousand on."""
    digits = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 or not value else f"{value:#.3g}".removesuffix(".")
    return f"{digits} {unit}".strip()


def _held_out(metrics: Metrics) -> str:
    return f"Held out by {metrics.group} ({metrics.groups} groups)"


def _error(error: float, name: str, metrics: Metrics) -> str:
    return f"{error:.1%}" if metrics.error_is == "error" else amount(error, metrics.targets[name].unit)


def _unscored(target: TargetMetrics, metrics: Metrics) -> str:
    if not (target.score and target.unscored and target.unscored.examples):
        return ""
    count, groups = target.unscored.examples, target.unscored.groups
    whole = f", among them all of {metrics.group} {listing(groups)}" if groups else ""
    return f" That leaves out {count:,} of {count + target.score.examples:,} examples as bad data{whole}."


def _number_lines(name: str, score: NumberScore, target: TargetMetrics, metrics: Metrics) -> list[str]:
    kind, unit = metrics.error_is, target.unit
    error, baseline = score.error, score.baseline.error
    without = "the tool's age and settings alone" if metrics.has_clock else "a constant guess"
    lines = [
        f"{_held_out(metrics)}, {name} is off by {amount(error, unit)} ({kind.upper()}), against "
        f"{amount(baseline, unit)} for {without}. The 90% interval held {score.coverage:.0%} of the measurements."
        + _unscored(target, metrics)
    ]
    if score.coverage < _LEAST_COVERAGE:
        lines.append("So the interval is too narrow: the groups differ more than so few can show. Record more of them.")
    if error >= _ADDS_NOTHING * baseline:
        lines.append(f"The sensors add nothing to {without} for {name}.")
    if target.random_split:
        lines.append(f"A random split, which flatters, would have shown {amount(target.random_split.error, unit)}.")
    return lines


def _class_lines(name: str, score: ClassScore, target: TargetMetrics, metrics: Metrics) -> list[str]:
    baseline = score.baseline.error
    lines = [
        f"{_held_out(metrics)}, {name} is right for {score.accuracy:.1%} of {score.examples:,} examples, "
        f"against {1 - baseline:.1%} for always naming the commonest class." + _unscored(target, metrics)
    ]
    if score.error >= _ADDS_NOTHING * baseline:
        lines.append("The sensors add nothing to that guess.")
    if target.random_split:
        lines.append(f"A random split, which flatters, would have shown {1 - target.random_split.error:.1%}.")
    return lines


def _budget_line(budget: BudgetCost, metrics: Metrics) -> str:
    flash, limit, ram = map(kilobytes, (budget.flash_bytes, budget.limit_bytes, budget.ram_bytes))
    line = f"On a Cortex-M4F it needs at most {flash} of the {limit} of flash, and {ram} of RAM."
    for name, error in budget.error.items():
        within, without = _error(error, name, metrics), _error(budget.unconstrained_error[name], name, metrics)
        line += f" The error for {name} is {within} within the budget, and {without} without one."
    return line


def life_line(life: LifeScore, unit: str) -> str:
    limit = f"{life.limit:g} {unit}".strip()
    needless = (
        f' Of {life.unfinished_lives} that never reached it, {life.unfinished_told_to_dress} got "dress now".'
        if life.unfinished_lives
        else ""
    )
    if not life.lives:
        return f"No held-out life reached the limit of {limit}, so no warning could be late.{needless}"
    parts = []
    for timing, name in ((life.warning, "the first warning"), (life.dress_now, '"dress now"')):
        early = "" if timing.wasted is None else f" and otherwise left {timing.wasted:.0%} of the life unused"
        parts.append(f"{name} came late in {timing.late}{early}")
    return f"Of {life.lives} held-out lives that reached {limit}, {'; '.join(parts)}.{needless}"


def _adaptation_line(name: str, adaptation: Adaptation, metrics: Metrics) -> str:
    before, after = _error(adaptation.before, name, metrics), _error(adaptation.after, name, metrics)
    if not adaptation.changed:
        return f"The new recordings gave no evidence of a better model for {name}, so it is unchanged (error {before})."
    return f"On held-out parts of the new recordings, the error for {name} went from {before} to {after}."
