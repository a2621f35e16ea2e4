import numpy as np
from scipy.signal import periodogram, welch

from grindsense.simulate import belt

CONTACT = slice(3000, 9000)


def test_friction_falls_with_wear_while_the_robot_holds_its_force():
    x, _, z = np.array([belt.trial(state).force_n[:, CONTACT].mean(axis=1) for state in belt.STATES]).T
    assert (np.diff(x / z) < 0).all()
    assert np.abs(z - 20).max() < 1.5


def test_wear_moves_vibration_down_in_frequency_and_shows_least_across_the_belt():
    logs = [belt.trial(state).logger for state in ("new", "worn out")]
    hz, power = welch(np.array([[log[f"acc{axis}"][CONTACT] for axis in "XYZ"] for log in logs]), 2000)
    new, worn = np.log(power[..., hz > 550].sum(axis=-1) / power[..., (hz > 220) & (hz < 380)].sum(axis=-1))
    x, y, z = new - worn
    assert 0 < y < min(x, z) / 2


def test_idle_shows_the_wheels_unbalance_and_an_offset_of_the_recordings_own():
    one, other = belt.trial(), belt.trial("5 min")
    hz, power = periodogram(one.logger["accX"][:1500], 2000)
    assert abs(hz[power.argmax()] - one.speed_hz[0]) < 1.5
    assert not one.force_n[:, :1500].any()
    assert max(abs((one.logger[name] - other.logger[name])[:1500].mean()) for name in ("Fx", "Fy", "Fz")) > 0.3
