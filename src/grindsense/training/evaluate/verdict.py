"""A run's metrics in plain sentences."""

from grindsense.core.errors import counted, listing
from grindsense.embedded.footprint import kilobytes
from grindsense.training.evaluate.metrics import (
    Adaptation,
    BudgetCost,
    ClassScore,
    Comparison,
    LifeScore,
    Metrics,
    NumberScore,
    TargetMetrics,
    WithoutAge,
)
from grindsense.training.evaluate.timeline_verdict import time_scale_line, timeline_lines

_ADDS_NOTHING, _WORSE = 0.95, 1.05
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
            lines += life_lines(target.life, target.unit)
        if target.comparison:
            lines.append(_comparison_line(target.comparison))
        if scored := [(one.window_s, one.errors.error) for one in target.windows or () if one.errors]:
            errors = (f"{_error(error, name, metrics)} at {window_s:.3g} s" for window_s, error in scored)
            lines.append(f"With windows of other lengths, the error for {name} is {listing(errors)}.")
        if target.adaptation:
            lines += _adaptation_lines(name, target.adaptation, metrics)
    if metrics.time_scale:
        lines.append(time_scale_line(metrics.time_scale))
    if metrics.recognition:
        lines.append(
            f"The {metrics.per} is recognised in {1 - metrics.recognition.error:.1%} of the windows with contact."
        )
    if metrics.budget:
        lines.append(_budget_line(metrics.budget, metrics))
    return lines + [note.message for note in metrics.notes if note.level == "caution"]


def amount(value: float, unit: str = "") -> str:
    """Three significant digits, or whole units from a thousand on."""
    digits = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 or not value else f"{value:#.3g}".removesuffix(".")
    return f"{digits} {unit}".strip()


def _held_out(metrics: Metrics) -> str:
    return f"In cross-validation by {metrics.group} ({metrics.groups} groups)"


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
        lines.append("So the interval is too narrow, because the groups differ widely. Record more of them.")
    if target.without_age:
        lines.append(_without_age_line(name, target.without_age))
    elif error > _WORSE * baseline:
        lines.append(f"For {name}, the model is worse than {without}.")
    elif error >= _ADDS_NOTHING * baseline:
        lines.append(f"The sensors add nothing to {without} for {name}.")
    elif metrics.has_clock:
        lines.append(
            f"The sensors beat the clock: the error is {1 - error / baseline:.0%} lower than by age and settings."
        )
    if target.random_split:
        lines.append(_random_split_line(amount(target.random_split.error, unit), amount(error, unit), target))
    return lines


def _class_lines(name: str, score: ClassScore, target: TargetMetrics, metrics: Metrics) -> list[str]:
    baseline = score.baseline.error
    lines = [
        f"{_held_out(metrics)}, {name} is right for {score.accuracy:.1%} of {score.examples:,} examples, "
        f"against {1 - baseline:.1%} for always naming the commonest class." + _unscored(target, metrics)
    ]
    if target.timeline:
        wrong, stretches = timeline_lines(name, target.timeline, baseline)
        lines = [f"{_held_out(metrics)}, {wrong}", stretches]
    if score.error >= _ADDS_NOTHING * baseline:
        lines.append("The sensors add nothing to that guess.")
    if target.random_split:
        lines.append(_random_split_line(f"{1 - target.random_split.error:.1%}", f"{score.accuracy:.1%}", target))
    return lines


def random_split_flatters(target: TargetMetrics) -> bool:
    return bool(target.score and target.random_split and target.random_split.error < target.score.error)


def _random_split_line(shown: str, held_out: str, target: TargetMetrics) -> str:
    if random_split_flatters(target) and shown != held_out:
        return f"A random split, which flatters, would have shown {shown}."
    return f"A random split would have shown {shown}, which is no better."


def _budget_line(budget: BudgetCost, metrics: Metrics) -> str:
    flash, limit, ram = map(kilobytes, (budget.flash_bytes, budget.limit_bytes, budget.ram_bytes))
    ram += f" of the {kilobytes(budget.ram_limit_bytes)}" if budget.ram_limit_bytes else ""
    line = f"On a {budget.processor} it needs at most {flash} of the {limit} of flash, and {ram} of RAM."
    for name, error in budget.error.items():
        within, without = _error(error, name, metrics), _error(budget.unconstrained_error[name], name, metrics)
        line += f" The error for {name} is {within} within the budget, and {without} without one."
    return line


def _comparison_line(comparison: Comparison) -> str:
    smallest = next(one for one in comparison.sets if one.name == comparison.smallest)
    return (
        f'The smallest set of sensors that is as good as the best, as far as these data show, is "{smallest.name}": '
        f"{listing(smallest.sensors)}."
    )


def _without_age_line(name: str, found: WithoutAge) -> str:
    error, guess = amount(found.error_passes), amount(found.baseline_passes)
    worth = "tell" if found.error_passes < _ADDS_NOTHING * found.baseline_passes else "do not tell"
    return (
        f"But {name} is only the tool's age in another unit, so no sensor can do better. From one pass alone, the "
        f"sensors {worth} the age: they are off by {error} passes (RMSE), against {guess} for a constant guess."
    )


def life_lines(life: LifeScore, unit: str) -> list[str]:
    limit, now = f"{life.limit:g} {unit}".strip(), life.dress_now
    needless = (
        f" It came needlessly in {life.unfinished_told_to_dress} of {life.unfinished_lives} that stayed short of that."
        if life.unfinished_lives
        else ""
    )
    if not life.lives:
        return [f'No life reached the limit of {limit}, so "dress now" could not be late.{needless}']
    lives = counted(life.lives, "life", "lives")
    line = f'"Dress now" came in time in {life.lives - now.late} of {lives} that reached {limit}'
    line += "." if now.wasted is None else f", with {now.wasted:.0%} of the life left on average."
    line += needless
    if now.late:
        line += f' "Dress soon" came in time in {life.lives - life.warning.late} of {life.lives}.'
    if life.mae_passes is None:
        return [line]
    countdown = f"The passes left are off by {amount(life.mae_passes)} on average"
    if life.clock_mae_passes is not None:
        countdown += f", against {amount(life.clock_mae_passes)} for counting down from the usual life"
    return [line, f"{countdown}."]


def _adaptation_lines(name: str, found: Adaptation, metrics: Metrics) -> list[str]:
    before, after = _error(found.before, name, metrics), _error(found.after, name, metrics)
    if not found.tested:
        remedy = ', or correct one tool with the column "measured"' * metrics.has_clock
        return [
            f"The new examples are too few to test a change on, so the model for {name} is unchanged (error {before}). "
            f"Give more of them{remedy}."
        ]
    if not found.changed:
        return [
            f"The new recordings gave no evidence of a better model for {name}, so it is unchanged (error {before})."
        ]
    change = f"stayed at {before}" if before == after else f"went from {before} to {after}"
    lines = [f"On held-out parts of the new recordings, the error for {name} {change}."]
    if before == after:
        lines[0] += " The model has learned from them, but they show no gain."
    if found.forgot and found.remembered_before is not None and found.remembered_after is not None:
        was, now = _error(found.remembered_before, name, metrics), _error(found.remembered_after, name, metrics)
        lines.append(
            f"But it got worse on the training rows that it remembers, from {was} to {now}. Keep the old model for "
            "work like that, or train on all the data."
        )
    return lines
