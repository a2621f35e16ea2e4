import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grindsense.dsp.shaft import ShaftSpeed

GRINDER = {1: 1.0, 2: 2.0, 3: 0.7, 5: 1.5, 37 / 11: 3.0, 37: 2.0}


def vibration(hz, rate_hz=1000, orders=GRINDER):
    rng = np.random.default_rng(0)
    angle = 2 * np.pi * np.cumsum(hz) / rate_hz
    lines = sum(size * np.sin(order * angle + rng.uniform(0, 6, (3, 1))) for order, size in orders.items())
    return 9.8 + lines * (hz > 0) + rng.normal(0, 0.3, (3, len(hz)))


@given(st.lists(st.integers(0, 1500), max_size=20))
def test_chunking_does_not_change_a_bit(cuts):
    values, stream = vibration(np.linspace(100, 150, 1500)), ShaftSpeed(1000)
    chunked = [stream.push(chunk) for chunk in np.split(values, sorted(cuts), axis=1)]
    np.testing.assert_array_equal(np.concatenate(chunked), ShaftSpeed(1000).push(values))


def test_the_shaft_wins_over_stronger_folded_lines():
    right = []
    for hz in range(82, 200, 3):
        rpm = ShaftSpeed(1000).push(vibration(hz + 2 * np.sin(np.arange(3000) / 400)))
        right.append(np.mean(np.abs(rpm[300:] / 60 - hz) < 0.04 * hz))
    assert np.mean(right) > 0.95
    assert min(right) > 0.6


@pytest.mark.parametrize(("hz", "rate_hz"), [(520, 8000), (31, 400), (60, 1000), (22, 104), (140, 20_000)])
def test_other_tools_and_rates(hz, rate_hz):
    rpm = ShaftSpeed(rate_hz).push(vibration(np.full(2 * rate_hz, hz), rate_hz, {1: 2, 2: 3, 3: 1}))
    np.testing.assert_allclose(rpm[rate_hz:], 60 * hz, rtol=0.02)


def test_a_stopped_motor_reads_zero():
    hz = np.repeat([0, 130, 0], [10_000, 2000, 10_000])
    rpm = ShaftSpeed(1000).push(vibration(hz) + 3 * np.sin(np.arange(len(hz)) / 100))
    assert not rpm[:10_000].any()
    assert rpm[10_400:12_000].all()
    assert not rpm[12_500:].any()


@pytest.mark.parametrize("value", [9.81, np.nan, np.inf])
def test_a_dead_sensor_reads_zero(value):
    assert not ShaftSpeed(1000).push(np.full((3, 600), value)).any()
