"""A cordless angle grinder with a 1 kHz logger, over a force plate that runs at 20 kHz on its own clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.parallel.threads import each
from grindsense.simulate.arguments import at_least, generator, one_of
from grindsense.simulate.files import Log, write_index
from grindsense.simulate.signals import GRAVITY_M_S2, angle, band, digitise, lag, ramp, spread, wander

RATE_HZ = 1000
REFERENCE_RATE_HZ = 20_000
SET_POINT_N = 25.0
TORQUE_NM_PER_A = 0.021
ROTOR_KG_M2 = 1.5e-4


@dataclass(frozen=True)
class Machine:
    mass_kg: float
    free_speed_rad_s: float
    governor_a_s_per_rad: float
    pinion_teeth: int
    crown_teeth: int
    drag_nm: float
    winding_ohm: float
    battery_ohm: float
    current_noise_a: float


@dataclass(frozen=True)
class Disc:
    mass_kg: float
    unbalance_kg_m: float
    friction: float
    """Tangential over normal force."""
    radius_m: float
    rattle_m_s2_per_n: float
    band_hz: tuple[float, float]
    stroke_hz: float
    stroke_m: tuple[float, float]
    """Amplitude along X and Y. With both, the hand moves in circles."""
    roll_rad: float


MACHINES = {
    "A": Machine(2.6, 890, 0.40, 11, 37, 0.085, 0.060, 0.055, 0.35),
    "B": Machine(2.3, 1000, 0.26, 12, 35, 0.070, 0.080, 0.070, 0.12),
}
DISCS = {
    "cutoff": Disc(0.04, 0.5e-5, 0.36, 0.061, 0.45, (330, 470), 0.6, (0.0, 0.012), 1.45),
    "roughing": Disc(0.19, 2.6e-5, 0.30, 0.058, 1.50, (200, 400), 0.9, (0.05, 0.0), 0.55),
    "fibre": Disc(0.12, 1.5e-5, 0.50, 0.054, 0.55, (150, 260), 0.7, (0.06, 0.0), 0.30),
    "flap": Disc(0.09, 1.0e-5, 0.42, 0.051, 0.30, (50, 130), 1.3, (0.025, 0.025), 0.15),
}
UNITS = {f"{kind}{axis}": unit for kind, unit in (("acc", "m/s2"), ("gyro", "deg/s"), ("mag", "uT")) for axis in "XYZ"}


@dataclass(frozen=True, eq=False)
class Trial:
    """The two logs, and the truth on the logger's clock: logger time = offset_s + (1 + drift) * reference time."""

    logger: Log
    reference: Log
    force_n: Floats = field(repr=False)
    """Rows X (guiding), Y (tangential) and Z (normal)."""
    speed_hz: Floats = field(repr=False)
    contact_s: tuple[float, float]
    offset_s: float
    drift: float


def trial(machine: str = "A", disc: str = "roughing", number: int = 1, *, seconds: float = 12, seed: int = 0) -> Trial:
    """Switch on, idle, grind, idle, switch off."""
    one_of("machine", machine, MACHINES)
    one_of("disc", disc, DISCS)
    at_least("seconds", seconds, 4)
    rng = generator(seed, "grinder", machine, disc, number)
    tool, wheel = MACHINES[machine], DISCS[disc]
    time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    pace = min(1.0, seconds / 10)
    contact = (0.6 + pace * rng.uniform(1.3, 1.8), seconds - pace * rng.uniform(1.8, 2.3))
    touch = ramp(time, contact[0], 0.12) - ramp(time, contact[1] - 0.1, 0.1)
    stroke = angle(2 * np.pi * wheel.stroke_hz * spread(rng, 0.12) * (1 + 0.15 * wander(rng, time, 0.5)), RATE_HZ)

    force = _forces(rng, wheel, time, stroke) * touch
    # The contact point moves over the disc, so that torque alone does not give the force.
    load = force[1] * wheel.radius_m * (1 + 0.04 * wander(rng, time, 1.0))
    speed, motor = _motor(rng, tool, wheel, time, load, pace * rng.uniform(0.2, 0.5), seconds - pace)
    current, voltage = _battery(rng, tool, motor * (TORQUE_NM_PER_A * speed + tool.winding_ohm * motor))
    shaft = angle(speed, RATE_HZ)
    rotor = shaft * tool.crown_teeth / tool.pinion_teeth
    current = current * (1 + 0.05 * np.sin(6 * rotor))
    imu = _imu(rng, tool, wheel, time, touch * np.array([np.sin(stroke), np.cos(stroke)]), force, speed, motor)
    channels = dict(zip(UNITS, imu, strict=True)) | {
        "current": digitise(rng, current + rng.normal(0, 0.1), noise=tool.current_noise_a, step=0.05, limit=100),
        "voltage": digitise(rng, voltage, noise=0.02, step=0.01),
    }
    source = f"angle grinder {machine}, {disc} disc, trial {number}, seed {seed}"
    offset = -rng.uniform(1.0, 2.5)
    drift = float(generator(seed, "clock", machine).uniform(-3e-4, 3e-4) + rng.normal(0, 1e-5))
    ticks = np.arange(round((seconds - offset - pace / 2) * REFERENCE_RATE_HZ))
    plate = _plate(rng, offset + (1 + drift) * ticks / REFERENCE_RATE_HZ, time, force, shaft)
    return Trial(
        Log(source, RATE_HZ, channels, UNITS | {"current": "A", "voltage": "V"}),
        Log(f"force plate under {source}", REFERENCE_RATE_HZ, plate, dict.fromkeys(plate, "N")),
        force,
        speed / (2 * np.pi),
        contact,
        offset,
        drift,
    )


