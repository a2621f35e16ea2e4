"""What to do about a run's scores, where the verdict does not say."""

from grindsense.report.target import Target, targets_of
from grindsense.training.result import Result

_UNLIKE_GROUPS, _NEGLIGIBLE = 2, 0.1
_RECORD_MORE = "Record more of them"


def advice(result: Result) -> list[str]:
    """Each remedy once, however many targets call for it."""
    if not result.study.validated:
        return ["Train without --no-validate to learn how far to trust the model."]
    return list(dict.fromkeys(line for target in targets_of(result) for line in _remedies(target)))


def _remedies(target: Target) -> list[str]:
    if (score := target.metrics.score) is None:
        return []
    error, baseline, lines = score.error, score.baseline.error, []
    familiar = (target.metrics.random_split or score).error
    if error > max(_UNLIKE_GROUPS * familiar, _NEGLIGIBLE * baseline) and _UNLIKE_GROUPS * familiar < baseline:
        record = [_RECORD_MORE] * all(_RECORD_MORE not in line for line in target.result.verdict)
        tune = ["tune it to each with grindsense adapt"] * (not target.examples.task.has_lives)
        if remedy := ", or ".join(record + tune).capitalize():
            lines.append(f"The model does far worse on a new {target.group} than in a random split. {remedy}.")
    elif target.metrics.without_age:
        lines.append(f"Count {target.name} where you can. The sensors serve for a tool whose age is unknown.")
    elif error >= baseline and target.result.evaluation.has_clock:
        lines.append(f"For {target.name}, go by age and settings, or try other sensors.")
    elif error >= baseline:
        lines.append(f"Do not rely on {target.name} yet. Check the labels and the data, or try other sensors.")
    if life := target.metrics.life:
        if life.warning.late:
            lines.append('Even "dress soon" can come late. Set the limit short of the wear that does harm.')
        elif life.dress_now.late:
            lines.append('If a pass beyond the limit is costly, train with a lower --risk, or act on "dress soon".')
    return lines
