import numpy as np
import pytest
from scipy.signal import lfilter

from grindsense.align.grid import Samples
from grindsense.align.sync import synchronise
from grindsense.core.errors import GrindsenseError
from grindsense.simulate.grinder import DISCS, trial


def samples(values, rate_hz):
    values = np.atleast_2d(np.asarray(values, dtype=float))
    return Samples(values, np.arange(values.shape[1]) / rate_hz, rate_hz)


def pair(offset_s, drift_ppm=0, *, seconds=20, rate_hz=500, sees="level", seed=0):
    """A logger with one channel that follows the force and one that does not, and a reference."""
    rng = np.random.default_rng(seed)
    clock = np.arange(-20, 2 * seconds, 0.005)
    force = 10 + lfilter([1], [1, -0.9], rng.normal(size=len(clock)))
    force *= np.clip(np.minimum(clock - 2, seconds - 2 - clock) * 10, 0, 1)
    time = np.arange(seconds * rate_hz) / rate_hz
    felt = np.interp(offset_s + (1 + drift_ppm * 1e-6) * time, clock, force)
    noise = rng.normal(size=(3, len(time)))
    channel = 1e4 - felt + noise[0] if sees == "level" else (0.5 + felt) * noise[0]
    return samples([noise[1], channel], rate_hz), samples(np.interp(time, clock, force) + 0.1 * noise[2], rate_hz)


def grinder(disc, seed):
    made = trial("A", disc, seconds=8, seed=seed)
    force = np.reshape(list(made.reference.channels.values()), (3, 3, -1)).sum(axis=0)
    return made, samples(list(made.logger.channels.values()), 1000), samples(force, 20_000)


@pytest.mark.parametrize("offset_s", [-9.5, -1.2345, 0, 3.21, 9.5])
def test_either_file_may_start_first(offset_s):
    found = synchronise(*pair(offset_s), owner="f")
    assert found.offset_s == pytest.approx(offset_s, abs=0.002)
    assert found.drift_ppm == 0
    assert 0.5 < found.quality <= 1


def test_vibration_alone_is_enough():
    assert synchronise(*pair(2.5, rate_hz=2000, sees="vibration"), owner="f").offset_s == pytest.approx(2.5, abs=0.005)


@pytest.mark.parametrize(("drift_ppm", "seconds"), [(1000, 30), (-300, 120), (-950, 900), (20, 900)])
def test_drift_is_found(drift_ppm, seconds):
    found = synchronise(*pair(-7.7, drift_ppm, seconds=seconds), owner="f")
    ends = np.array([10, seconds])
    np.testing.assert_allclose(found.to_reference(ends), -7.7 + (1 + drift_ppm * 1e-6) * ends, atol=0.003, rtol=0)


def test_gaps_missing_and_corrupt_values_do_no_harm():
    logger, reference = pair(1.5)
    logger.values[1, 2000:2100] = np.nan
    logger.values[1, 3000] = 1e34
    keep = np.r_[:5000, 6000:10_000]
    logger = Samples(logger.values[:, keep], logger.times[keep], 500)
    assert synchronise(logger, reference, owner="f").offset_s == pytest.approx(1.5, abs=0.002)


@pytest.mark.parametrize("seed", range(1, 6))
def test_another_trial_of_the_same_shape_is_refused(seed):
    with pytest.raises(GrindsenseError, match=r"f\.csv does not match"):
        synchronise(pair(0)[0], pair(0, seed=seed)[1], owner="f.csv")


def test_a_periodic_signal_is_ambiguous():
    rng = np.random.default_rng(0)
    wave = np.tile(rng.normal(size=700).cumsum(), 12) + rng.normal(0, 0.1, (2, 8400))
    with pytest.raises(GrindsenseError, match="several offsets"):
        synchronise(samples(wave[0], 500), samples(wave[1, 300:], 500), owner="f")


@pytest.mark.parametrize(("values", "message"), [(np.ones(5000), "never changes"), (np.arange(9), "200 samples")])
def test_a_useless_reference_is_refused(values, message):
    with pytest.raises(GrindsenseError, match=message):
        synchronise(pair(0)[0], samples(values, 500), owner="f")


@pytest.mark.parametrize("disc", DISCS)
def test_a_simulated_grinder_matches_only_its_own_force_plate(disc):
    made, logger, reference = grinder(disc, 0)
    found = synchronise(logger, reference, owner="f")
    assert found.to_reference(np.array(4.0)) == pytest.approx((4 - made.offset_s) / (1 + made.drift), abs=0.01)
    with pytest.raises(GrindsenseError, match="does not match"):
        synchronise(logger, grinder(disc, 1)[2], owner="f")
