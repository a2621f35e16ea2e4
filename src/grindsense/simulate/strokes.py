"""Where a rotary tool goes in one pass of each activity. Lengths are in mm, in the workpiece's frame."""

import math
from collections.abc import Callable
from dataclasses import dataclass

Point = tuple[float, float, float]

LENGTH_MM = 305.0
WIDTH_MM = 89.0
DOWEL_MM = 12.7
SLICE_MM = 6.35
GROOVE_MM = 3.175
CHAMFER_MM = 12.7
DIGITS = (
    "10 01 03 14 24 33 31 20 10",
    "13 24 20",
    "03 14 24 33 00 30",
    "04 24 33 22 12 22 31 20 00",
    "20 24 01 31",
    "34 04 02 22 31 20 00",
    "24 13 01 10 20 31 22 12 01",
    "04 34 10",
    "12 03 14 24 33 22 12 01 10 20 31 22",
    "33 24 14 03 12 22 33 31 20 10",
)
"""Each digit as one stroke through the column and row of a 4 x 5 grid."""


@dataclass(frozen=True)
class Stroke:
    """`points` start on the surface and go on through the wood. `angles_deg` are roll, pitch and yaw."""

    points: list[Point]
    angles_deg: Point
    feed_mm_s: float


def _cut(count: int, depth: float) -> Stroke:
    """Plunge through a dowel that lies along y, and a little beyond."""
    y = SLICE_MM * (1 + count % 40)
    return Stroke([(0, y, 0), (0, y, -DOWEL_MM - depth)], (90, 0, 0), 3)


def _engrave(count: int, depth: float) -> Stroke:
    """The digits 0 to 9, 12 x 20 mm each, in rows, with the tool held like a pen."""
    left, bottom = 20 + 27 * (count % 10), 8 + 26 * (count // 10 % 3)
    points = [
        (left + 4.0 * int(x), bottom + 5.0 * int(y), -0.8 * depth) for x, y in map(tuple, DIGITS[count % 10].split())
    ]
    return Stroke([(*points[0][:2], 0), *points], (35, 0, 0), 10)


def _route(count: int, depth: float) -> Stroke:
    """A groove across the lumber's width."""
    x, z = 12.5 + 10 * (count % 29), -GROOVE_MM * depth
    return Stroke([(x, 0, 0), (x, 0, z), (x, WIDTH_MM, z)], (0, 0, 0), 12)


def _sand(count: int, depth: float) -> Stroke:
    """One top edge, two steps on and one back. Each lap of the four edges widens the chamfer, up to its size."""
    edge = count % 4
    x, y = ((0, 0), (LENGTH_MM, 0), (LENGTH_MM, WIDTH_MM), (0, WIDTH_MM))[edge]
    dx, dy = ((1, 0), (0, 1), (-1, 0), (0, -1))[edge]
    length = WIDTH_MM if edge % 2 else LENGTH_MM
    inset = CHAMFER_MM / math.sqrt(8) * (count // 4 % 8 + depth) / 8
    steps = round(length / 30)
    along = [length * (step + on) / steps for step in range(steps - 1) for on in (0, 2)]
    points = [(x + dx * s - dy * inset, y + dy * s + dx * inset, -inset) for s in along]
    return Stroke([(x, y, 0), *points], (-45, 0, (0, 90, 180, -90)[edge]), 60)


STROKES: dict[str, Callable[[int, float], Stroke]] = {"cut": _cut, "engrave": _engrave, "route": _route, "sand": _sand}
"""By activity: the stroke after `count` earlier passes, at `depth` times the usual depth."""
