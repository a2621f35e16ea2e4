"""The sets of columns that learners look at: features, and views of their past."""

from collections.abc import Sequence

from grindsense.features.history import split_view
from grindsense.monitor.context import AGE_COLUMN, Context
from grindsense.monitor.model import Front
from grindsense.monitor.rows import AGE, LIFE, NOTHING
from grindsense.monitor.table import Table
from grindsense.monitor.windows import Windows

_LEVELS = ("mean", "sd", "steady.mean", "steady.sd", "whole.mean", "whole.sd")
_RECENT = (
    *(f"change{rows}" for rows in (1, 2, 4, 8, 16)),
    *(f"{view}{rows}" for view in ("mean", "over_min", "over_max") for rows in (4, 16, 64)),
)


def levels_of(front: Front, features: Sequence[str]) -> list[str]:
    """Each channel's mean and sd, or all of a table's columns."""
    return [name for name in features if isinstance(front, Table) or name.rpartition(":")[2] in _LEVELS]


def views_of(front: Front, context: Context, features: Sequence[str]) -> dict[str, list[str]]:
    """A view that this kind of data cannot give is empty."""
    settings, levels = context.setting_columns, levels_of(front, features)
    plain = [*features, *settings]
    recent = _viewed(levels, _RECENT) if isinstance(front, Windows) else []
    tared = _viewed(levels, ["tare3"]) if recent else []
    clock = [AGE_COLUMN, *(_viewed(settings, ["so_far"]) if context.has_lives else settings)] if context.clock else []
    life = _viewed(features, ["tare3"]) if clock and context.has_lives else []
    return {
        "plain": plain,
        "history": plain + recent,
        "tared": plain + recent + tared if tared else [],
        "tared levels": tared + [name for name in levels if name.endswith("sd")] + settings if tared else plain,
        "clock": clock,
        "life": list(dict.fromkeys(plain + life + clock)) if clock else [],
    }


def needs_of(columns: Sequence[str], context: Context) -> int:
    """What has to be known of a tool for these columns to mean what they did in training."""
    if context.clock is None:
        return NOTHING
    if any(view and feature not in context.columns for feature, view, _ in map(split_view, columns)):
        return LIFE
    return AGE if AGE_COLUMN in columns else NOTHING


def _viewed(features: Sequence[str], views: Sequence[str]) -> list[str]:
    return [f"{feature}|{view}" for feature in features for view in views]
