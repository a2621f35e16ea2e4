"""How the warnings fared on held-out lives."""

from typing import Any

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools
from grindsense.model.context import sequences
from grindsense.training.fit.calibrate import true_passes_left


def life_scores(rows: pl.DataFrame, fresh: Bools, limit: float, *, rising: bool) -> dict[str, Any]:
    """Judged on the lives whose measured wear reached the limit.

    A verdict is late if the first pass at or past the limit was made before it came. Otherwise it wasted the whole
    passes that could still have been made, as a share of the life. "warning" is the first verdict that is not "fine".
    """
    truth = true_passes_left(rows["truth"].fill_null(np.nan).to_numpy(), fresh, limit, rising=rising)
    verdicts = {
        "warning": (rows["verdict"] != "fine").fill_null(False).to_numpy(),
        "dress_now": (rows["verdict"] == "dress now").fill_null(False).to_numpy(),
    }
    lives, unfinished, false_alarms = [], 0, 0
    for start, stop in sequences(fresh).tolist():
        if np.isnan(truth[start]):
            unfinished, false_alarms = unfinished + 1, false_alarms + bool(verdicts["dress_now"][start:stop].any())
            continue
        sound = int(np.ceil(truth[start]))
        life: dict[str, Any] = {"group": rows["group"][start], "passes": sound}
        for name, said in verdicts.items():
            early = np.flatnonzero(said[start : start + sound])
            life[name] = {"late": not len(early), "wasted": (sound - 1 - int(early[0])) / sound if len(early) else None}
        lives.append(life)

    def summary(name: str) -> dict[str, Any]:
        wasted = [life[name]["wasted"] for life in lives if not life[name]["late"]]
        return {"late": len(lives) - len(wasted), "wasted": float(np.mean(wasted)) if wasted else None}

    left, low, high = rows.select("passes_left", "passes_left_low", "passes_left_high").to_numpy().T
    judged = (truth > 0) & np.isfinite(left)
    return {
        "limit": limit,
        "lives": len(lives),
        "unfinished_lives": unfinished,
        "unfinished_told_to_dress": false_alarms,
        **{name: summary(name) for name in verdicts},
        "mae_passes": float(np.abs(left - truth)[judged].mean()) if judged.any() else None,
        "coverage": float(((low <= truth) & (truth <= high))[judged].mean()) if judged.any() else None,
        "per_life": lives,
    }
