"""A rotary tool with a 104 Hz sensor module, led along the robot's plans by the robot or by one of seven people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError
from grindsense.parallel.threads import each
from grindsense.simulate.arguments import at_least, generator, one_of
from grindsense.simulate.files import Log, write_index
from grindsense.simulate.robot import ACTIVITIES, POSE, activity_named, plan
from grindsense.simulate.signals import GRAVITY_M_S2, angle, band, digitise, lag, ramp, spread, wander

RATE_HZ = 104
ROBOT = "robot"
CHANNELS = ("accX", "accY", "accZ", "wx", "wy", "wz", "bx", "by", "bz", "Isens", "Srms")
MIXED = ("cut", "sand", "engrave", "route", "sand")
EARTH_UT = (20.0, 0.0, -44.0)


@dataclass(frozen=True)
class Habits:
    grip_deg: tuple[float, float, float]
    """The sensor's turn in the hand. The last is about the tool's axis."""
    pace: float
    tremor_deg: float
    tremor_hz: float
    pressure: float
    dial_rpm: float
    pauses_per_min: float
    looseness: float = 1.0
    """Scales how far a run strays from the plan and from these habits."""


@dataclass(frozen=True)
class Bit:
    load_a: float
    unbalance_m_s2: float
    chatter_m_s2: tuple[float, float, float]
    loudness: float


OPERATORS = {
    "P1": Habits((5, -8, 15), 1.0, 0.10, 9.0, 1.00, 20_000, 2),
    "P2": Habits((-18, 10, -40), 1.4, 0.06, 10.5, 1.35, 26_000, 1),
    "P3": Habits((20, 14, 55), 0.7, 0.20, 7.5, 0.70, 15_000, 4),
    "P4": Habits((-8, -20, -15), 1.2, 0.14, 8.5, 0.80, 29_000, 2),
    "P5": Habits((14, 4, -70), 0.8, 0.08, 11.0, 1.25, 17_000, 3),
    "P6": Habits((-24, -6, 35), 1.1, 0.24, 8.0, 1.10, 23_000, 5),
    "P7": Habits((26, -14, 80), 0.9, 0.12, 9.5, 0.90, 21_000, 1),
}
HABITS = OPERATORS | {ROBOT: Habits((0, 0, 0), 1.0, 0.02, 14.0, 1.0, 21_000, 0, looseness=0.3)}
BITS = {
    "cut": Bit(0.42, 3.0, (3.5, 3.5, 1.2), 0.30),
    "engrave": Bit(0.14, 1.5, (1.5, 1.5, 1.8), 0.10),
    "route": Bit(0.48, 1.8, (5.0, 4.0, 2.5), 0.36),
    "sand": Bit(0.30, 2.6, (2.4, 3.0, 1.2), 0.18),
}


@dataclass(frozen=True, eq=False)
class Trial:
    logger: Log
    contact: Bools = field(repr=False)
    speed_hz: Floats = field(repr=False)
    up: Floats = field(repr=False)
    """The vertical in the sensor's frame, as rows X, Y and Z."""


