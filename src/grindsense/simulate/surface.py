"""A surface grinder whose wheel dulls from pass to pass: eight drive signals and a dynamometer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.threads import each
from grindsense.simulate.arguments import at_least, generator
from grindsense.simulate.files import Log, write_index
from grindsense.simulate.signals import angle, band, digitise, lag, ramp, spread, wander

RATE_HZ = 1000
DYNAMOMETER_RATE_HZ = 5000
SERIES = (10, 20, 40, 70, 80, 100)
WEAR_UM, _GAUGE_UM, _MEASURED_EVERY = 50.0, 0.3, 3
LIFE_PASSES = 100
LENGTH_MM = 53.0
DEPTH_MM = 0.5
VOLUME_MM2 = LENGTH_MM * DEPTH_MM
WHEEL_RADIUS_MM = 50.0
ARC_MM = math.sqrt(2 * WHEEL_RADIUS_MM * DEPTH_MM)
SPINDLE_HZ = 3820 / 60
STANDSTILL_S = 0.6
UNLOADED_S = 1.2
RETURN_S = 1.0
SLIDE_FRICTION_N = 60.0
SLIDE_N_PER_A = 70.0
FOLLOWING_UM_PER_MM_S = 0.4
UNITS = {
    "current_x": "A",
    "current_y": "A",
    "current_spindle": "A",
    "torque": "Nm",
    "position_x": "mm",
    "error_x": "um",
    "error_y": "um",
    "speed_deviation": "rpm",
}


@dataclass(frozen=True, eq=False)
class Pass:
    """The two logs, which start together, and the truth on the drives' clock."""

    drives: Log
    dynamometer: Log
    force_n: Floats = field(repr=False)
    """Rows Fx (axial), Fy (tangential) and Fz (normal)."""
    dullness: float
    """0 for a dressed wheel, and near 1 at the end of its life."""
    phases_s: tuple[float, float, float, float]
    """When entry, steady grinding and exit begin, and when exit ends."""


def trial(series: int = 1, number: int = 1, *, seconds: float = 5, seed: int = 0) -> Pass:
    """Pass `number` since the wheel of `series` was dressed. The feed is as fast as `seconds` needs."""
    at_least("number", number, 1)
    at_least("seconds", seconds, 4)
    rng = generator(seed, "surface", series, number)
    wheel = generator(seed, "wheel", series)
    time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    feed = (LENGTH_MM + ARC_MM) / (seconds - 2 * UNLOADED_S)
    velocity = feed * (ramp(time, STANDSTILL_S, 0.1) - ramp(time, seconds - STANDSTILL_S - 0.1, 0.1))
    entry, leave = UNLOADED_S, UNLOADED_S + LENGTH_MM / feed
    phases = (entry, entry + ARC_MM / feed, leave, leave + ARC_MM / feed)
    engaged = np.interp(time, phases, [0, 1, 1, 0])

    dullness = _dullness(wheel, number)
    # Flat grains rub more than they cut, so the normal force grows faster than the tangential one.
    hardness = spread(wheel, 0.015) * spread(rng, 0.012) * (1 + 0.015 * wander(rng, time, 3)) * engaged
    tangential, normal = 32 * (1 + 0.35 * dullness) * hardness, 75 * (1 + 0.75 * dullness) * hardness
    force = np.array([-0.2 * spread(rng, 0.035) * tangential, tangential, normal])
    run_out = 0.02 * spread(wheel, 0.15) * (1 + dullness)
    warmth = 1 - math.exp(-number / 25) * wheel.uniform(0.3, 1)
    source = f"surface grinder, series {series}, pass {number}, seed {seed}"
    drives = _drives(rng, time, velocity, force, dullness, run_out, warmth)
    forces = _dynamometer(rng, time, force, dullness, run_out)
    return Pass(
        Log(source, RATE_HZ, drives, UNITS),
        Log(f"dynamometer of a {source}", DYNAMOMETER_RATE_HZ, forces, dict.fromkeys(forces, "N")),
        force,
        dullness,
        phases,
    )


def _dullness(wheel: np.random.Generator, number: int) -> float:
    """Run-in, steady flattening, then clogging, at the wheel's own pace. Breaking grains make it waver."""
    age = spread(wheel, 0.07) * number / LIFE_PASSES
    waver = 0.015 * float(wander(wheel, np.array([number]), 0.15)[0])
    return -0.2 * math.expm1(-age / 0.08) + 0.65 * age + 0.15 * age**3 + waver


