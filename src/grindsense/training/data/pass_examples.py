"""Examples for wear: a row for each pass."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Floats
from grindsense.frontends.passes import Passes
from grindsense.frontends.rows import FeatureRows
from grindsense.monitor.entries import passes_of
from grindsense.parallel.threads import each
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.training.data.examples import Described, Facts
from grindsense.training.data.notes import Note
from grindsense.training.data.pass_front import pass_features
from grindsense.training.data.trials import Trial


def describe_passes(study: Study, preset: Preset, front: Passes, trials: Sequence[Trial], y: Floats) -> Described:
    """Where a file holds several passes, its label belongs to the last."""
    done = each(partial(_describe, study, front, pass_features(front, preset), y), trials, "Describing")
    pieces = sorted((piece for own in done for piece in own), key=lambda piece: piece[1].origin[0])
    rows = FeatureRows.joined([piece[0] for piece in pieces])
    if np.isinf(front.longest_s):
        front = front.but(longest_s=float(np.nanmax(rows.end_s - rows.start_s)))
    return Described(
        front,
        rows,
        Facts.joined([piece[1] for piece in pieces]),
        study.target,
        ("",) * len(study.target),
        [note for piece in pieces for note in piece[3]],
        {int(piece[1].origin[0]): piece[2] for piece in pieces},
    )


def _describe(
    study: Study, front: Passes, features: list[str], y: Floats, trial: Trial
) -> list[tuple[FeatureRows, Facts, list[Samples], list[Note]]]:
    pieces, found = [], passes_of(front, trial.recordings, trial.stretches, trial.name, split=study.split)
    for stretch, passes in zip(trial.stretches, found, strict=True):
        for number, files in enumerate(passes, 1):
            row, cleaned = front.describe(files, features)
            subject = trial.name if len(passes) == 1 else f"pass {number} of {trial.name}"
            notes = []
            if row.bad[0]:
                notes = [Note("left out", "bad-data", subject, f"{row.commonest_reason(front.channels)}.")]
            elif not all(one.phases.clear for one in cleaned):
                notes = [
                    Note("finding", "phases", subject, "It has no clear entry or exit, so a fixed share stands in.")
                ]
            is_last = trial.is_last and number == len(passes)
            label = y[[stretch.row]] if is_last else np.full((1, y.shape[1]), np.nan)
            pieces.append((row, Facts.of(np.array([stretch.row]), trial.name, label), files, notes))
    return pieces
