"""Motion for a robot that gathers training data: straight moves from rest to rest, with trapezoidal speed.

A move covers the share s(t) of the line between two poses. Its top rate s' and its s'' are the smallest that the
linear and the angular limits allow, so both hold at every instant, and so does every difference of samples.
"""

import math

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError, listing, suggestion
from grindsense.simulate.arguments import at_least, generator
from grindsense.simulate.strokes import STROKES

ACTIVITIES = tuple(STROKES)
POSE = ("x [mm]", "y [mm]", "z [mm]", "roll [deg]", "pitch [deg]", "yaw [deg]")
CLEARANCE_MM = 15.0
MOST_PASSES = 10_000
MOST_POSES = 10_000_000
_NAMES = dict(zip((*ACTIVITIES, "cutting", "engraving", "routing", "sanding"), 2 * ACTIVITIES, strict=True))


def activity_named(name: str) -> str:
    if name.casefold() not in _NAMES:
        choice = f"Choose from: {listing(ACTIVITIES)}.{suggestion(name, _NAMES)}"
        raise GrindsenseError(f'there is no activity "{name}". {choice}')
    return _NAMES[name.casefold()]


def plan(
    activity: str,
    *,
    passes: int = 10,
    rate_hz: float = 100,
    max_speed_mm_s: float = 100,
    max_acceleration_mm_s2: float = 500,
    max_turn_deg_s: float = 60,
    max_turn_acceleration_deg_s2: float = 180,
    seed: int = 0,
) -> pl.DataFrame:
    """Evenly time-stamped poses, with each one's pass (from 1) and whether the tool is working."""
    activity = activity_named(activity)
    if passes not in range(1, MOST_PASSES + 1):
        raise GrindsenseError(f"passes is {passes}. Give a whole number from 1 to {MOST_PASSES}.")
    at_least("rate_hz", rate_hz, 1)
    at_least("max_speed_mm_s", max_speed_mm_s, 0.001)
    at_least("max_acceleration_mm_s2", max_acceleration_mm_s2, 0.001)
    at_least("max_turn_deg_s", max_turn_deg_s, 0.001)
    at_least("max_turn_acceleration_deg_s2", max_turn_acceleration_deg_s2, 0.001)

    waypoints = _waypoints(activity, int(passes), max_speed_mm_s, generator(seed, "plan", activity))
    poses, (feed, number, contact) = waypoints[:, :6], waypoints[1:, 6:].T
    change = np.diff(poses, axis=0)
    # The sum of the three angles' rates bounds the tool's true angular speed.
    length, turn = np.linalg.norm(change[:, :3], axis=1), np.abs(change[:, 3:]).sum(axis=1)
    acceleration = 1 / np.maximum(length / max_acceleration_mm_s2, turn / max_turn_acceleration_deg_s2)
    # A short move never reaches its speed: its profile is a triangle.
    speed = np.minimum(1 / np.maximum(length / feed, turn / max_turn_deg_s), np.sqrt(acceleration))
    duration = 1 / speed + speed / acceleration
    ends = np.cumsum(duration)
    if ends[-1] * rate_hz > MOST_POSES:
        remedy = "Lower the rate or the passes, or raise the limits."
        raise GrindsenseError(f"the plan would last {ends[-1]:.0f} s and hold over {MOST_POSES:,} poses. {remedy}")

    time = np.arange(math.ceil(ends[-1] * rate_hz) + 1) / rate_hz
    move = np.searchsorted(ends[:-1], time, side="right")
    share = _trapezoid(time - (ends - duration)[move], duration[move], speed[move], acceleration[move])
    columns = dict(zip(POSE, (poses[move] + share[:, None] * change[move]).T, strict=True))
    return pl.DataFrame({"time [s]": time, **columns, "pass": number[move].astype(int), "contact": contact[move] > 0})


def _waypoints(activity: str, passes: int, travel_mm_s: float, rng: np.random.Generator) -> Floats:
    """A row for each stop: its pose, then the speed, pass and contact of the move that ends there."""
    rows = []
    for count in range(passes):
        stroke = STROKES[activity](count, rng.uniform(0.75, 1.25))
        feed = min(stroke.feed_mm_s, travel_mm_s / 1.25) * rng.uniform(0.75, 1.25)
        angles = stroke.angles_deg + rng.uniform(-5, 5, 3)
        entry, *working = stroke.points
        stops = [
            ((*entry[:2], CLEARANCE_MM), travel_mm_s, False),
            (entry, travel_mm_s / 4, False),
            *((point, feed, True) for point in working),
            ((*working[-1][:2], CLEARANCE_MM), travel_mm_s / 2, False),
        ]
        rows += [(*point, *angles, speed, count + 1, contact) for point, speed, contact in stops]
    return np.array(rows)


def _trapezoid(time: Floats, duration: Floats, speed: Floats, acceleration: Floats) -> Floats:
    """s(t) from 0 to 1: a t² / 2 while speeding up, then constant speed, then the mirror image."""
    rise = speed / acceleration
    up = np.clip(time, 0, rise)
    cruise = np.clip(time, rise, duration - rise) - rise
    down = np.clip(time - (duration - rise), 0, rise)
    return acceleration * (up**2 - down**2) / 2 + speed * (cruise + down)
