import numpy as np
import pytest
from scipy.signal import periodogram

from grindsense.simulate import grinder


@pytest.fixture(scope="module")
def trial():
    return grinder.trial("A", "fibre", seconds=10)


def between(trial, start_s, end_s):
    return (trial.logger.time_s > start_s) & (trial.logger.time_s < end_s)


def summed(trial, axis):
    return sum(trial.reference[f"F{axis}{sensor}"] for sensor in "123")


@pytest.mark.parametrize("disc", grinder.DISCS)
@pytest.mark.parametrize("machine", grinder.MACHINES)
def test_the_battery_gives_more_power_than_the_disc_takes(machine, disc):
    trial = grinder.trial(machine, disc, seconds=5)
    contact = between(trial, *trial.contact_s)
    electrical = (trial.logger["current"] * trial.logger["voltage"])[contact].mean()
    mechanical = (trial.force_n[1] * grinder.DISCS[disc].radius_m * 2 * np.pi * trial.speed_hz)[contact].mean()
    assert 0.5 < mechanical / electrical < 0.9


def test_load_raises_the_current_and_lowers_speed_and_voltage(trial):
    running = between(trial, trial.contact_s[0] - 0.3, trial.contact_s[1] + 0.3)
    signals = [trial.force_n[1], trial.logger["current"], trial.logger["voltage"], trial.speed_hz]
    _, current, voltage, speed = np.corrcoef(np.array(signals)[:, running])[0]
    assert current > 0.8
    assert max(voltage, speed) < -0.8


def test_the_motor_starts_idles_and_stops_around_the_contact(trial):
    assert trial.speed_hz[0] == trial.speed_hz[-1] == 0
    assert not trial.force_n[:, ~between(trial, *trial.contact_s)].any()
    assert trial.speed_hz[between(trial, trial.contact_s[0] - 0.3, trial.contact_s[0])].min() > 130


def test_shaft_rotor_and_aliased_mesh_are_the_lines_of_the_idle_spectrum(trial):
    idle = between(trial, trial.contact_s[1] + 0.4, trial.contact_s[1] + 0.75)
    shaft, machine = trial.speed_hz[idle].mean(), grinder.MACHINES["A"]
    hz, power = periodogram(trial.logger["accY"][idle], 1000, "hann", nfft=4000)
    lines = shaft * np.array([1, machine.crown_teeth / machine.pinion_teeth, machine.crown_teeth])
    near = np.abs(hz - np.abs(lines - 1000 * np.round(lines / 1000))[:, None]) < 6
    assert lines[2] > 500
    assert min(power[line].max() for line in near) > 100 * np.median(power)
    assert power[near.any(axis=0)].sum() > 0.97 * power.sum()


def test_constraint_forces_cancel_in_the_sum(trial):
    assert max(abs(values[:10_000].mean()) for values in trial.reference.channels.values()) > 3
    assert max(abs(summed(trial, axis)[:10_000].mean()) for axis in "xyz") < 0.02


@pytest.mark.parametrize("axis", range(3))
def test_the_reference_is_the_true_force_on_the_stated_clock(trial, axis):
    time = trial.offset_s + (1 + trial.drift) * trial.reference.time_s
    error = summed(trial, "xyz"[axis]) - np.interp(time, trial.logger.time_s, trial.force_n[axis])
    assert trial.offset_s < -1
    assert np.abs(error[: len(error) // 2000 * 2000].reshape(-1, 2000).mean(axis=1)).max() < 0.3


def test_the_accelerometer_feels_gravity_at_rest(trial):
    assert np.linalg.norm([trial.logger[f"acc{axis}"][:150].mean() for axis in "XYZ"]) == pytest.approx(9.81, abs=0.5)


def test_a_roughing_disc_drives_the_accelerometer_to_its_limit():
    assert np.abs(grinder.trial("A", "roughing").logger["accZ"]).max() == pytest.approx(16 * 9.81, abs=0.1)
