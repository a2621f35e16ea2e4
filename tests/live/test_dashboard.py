"""The page in a real browser, used as an operator would."""

import http.client
import json
import re
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import polars as pl
import pytest

import grindsense
from grindsense.core.errors import GrindsenseError
from grindsense.live.outputs.dashboard import TOKEN, serving
from grindsense.live.outputs.readout import readout
from grindsense.live.sources.feed import Source
from grindsense.live.sources.simulator import simulator
from grindsense.simulate import surface

pytest.importorskip("uvicorn")
FRESH = {"dressed": True}


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.set_default_timeout(180_000)
    page.on("pageerror", faults.append)
    page.add_init_script("drawn = new Set(); CanvasRenderingContext2D.prototype.fillText = (text) => drawn.add(text)")
    yield page
    page.close()
    assert not faults


@pytest.fixture
def show(page):
    """Opens the dashboard of a watch, in the place of the one before."""
    with ExitStack() as stack:

        def opened(watch, host="127.0.0.1"):
            page.goto("about:blank")
            stack.close()
            port = urlsplit(stack.enter_context(serving(watch.site, host))).port
            page.goto(f"http://127.0.0.1:{port}/")
            return watch

        yield opened


@pytest.fixture(autouse=True)
def _no_lingering(monkeypatch):
    monkeypatch.setattr("grindsense.live.outputs.dashboard._LAST_WAIT_S", 0)
    monkeypatch.delenv(TOKEN, raising=False)


def sees(page, selector, text):
    page.wait_for_selector(f"{selector}:text-is({json.dumps(text, ensure_ascii=False)})")


def press(page, button):
    page.click(button)
    page.click("#confirm")
    page.wait_for_selector("dialog", state="hidden")


def drawn(page):
    return set(page.evaluate("[...drawn]"))


def three_tools(rig):
    """13 is worn out, 16 is young, and 10 is in the middle of its life."""
    table = pl.read_csv(rig.model("table").with_name("index.csv"))
    names = {"T0": "13", "T1": "16", "T2": "10"}
    return pl.concat([table[:8], table[8:10], table[16:19]]).with_columns(pl.col("tool").replace(names))


def test_the_page_keeps_labels_as_text_shows_silence_and_reconnects(rig, watching, page, clock, port, tmp_path):
    rig.trial(level=2).write_csv(path := tmp_path / "log.csv")
    watch, asked = watching(rig.model("state"), path, silence_s=3).until_rows(30), []
    page.on("request", lambda request: asked.append(request.url))
    with serving(watch.site, port=port) as address:
        page.goto(address)
        sees(page, ".value", "<b>worn</b>")
        sees(page, "#alarms p", "kind: <b>worn</b>")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        clock.now_s += 4
        sees(page, "#status", "Silent")
        assert (page.inner_text(".value"), page.inner_text(".remark")) == ("—", "Last: <b>worn</b>, 4 s ago")
    sees(page, "#status", "Offline")
    with serving(watch.site, port=port):
        sees(page, "#status", "Silent")
    assert address.startswith("http://127.0.0.1:")
    assert all(url.startswith(address) for url in asked)


def test_a_restart_shows_the_wear_its_curve_and_dress_soon_at_once(rig, watching, page, show, clock, tmp_path):
    predicted = grindsense.load(rig.model("wear")).predict(rig.passes(8), values=FRESH)
    count = predicted["verdict"].to_list().index("dress soon") + 1
    rig.passes(count).write_csv(path := tmp_path / "log.csv")
    options = {"state": tmp_path / "tool.state", "values": FRESH}
    first = show(watching(rig.model("wear"), path, **options).until_rows(count))
    sees(page, "#alarms p", "Dress soon")
    before, curve = page.locator(".value").all_inner_texts(), first.board.detail()["traces"]
    first.stop()
    clock.now_s += 7200
    path.write_text("")
    again = show(watching(rig.model("wear"), path, **options))
    sees(page, ".remark", "As of 2.0 h ago")
    assert (page.locator(".value").all_inner_texts(), again.board.detail()["traces"]) == (before, curve)
    assert (page.inner_text("#alarms p").startswith("Dress soon"), len(curve["wear"])) == (True, count)
    assert float(before[0]) == pytest.approx(predicted["estimate"][count - 1], abs=0.01)


