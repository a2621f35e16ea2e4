import csv
from contextlib import ExitStack

import pytest

import grindsense
from grindsense.labelling.server import serving
from grindsense.labelling.start import workspace_for

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("uvicorn")

PATIENCE_MS = 60_000
HEAD = "file,activity,start_s,end_s\n"
_POINT = """async ([time, name]) => {
  const { lanes, xOf } = await import("./view.js");
  const lane = lanes[name] ?? lanes.channels[0];
  const { left, top } = document.getElementById("plot").getBoundingClientRect();
  return [left + xOf(time), top + lane.top + lane.height / 2];
}"""


class User:
    """Someone at the page, who aims by seconds."""

    def __init__(self, page, index):
        self.page, self.index = page, index

    def settle(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(self.page.locator("#plot")).to_have_attribute("aria-busy", "false", timeout=PATIENCE_MS)

    def point(self, time, lane="signals"):
        self.settle()
        self.page.mouse.move(*self.page.evaluate(_POINT, [time, lane]), steps=2)

    def drag(self, start, end, lane="signals", button="left"):
        self.point(start, lane)
        self.page.mouse.down(button=button)
        self.point(end, lane)
        self.page.mouse.up(button=button)

    def click(self, time, lane="signals"):
        self.drag(time, time, lane)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE_MS)

    def saved(self, name="a.csv"):
        """Each stretch's class and times, to a tenth of a second."""
        self.sees("#saved", "Saved")
        rows = [row for row in csv.DictReader(self.index.read_text().splitlines()) if row["file"] == name]
        return [(row["activity"], *(round(float(row[edge]), 1) for edge in ("start_s", "end_s"))) for row in rows]


@pytest.fixture
def start(browser, folder):
    faults = []
    with ExitStack() as stack:

        def start(index=None, names=("a.csv", "b.csv"), **options):
            if index:
                (folder / "index.csv").write_text(index)
            address = stack.enter_context(serving(workspace_for([folder / name for name in names], **options)))
            page = stack.enter_context(browser.new_page(reduced_motion="reduce"))
            page.on("pageerror", faults.append)
            page.goto(address)
            user = User(page, folder / "index.csv")
            user.settle()
            return user

        yield start
    assert not faults


@pytest.fixture(scope="module")
def monitor(tmp_path_factory, write_recording):
    folder, rows = tmp_path_factory.mktemp("model"), ""
    for seed in range(3):
        write_recording(folder / f"{seed}.csv", seed=10 + seed)
        rows += f"{seed}.csv,idle,0,10\n{seed}.csv,saw,10,20\n"
    (folder / "index.csv").write_text(HEAD + rows)
    return grindsense.train("activity", folder / "index.csv", target="activity", window=1, validate=False).monitor


def test_the_mouse_marks_moves_splits_relabels_and_deletes_and_each_is_undone(start):
    user = start(classes=["rest", "saw"])
    button = lambda name: user.page.get_by_role("button", name=name).click  # noqa: E731
    steps = [
        ([lambda: user.drag(2, 8), button("rest")], [("rest", 2, 8)]),
        ([lambda: user.drag(8.05, 12), button("saw")], [("rest", 2, 8), ("saw", 8, 12)]),
        ([lambda: user.drag(8, 6, "labels")], [("rest", 2, 6), ("saw", 6, 12)]),
        ([lambda: user.drag(9, 14, "labels")], [("rest", 2, 6), ("saw", 11, 17)]),
        ([lambda: user.click(13), button("Split"), button("rest")], None),
        ([lambda: user.click(3), button("Delete")], [("saw", 11, 13), ("rest", 13, 17)]),
    ]
    for actions, expected in steps:
        for action in actions:
            action()
        assert expected is None or user.saved() == expected
    user.press(*["Control+z"] * 3)
    assert user.saved() == steps[3][1]
    user.press(*["Control+z"] * 4)
    assert user.saved() == []
    user.press(*["Control+y"] * 7)
    assert user.saved() == steps[-1][1]


def test_the_keys_alone_do_the_same(start):
    user = start()
    user.press(*["ArrowRight"] * 5, *["Shift+ArrowRight"] * 10, "c", *"rest", "Enter")
    user.press("Shift+End", "c", *"saw", "Enter")
    assert user.saved() == [("rest", 1, 3), ("saw", 3, 20)]
    user.press(*["ArrowLeft"] * 5, "s", "1", "ArrowUp", *["ArrowLeft"] * 5, "o")
    assert user.saved() == [("rest", 1, 3), ("saw", 3, 18), ("rest", 18, 20)]
    user.press("Delete", "Home", "ArrowDown", ".", ".")
    assert user.saved() == [("rest", 1.4, 3.4), ("rest", 18, 20)]
    user.press("g", "2")
    assert user.saved() == [("rest", 1.4, 3.4), ("saw", 3.4, 18), ("rest", 18, 20)]