def trial(activity: str = "cut", operator: str = "P1", run: int = 1, *, seconds: float = 45, seed: int = 0) -> Trial:
    """One run of one activity. `operator` is P1 to P7, or `robot`."""
    activity = activity_named(activity)
    one_of("operator", operator, HABITS)
    at_least("seconds", seconds, 1)
    habits, bit = HABITS[operator], BITS[activity]
    rng, style = generator(seed, "rotary", activity, operator, run), generator(seed, "style", activity, operator)
    time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    loose = habits.looseness

    def habit(share: float) -> float:
        """How this person differs in this activity, which adapting can learn, and in this run, which it cannot."""
        return spread(style, share * loose) * spread(rng, share * loose / 3)

    busy = np.ones_like(time)
    for start in rng.uniform(0, seconds, rng.poisson(habits.pauses_per_min * seconds / 60)):
        busy *= 1 - ramp(time, start, 0.3) + ramp(time, start + rng.uniform(0.8, 2.5), 0.3)
    pace = habits.pace * habit(0.15) * np.exp(0.2 * loose * wander(rng, time, 0.6))
    pose, contact = _follow(activity, np.cumsum(pace * busy) / RATE_HZ, int(rng.integers(2**31)))
    load = habits.pressure * habit(0.2) * np.sqrt(pace) * lag(contact * busy, 0.08, RATE_HZ)
    load *= np.exp(0.12 * wander(rng, time, 3) + 0.15 * loose * wander(rng, time, 0.5))

    tremor = habits.tremor_deg * np.array(
        [band(rng, len(time), habits.tremor_hz - 1, habits.tremor_hz + 1, RATE_HZ) for _ in "xyz"]
    )
    sway = 3 * loose * np.array([wander(rng, time, 0.5) for _ in "xyz"])
    grip = habits.grip_deg + loose * (style.normal(0, 14, 3) + rng.normal(0, 4, 3))
    held = Rotation.from_euler("xyz", (pose[3:] + sway + tremor).T, degrees=True)
    sensor = held * Rotation.from_euler("XYZ", grip, degrees=True)
    turning = (sensor[:-1].inv() * sensor[1:]).as_rotvec(degrees=True).T * RATE_HZ
    # The module sits 0.1 m up the tool from the bit.
    place = pose[:3] / 1000 + held.apply([0, 0, 0.1]).T
    moving = np.gradient(np.gradient(place, axis=1), axis=1) * RATE_HZ**2
    world = sensor.inv()
    up = world.apply([0, 0, 1]).T

    dial = habits.dial_rpm * habit(0.1) / 21_000
    load_a = bit.load_a * load
    speed = 350 * dial * (1 - 0.15 * np.tanh(load_a)) * (1 + 0.004 * wander(rng, time, 2))
    shaft = angle(2 * np.pi * speed, RATE_HZ)
    unbalance = bit.unbalance_m_s2 * habit(0.2) * (speed / 350) ** 2
    chatter = np.outer(bit.chatter_m_s2, habit(0.15) * load) * rng.standard_normal((3, len(time)))
    vibration = unbalance * np.array([np.cos(shaft), np.sin(shaft), 0.2 * np.cos(shaft)]) + chatter
    current = 0.25 + 0.3 * dial + load_a
    sound = np.hypot(0.12 * (speed / 350) ** 1.5, bit.loudness * habit(0.15) * load) * rng.lognormal(0, 0.1, len(time))
    magnetic = world.apply(EARTH_UT).T + np.outer([9, -5, 14], current) + rng.normal(0, 3, (3, 1))
    acceleration = GRAVITY_M_S2 * up + world.apply(moving.T).T + vibration
    rows = [
        *digitise(rng, acceleration, noise=0.05, step=0.01, limit=39.24),
        *digitise(rng, np.pad(turning, ((0, 0), (1, 0)), "edge") + 1.5 * vibration[[1, 0, 2]], noise=0.3, step=0.06),
        *digitise(rng, magnetic, noise=0.6, step=0.05),
        digitise(rng, current, noise=0.015, step=0.002),
        digitise(rng, sound, noise=0.002, step=0.001),
    ]
    source = f"rotary tool, {activity}, {operator}, run {run}, seed {seed}"
    log = Log(source, RATE_HZ, dict(zip(CHANNELS, rows, strict=True)), {}, "Time")
    return Trial(log, contact * busy > 0.5, speed, up)


def _follow(activity: str, plan_time: Floats, seed: int) -> tuple[Floats, Floats]:
    """The plan's pose and contact at each time, with the pose softened by the arm's or the mount's compliance."""
    # No pass takes under 3 s.
    poses = plan(activity, passes=math.ceil(plan_time[-1] / 3) + 1, rate_hz=RATE_HZ, seed=seed)
    *pose, contact = (np.interp(plan_time, poses["time [s]"], poses[name].cast(float)) for name in (*POSE, "contact"))
    start = np.array(pose)[:, :1]
    return start + lag(pose - start, 0.04, RATE_HZ), contact


def mixed(
    activities: Sequence[str] = MIXED, operator: str = "P1", *, seconds: float = 45, seed: int = 0
) -> tuple[Log, list[tuple[float, float, str]]]:
    """A recording that switches activity every `seconds`, and its true stretches: start, end and activity.

    Its runs are numbered down from 0, so none of them is in a study.
    """
    at_least("the number of activities", len(activities), 1)
    logs = [trial(name, operator, -place, seconds=seconds, seed=seed).logger for place, name in enumerate(activities)]
    channels = {name: np.concatenate([log[name] for log in logs]) for name in CHANNELS}
    length = len(logs[0].time_s) / RATE_HZ
    stretches = [(place * length, (place + 1) * length, activity_named(name)) for place, name in enumerate(activities)]
    return Log(f"rotary tool, mixed activities, {operator}, seed {seed}", RATE_HZ, channels, {}, "Time"), stretches


def write_study(
    folder: Path, *, seed: int = 0, operators: int = 7, runs: int = 2, robot_runs: int = 4, seconds: float = 45
) -> Path:
    """Write the people's index, which is returned, and beside it robot.csv, mixed.csv and mixed-index.csv."""
    if not 1 <= operators <= len(OPERATORS):
        raise GrindsenseError(f"operators is {operators}. Give a number from 1 to {len(OPERATORS)}.")
    at_least("runs", runs, 1)
    at_least("robot_runs", robot_runs, 1)

    def write(job: tuple[str, str, int]) -> dict[str, object]:
        operator, activity, run = job
        file = f"recordings/{operator}-{activity}-{run}.csv"
        trial(activity, operator, run, seconds=seconds, seed=seed).logger.write(folder / file)
        return {"file": file, "activity": activity, "operator": operator, "run": run}

    people = each(write, product(list(OPERATORS)[:operators], ACTIVITIES, range(1, runs + 1)), "Simulating")
    write_index(folder / "robot.csv", each(write, product([ROBOT], ACTIVITIES, range(1, robot_runs + 1)), "Simulating"))
    log, stretches = mixed(seconds=seconds, seed=seed)
    log.write(folder / "mixed.csv")
    labels = [
        {"file": "mixed.csv", "start_s": start, "end_s": end, "activity": activity, "operator": "P1"}
        for start, end, activity in stretches
    ]
    write_index(folder / "mixed-index.csv", labels)
    return write_index(folder / "index.csv", people)
