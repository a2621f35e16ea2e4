"""The countdown, the advice and what a model does with little to learn from, on made-up lives."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import grindsense
from grindsense import GrindsenseError
from grindsense.runtime.curve import Curve
from grindsense.training.evaluate.scores import life_score
from grindsense.training.fit.calibration import leaning_on
from grindsense.training.fit.lives import wear_path


def lives(tools, seed=0, lengths=(25, 70), noise=0.04):
    """The wear rises steeply at the end of a life, where it is 1. Each tool's sensor has an offset."""
    rng, parts = np.random.default_rng(seed), []
    for tool in range(tools):
        length = rng.integers(*lengths)
        used = np.arange(1, length + 1) / length
        wear = 0.4 * used + 0.6 * used**5
        load = wear + rng.normal(0, noise) + rng.normal(0, noise, length)
        parts.append(pl.DataFrame({"tool": tool, "load": load, "hum": rng.normal(size=length), "vb": wear}))
    return pl.concat(parts)


def train(table, **keys):
    return grindsense.train("wear", table, **{"target": "vb", "group": "tool", "validate": False} | keys)


def judged(monitor, table, limit, *, rising=True):
    rows = monitor.predict(table, limit=limit).with_columns(truth=table["vb"], group=table["tool"].cast(str))
    return life_score(rows, table["tool"].is_first_distinct().to_numpy(), limit, rising=rising)


@pytest.fixture(scope="module")
def monitor():
    return train(lives(20)).monitor


@pytest.fixture(scope="module")
def new():
    return lives(100, seed=1)


@pytest.mark.parametrize("limit", [0.6, 0.8])
def test_a_limit_that_is_given_later_gets_advice_in_time_and_a_countdown_that_holds(monitor, new, limit):
    score = judged(monitor, new, limit)
    assert score.dress_now.late <= 20
    assert score.dress_now.wasted < 0.06
    assert score.warning.late <= 1
    assert score.mae_passes < 0.85 * score.clock_mae_passes
    assert score.coverage > 0.85


def test_a_lower_risk_is_late_less_often_and_wastes_more(new):
    bold, careful = (judged(train(lives(20), risk=risk).monitor, new, 0.7).dress_now for risk in (0.4, 0.01))
    assert careful.late <= 4 < 15 < bold.late
    assert careful.wasted > bold.wasted


def test_a_falling_target_is_the_mirror_image(monitor, new):
    def falling(table):
        return table.with_columns(vb=5 - pl.col("vb"))

    down, up = judged(train(falling(lives(20))).monitor, falling(new), 4.3, rising=False), judged(monitor, new, 0.7)
    assert abs(down.dress_now.late - up.dress_now.late) <= 5
    assert down.mae_passes == pytest.approx(up.mae_passes, rel=0.1)


def test_the_countdown_seldom_climbs_and_nothing_is_negative(monitor, new):
    estimates = monitor.predict(new, limit=0.7)
    assert (estimates["passes_left"].diff().filter(~new["tool"].is_first_distinct()) > 0).mean() < 0.02
    assert estimates["low"].min() == 0


def test_lives_that_ended_early_count_as_far_as_they_got():
    """Each tool takes 10 passes for each tenth up to 0.5, and 2 from there on. Only one goes beyond 0.4."""
    ages = [np.arange(1.0, 41)] * 5 + [np.arange(1.0, 61)]
    age = np.concatenate(ages)
    curve = Curve(start=0, gain=1, life=60, power=1, effects=np.empty(0))
    path = wear_path(curve, age[:, None], np.interp(age, [0, 50, 60], [0, 0.5, 1]), age == 1)
    assert [path.age_at(wear, curve, np.ones((1, 1)))[0] for wear in (0.2, 0.35, 1)] == pytest.approx(
        [20, 35, 60], rel=0.1
    )


