import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import signal

import grindsense
from grindsense import GrindsenseError
from grindsense.frontends.derivation import Derivation
from grindsense.recipe.derived import parse_derived
from grindsense.recipe.study import names_from
from grindsense.simulate import grinder

TIME = np.arange(4000) / 1000


def derive(formula, *, cuts=(), both_ways=False, **channels):
    derivation = Derivation(parse_derived(f"x={formula}").resolved(list(channels), "it"), 1000, both_ways=both_ways)
    pieces = zip(*(np.split(np.asarray(values, float), cuts) for values in channels.values()), strict=True)
    return np.concatenate([derivation.push(dict(zip(channels, piece, strict=True))) for piece in pieces])


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("a*b", 12),
        ("a - b - 1", -2),
        ("24/a/b", 2),
        ("-a^2 + b**2*1e-1", -7.4),
        ("SQRT(a^2+b^2) * (A - -1)", 20),
        ("sum(?) * abs(a-b)", 7),
        ("sum(a) + magnitude(a, b)", 8),
        ("'I-2' * motor current + sum(I-2)", 66),
        ("a/(b-4) + sqrt(-a)", 0),
    ],
)
def test_arithmetic_follows_the_usual_rules(formula, value):
    assert derive(formula, a=[3], b=[4], **{"I-2": [6], "motor current": [10]}) == pytest.approx([value])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os').getcwd()", "is none of sum"),
        ("lowpas(a, 5)", 'Did you mean "lowpass"'),
        ("lowpass(a)", r"lowpass\(CHANNEL, HZ\)"),
        ("lowpass(a, 0)", "numbers over 0"),
        ("lowpass(a, 500)", "under 500 Hz"),
        ("bandpass(a, 9, 5)", "LOW_HZ, HIGH_HZ"),
        ("order(a, 2)", "RPM_CHANNEL"),
        ("order(a, shaft_speed(a), 1)", "derive the speed first"),
        ("a*", "missing at its end"),
        ("(a", r'"\)" is missing'),
        ("a^0.5", "whole number"),
        ("3*4", "reads no channel"),
        ("I-2*a", "quote it: 'I-2'"),
        ("(" * 5000 + "a", "20 levels"),
    ],
    ids=lambda text: text[:20],
)
def test_a_formula_that_is_wrong_says_how(formula, message):
    with pytest.raises(GrindsenseError, match=message):
        derive(formula, a=[3], **{"I-2": [6]})


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"a+-*/^(),'2 ", "order(", "sum(", "envelope(", "bandpass("]), max_size=9))
def test_any_text_gives_numbers_or_a_message(words):
    try:
        values = derive("".join(words), a=[3, 0, -1])
    except GrindsenseError:
        return
    assert np.isfinite(values).all()


def test_commas_in_nested_calls_do_not_part_formulas():
    assert names_from("x=order(a, sum(b, c), 2), y=a") == ("x=order(a, sum(b, c), 2)", "y=a")


@pytest.mark.parametrize(("kind", "edges"), [("lowpass", [20]), ("highpass", [20]), ("bandpass", [100, 130])])
def test_filters_equal_scipys_from_rest_at_the_first_sample(kind, edges):
    values = 1e3 + np.random.default_rng(0).normal(size=1000)
    sections = signal.butter(4, np.squeeze(edges), kind, fs=1000, output="sos")
    wanted = signal.sosfilt(sections, values, zi=signal.sosfilt_zi(sections) * values[0])[0]
    assert derive(f"{kind}(a, {str(edges)[1:-1]})", a=values, cuts=[0, 1, 77]) == pytest.approx(wanted, abs=1e-8)


def test_the_envelope_is_the_analytic_signals_amplitude():
    tone = (2 + np.sin(2 * np.pi * TIME)) * np.sin(2 * np.pi * 137 * TIME)
    found = derive("envelope(a)", a=tone + 50, both_ways=True)
    assert found[500:-500] == pytest.approx(abs(signal.hilbert(tone))[500:-500], rel=0.02)


@pytest.mark.parametrize(("order", "amplitude"), [(1, 3), (2, 0.5), (3, 0)])
def test_an_order_is_followed_through_a_run_up(order, amplitude):
    hz = np.where(TIME < 0.5, 0, 30 * TIME)
    angle = 2 * np.pi * np.cumsum(hz) / 1000
    channels = {"a": 1e4 + 3 * np.sin(angle) + 0.5 * np.cos(2 * angle + 1), "n": 60 * hz}
    found = derive(f"order(a, n, {order})", **channels)
    assert not found[:500].any()
    assert found[1500:] == pytest.approx(amplitude, abs=0.03)
    assert np.array_equal(derive(f"order(a, n, {order})", cuts=[3, 500, 501, 2222], **channels), found)


def test_a_missing_sample_does_not_spoil_a_filter():
    found = derive("lowpass(a, 50)", a=[np.nan, 2, 2, np.nan, 2])
    assert found == pytest.approx([np.nan, 2, 2, np.nan, 2], nan_ok=True)


def test_a_speed_in_another_unit_is_refused():
    with pytest.raises(GrindsenseError, match="in rpm, not in Hz"):
        parse_derived("x=order(a, n, 1)").unit({"n": "Hz"})
    assert parse_derived("x=order(a, 60*n, 1)").unit({"a": "N", "n": "Hz"}) == "N"


def test_formulas_as_inputs_are_saved_and_give_the_same_live(force_index, tmp_path):
    derive = "P=current*shake^2, level=envelope(shake, 5), o=order(shake, 500*current, 1)"
    grindsense.train("force", force_index, target="Fz", derive=derive, validate=False).monitor.save(tmp_path / "m")
    monitor, trial = grindsense.load(tmp_path / "m"), force_index.with_name("t0.csv")
    assert any(name.startswith("level:") for name in monitor.model.features)
    stream, samples = monitor.stream(), pl.read_csv(trial).to_numpy()[:, 1:3]
    live = pl.concat([*(stream.push(piece) for piece in np.array_split(samples, 31)), stream.finish()])
    assert_frame_equal(live, monitor.predict(trial).drop("file"))


def test_the_simulated_force_at_the_first_order_is_a_target(tmp_path):
    """The simulator's force pulses by a quarter of itself once a turn."""
    index = grinder.write_study(tmp_path, trials=3, seconds=7, machines=["A"], discs=["fibre"])
    derive = "rpm=shaft_speed(acc*), normal=sum(Fz*), pulse=order(normal, rpm, 1)"
    result = grindsense.train("force", index, target="pulse, normal", derive=derive, inputs="current,acc*", folds=2)
    pulse, normal = (result.predictions.filter(target=name) for name in ("pulse", "normal"))
    working = normal["truth"] > 15
    assert (pulse["truth"] / normal["truth"]).filter(working).median() == pytest.approx(0.25, rel=0.05)
    assert (pulse["estimate"] / pulse["truth"] - 1).filter(working).abs().median() < 0.2
    assert "rpm" in result.monitor.model.front.channels
    assert result.monitor.model.heads[0].unit == "N"
