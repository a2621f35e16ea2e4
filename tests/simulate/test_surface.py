import numpy as np
import pytest
from scipy.signal import welch

from grindsense.simulate import surface

STEADY = slice(1600, 3400)


def test_a_dull_wheel_needs_more_torque_and_rings_at_1_to_1_5_khz():
    passes = [surface.trial(1, number) for number in (1, 50, 100)]
    hz, power = welch(np.array([one.dynamometer["Fy"][8000:17_000] for one in passes]), 5000)
    assert (np.diff([one.drives["torque"][STEADY].mean() for one in passes]) > 0).all()
    assert (np.diff(power[:, (hz > 1000) & (hz < 1500)].sum(axis=1)) > 0).all()
    assert hz[power[0].argmax()] == pytest.approx(surface.SPINDLE_HZ, abs=10)
    assert 1000 < hz[(power[2] * (hz > 200)).argmax()] < 1500


def test_torque_is_the_tangential_force_at_the_wheels_radius():
    one = surface.trial(2, 30)
    torque = one.drives["torque"]
    assert torque[STEADY].mean() - torque[:1000].mean() == pytest.approx(0.05 * one.force_n[1, STEADY].mean(), rel=0.01)
    assert np.corrcoef(torque, one.force_n[0])[0, 1] < -0.9


def test_a_pass_has_standstill_and_an_unloaded_second_at_each_end():
    one = surface.trial(seconds=4)
    position = one.drives["position_x"]
    assert max(np.ptp(position[:500]), np.ptp(position[-500:])) < 0.005
    assert not one.force_n[:, :1000].any()
    assert not one.force_n[:, -1000:].any()
    entry, _, leave, _ = np.interp(one.phases_s, one.drives.time_s, position)
    assert leave - entry == pytest.approx(53, abs=0.01)


def test_wheels_dull_at_their_own_pace():
    final = [surface.trial(series, 100, seconds=4).dullness for series in range(1, 7)]
    assert 0.02 < np.std(final) < 0.2


def test_a_long_recording_is_loaded_only_in_its_passes():
    log, phases = surface.long_recording(3)
    loaded = sum(np.interp(log.time_s, row, [0, 1, 1, 0]) for row in phases)
    assert log["torque"][loaded == 0].max() < 0.6 < 1.5 < log["torque"][loaded == 1].min()
    assert np.abs(np.diff(log["position_x"])).max() < 0.2