def test_the_interval_widens_beyond_the_ages_and_the_wear_of_training(new):
    monitor = train(lives(12).filter(pl.int_range(pl.len()).over("tool") < 20)).monitor
    estimates = monitor.predict(new)
    is_sound = new["vb"].is_between(estimates["low"], estimates["high"]) | (estimates["status"] != "ok")
    assert is_sound.filter(new.select(pl.int_range(pl.len()).over("tool") > 35).to_series()).mean() > 0.85


def test_the_sensors_earn_their_weight_by_labels_and_by_what_they_save():
    weights = np.array([0.2, 0.8])
    assert leaning_on(0, weights, -0.1, 1000).tolist() == [1, 0]
    assert 0.2 < leaning_on(0, weights, 0.2, 12)[0] < 1
    assert leaning_on(0, weights, 0.2, 1000).tolist() == [0.2, 0.8]


def test_a_few_labels_and_useless_sensors_do_no_worse_than_a_straight_line(new):
    age, ratios = pl.int_range(pl.len()).over("tool") + 1, []
    for seed in range(3):
        few = lives(3, seed, noise=5).with_columns(vb=pl.when(age % (pl.len().over("tool") // 4) == 0).then("vb"))
        known = few.with_columns(age=age).drop_nulls()
        line = np.polyval(np.polyfit(known["age"], known["vb"], 1), new.select(age).to_series())
        miss = train(few).monitor.predict(new)["estimate"] - new["vb"]
        ratios.append(np.sqrt((miss**2).mean() / ((new["vb"] - line) ** 2).mean()))
    assert max(ratios) < 1.1


def test_a_model_of_one_life_does_not_send_a_fresh_tool_back():
    verdicts = train(lives(1, lengths=(15, 16)), limit=0.7).monitor.predict(lives(1, 9, (15, 16)))["verdict"]
    assert verdicts[0] == "fine"
    assert "dress now" in verdicts[:13]


def test_without_a_target_the_share_of_life_used_is_learned(tmp_path):
    table = lives(12).select("load", "hum", dressed=pl.col("tool").is_first_distinct())
    table.write_csv(tmp_path / "passes.csv")
    result = grindsense.train("wear", tmp_path / "passes.csv", folds=3, output=tmp_path / "run")
    truth, last = result.predictions["truth"], table["dressed"].arg_true()[-1]
    assert truth[last - 1] == 1
    assert truth[last:].null_count() == len(table) - last
    life = result.metrics["targets"]["life_used"]["life"]
    assert life["lives"] == 11
    assert life["dress_now"]["late"] <= 2
    assert life["mae_passes"] < life["clock_mae_passes"]
    again = grindsense.train(tmp_path / "run" / "study.toml", validate=False).monitor
    assert_frame_equal(again.predict(table), result.monitor.predict(table))
    with pytest.raises(GrindsenseError, match='--target, or a column "dressed"'):
        grindsense.train("wear", table.drop("dressed"))


def test_a_target_that_is_the_age_is_judged_without_it_in_passes():
    table = lives(5, lengths=(30, 31)).with_columns(vb=2.5 * (pl.int_range(pl.len()).over("tool") + 1))
    result = train(table, validate=True, folds=3)
    found = result.metrics["targets"]["vb"]["without_age"]
    assert found["baseline_passes"] == pytest.approx(np.arange(30).std())
    assert 1 < found["error_passes"] < 5
    assert not any("add nothing" in line or "worse" in line for line in result.verdict)


def test_adapt_says_when_it_changed_nothing_and_when_it_forgot(monitor):
    tool = lives(1, seed=3)
    one = grindsense.adapt(monitor, tool.with_columns(vb=pl.when(pl.int_range(pl.len()) == 9).then("vb")))
    assert "too few to test a change on" in one.verdict[0]
    assert_frame_equal(
        one.monitor.predict(tool).select("estimate", "low"), monitor.predict(tool).select("estimate", "low")
    )
    assert (
        "got worse on the training rows" in grindsense.adapt(monitor, tool.with_columns(pl.col("vb") + 0.5)).verdict[1]
    )
    assert not grindsense.adapt(monitor, lives(3, seed=4)).metrics["targets"]["vb"]["adaptation"]["forgot"]