def test_after_a_restart_the_wall_dresses_the_tool_that_is_chosen(rig, watching, page, show, tmp_path):
    three_tools(rig).write_csv(path := tmp_path / "rows.csv")
    watching(rig.model("table"), path, state=tmp_path / "line.state").until_rows(13).stop()
    watch = show(watching(rig.model("table"), path, state=tmp_path / "line.state"))
    sees(page, ".tile .tag", "Dress now")
    assert (page.locator(".tile h2").all_inner_texts(), page.is_visible("#dress")) == (["13", "10", "16"], False)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.click(".tile")
    sees(page, "#dress", "I have dressed 13")
    press(page, "#dress")
    assert {tile["tool"]: tile["passes"] for tile in watch.board.tiles()} == {"13": 0, "16": 2, "10": 3}
    page.click("#back")
    sees(page, ".tile .tag", "Dressed")
    assert "Dress now (13)" not in watch.alarms()


def test_a_dressing_can_be_undone_after_further_passes(rig, watching, page, show, same, tmp_path):
    table = pl.read_csv(rig.model("table").with_name("index.csv")).head(8)
    table[:6].write_csv(path := tmp_path / "rows.csv")
    watch = show(watching(rig.model("table"), path).until_rows(6))
    predicted = grindsense.load(rig.model("table")).predict(table).with_columns(table["tool"])
    for row, button in ((6, "#dress"), (7, "#undo")):
        press(page, button)
        with path.open("ab") as file:
            table[row : row + 1].write_csv(file, include_header=False)
        watch.until_rows(row + 1)
        sees(page, "#health dd", "1" if button == "#dress" else "8")
    same(watch.rows[7:], predicted[7:])
    assert [point[1] for point in watch.board.detail("T0")["traces"]["wear"]] == pytest.approx(predicted["estimate"])
    assert (watch.alarms(), page.is_visible("#undo")) == (["Dress now (T0)"], False)


@pytest.mark.parametrize("is_undone", [False, True])
def test_a_measurement_corrects_its_tool_alone_and_outlasts_a_restart(
    rig, watching, page, show, same, tmp_path, is_undone
):
    table, options = three_tools(rig), {"state": tmp_path / "line.state"}
    later = pl.read_csv(rig.model("table").with_name("index.csv"))[[10, 19]].with_columns(tool=pl.Series(["16", "10"]))
    table.write_csv(path := tmp_path / "rows.csv")
    watch = show(watching(rig.model("table"), path, **options).until_rows(13))
    page.click(".tile:has(h2:text-is('16'))")
    page.click("#measure")
    page.fill("[name=value]", "4.5")
    page.click("#confirm")
    sees(page, ".remark", "Measured: 4.5")
    if is_undone:
        press(page, "#undo")
    watch.stop()
    table.vstack(later).write_csv(path)
    again = watching(rig.model("table"), path, **options).until_rows(2)
    measured = pl.Series("measured", [4.5 if row == 9 and not is_undone else None for row in range(15)], pl.Float64)
    predicted = grindsense.load(rig.model("table")).predict(table.vstack(later).with_columns(measured))
    same(again.rows, predicted[13:].with_columns(later["tool"]))
    assert again.board.detail("16")["measurements"] == [["wear", 2, 4.5]] * (not is_undone)


def test_a_first_pass_that_is_set_counts_as_age_and_not_again_after_a_dressing(rig, watching, page, show, tmp_path):
    rig.one_pass(5).write_csv(path := tmp_path / "log.csv")
    options = {"state": tmp_path / "tool.state", "values": {"pass": 5}}
    watch = show(watching(rig.model("wear"), path, **options).until_rows(1))
    sees(page, "#health dd", "5")
    left = watch.rows[0]["passes_left"]
    width = page.locator(".meter i").last.evaluate("(bar) => parseFloat(bar.style.width)")
    assert (width, "pass 5" in drawn(page) or "pass 10" in drawn(page)) == (
        pytest.approx(100 * left / (left + 5), abs=0.1),
        True,
    )
    press(page, "#dress")
    watch.stop()
    rig.one_pass(1).write_csv(path)
    again = show(watching(rig.model("wear"), path, **options).until_rows(1))
    sees(page, "#health dd", "1")
    fresh = grindsense.load(rig.model("wear")).predict(path, values=FRESH, split=True)
    assert again.rows[0]["passes_left"] == pytest.approx(fresh["passes_left"][0])


