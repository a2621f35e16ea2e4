import numpy as np
import pytest
from scipy.signal import lfilter

import grindsense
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


def cycling(period_s, lag_s, *, works_s=(-99, 99), longer_s=0, wobble=0.0, noise=0.03):
    """A logger and a reference of a load that repeats exactly while it works, but for a faint shared `wobble`."""
    rng = np.random.default_rng(0)
    clock = np.arange(-20, 60, 0.002)
    load = 1 - np.cos(2 * np.pi * (clock - works_s[0]) / period_s)
    load += wobble * np.convolve(rng.normal(size=len(clock)), np.ones(9) / 3, "same")
    time = np.arange(10_000) / 500
    logger = 5 - np.interp(time + max(lag_s, 0), clock, load * (works_s[0] < clock) * (clock < works_s[1]))
    reference = np.interp(time - min(lag_s, 0), clock, load * (works_s[0] < clock) * (clock < works_s[1] + longer_s))
    return [samples(own + rng.normal(0, noise, len(time)), 500) for own in (logger, reference)]


@pytest.mark.parametrize("period_s", [0.5, 1.37])
@pytest.mark.parametrize(("works_s", "lag_s"), [((4, 16), 2.34), ((4, 99), -1.11), ((-99, 15), 0.77)])
def test_the_start_or_end_of_a_periodic_load_settles_the_cycle(period_s, works_s, lag_s):
    found = synchronise(*cycling(period_s, lag_s, works_s=works_s), owner="f")
    assert found.to_reference(np.array(10.0)) == pytest.approx(10 + lag_s, abs=period_s / 25)


def test_faint_differences_between_cycles_settle_the_cycle():
    found = synchronise(*cycling(1.0, 2.34, wobble=0.004, noise=0.005), owner="f")
    assert found.offset_s == pytest.approx(2.34, abs=0.003)


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize(
    "case",
    [
        {"lag_s": 2.34},
        {"lag_s": 6.2, "works_s": (4, 99)},
        {"lag_s": 11.3, "works_s": (4, 99)},
        {"lag_s": 1.2, "works_s": (4, 14), "longer_s": 1.0},
    ],
    ids=["no start", "only one saw the start", "too little overlap", "another number of cycles"],
)
def test_a_periodic_load_that_fits_at_several_offsets_or_at_none_is_refused(case, noise):
    with pytest.raises(GrindsenseError, match=r"several offsets|does not match"):
        synchronise(*cycling(0.5, noise=noise, **case), owner="f")


def test_real_periodic_trials_match_only_their_own_torque(shared):
    trials = [grindsense.read(shared / f"data/torque/{name}.TXT.gz", time_unit="s") for name in ("20", "31", "32")]
    loggers = [samples([own["Measured Current"].values, own["Back-end CUI Encoder"].values], 1000) for own in trials]
    references = [samples(own["Front-end Futek Torque"].values[1234:], 1000) for own in trials]
    for logger, reference in zip(loggers, references, strict=True):
        assert synchronise(logger, reference, owner="f").offset_s == pytest.approx(-1.234, abs=0.02)
    with pytest.raises(GrindsenseError):
        synchronise(loggers[1], references[2], owner="f")


def test_like_shaft_speeds_give_no_false_match_or_drift():
    made, logger, reference = grinder("roughing", 13)
    found = synchronise(logger, reference, owner="f")
    assert found.to_reference(np.array(4.0)) == pytest.approx((4 - made.offset_s) / (1 + made.drift), abs=0.01)
    with pytest.raises(GrindsenseError, match="does not match"):
        synchronise(grinder("roughing", 14)[1], grinder("roughing", 12)[2], owner="f")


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
