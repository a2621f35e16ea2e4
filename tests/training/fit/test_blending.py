from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from grindsense.learners.smooth import Ridge
from grindsense.training.fit.calibration import band_of, blend_weights, covering, inverse_temperature
from grindsense.training.fit.choice import plan_blends


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=20))
def test_weights_sum_to_one_and_fall_with_the_loss(losses):
    weights = blend_weights(np.sort(losses), np.ones(len(losses)))
    assert weights.sum() == pytest.approx(1)
    assert (np.diff(weights) <= 0).all()


def test_a_weight_falls_by_e_for_each_quarter_of_excess_loss_and_rises_with_trust():
    weights = blend_weights(np.array([4.0, 5.0, 5.0, 8.0]), np.array([1, 1, 3, 1]))
    np.testing.assert_allclose(weights / weights[0], [1, 1 / np.e, 3 / np.e, 0])


def test_the_temperature_gives_the_least_log_loss():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3000, 3))
    labels = (rng.random((3000, 1)) > softmax(2.5 * scores, axis=1).cumsum(axis=1)).sum(axis=1)
    best = minimize_scalar(lambda factor: -log_softmax(factor * scores, axis=1)[np.arange(3000), labels].mean())
    assert inverse_temperature(scores, labels) == pytest.approx(best.x, rel=0.01)


def test_a_run_with_no_error_stays_short_of_certainty():
    labels = np.arange(20) % 2
    scores = np.eye(2)[labels]
    assert 0.9 < softmax(inverse_temperature(scores, labels) * scores[0])[0] < 0.99


def test_the_band_holds_nine_in_ten_new_misses_and_follows_their_size():
    rng = np.random.default_rng(0)
    estimates = rng.uniform(1, 10, 6000)
    misses = np.abs(rng.normal(0, estimates))
    band = band_of(estimates[:3000], misses[:3000], groups=1000)
    assert (misses[3000:] <= band.half_width(estimates[3000:])).mean() == pytest.approx(0.9, abs=0.02)
    assert band.half_widths[-1] > 2 * band.half_widths[0]


def test_fewer_groups_give_a_wider_bound():
    assert [covering(np.arange(1001.0), groups) for groups in (1, 3, 99)] == pytest.approx([950, 925, 901], abs=1)


@pytest.mark.parametrize("classes", [(), ("a", "b", "c")])
def test_a_blend_keeps_the_learners_that_help_and_ignores_rows_that_are_not_judged(make_problem, classes):
    rng, problem = np.random.default_rng(1), make_problem(classes)
    truth = problem.outputs(np.arange(120))
    held_out = [truth + rng.normal(0, noise, truth.shape) for noise in (0.2, 3)]
    held_out[0][:30] = 100 * rng.normal(size=truth[:30].shape)
    problem = replace(problem, judged=np.arange(120) >= 30)
    plan = plan_blends(problem, [Ridge(label="good"), Ridge(label="poor")], held_out)
    assert [learner.name for learner in plan.learners] == ["good"]
    assert plan.leaderboard["good"] < 0.3 < plan.leaderboard["poor"]