def _forces(rng: np.random.Generator, wheel: Disc, time: Floats, stroke: Floats) -> Floats:
    """The hand aims at the set point. Friction, which falls as the disc dulls, gives Y; the stroke's drag gives X."""
    pressure = 0.2 * wander(rng, time, 0.8) + 0.11 * wander(rng, time, 4) + 0.04 * wander(rng, time, 12)
    normal = SET_POINT_N * spread(rng, 0.1) * np.exp(np.tanh(2 * pressure) / 2 + 0.08 * np.sin(2 * stroke))
    friction = wheel.friction * spread(rng, 0.06) * (1 + 0.06 * wander(rng, time, 1.5)) * (0.9 + 0.1 / (1 + time / 20))
    guiding = 2 * wheel.stroke_m[0] * np.tanh(3 * np.cos(stroke)) + 0.05 * wander(rng, time, 2)
    return np.array([guiding * normal, friction * normal, normal])


def _motor(
    rng: np.random.Generator, tool: Machine, wheel: Disc, time: Floats, load: Floats, on_s: float, off_s: float
) -> tuple[Floats, Floats]:
    """Spindle speed and motor current, from J ω' = k i - load - drag under the governor i = g (ω_set - ω)."""
    inertia = ROTOR_KG_M2 + wheel.mass_kg * wheel.radius_m**2 / 2
    stiffness = TORQUE_NM_PER_A * tool.governor_a_s_per_rad
    soft_start = ramp(time, on_s, 0.7)
    wanted = tool.free_speed_rad_s * spread(rng, 0.01) * soft_start
    torque = load + tool.drag_nm * spread(rng, 0.08) * soft_start
    speed = lag(wanted - torque / stiffness, inertia / stiffness, RATE_HZ)
    off = round(off_s * RATE_HZ)
    speed[off:] = speed[off] * (1 - ramp(time[off:], off_s, 0.7 * (time[-1] - off_s)))
    current = tool.governor_a_s_per_rad * (wanted - speed)
    current[off:] = 0
    return speed, current


def _battery(rng: np.random.Generator, tool: Machine, power_w: Floats) -> tuple[Floats, Floats]:
    """Current and voltage, from P = U I and U = U₀ - R I. U₀ sags with the charge drawn, and partly recovers."""
    full = rng.uniform(18.8, 20.4)
    rest = full - 0.015 * lag(power_w / full, 3.0, RATE_HZ)
    rest -= (full - 16) * -np.expm1(-np.cumsum(power_w / full) / RATE_HZ / 9000)
    voltage = (rest + np.sqrt(np.maximum(rest**2 - 4 * tool.battery_ohm * power_w, 0))) / 2
    return power_w / voltage, voltage


