"""A belt grinder on a force-controlled robot, with an accelerometer on its arm and a dynamometer under the work."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.threads import each
from grindsense.simulate.arguments import at_least, generator, one_of
from grindsense.simulate.files import Log, write_index
from grindsense.simulate.signals import angle, band, digitise, lag, ramp, spread, wander

RATE_HZ = 2000
SET_POINT_N = 20.0
FREE_SPEED_HZ = 11_000 / 60
TURNS_PER_LAP = 5.8
STATES = {"new": 0.0, "5 min": 0.36, "15 min": 0.68, "worn out": 1.0}
UNITS = dict.fromkeys(("accX", "accY", "accZ"), "m/s2") | dict.fromkeys(("Fx", "Fy", "Fz"), "N")


@dataclass(frozen=True, eq=False)
class Trial:
    logger: Log
    force_n: Floats = field(repr=False)
    """Rows X (along the belt), Y (across it) and Z (normal)."""
    speed_hz: Floats = field(repr=False)
    """Of the contact wheel."""
    dullness: float
    contact_s: tuple[float, float]


def trial(state: str = "new", belt: int = 1, *, seconds: float = 6, seed: int = 0) -> Trial:
    """The belt runs free, is pressed on with 20 N, and runs free again."""
    one_of("state", state, STATES)
    at_least("seconds", seconds, 2)
    rng, belt_rng = generator(seed, "belt", belt, state), generator(seed, "belt", belt)
    time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    idle = min(1.0, seconds / 6)
    contact = (idle * rng.uniform(0.8, 1.2), seconds - idle * rng.uniform(0.8, 1.2))
    touch = ramp(time, contact[0], 0.08) - ramp(time, contact[1] - 0.06, 0.06)

    dullness = STATES[state] * spread(belt_rng, 0.04) + rng.normal(0, 0.015)
    # Some patches of the belt and of the work cut better than others.
    dull = dullness + 0.04 * wander(rng, time, 3)
    normal = SET_POINT_N * spread(rng, 0.02) * (1 + 0.04 * wander(rng, time, 5)) * touch
    tangential = (0.62 - 0.22 * dull) * spread(belt_rng, 0.04) * normal
    force = np.array([tangential, (rng.normal(0, 0.03) + 0.02 * wander(rng, time, 2)) * normal, normal])
    speed = FREE_SPEED_HZ * spread(rng, 0.012) * (1 - 0.006 * lag(tangential, 0.1, RATE_HZ))
    wheel = angle(2 * np.pi * speed, RATE_HZ)

    def shaking(cuts: float, rubs: float, knocks: float) -> Floats:
        """Sharp grains ring high, flat ones rub low, and the splice knocks once a lap until it has worn down."""
        cutting = cuts * np.exp(-1.2 * dull) * band(rng, len(time), 550, 900, RATE_HZ)
        rubbing = rubs * np.exp(1.2 * (dull - 1)) * band(rng, len(time), 220, 380, RATE_HZ)
        since_splice = wheel % (2 * np.pi * TURNS_PER_LAP) / (2 * np.pi * speed)
        splice = knocks * (1 - 0.5 * dull) * np.exp(-since_splice / 0.003) * np.sin(2 * np.pi * 450 * since_splice)
        common = 0.3 * band(rng, len(time), 20, 950, RATE_HZ)
        gain = spread(belt_rng, 0.03) * normal / SET_POINT_N
        unbalance = 0.5 * spread(belt_rng, 0.2) * np.sin(wheel + rng.uniform(0, 2 * np.pi))
        return np.asarray(gain * (cutting + rubbing + spread(belt_rng, 0.2) * splice + common) + unbalance)

    # X and Z lie in the plane of cutting. Y, across the belt, tells little.
    acceleration = 9 * np.array([shaking(1.0, 0.7, 1.5), shaking(0.12, 0.12, 0.3), shaking(0.6, 0.9, 2.5)])
    ripple = touch * np.array([shaking(0.8, 0.5, 1.0), shaking(0.1, 0.1, 0.2), shaking(0.45, 0.45, 2.0)])
    drift = rng.normal(0, 1.0, (3, 1)) + rng.normal(0, 0.04, (3, 1)) * time
    rows = [
        *digitise(rng, acceleration + rng.normal(0, 0.5, (3, 1)), noise=0.5, step=0.02),
        *digitise(rng, force + 1.5 * ripple + drift, noise=0.15, step=0.01),
    ]
    source = f"belt grinder, belt {belt}, {state}, seed {seed}"
    return Trial(Log(source, RATE_HZ, dict(zip(UNITS, rows, strict=True)), UNITS), force, speed, dullness, contact)


def write_study(folder: Path, *, seed: int = 0, belts: int = 5, seconds: float = 6) -> Path:
    """Write each belt in each of the four states, and return the index."""
    at_least("belts", belts, 1)

    def write(job: tuple[int, str]) -> dict[str, object]:
        belt, state = job
        file = f"recordings/belt{belt}-{state.replace(' ', '-')}.csv"
        trial(state, belt, seconds=seconds, seed=seed).logger.write(folder / file)
        return {"file": file, "state": state, "belt": belt}

    return write_index(folder / "index.csv", each(write, product(range(1, belts + 1), STATES), "Simulating"))
