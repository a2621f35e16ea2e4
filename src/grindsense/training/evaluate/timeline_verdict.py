"""A timeline's score and time scale in plain sentences."""

from grindsense.training.evaluate.metrics import ChosenScale, TimelineScore

_WORTH_TELLING = 0.005


def timeline_lines(name: str, score: TimelineScore, baseline: float) -> list[str]:
    """The first goes on from "In cross-validation ...,". `baseline` is the error of naming the commonest class."""
    wrong = (
        f"{name} is wrong for {score.wrong_share:.1%} of the {score.scored_s:,.0f} s that are labelled, against "
        f"{baseline:.1%} for always naming the commonest class."
    )
    if score.unestimated_s > _WORTH_TELLING * score.scored_s:
        wrong += f" That leaves out {score.unestimated_s:,.1f} s in gaps or bad data."
    stretches = (
        f"Of {score.true_stretches:,} true stretches, it missed {score.missed:,}. "
        f"Of the {score.estimated_stretches:,} that it found, {score.invented:,} never happened."
    )
    if score.median_offset_s is not None and score.p90_offset_s is not None:
        stretches += (
            f" Half of the changes are placed within {score.median_offset_s:.2g} s, "
            f"and nine in ten within {score.p90_offset_s:.2g} s."
        )
    return [wrong, stretches]


def time_scale_line(scale: ChosenScale) -> str:
    wait = f"{scale.delay_s:.3g} s after its window ends" if scale.delay_s else "as its window ends"
    return (
        f"The median stretch lasts {scale.median_stretch_s:.3g} s. The model reads a window of {scale.window_s:.3g} s "
        f"every {scale.hop_s:.3g} s, and looks {scale.back_s:.3g} s back and {scale.ahead_s:.3g} s ahead. "
        f"An estimate comes {wait}."
    )