def _imu(
    rng: np.random.Generator,
    tool: Machine,
    wheel: Disc,
    time: Floats,
    stroke: Floats,
    force: Floats,
    speed: Floats,
    motor_a: Floats,
) -> Floats:
    """Nine rows: acceleration (±16 g), angular rate and magnetic field."""
    shaft = angle(speed, RATE_HZ)
    rotor = shaft * tool.crown_teeth / tool.pinion_teeth
    spin = (speed / tool.free_speed_rad_s) ** 2

    def line(phase: Floats, x: float, y: float, z: float) -> Floats:
        turned = phase + rng.uniform(0, 2 * np.pi)
        return np.array([x * np.cos(turned), y * np.sin(turned), z * np.cos(turned + 1)])

    unbalance = (wheel.unbalance_kg_m * spread(rng, 0.2) + 2e-5) * speed**2 / (tool.mass_kg + wheel.mass_kg)
    rattle = wheel.rattle_m_s2_per_n * spread(rng, 0.08) * force[2] * (1 + 0.1 * wander(rng, time, 2))
    vibration = (
        line(shaft, 1, 1, 0.4) * (unbalance + 0.15 * force[2])
        + line(2 * shaft, 0.06, 0.06, 0.15) * force[2]
        + line(rotor, 1.5, 4, 4) * spin
        + line(tool.crown_teeth * shaft, 1, 0.6, 0.8) * spin * (1.5 + 0.12 * motor_a)
        + rattle * np.array([gain * band(rng, len(time), *wheel.band_hz, RATE_HZ) for gain in (0.6, 0.8, 1)])
    )
    # The wrist gives way under the normal force, and rolls with the stroke.
    roll = wheel.roll_rad + rng.normal(0, 0.05) + 0.04 * wander(rng, time, 1) + 0.05 * stroke[0]
    pitch = rng.normal(0.2, 0.05) + 0.03 * wander(rng, time, 1) - 0.003 * lag(force[2], 0.05, RATE_HZ)
    yaw = rng.normal(0, 0.2) + 0.03 * wander(rng, time, 1) + wheel.stroke_m[0] / 0.5 * stroke[0]
    up = np.array([-np.sin(pitch), np.sin(roll) * np.cos(pitch), np.cos(roll) * np.cos(pitch)])
    sway = -((2 * np.pi * wheel.stroke_hz) ** 2) * np.array(wheel.stroke_m)[:, None] * stroke
    acceleration = GRAVITY_M_S2 * up + vibration + np.pad(sway, ((0, 1), (0, 0)))
    turning = np.degrees(np.gradient([roll, pitch, yaw], axis=1)) * RATE_HZ + 0.8 * np.roll(vibration, 1, axis=0)
    earth = 20 * np.array([np.cos(yaw), -np.sin(yaw), np.zeros_like(yaw)]) - 44 * up
    magnetic = earth + np.outer([0.5, -1.1, 0.3], motor_a) + line(2 * rotor, 3, 2, 4)
    return np.concatenate(
        [
            digitise(rng, acceleration + rng.normal(0, 0.15, (3, 1)), noise=0.12, step=0.01, limit=156.9),
            digitise(rng, turning + rng.normal(0, 1, (3, 1)), noise=0.4, step=0.07, limit=2000),
            digitise(rng, magnetic + rng.normal(0, 3, (3, 1)), noise=0.8, step=0.05, limit=1200),
        ]
    )


def _plate(
    rng: np.random.Generator, plate_time: Floats, time: Floats, force: Floats, shaft: Floats
) -> dict[str, Floats]:
    """Three 3-axis sensors. Each takes a share of the force, and constraint forces that sum to zero."""
    # The disc's run-out makes the force pulse once a turn.
    pulse = 1 + 0.25 * np.sin(np.interp(plate_time, time, shaft).astype(np.float32))
    totals = [np.interp(plate_time, time, row).astype(np.float32) * pulse for row in force]
    channels = {}
    clamping, lever = rng.normal(0, 12, (3, 3)), rng.normal(0, 0.3, (3, 3))
    for sensor, axis in product(range(3), range(3)):
        preload, tilt = (float(table[sensor, axis] - table[:, axis].mean()) for table in (clamping, lever))
        share = totals[axis] / 3 + tilt * totals[2] + preload
        channels[f"F{'xyz'[axis]}{sensor + 1}"] = digitise(rng, share, noise=0.1, step=0.125)
    return channels


def write_study(
    folder: Path,
    *,
    seed: int = 0,
    trials: int = 3,
    seconds: float = 12,
    machines: Sequence[str] = tuple(MACHINES),
    discs: Sequence[str] = tuple(DISCS),
) -> Path:
    """Write `trials` trials for each machine and disc, and return the index."""
    at_least("trials", trials, 1)
    at_least("the number of machines and of discs", min(len(machines), len(discs)), 1)

    def write(job: tuple[str, str, int]) -> dict[str, object]:
        machine, disc, number = job
        made, name = trial(machine, disc, number, seconds=seconds, seed=seed), f"{machine}-{disc}-{number}"
        file, reference = f"logger/{name}.csv", f"reference/{name}.parquet"
        made.logger.write(folder / file)
        made.reference.write(folder / reference)
        return {"file": file, "reference": reference, "trial": name, "machine": machine, "disc": disc}

    rows = each(write, product(machines, discs, range(1, trials + 1)), "Simulating")
    return write_index(folder / "index.csv", rows)
