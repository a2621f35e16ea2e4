"""The top of a training report: the verdict, the headline figures and the main table."""

from grindsense.core.errors import listing
from grindsense.report.advice import advice
from grindsense.report.blocks import Figure, Lead, Table, counted, decimal, number, percent
from grindsense.report.target import Target, targets_of
from grindsense.training.result import Result

_MOST_FIGURE_ROWS = 3


def lead(result: Result) -> Lead:
    metrics, targets, lines = result.metrics, targets_of(result), result.verdict
    banner = lines.pop(0) if metrics["simulated"] else ""
    cautions = [note["message"] for note in metrics["notes"] if note["level"] == "caution"]
    if result.examples.task.caution and metrics["validated"]:
        cautions.append(result.examples.task.caution.format(group=metrics["group"]))
    is_adapted = any("adaptation" in target.scores for target in targets)
    facts = [
        *["adapted"] * is_adapted,
        f"method {metrics['method']}",
        counted(metrics["examples"], "labelled example"),
        f"{counted(metrics['groups'], 'group')} by {metrics['group']}",
        counted(len(metrics["inputs"]), "input"),
        *([counted(metrics["folds"], "fold")] if metrics["validated"] else []),
    ]
    figures = {target.name: _figures(target) for target in targets[:_MOST_FIGURE_ROWS]}
    names = listing(result.examples.targets)
    return Lead(
        result.examples.task.title + f": {names}" * (names.lower() != metrics["task"]),
        facts,
        [line for line in lines if line not in cautions],
        cautions,
        banner,
        figures,
        advice(result) if not is_adapted else (),
    )


def baseline_name(target: Target) -> str:
    if target.examples.classes:
        return "the commonest class"
    return "age and settings alone" if target.result.metrics["has_clock"] else "a constant guess"


def _figures(target: Target) -> list[Figure]:
    scores, metrics = target.scores, target.result.metrics
    if not target.is_scored:
        sizes = [
            Figure("Labelled examples", f"{int(target.examples.scored(target.column).sum()):,}"),
            Figure("Features used", f"{metrics['features_used']:,}"),
        ]
        if not (found := scores.get("adaptation")):
            return sizes
        remark = "on held-out new data"
        errors = [Figure(f"{target.measure} {key}", target.error(found[key]), remark) for key in ("after", "before")]
        return errors + sizes
    parts = scores, scores["baseline"], scores.get("random_split", {})
    errors_found = [part.get("error") for part in parts]
    if target.examples.classes:
        measure, values = "Accuracy", [percent(None if error is None else 1 - error) for error in errors_found]
        last = Figure("Balanced accuracy", percent(scores["balanced_accuracy"]), "each class weighs the same")
    else:
        measure, values = target.measure, [target.error(error) for error in errors_found]
        last = Figure("90% interval", f"{scores['coverage']:.0%}", "of values inside")
    unscored = scores["unscored"]["examples"]
    without = f", without {unscored:,} of {unscored + scores['examples']:,} examples" * bool(unscored)
    return [
        Figure(measure, values[0], f"held out by {target.group}{without}"),
        Figure("Without sensors", values[1], baseline_name(target)),
        Figure("Random split", values[2], "which flatters"),
        last,
    ]


def score_table(result: Result) -> list[Table]:
    """Each target's score beside its baseline and its random split, if there are scores."""
    targets = [target for target in targets_of(result) if target.is_scored]
    if not targets:
        return []
    rows = []
    for target in targets:
        ways = {
            f"Held out by {target.group}": target.scores,
            f"No sensors: {baseline_name(target)}": target.scores["baseline"],
            "Random split": target.scores.get("random_split"),
        }
        for way, own in ways.items():
            if own and target.examples.classes:
                rest = [percent(own.get("balanced_accuracy")), number(own.get("log_loss"))]
                rows.append([target.name, way, percent(1 - own["error"]), percent(own["error"]), *rest])
            elif own:
                errors = [number(own[key], target.unit) for key in ("mae", "rmse")]
                rows.append([target.name, way, *errors, relative(own["rmae"]), decimal(own["r"]), decimal(own["r2"])])
    classes = ["Accuracy", "Error", "Balanced accuracy", "Log loss"]
    head = ["Target", "Scored", *(classes if result.examples.classes else ["MAE", "RMSE", "rMAE", "r", "R²"])]
    reading = "Expect the held-out score. A random split trains on each test row's neighbours, and so flatters."
    skip = int(len(targets) == 1)
    rows = [row[skip:] for row in rows]
    return [Table("The score and what stands beside it", reading, head[skip:], rows, words=2 - skip, wide=True)]


def relative(rmae: float | None) -> str:
    """rMAE divides by the mean, and has no meaning where that is near zero."""
    return "meaningless" if rmae is None else percent(rmae)
