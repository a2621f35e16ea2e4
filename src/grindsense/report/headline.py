"""The top of a training report: the verdict, the headline figures and the main table."""

from grindsense.core.errors import counted, listing
from grindsense.report.advice import advice
from grindsense.report.blocks import Figure, Lead, Table, decimal, number, percent
from grindsense.report.target import Target, targets_of
from grindsense.report.timelines import timeline_figures
from grindsense.training.data.windows import CONTACT_MARGIN_S
from grindsense.training.evaluate.metrics import ClassScore, Errors, NumberErrors
from grindsense.training.evaluate.verdict import random_split_flatters
from grindsense.training.result import Result

_MOST_FIGURE_ROWS = 3


def lead(result: Result) -> Lead:
    metrics, targets, lines = result.evaluation, targets_of(result), result.verdict
    banner = lines.pop(0) if metrics.simulated else ""
    cautions = [note.message for note in metrics.notes if note.level == "caution"]
    if result.examples.task.caution and metrics.validated:
        cautions.append(result.examples.task.caution.format(group=metrics.group))
    is_adapted = any(target.metrics.adaptation for target in targets)
    facts = [
        *["adapted"] * is_adapted,
        f"method {metrics.method}",
        counted(metrics.examples, "labelled example"),
        f"{counted(metrics.groups, 'group')} by {metrics.group}",
        counted(len(metrics.inputs), "input"),
        *([counted(metrics.folds, "fold")] if metrics.folds else []),
    ]
    figures = {target.name: _figures(target) for target in targets[:_MOST_FIGURE_ROWS]}
    names = listing(result.examples.targets)
    return Lead(
        result.examples.task.title + f": {names}" * (names.lower() != metrics.task),
        facts,
        [line for line in lines if line not in cautions],
        cautions,
        banner,
        figures,
        advice(result) if not is_adapted else (),
        _scored_rule(targets[0]) if targets[0].is_scored else "",
    )


def _scored_rule(target: Target) -> str:
    examples, rows = target.examples, target.result.predictions
    if target.metrics.timeline:
        return (
            "These figures compare the timeline of predictions.csv with the index's stretches, over all the time that "
            "has both. The scores of windows further down count the rows in which scored is true."
        )
    conditions = ["are labelled" if examples.classes else "have a measurement", "are not bad data"]
    if examples.signals and examples.task.labels == "signal":
        conditions.append(f"lie in contact with the work, or within {CONTACT_MARGIN_S:g} s of it")
    elif examples.signals and examples.task.working_spans:
        conditions.append("lie where the tool works")
    return (
        f"These figures count the rows of predictions.csv in which scored is true: {rows['scored'].sum():,} of "
        f"{len(rows):,}. Those {', '.join(conditions[:-1])} and {conditions[-1]}, whatever else their status says."
    )


def baseline_name(target: Target) -> str:
    if target.examples.classes:
        return "the commonest class"
    return "age and settings alone" if target.result.evaluation.has_clock else "a constant guess"


def _figures(target: Target) -> list[Figure]:
    found, score, metrics = target.metrics, target.metrics.score, target.result.evaluation
    if score is None:
        sizes = [
            Figure("Labelled examples", f"{int(target.examples.scored(target.column).sum()):,}"),
            Figure("Features used", f"{metrics.features_used:,}"),
        ]
        if not found.adaptation:
            return sizes
        errors = {"after": found.adaptation.after, "before": found.adaptation.before}
        remark = "on held-out new data"
        return [
            Figure(f"{target.measure} {when}", target.error(error), remark) for when, error in errors.items()
        ] + sizes
    if found.timeline:
        return timeline_figures(found.timeline, target.group)
    beside = [score.error, score.baseline.error, found.random_split.error if found.random_split else None]
    if isinstance(score, ClassScore):
        measure, values = "Accuracy", [percent(None if error is None else 1 - error) for error in beside]
        last = Figure("Balanced accuracy", percent(score.balanced_accuracy), "each class weighs the same")
    else:
        measure, values = target.measure, [target.error(error) for error in beside]
        last = Figure("90% interval", f"{score.coverage:.0%}", "of values inside")
    flatters = random_split_flatters(found) and values[2] != values[0]
    unscored = found.unscored.examples if found.unscored else 0
    without = f", without {unscored:,} of {unscored + score.examples:,} examples" if unscored else ""
    return [
        Figure(measure, values[0], f"held out by {target.group}{without}"),
        Figure("Without sensors", values[1], baseline_name(target)),
        Figure("Random split", values[2], "which flatters" if flatters else "no better" * bool(found.random_split)),
        last,
    ]


def score_table(result: Result) -> list[Table]:
    """Each target's score beside its baseline and its random split, if there are scores."""
    targets, rows = targets_of(result), []
    for target in targets:
        if (score := target.metrics.score) is None:
            return []
        ways = {
            f"Held out by {target.group}": score,
            f"No sensors: {baseline_name(target)}": score.baseline,
            "Random split": target.metrics.random_split,
        }
        rows += [[target.name, way, *_cells(errors, target.unit)] for way, errors in ways.items() if errors]
    classes = ["Accuracy", "Error", "Balanced accuracy", "Log loss"]
    head = ["Target", "Scored", *(classes if result.examples.classes else ["MAE", "RMSE", "rMAE", "r", "R²"])]
    reading = "Expect the held-out score."
    if any(target.metrics.random_split for target in targets):
        reading += " A random split trains on each test row's neighbours, and so can flatter."
    skip = int(len(targets) == 1)
    rows = [row[skip:] for row in rows]
    return [Table("The score and what stands beside it", reading, head[skip:], rows, words=2 - skip, wide=True)]


def _cells(errors: Errors, unit: str) -> list[str]:
    if isinstance(errors, NumberErrors):
        sizes = [number(errors.mae, unit), number(errors.rmse, unit)]
        return [*sizes, relative(errors.rmae), decimal(errors.r), decimal(errors.r2)]
    balanced, loss = (errors.balanced_accuracy, errors.log_loss) if isinstance(errors, ClassScore) else (None, None)
    return [percent(1 - errors.error), percent(errors.error), percent(balanced), number(loss)]


def relative(rmae: float | None) -> str:
    """rMAE divides by the mean, and has no meaning where that is near zero."""
    return "meaningless" if rmae is None else percent(rmae)