def test_zooming_reaches_single_samples_with_their_values_and_times(start, folder):
    user, values = start(), grindsense.read(folder / "a.csv")["x"].values
    user.point(12.34)
    for _ in range(6):
        user.page.mouse.wheel(0, -200)
    user.point(12.342)
    user.sees("#pointed", f"12.340 s · x = {values[1234]} g")
    before = user.page.evaluate(_POINT, [12.34, ""])[0]
    user.page.keyboard.down("Shift")
    user.page.mouse.wheel(0, 100)
    user.settle()
    assert user.page.evaluate(_POINT, [12.34, ""])[0] == pytest.approx(before - 100, abs=1)


def test_the_spectrogram_shows_a_tone_at_its_time_and_frequency(start):
    user = start()
    brightest = """async (time) => {
      const { lanes, xOf } = await import("./view.js");
      const { top, height } = lanes.spectrum;
      const { data } = document.getElementById("signals").getContext("2d").getImageData(xOf(time), top, 1, height);
      const greens = data.filter((_, place) => place % 4 === 1);
      const most = Math.max(...greens);
      return [most, 50 * (1 - (greens.indexOf(most) + greens.lastIndexOf(most) + 1) / 2 / height)];
    }"""
    (still, _), (shaking, hertz) = (user.page.evaluate(brightest, time) for time in (9, 11))
    assert still < 150 < shaking
    assert hertz == pytest.approx(20, abs=1)


def test_proposals_are_labels_only_once_accepted(start, monitor):
    user = start(monitor=monitor)
    user.sees("#disagreements", "0")
    user.click(15, "model")
    user.sees("#selection", "Proposed: saw")
    assert not user.index.exists()
    user.press("a")
    assert [label for label, _, _ in user.saved()] == ["saw"]
    user.press("Shift+A")
    (still, _, change), (shaking, _, _) = accepted = user.saved()
    assert (still, shaking, change) == ("idle", "saw", pytest.approx(10, abs=2))
    user.drag(3, 6)
    user.press("2", "End", "Escape", "d")
    user.sees("#hint", "1 of 1: labelled saw, but the model says idle")
    user.press("a")
    assert user.saved() == accepted


def test_u_goes_to_where_the_model_cannot_tell(start, monitor, folder):
    lines = (folder / "a.csv").read_text().splitlines()
    lines[501:701] = [f"{line.partition(',')[0]},," for line in lines[501:701]]
    (folder / "a.csv").write_text("\n".join(lines))
    user = start(monitor=monitor)
    expect(user.page.get_by_role("button", name="Next unsure")).to_be_enabled(timeout=PATIENCE_MS)
    user.press("u")
    user.sees("#hint", "bad data")
    assert float(user.page.locator("#start").input_value()) == pytest.approx(5, abs=1)


def test_labels_of_several_files_are_trained_on_and_adapted_to(start, monitor):
    user = start(classes=["idle", "saw"], cells={"person": ""})
    for name in "ab":
        user.sees("#recordings option:checked", f"{name}.csv")
        user.drag(0, 10)
        user.press("1", "g", "2")
        user.page.get_by_label("person", exact=True).fill(name)
        user.press("Enter")
        assert user.saved(f"{name}.csv") == [("idle", 0, 10), ("saw", 10, 20)]
        user.press("n")
    result = grindsense.train("activity", user.index, target="activity", group="person", window=1)
    assert "person (2 groups)" in result.verdict[0]
    assert grindsense.adapt(monitor, user.index).monitor.channels == ["x", "y"]


def test_an_edit_from_elsewhere_wins_and_is_shown(start):
    user = start(HEAD + "a.csv,saw,2,8\n")
    user.index.write_text(theirs := HEAD + "a.csv,<b>drill</b>,2,8\n")
    user.press("ArrowDown", "Delete")
    user.sees("#alert", "was not saved")
    user.sees("#stretches", "<b>drill</b>")
    assert user.index.read_text() == theirs


def test_a_change_that_cannot_be_saved_waits_for_another_try(start, folder):
    user = start(HEAD + "a.csv,saw,2,8\nb.csv,rest,1,2\n")
    (folder / "b.csv").rename(folder / "away.csv")
    user.press("ArrowDown", "2")
    user.sees("#alert", "b.csv is missing")
    (folder / "away.csv").rename(folder / "b.csv")
    user.page.get_by_role("button", name="Try again").click()
    assert user.saved() == [("rest", 2, 8)]


def test_a_refused_name_is_taken_back_and_a_whole_file_label_stays_whole(start):
    user = start("file,activity\na.csv,saw\nb.csv,rest\n")
    user.press("ArrowDown", "c", *"NULL", "Enter")
    user.sees("#alert", "taken back")
    user.press("ArrowDown", "2")
    user.sees("#stretches", "rest")
    user.sees("#saved", "Saved")
    assert user.index.read_text() == "file,activity\na.csv,rest\nb.csv,rest\n"


def test_a_bad_file_says_why_and_the_next_one_opens(start, folder):
    (folder / "bad.csv").write_text("x\n" + "1.5\n2.5\n" * 50)
    user = start(names=("a.csv", "bad.csv", "b.csv"))
    user.press("n")
    user.sees("#waiting", "bad.csv has no clock")
    user.press("n")
    user.sees("#about", "20 s, 2 channels, 100 Hz")
