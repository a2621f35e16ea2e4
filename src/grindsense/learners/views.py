"""The sets of columns that learners look at: features, and views of their past or their surroundings."""

from collections.abc import Sequence

from grindsense.features.history import FROM_START, reads_past, split_view
from grindsense.frontends.rows import AGE, LIFE, NOTHING, RECENT, SINCE_START
from grindsense.frontends.time_scale import TimeScale
from grindsense.model.context import AGE_COLUMN, Context

_LEVELS = ("mean", "sd", "steady.mean", "steady.sd", "whole.mean", "whole.sd")
_BASIC = ("mean", "sd", "min", "max", "median", "slope", "peak_to_peak")
# A sensor's offset adds to these, and changes the second kind in a way that taring cannot undo.
_WITH_OFFSET = ("mean", "median", "min", "max", "p5", "p25", "p75", "p95")
_SPOILED_BY_OFFSET = ("rms", "zero_crossing_rate")

_RUNNING = tuple(f"{view}{rows}" for view in ("mean", "min", "max") for rows in (4, 16, 64))
_RELATIVE = (*(f"change{rows}" for rows in (1, 2, 4, 8, 16)), *(f"over_{view}" for view in _RUNNING))

_OF_THE_MOMENT = ("mean", "sd", "min", "max", "slope", "quarter1", "quarter2", "quarter3", "quarter4", "corr")
_FAR_OFF = ("mean", "sd", "mean_abs_diff", "mean_frequency", "mean_crossing_rate")

FROM_THE_START = ("tared", "fresh tool")


def levels_among(features: Sequence[str]) -> list[str]:
    """Each channel's mean and sd."""
    return _having(features, _LEVELS)


def common_views(context: Context, features: Sequence[str]) -> dict[str, list[str]]:
    """The views of every front end. One that this study cannot give is empty."""
    settings = context.setting_columns
    clock = [AGE_COLUMN, *(_viewed(settings, ["so_far"]) if context.has_lives else settings)] if context.clock else []
    has_past = bool(clock) and context.has_lives
    return {
        "plain": [*features, *settings],
        "history": [*features, *settings],
        "clock": clock,
        "age": [*features, *clock] if clock else [],
        "recent passes": [*features, *_viewed(features, ["mean12"]), *clock] if has_past else [],
        "fresh tool": [*_viewed(features, ["tare3"]), *clock] if has_past else [],
    }


def window_views(context: Context, features: Sequence[str]) -> dict[str, list[str]]:
    """The common views, and those that look at the windows before."""
    views, settings = common_views(context, features), context.setting_columns
    means = _having(features, ["mean"])
    relative, running = _viewed(means, _RELATIVE), _viewed(means, _RUNNING)
    offset = set(_having(features, _WITH_OFFSET + _SPOILED_BY_OFFSET))
    free = [name for name in views["plain"] if name not in offset]
    return views | {
        "history": views["plain"] + running + relative,
        "level history": _having(features, _BASIC) + settings + running + relative,
        "offset-free": free,
        "window": views["plain"],
        "tared": free + _viewed(_having(features, _WITH_OFFSET), ["tare3"]) + relative,
    }


def surrounding_columns(features: Sequence[str], scale: TimeScale) -> list[str]:
    """A timeline's columns: one window's outline, every feature just around it, and a few further off.

    Finer features scatter too much in one short window. Far off, a channel's level, spread, roughness and pitch do.
    """
    reaches, middle = scale.reaches, scale.reaches[len(scale.reaches) // 2]
    views = [*(f"{view}{reach}" for view in ("before", "step") for reach in reaches), f"sd_before{middle}"]
    if scale.ahead:
        views += [*dict.fromkeys(f"after{min(reach, scale.ahead)}" for reach in reaches), f"sd_after{middle}"]
    near = _viewed(features, [f"around{reaches[0]}"])
    return _having(features, _OF_THE_MOMENT) + near + _viewed(_having(features, _FAR_OFF), views)


def needs_of(columns: Sequence[str], context: Context) -> int:
    """What has to be known of a tool or a recording for these columns to mean what they did in training."""
    if context.clock is None:
        views = {split_view(name)[1] for name in columns if reads_past(name)}
        return SINCE_START if views & set(FROM_START) else RECENT if views else NOTHING
    if any(view and feature not in context.columns for feature, view, _ in map(split_view, columns)):
        return LIFE
    return AGE if AGE_COLUMN in columns else NOTHING


def _viewed(features: Sequence[str], views: Sequence[str]) -> list[str]:
    return [f"{feature}|{view}" for feature in features for view in views]


def _having(features: Sequence[str], stats: Sequence[str]) -> list[str]:
    return [name for name in features if name.rpartition(":")[2] in stats]
