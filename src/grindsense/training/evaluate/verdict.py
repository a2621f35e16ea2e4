"""A run's metrics in plain sentences."""

from typing import Any

from grindsense.core.errors import listing
from grindsense.embedded.footprint import kilobytes

_ADDS_NOTHING = 0.95
_LEAST_COVERAGE = 0.8


def verdict(metrics: dict[str, Any]) -> list[str]:
    """The scores first, then the cautions. The report and the command line both lead with these."""
    lines = []
    if metrics["simulated"]:
        lines.append("The data is simulated, so these figures are no evidence of accuracy on real tools.")
    if not metrics["validated"] and not any("adaptation" in own for own in metrics["targets"].values()):
        lines.append("The model is fitted, but has no score on held-out groups.")
    for name, scores in metrics["targets"].items():
        if "error" in scores:
            describe = _class_lines if "classes" in scores else _number_lines
            first, *rest = describe(name, scores, metrics)
            lines += [first + _unscored(scores, metrics), *rest]
        if "life" in scores:
            lines.append(_life_line(scores["life"], scores["unit"]))
        if "comparison" in scores:
            lines.append(f"The smallest set of sensors within noise of the best is {scores['comparison']['smallest']}.")
        if "adaptation" in scores:
            lines.append(_adaptation_line(name, scores["adaptation"], metrics["error_is"], scores["unit"]))
    if "error" in (recognition := metrics.get("recognition", {})):
        lines.append(
            f"The {metrics['per']} is recognised rightly in {1 - recognition['error']:.1%} of working windows."
        )
    if "budget" in metrics:
        lines.append(_budget_line(metrics["budget"], metrics))
    return lines + [note["message"] for note in metrics["notes"] if note["level"] == "caution"]


def amount(value: float, unit: str = "") -> str:
    """Three significant digits, or whole units from a thousand on."""
    digits = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 or not value else f"{value:#.3g}".removesuffix(".")
    return f"{digits} {unit}".strip()


def _held_out(metrics: dict[str, Any]) -> str:
    return f"Held out by {metrics['group']} ({metrics['groups']} groups)"


def _unscored(scores: dict[str, Any], metrics: dict[str, Any]) -> str:
    count, groups = scores["unscored"]["examples"], scores["unscored"]["groups"]
    if not count:
        return ""
    whole = f", among them all of {metrics['group']} {listing(groups)}" if groups else ""
    return f" That leaves out {count:,} of {count + scores['examples']:,} examples as bad data{whole}."


def _number_lines(name: str, scores: dict[str, Any], metrics: dict[str, Any]) -> list[str]:
    kind, unit = metrics["error_is"], scores["unit"]
    error, baseline = scores["error"], scores["baseline"]["error"]
    without = "the tool's age and settings alone" if metrics["has_clock"] else "a constant guess"
    lines = [
        f"{_held_out(metrics)}, {name} is off by {amount(error, unit)} ({kind.upper()}), against "
        f"{amount(baseline, unit)} for {without}. The 90% interval held {scores['coverage']:.0%} of the measurements."
    ]
    if scores["coverage"] < _LEAST_COVERAGE:
        lines.append("So the interval is too narrow: the groups differ more than so few can show. Record more of them.")
    if error >= _ADDS_NOTHING * baseline:
        lines.append(f"The sensors add nothing to {without} for {name}.")
    if "random_split" in scores:
        lines.append(
            f"A random split, which flatters, would have shown {amount(scores['random_split']['error'], unit)}."
        )
    return lines


def _class_lines(name: str, scores: dict[str, Any], metrics: dict[str, Any]) -> list[str]:
    baseline = scores["baseline"]["error"]
    lines = [
        f"{_held_out(metrics)}, {name} is right for {scores['accuracy']:.1%} of {scores['examples']:,} examples, "
        f"against {1 - baseline:.1%} for always naming the commonest class."
    ]
    if scores["error"] >= _ADDS_NOTHING * baseline:
        lines.append("The sensors add nothing to that guess.")
    if "random_split" in scores:
        lines.append(f"A random split, which flatters, would have shown {1 - scores['random_split']['error']:.1%}.")
    return lines


def _budget_line(budget: dict[str, Any], metrics: dict[str, Any]) -> str:
    flash, limit, ram = (kilobytes(budget[f"{key}_bytes"]) for key in ("flash", "limit", "ram"))
    line = f"On a Cortex-M4F it needs at most {flash} of the {limit} of flash, and {ram} of RAM."
    for name in budget["error"]:
        within, without = (
            f"{error:.1%}" if metrics["error_is"] == "error" else amount(error, metrics["targets"][name]["unit"])
            for error in (budget["error"][name], budget["unconstrained_error"][name])
        )
        line += f" The error for {name} is {within} within the budget, and {without} without one."
    return line


def _life_line(life: dict[str, Any], unit: str) -> str:
    limit = f"{life['limit']:g} {unit}".strip()
    needless = (
        f' Of {life["unfinished_lives"]} that never reached it, {life["unfinished_told_to_dress"]} got "dress now".'
        if life["unfinished_lives"]
        else ""
    )
    if not life["lives"]:
        return f"No held-out life reached the limit of {limit}, so no warning could be late.{needless}"
    parts = []
    for key, name in (("warning", "the first warning"), ("dress_now", '"dress now"')):
        early = (
            "" if life[key]["wasted"] is None else f" and otherwise left {life[key]['wasted']:.0%} of the life unused"
        )
        parts.append(f"{name} came late in {life[key]['late']}{early}")
    return f"Of {life['lives']} held-out lives that reached {limit}, {'; '.join(parts)}.{needless}"


def _adaptation_line(name: str, adaptation: dict[str, Any], kind: str, unit: str) -> str:
    before, after = (
        f"{adaptation[key]:.1%}" if kind == "error" else amount(adaptation[key], unit) for key in ("before", "after")
    )
    if not adaptation["changed"]:
        return f"The new recordings gave no evidence of a better model for {name}, so it is unchanged (error {before})."
    return f"On held-out parts of the new recordings, the error for {name} went from {before} to {after}."
