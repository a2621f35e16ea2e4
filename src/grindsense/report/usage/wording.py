"""How the report writes times and groups."""

from grindsense.report.blocks import NO_VALUE, number
from grindsense.usage.result import Usage
from grindsense.usage.survey import Group
from grindsense.usage.tally import Tally

ALL = "All"
_UNITS = (("h", 3600), ("min", 60), ("s", 1))


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit in which this time reads best, and its seconds."""
    return next((unit for unit in _UNITS if seconds >= 2 * unit[1]), _UNITS[-1])


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NO_VALUE
    unit, length_s = time_unit(seconds)
    return number(round(seconds, 6) / length_s, unit)


def share(part: float, whole: float) -> str:
    return NO_VALUE if not whole else f"{part / whole:.1%}" if 0 < part < 0.095 * whole else f"{part / whole:.0%}"


def cells_of(group: Group) -> list[str]:
    return [NO_VALUE if value is None else value for value in group] or [ALL]


def named(usage: Usage) -> dict[str, Tally]:
    """The tallies by their groups' names."""
    return {" · ".join(cells_of(group)): tally for group, tally in usage.tallies.items()}


def unit_of(usage: Usage, target: str) -> str:
    return next(head.unit for head in usage.plan.model.heads if head.target == target) if usage.plan.model else ""