def _drives(
    rng: np.random.Generator, time: Floats, velocity: Floats, force: Floats, dull: float, run_out: float, warmth: float
) -> dict[str, Floats]:
    """Each drive carries its load and its own friction, which falls as the machine warms."""
    count = len(time)
    position = angle(velocity, RATE_HZ)
    pulse = 1 + run_out * np.sin(2 * np.pi * (SPINDLE_HZ * time + rng.random()))
    grains = (0.03 + 0.04 * dull) * spread(rng, 0.06) * band(rng, count, 120, 400, RATE_HZ)
    tangential, normal = lag(force[1:] * (pulse + grains), 0.003, RATE_HZ)
    drag = (1.15 - 0.15 * warmth) * spread(rng, 0.03)
    torque = 0.35 * drag + tangential * WHEEL_RADIUS_MM / 1000
    # The ball screw's pitch of 10 mm shows in the slide's friction.
    slide = SLIDE_FRICTION_N * drag * np.tanh(velocity) * (1 + 0.06 * np.sin(2 * np.pi * position / 10))
    push = slide + 0.08 * np.gradient(velocity) * RATE_HZ + tangential
    # The controllers' integrators take up a steady load, so only its changes show as errors.
    loads = np.array([push, normal, tangential])
    unsettled_x, unsettled_y, unsettled_spindle = loads - lag(loads, 0.08, RATE_HZ)
    return {
        "current_x": digitise(rng, push / SLIDE_N_PER_A, noise=0.02, step=0.005),
        "current_y": digitise(rng, 4.2 + rng.normal(0, 0.04) - normal / 90, noise=0.02, step=0.005),
        "current_spindle": digitise(rng, np.hypot(3.0, torque / 0.45), noise=0.04, step=0.01),
        "torque": digitise(rng, torque, noise=0.015, step=0.002),
        "position_x": digitise(rng, position, noise=0.0002, step=0.001),
        "error_x": digitise(rng, FOLLOWING_UM_PER_MM_S * velocity + 0.05 * unsettled_x, noise=0.15, step=0.1),
        "error_y": digitise(rng, 0.08 * unsettled_y, noise=0.15, step=0.1),
        "speed_deviation": digitise(rng, -0.7 * unsettled_spindle, noise=0.5, step=0.1),
    }


def _dynamometer(
    rng: np.random.Generator, time: Floats, force: Floats, dull: float, run_out: float
) -> dict[str, Floats]:
    """The force, a mode at 1 to 1.5 kHz that a dull wheel excites, and the charge amplifier's drift."""
    fine = np.arange(len(time) * DYNAMOMETER_RATE_HZ // RATE_HZ) / DYNAMOMETER_RATE_HZ
    pulse = 1 + run_out * np.sin(2 * np.pi * (SPINDLE_HZ * fine + rng.random()))
    channels = {}
    for name, row in zip(("Fx", "Fy", "Fz"), force, strict=True):
        mode = (0.03 + 0.09 * dull) * spread(rng, 0.04) * band(rng, len(fine), 1000, 1500, DYNAMOMETER_RATE_HZ)
        drift = rng.normal(0, 2) + rng.normal(0, 0.3) * fine
        channels[name] = digitise(rng, np.interp(fine, time, row) * (pulse + mode) + drift, noise=0.2, step=0.125)
    return channels


def long_recording(passes: int = 10, series: int = 1, *, seconds: float = 5, seed: int = 0) -> tuple[Log, Floats]:
    """The drives over many passes, with a quick unloaded return after each, and each pass's `phases_s` as a row."""
    at_least("passes", passes, 1)
    made = [trial(series, number, seconds=seconds, seed=seed) for number in range(1, passes + 1)]
    pieces = [log for one in made for log in (one.drives.channels, _way_back(one.drives))]
    channels = {name: np.concatenate([piece[name] for piece in pieces]) for name in UNITS}
    starts = np.arange(passes) * len(channels["torque"]) / passes / RATE_HZ
    log = Log(f"surface grinder, series {series}, {passes} passes, seed {seed}", RATE_HZ, channels, UNITS)
    return log, starts[:, None] + np.array([one.phases_s for one in made])


def _way_back(drives: Log) -> dict[str, Floats]:
    """The pass's own standstill, mirrored to length, with the slide's travel back to 0 laid over it."""
    time = np.arange(round(RETURN_S * RATE_HZ)) / RATE_HZ
    still = round(STANDSTILL_S * RATE_HZ) // 2
    back = {name: np.pad(drives[name][-still:], (0, len(time) - still), "symmetric") for name in UNITS}
    travel = -drives["position_x"][-1] * ramp(time, 0, RETURN_S)
    velocity = np.gradient(travel) * RATE_HZ
    moved = {
        "position_x": travel,
        "error_x": FOLLOWING_UM_PER_MM_S * velocity,
        "current_x": SLIDE_FRICTION_N / SLIDE_N_PER_A * np.tanh(velocity),
    }
    return back | {name: (back[name] + change).round(3) for name, change in moved.items()}


def write_study(folder: Path, *, seed: int = 0, series: Sequence[int] = SERIES, seconds: float = 5) -> Path:
    """Write one wheel's life for each number of passes in `series`, and return the index."""
    at_least("the shortest series", min(series, default=0), 1)

    def write(job: tuple[int, int]) -> dict[str, object]:
        made, name = trial(*job, seconds=seconds, seed=seed), "series{}-pass{:03}".format(*job)
        files = {"file": f"drives/{name}.csv", "file_dynamometer": f"dynamometer/{name}.parquet"}
        made.drives.write(folder / files["file"])
        made.dynamometer.write(folder / files["file_dynamometer"])
        gauge = np.random.default_rng([seed, *job]).normal(0, _GAUGE_UM)
        wear = round(WEAR_UM * made.dullness + gauge, 1) if job[1] % _MEASURED_EVERY == 1 else None
        labels = {"volume": VOLUME_MM2 * job[1], "wear [µm]": wear, "dressed": job[1] == 1}
        return {**files, "series": job[0], "pass": job[1], **labels}

    jobs = [(wheel, number) for wheel, passes in enumerate(series, 1) for number in range(1, passes + 1)]
    return write_index(folder / "index.csv", each(write, jobs, "Simulating"))
