import functools
import tracemalloc
from itertools import cycle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Channel, Recording

RATE = 100
CHUNKS = st.lists(st.integers(0, 40) | st.integers(41, 2000), min_size=1, max_size=6).filter(
    lambda s: sum(s) > 9 * len(s)
)
METHODS = ["auto", "paper"]


def signal(level, seed, seconds=6, rate=RATE):
    rng, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    force = level * (3 + np.sin(2 * time + seed))
    return {
        "time [s]": time,
        "a": force + rng.normal(0, 0.1, len(time)),
        "b": level * rng.normal(size=len(time)),
        "F": force,
    }


def one_pass(number, tool, rate=RATE):
    rng, time = np.random.default_rng([tool, number]), np.arange(6 * rate) / rate
    load = np.interp(time, [1.5, 2, 4, 4.5], [0, 1, 1, 0]) * (5 + 0.3 * number)
    return {
        "time [s]": time,
        "a": 1 + load + rng.normal(0, 0.05, len(time)),
        "b": load**2 + rng.normal(0, 0.5, len(time)),
    }


def table(tools):
    rng = np.random.default_rng(tools)
    rows = [(f"T{tool}", 2 * n + n % 2, "soft" if tool % 2 else "hard") for tool in tools for n in range(1, 11)]
    frame = pl.DataFrame(rows, ["tool", "minute", "steel"], orient="row")
    age = frame["minute"].to_numpy()
    return frame.with_columns(u=age + rng.normal(size=len(age)), v=rng.normal(size=len(age)), wear=0.1 * age)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @functools.cache
    def train(task, method="auto"):
        folder, keys = tmp_path_factory.mktemp(task), {"method": method, "validate": False, "group": "tool"}
        if task == "table":
            table([1, 2, 3, 4]).write_csv(folder / "index.csv")
            keys |= {"target": "wear", "order": "minute", "settings": "steel", "limit": 2}
            return grindsense.train("wear", folder / "index.csv", **keys).monitor
        rows = []
        for tool in range(3):
            for n in range(1, 9 if task == "wear" else 3):
                made = pl.DataFrame(one_pass(n, tool) if task == "wear" else signal(n, 10 * tool + n))
                row = {"file": f"{tool}-{n}.csv", "tool": tool, "pass": n, "wear": n + tool / 9, "kind": f"k{n}"}
                if task == "wear":
                    row["file_other"] = f"{tool}-{n}b.csv"
                    made.drop("a").write_csv(folder / row["file_other"])
                made.drop("b" if task == "wear" else []).write_csv(folder / row["file"])
                rows.append(row)
        pl.DataFrame(rows).write_csv(folder / "index.csv")
        if task == "wear":
            keys |= {"target": "wear", "order": "pass", "limit": 8}
        else:
            keys |= {
                "target": "F" if task == "force" else "kind",
                "inputs": "a,b",
                "window": 1 if task == "activity" else 0.4,
            }
            keys |= {"epochs": 2, "repeats": 1} if method == "paper" and task != "force" else {}
        return grindsense.train(task, folder / "index.csv", **keys).monitor

    return train


def recording(values, times, rate):
    return Recording("made", tuple(Channel(name, values[name], rate, stamps=times) for name in "ab"))


def pushed(stream, values, times, sizes):
    samples, frames, start = np.column_stack([values[name] for name in stream.channels]), [], 0
    for size in cycle(sizes):
        if start >= len(samples):
            return pl.concat([*frames, stream.finish()])
        frames.append(
            stream.push(samples[start : start + size], None if times is None else times[start : start + size])
        )
        start += size
    raise AssertionError


