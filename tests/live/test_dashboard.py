import http.client
from urllib.parse import urlsplit

import pytest

import grindsense
from grindsense.live.outputs.dashboard import serving
from grindsense.live.outputs.readout import readout
from grindsense.live.sources.simulator import simulator
from grindsense.live.station import Options, Station
from grindsense.simulate import belt

pytest.importorskip("uvicorn")


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.set_default_timeout(180_000)
    page.on("pageerror", faults.append)
    yield page
    page.close()
    assert not faults


def test_the_page_keeps_labels_as_text_shows_silence_and_reconnects(rig, watching, page, clock, port, tmp_path):
    rig.trial(level=2).write_csv(path := tmp_path / "log.csv")
    watch, asked = watching(rig.model("state"), path, silence_s=3).until_rows(30), []
    page.on("request", lambda request: asked.append(request.url))
    with serving(watch.board, print, port=port) as address:
        page.goto(address)
        page.wait_for_selector(".value:text-is('<b>worn</b>')")
        page.wait_for_selector("#alarms p:text-is('kind: <b>worn</b>')")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        clock.now_s += 4
        page.wait_for_selector("#status:text-is('Silent')")
        assert page.inner_text(".value") == "—"
    page.wait_for_selector("#status:text-is('Offline')")
    with serving(watch.board, print, port=port):
        page.wait_for_selector("#status:text-is('Silent')")
    assert address.startswith("http://127.0.0.1:")
    assert all(url.startswith(address) for url in asked)


def test_the_page_shows_the_life_that_is_left_and_takes_a_dressing(rig, watching, page, until, tmp_path):
    rig.passes(8).write_csv(path := tmp_path / "log.csv")
    watch = watching(rig.model("wear"), path, values={"dressed": True}).until_rows(8)
    page.on("dialog", lambda dialog: dialog.accept())
    with serving(watch.board, watch.station.dress.set, port=0) as address:
        page.goto(address)
        page.wait_for_selector(".tag:text-is('dress now')")
        page.wait_for_selector("#alarms p:text-is('Dress now')")
        page.click("#dress")
        until(lambda: watch.board.health["passes"] == 0)
        page.wait_for_selector("#alarms p", state="detached")


def test_the_axis_has_a_unit_and_an_open_interval_does_not_freeze_the_page(rig, watching, page, tmp_path):
    (path := tmp_path / "log.csv").touch()
    board = watching(rig.model("force"), path, over=["4"]).board
    board.heard()
    board.add([{"target": "F", "end_s": 1, "estimate": -9.0, "status": "ok", "low": None, "high": None}], None)
    page.add_init_script("drawn = []; CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text)")
    with serving(board, print, port=0) as address:
        page.goto(address)
        page.wait_for_selector(".detail:text-is('90%: — to —')")
        assert {"−8 N", "limit −4 N"} <= set(page.evaluate("drawn"))
    assert "F: -9 N" in readout(board.snapshot()).plain


def test_other_host_names_and_bare_posts_are_refused(rig, watching, tmp_path):
    (path := tmp_path / "log.csv").touch()
    dressings = []
    with serving(watching(rig.model("force"), path).board, lambda: dressings.append(1), port=0) as address:

        def status(method, target, **headers):
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            connection.request(method, target, headers=headers)
            with connection.getresponse() as answer:
                connection.close()
                return answer.status

        assert status("GET", "/state") == status("GET", "/", Host="localhost") == 200
        assert (status("GET", "/state", Host="other.invalid"), status("GET", "/board.py")) == (400, 404)
        assert (status("POST", "/dressed"), dressings) == (403, [])


def test_the_simulator_feeds_a_model_that_was_trained_on_its_study(tmp_path):
    index = belt.write_study(tmp_path, belts=2, seconds=2)
    monitor = grindsense.train("state", index, target="state", group="belt", inputs="accX", validate=False).monitor
    station = Station(monitor, simulator("state", 0, speed=20), Options(), lambda lines: station.stop.set())
    station.run()
    assert station.board.snapshot()["traces"]["state"][0][1] in belt.STATES
