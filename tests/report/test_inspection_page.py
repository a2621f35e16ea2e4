import numpy as np
import pytest

import grindsense
from grindsense.core.recording import Channel, Recording
from grindsense.readers.health import summarise
from grindsense.report.inspection import write_inspection

DRAWN = "document.querySelector('.plot').data[0]"


def page(recordings, folder):
    write_inspection(recordings, summarise(recordings), folder / "page.html")
    return folder / "page.html"


def noise(count):
    return np.random.default_rng(count).normal(size=count)


def test_a_long_signal_is_thinned_to_the_view_and_zooming_brings_back_its_samples(tmp_path, visit):
    values = noise(200_000)
    values[123_456] = 50
    tab = visit(page([Recording("long.csv", (Channel("a", values, 1000.0, "N"),))], tmp_path))
    tab.wait_for_selector(".xtitle")
    whole = tab.evaluate(f"{DRAWN}.y")
    assert len(whole) < 3000
    assert max(whole) == 50
    area = tab.locator(".nsewdrag")
    area.scroll_into_view_if_needed()
    for _ in range(2):
        area.drag_to(area, source_position={"x": 500, "y": 50}, target_position={"x": 550, "y": 50}, force=True)
        tab.wait_for_selector(".reset:visible")
    tab.wait_for_function(f"() => {DRAWN}.x.length < 1000")
    assert np.allclose(np.diff(tab.evaluate(f"{DRAWN}.x")), 0.001)
    tab.click(".reset")
    assert tab.evaluate(f"{DRAWN}.y") == whole


def test_zooming_past_the_stored_detail_shows_true_samples_unjoined_and_says_so(tmp_path, visit):
    times = np.arange(600_000) / 10_000
    signals = {"encoder": 2e9 - np.arange(len(times), dtype=float), "tone": np.sin(2 * np.pi * 2000 * times + 0.3)}
    tab = visit(page([Recording("a.csv", tuple(Channel(*pair, 10_000.0) for pair in signals.items()))], tmp_path))
    tab.evaluate("charts[0].see()")
    assert tab.locator(".detail:visible").count() == 0
    tab.evaluate("charts[0].zoomTo(charts[0].shown[0], [30, 30.02]); charts[0].see()")
    drawn = tab.evaluate("[...document.querySelectorAll('.plot')].map((plot) => plot.data[0])")
    for trace, values in zip(drawn, signals.values(), strict=True):
        assert trace["mode"] == "markers"
        assert 29.99 < min(trace["x"]) < max(trace["x"]) < 30.03
        assert trace["y"] == pytest.approx(values[np.round(np.array(trace["x"]) * 10_000).astype(int)], abs=1e-6)
    assert tab.locator(".detail:visible").count() == tab.locator(".xtitle").count() == 2


def test_a_spike_leaves_the_scale_until_it_is_asked_for(tmp_path, visit):
    values = noise(5000)
    values[1234] = 9000
    tab = visit(page([Recording("a.csv", (Channel("a", values, 1000.0),))], tmp_path))
    tab.evaluate("charts[0].see()")
    top = "document.querySelector('.plot').layout.yaxis.range[1]"
    assert np.sort(values)[-2] < tab.evaluate(top) < 10
    assert "off the scale, to 9000" in tab.locator(".note:visible").text_content()
    tab.click(".note button")
    assert tab.evaluate(top) > 9000


def test_hover_has_the_digits_that_tell_the_values_in_view_apart(tmp_path, visit):
    tab = visit(page([Recording("a.csv", (Channel("a", 152_819.0 + np.arange(26), 1.0),))], tmp_path))
    tab.evaluate("charts[0].see()")
    for place, shown in ((0, "152819"), (25, "152844")):
        tab.evaluate(f"Plotly.Fx.hover(document.querySelector('.plot'), [{{curveNumber: 0, pointNumber: {place}}}])")
        tab.locator(".hovertext", has_text=shown).wait_for()


def test_hundreds_of_files_share_one_small_page_and_each_can_be_chosen(tmp_path, visit):
    channels = Channel("a", noise(30_000), 1000.0), Channel("flat", np.zeros(30_000), 1000.0)
    path = page([Recording(f"logs/{n}.csv", channels) for n in range(300)], tmp_path)
    assert path.stat().st_size < 25e6
    tab = visit(path, width=400)
    assert tab.locator("#section1 tbody tr").count() == 1
    tab.select_option("select", "299.csv")
    tab.locator(".plot").scroll_into_view_if_needed()
    tab.wait_for_selector(".xtitle")
    assert tab.evaluate("document.documentElement.scrollWidth") == 400


def test_of_thousands_of_files_those_with_findings_are_drawn(tmp_path):
    sound = tuple(Channel(name, noise(1000 + at), 1000.0) for at, name in enumerate("abcd"))
    recordings = [Recording(f"{n}.csv", sound) for n in range(2000)]
    path = page([*recordings, Recording("faulty.csv", (*sound, Channel("flat", np.zeros(1000), 1000.0)))], tmp_path)
    assert path.stat().st_size < 25e6
    assert 'data-label="faulty.csv"' in path.read_text("utf-8")
    assert 'data-label="1999.csv"' not in path.read_text("utf-8")


def test_names_stay_text_and_odd_channels_draw(tmp_path, visit, hostile_labels):
    channels = [Channel(name, noise(50), None) for name in hostile_labels]
    channels += [Channel("empty", np.full(50, np.nan), None), Channel("huge", np.r_[1e300, np.inf, noise(48)], None)]
    tab = visit(page([Recording("<b>file", tuple(channels))], tmp_path))
    tab.evaluate("charts.forEach((chart) => chart.see())")
    assert tab.locator(".top p").all_text_contents() == [*hostile_labels, "empty", "huge"]
    assert tab.locator("h1").text_content() == "Inspection: <b>file"
    assert tab.locator(".xtitle").all_text_contents() == ["Sample"] * 5


def test_inspect_writes_the_page(tmp_path):
    grindsense.inspect({"a": noise(100), "b": np.ones(100)}, rate=10, plot=tmp_path / "page.html")
    assert "never changes" in (tmp_path / "page.html").read_text("utf-8")