def assert_same(streamed, predicted):
    assert len(predicted)
    # A table's estimates also carry its group and order.
    assert_frame_equal(streamed, predicted[:, 1 : predicted.columns.index("reason") + 1], rel_tol=1e-5, abs_tol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", ["force", "state", "activity"])
@settings(max_examples=10)
@given(sizes=CHUNKS, rate=st.sampled_from([RATE, 104, 250]), gap=st.integers(0, 900), holes=st.integers(0, 60))
def test_windows_in_any_chunks_give_what_predict_gives(trained, task, method, sizes, rate, gap, holes):
    monitor, values = trained(task, method), signal(1.5, 99, rate=rate)
    times = values["time [s]"] + 3.0 * (np.arange(6 * rate) > gap)
    values["a"][200 : 200 + holes] = np.nan
    streamed = pushed(monitor.stream(rate=rate), values, times, sizes)
    assert_same(streamed, monitor.predict(recording(values, times, rate)))


@pytest.mark.parametrize("task", ["force", "state"])
@settings(max_examples=6)
@given(sizes=CHUNKS, gap=st.sampled_from([500, 10**6]), wait=st.sampled_from([0.3, 2, 100]))
def test_a_stream_that_may_wait_gives_the_same_estimates(trained, task, sizes, gap, wait):
    monitor, values = trained(task, "auto"), signal(1.5, 99)
    times = values["time [s]"] + 3.0 * (np.arange(6 * RATE) > gap)
    assert_same(
        pushed(monitor.stream(wait=wait), values, times, sizes), monitor.predict(recording(values, times, RATE))
    )


def test_a_stream_waits_no_longer_than_it_may(trained):
    monitor, values = trained("force", "auto"), signal(1.5, 99)
    stream, step = monitor.stream(wait=1), RATE // 10
    frames = [stream.push({name: values[name][at : at + step] for name in "ab"}) for at in range(0, 6 * RATE, step)]
    late_s = [(number + 1) / 10 - frame["end_s"].min() for number, frame in enumerate(frames) if len(frame)]
    assert 5 <= len(late_s) <= 6
    assert max(late_s) <= 1 + 1e-6
    with pytest.raises(GrindsenseError, match="wait takes the seconds"):
        monitor.stream(wait=-1)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=6)
@given(sizes=CHUNKS, rate=st.sampled_from([RATE, 250]), holes=st.sampled_from([0, 5, 150]), dressed=st.booleans())
def test_passes_are_found_and_judged_as_predict_splits_them(trained, method, sizes, rate, holes, dressed):
    monitor, passes = trained("wear", method), [one_pass(n, 7, rate) for n in range(1, 5)]
    values = {name: np.concatenate([one[name] for one in passes]) for name in "ab"}
    values["b"][8 * rate : 8 * rate + holes] = np.nan
    times, given = np.arange(24 * rate) / rate + 2.0 * (np.arange(24 * rate) > 12 * rate), {"dressed": dressed}
    predicted = monitor.predict(recording(values, times, rate), split=True, values=given)
    assert len(predicted) == 4
    for detect in (True, None):
        assert_same(pushed(monitor.stream(rate=rate, values=given, detect=detect), values, times, sizes), predicted)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=6)
@given(
    sizes=CHUNKS,
    given=st.sampled_from([{}, {"dressed": True}, {"pass": 1}, {"pass": 5}]),
    detect=st.sampled_from([False, None]),
)
def test_a_finish_after_each_pass_gives_what_a_file_per_pass_gives(trained, method, sizes, given, detect):
    monitor, passes = trained("wear", method), [one_pass(n, 7) for n in range(1, 5)]
    stream = monitor.stream(values=given, detect=detect)
    streamed = pl.concat(pushed(stream, one, one["time [s]"], sizes) for one in passes)
    assert_same(streamed, monitor.predict(*(recording(one, None, RATE) for one in passes), values=given))


def test_a_pass_is_judged_when_it_ends_and_a_restored_history_goes_on(trained):
    monitor, passes = trained("wear"), [one_pass(n, 7) for n in range(1, 6)]
    whole, first, second = (monitor.stream(values={"dressed": True}) for _ in range(3))
    expected = [whole.push(one, one["time [s]"]) for one in passes]
    assert [len(frame) for frame in expected] == [1] * 5
    for one in passes[:3]:
        first.push(one)
    second.lives.restore(first.lives.state)
    assert_frame_equal(second.push(passes[3]), expected[3], abs_tol=1e-6)
    second.dressed()
    assert_frame_equal(second.push(passes[0], passes[0]["time [s]"]), expected[0], abs_tol=1e-6)