def test_a_dressing_ends_an_alarm_over_a_limit_and_both_limits_are_drawn(rig, watching, page, show, clock, tmp_path):
    rig.passes(8).write_csv(path := tmp_path / "log.csv")
    watch = show(watching(rig.model("wear"), path, values=FRESH, over=["5"], silence_s=3).until_rows(8))
    sees(page, "#alarms p", "wear over 5")
    size = "(banner) => getComputedStyle(banner).fontSize"
    of_two = page.locator("#alarms p").first.evaluate(size)
    clock.now_s += 10
    sees(page, "#alarms p", "No data for 10 s")
    assert [banner.evaluate(size) for banner in page.locator("#alarms p").all()] == [of_two] * 3
    assert {"limit 5", "dress at 6"} <= drawn(page)
    press(page, "#dress")
    assert watch.alarms() == []


def test_an_alarm_is_marked_as_old_when_the_data_stops(rig, watching, page, show, clock, tmp_path):
    rig.trial().write_csv(path := tmp_path / "log.csv")
    show(watching(rig.model("force"), path, over=["4"], silence_s=3).until_rows(30))
    sees(page, "#alarms p[data-tone=bad]", "F over 4 N")
    clock.now_s += 60
    sees(page, "#alarms p[data-tone=soft] small", "old: as of 60 s ago")


@pytest.mark.parametrize(("task", "status", "keeps"), [("force", "Silent", False), ("wear", "Paused", True)])
def test_a_folder_is_as_fresh_as_its_own_pace_says(
    rig, watching, page, show, clock, until, tmp_path, task, status, keeps
):
    watch = show(watching(rig.model(task), tmp_path, silence_s=None))
    for number in range(1, 4):
        clock.now_s += 5
        (rig.one_pass(number) if keeps else rig.trial()).write_csv(tmp_path / f"{number}.csv")
        watch.until_rows(number if keeps else 30 * number)
    clock.now_s += 14
    sees(page, "#health dd", "14 s ago")
    assert (page.inner_text("#status"), page.inner_text(".value") != "—") == ("Live", True)
    clock.now_s += 2
    sees(page, "#status", status)
    clock.now_s += 1200
    sees(page, "#alarms p", "No data for 20 min")
    assert (page.inner_text(".value") != "—", "20 min ago" in page.inner_text(".remark")) == (keeps, True)


def test_the_page_says_why_there_is_no_estimate_and_keeps_the_alarm(rig, watching, page, show, clock, tmp_path):
    rig.trial().with_columns(shake=pl.when(pl.col("time [s]") < 3).then("shake")).write_csv(
        path := tmp_path / "log.csv"
    )
    watch = show(watching(rig.model("force"), path, over=["4"]).until_rows(30))
    sees(page, ".remark", reason := watch.rows[-1]["reason"])
    assert ("shake" in reason, page.inner_text("#summary li")) == (True, f"15 bad-data: {reason}")
    assert page.locator("#alarms p").all_inner_texts() == ["F over 4 N", "Bad sensor data"]


def test_a_source_that_ends_is_no_lost_connection(rig, watching, page, until, monkeypatch):
    monkeypatch.setattr("grindsense.live.outputs.dashboard._LAST_WAIT_S", 180)
    may_end = threading.Event()
    source = Source("-", lambda feed: [feed.send(rig.trial().write_csv().encode()), may_end.wait(600)], endless=False)
    watch = watching(rig.model("force"), source)
    with serving(watch.site) as address:
        page.goto(address)
        sees(page, "#status", "Live")
        may_end.set()
        until(lambda: watch.board.status == "ended")
    for _ in range(2):
        page.wait_for_event("requestfailed")
    assert (page.inner_text("#status"), page.locator("#alarms p").count()) == ("Ended", 0)


def test_the_axis_has_a_unit_and_an_open_interval_does_not_freeze_the_page(rig, watching, page, show, clock, tmp_path):
    (path := tmp_path / "log.csv").touch()
    board = show(watching(rig.model("force"), path, over=["4"])).board
    board.heard()
    board.add([{"target": "F", "end_s": 1, "estimate": -9.0, "status": "ok", "low": None, "high": None}], print)
    sees(page, ".detail", "90%: — to —")
    assert {"−8 N", "limit −4 N"} <= drawn(page)
    assert "F: -9 N" in readout(board.tiles()).plain