@settings(max_examples=8)
@given(size=st.integers(1, 20), mixed=st.booleans())
def test_table_rows_follow_each_tools_life_as_in_predict(trained, size, mixed):
    monitor, rows = trained("table"), table([7, 8]).drop("wear")
    rows = rows.sort("minute", maintain_order=True) if mixed else rows
    stream = monitor.stream()
    assert_same(pl.concat(stream.push(part) for part in rows.iter_slices(size)), monitor.predict(rows))


def test_an_undone_dressing_leaves_a_named_tool_as_if_it_had_never_been(trained):
    monitor, rows = trained("table"), table([7, 8]).drop("wear").sort("minute", maintain_order=True)
    stream, never = monitor.stream(), monitor.predict(rows)
    stream.push(rows[:4])
    stream.lives.set_undo_point("T7")
    stream.dressed("T7")
    stream.push(rows[4:8])
    assert (stream.lives.passes("T7"), stream.lives.passes("T8")) == (2, 4)
    assert_same(stream.lives.undo("T7"), never[[4, 6]])
    assert (stream.lives.tool, stream.lives.can_undo("T7")) == ("T8", False)
    assert_same(stream.push(rows[8:]), never[8:])


def test_a_table_model_takes_bare_rows_with_the_rest_set(trained):
    monitor, rows = trained("table"), table([7])
    given = {"tool": "T7", "steel": "soft", "minute": 3}
    stream = monitor.stream(values=given)
    streamed = pl.concat(stream.push(row) for row in rows.select(stream.channels).to_numpy())
    assert_same(streamed, monitor.predict(rows.select(stream.channels), values=given))


def test_arrays_frames_and_dicts_are_alike_and_are_not_kept(trained):
    monitor, values = trained("force"), signal(1, 5)
    expected = monitor.predict(recording(values, None, RATE))
    assert_same(monitor.stream().push(values), expected)
    assert_same(monitor.stream().push(pl.DataFrame(values).rename({"a": "A"})), expected)
    stream, sample, frames = monitor.stream(), np.empty(2), []
    for sample[:] in zip(values["a"], values["b"], strict=True):
        frames.append(stream.push(sample))
    assert_same(pl.concat(frames), expected)


@pytest.mark.parametrize("task", ["force", "wear"])
def test_memory_does_not_grow(trained, task):
    stream, values = trained(task).stream(), one_pass(3, 7)
    sizes = []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(25):
            stream.push(values)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 25 * 600 * 8


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda m: m.stream(rate=50), "needs 100 Hz"),
        (lambda m: m.stream(rate=float("nan")), "rate cannot be"),
        (lambda m: m.stream().push(np.zeros((5, 3))), "Give the columns a, b"),
        (lambda m: m.stream().push({"a": [1.0]}), 'no channel "b"'),
        (lambda m: m.stream().push({"a": [1.0], "b": ["x"]}), "not a table of numbers"),
        (lambda m: m.stream().push(np.zeros((2, 2)), [0, np.nan]), "finite time"),
    ],
)
def test_wrong_samples_are_refused_with_the_remedy(trained, act, message):
    with pytest.raises(GrindsenseError, match=message):
        act(trained("force"))


@pytest.mark.parametrize("rate_hz", [200, 470])
@pytest.mark.parametrize("is_stamped", [False, True])
def test_samples_that_wait_delay_no_estimate(force_run, make_force_trial, monkeypatch, rate_hz, is_stamped):
    table = make_force_trial(9, seconds=2, rate=rate_hz)
    times, values = table["time [s]"].to_numpy(), table.select("current [A]", "shake [g]").to_numpy()
    times = times + 0.02 * (times > 0.62) + 3 * (times > 1.33)

    def pushed():
        stream = force_run.monitor.stream(rate=rate_hz)
        parts = [slice(start, start + 3) for start in range(0, len(times), 3)]
        return [*(stream.push(values[part], times[part] if is_stamped else None) for part in parts), stream.finish()]

    waiting = pushed()
    monkeypatch.setattr("grindsense.monitor.stream._MOST_WAITING_PIECES", 0)
    at_once = pushed()
    assert [len(frame) for frame in waiting] == [len(frame) for frame in at_once]
    assert len(pl.concat(waiting)) > 15
    assert pl.concat(waiting).equals(pl.concat(at_once))