def test_off_loopback_a_change_needs_the_token(rig, watching, page, show, tmp_path, caplog):
    rig.passes(2).write_csv(path := tmp_path / "log.csv")
    watch = show(watching(rig.model("wear"), path).until_rows(2), "0.0.0.0")
    page.click("#dress")
    for wrong in ("", "nöt the token"):
        page.fill("[name=token]", wrong)
        with page.expect_response("**/change") as answer:
            page.click("#confirm")
        sees(page, "#refusal", "That is not the dashboard's token.")
        assert (answer.value.status, watch.passes) == (401, 2)
    page.fill("[name=token]", re.search(r"the token (\S+)", caplog.text)[1])
    page.click("#confirm")
    sees(page, "#health dd", "0")
    press(page, "#undo")
    assert watch.passes == 2


def test_a_token_that_is_set_holds_on_loopback_too_and_must_be_long(rig, watching, tmp_path, monkeypatch):
    watch = watching(rig.model("wear"), tmp_path)
    monkeypatch.setenv(TOKEN, "1234")
    with pytest.raises(GrindsenseError, match="12 or more"), serving(watch.site):
        pass
    monkeypatch.setenv(TOKEN, "a-long-enough-token")
    with serving(watch.site) as address:
        headers = {"X-Grindsense": "1"}
        assert status(address, "POST", "/change", {"action": "dress"}, **headers) == 401
        headers["Authorization"] = "Bearer a-long-enough-token"
        assert (status(address, "POST", "/change", {"action": "dress"}, **headers), watch.passes) == (200, 0)


def status(address, method, target, body=None, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request(method, target, body and json.dumps(body), headers)
    with connection.getresponse() as answer:
        connection.close()
        return answer.status


def test_other_host_names_bare_posts_and_unknown_tools_are_refused(rig, watching, tmp_path):
    rig.passes(1).write_csv(path := tmp_path / "log.csv")
    watch = watching(rig.model("wear"), path).until_rows(1)
    with serving(watch.site) as address:

        def posted(body):
            return status(address, "POST", "/change", body, **{"X-Grindsense": "1"})

        assert status(address, "GET", "/state") == status(address, "GET", "/", Host="localhost") == 200
        assert status(address, "GET", "/state", Host="other.invalid") == 400
        assert (status(address, "GET", "/board.py"), status(address, "POST", "/change", {"action": "dress"})) == (
            404,
            403,
        )
        assert (posted({"action": "polish"}), posted({"action": "dress", "tool": "x" * 70_000})) == (400, 413)
        assert posted({"action": "dress", "tool": "T9"}) == posted({"action": "undo"}) == 409
        assert (posted({"action": "measure"}), posted({"action": "measure", "value": float("nan")})) == (409, 400)
        assert watch.passes == 1
        assert [posted({"action": action}) for action in ("dress", "dress", "undo")] == [200] * 3
        assert watch.passes == 1


def test_the_button_dresses_the_simulated_wheel_and_nothing_else_does(watching, page, show, tmp_path):
    index = surface.write_study(tmp_path, series=(4, 4), seconds=4)
    keys = {"target": "volume", "group": "series", "order": "pass", "inputs": "torque", "validate": False}
    grindsense.train("wear", index, **keys).monitor.save(model := tmp_path / "model.grind")
    watch = show(watching(model, simulator("wear", 0, speed=10, first_pass=74), values={"pass": 74}).until_rows(2))
    sees(page, "#health dd", "75")
    press(page, "#dress")
    assert [row["file"] for row in watch.until_rows(4).rows[:4]] == ["pass 74", "pass 75", "pass 1", "pass 2"]


def test_a_timelines_class_is_shown_as_provisional_before_its_estimate_is_due(
    timeline_run, make_shift, watching, page, show, tmp_path
):
    timeline_run.monitor.save(tmp_path / "model.grind")
    make_shift(9, work={"sanding": (1, 6), "more sanding": (1, 6)})[0][:200].write_csv(path := tmp_path / "log.csv")
    watch = show(watching(tmp_path / "model.grind", path))
    sees(page, ".value", "sanding")
    assert page.inner_text(".remark").startswith("Provisional")
    assert watch.rows == []
