import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.simulate import belt, grinder, rotary, surface

HOSTILE = ("<b>x</b>", "</script><script>window.ran=1</script>", "%{x} $a$ &amp;")


def force(folder):
    index = grinder.write_study(
        folder, trials=2, seconds=6, machines=list(grinder.MACHINES)[:1], discs=list(grinder.DISCS)[:2]
    )
    derive = "normal = sum(Fz1, Fz2, Fz3), guiding = sum(Fx1, Fx2, Fx3)"
    keys = {"inputs": "accZ,current", "group": "trial", "per": "disc", "folds": 2, "simulated": True}
    return grindsense.train("force", index, target="normal, guiding", derive=derive, **keys)


def wear(folder):
    index = surface.write_study(folder, series=(16, 19, 22), seconds=4)
    keys = {"inputs": "torque,current_x,Fx", "limit": 8, "compare": "files", "repeats": 2}
    return grindsense.train("wear", index, target="wear", group="series", order="pass", **keys)


def state(folder):
    index = belt.write_study(folder, belts=2, seconds=2)
    return grindsense.train(
        "state", index, target="state", group="belt", inputs="accX,Fz", compare="sensors", repeats=2
    )


def activity(folder):
    index = rotary.write_study(folder, operators=2, runs=1, robot_runs=1, seconds=12)
    keys = {"inputs": "accX,Isens", "window": 2, "pretrain": folder / "robot.csv", "curves": True}
    return grindsense.train("activity", index, target="activity", group="operator", **keys)


def hostile(_):
    """A feature table of 200 groups, in which every name is markup."""
    rng, label = np.random.default_rng(0), np.arange(600) % 3
    table = {name: label + rng.normal(0, 0.6, 600) for name in HOSTILE}
    table |= {"<i>y</i>": np.array(HOSTILE)[label], "<u>g</u>": [f"<s>{row // 3}</s>" for row in range(600)]}
    return grindsense.train("activity", pl.DataFrame(table), target="<i>y</i>", group="<u>g</u>", folds=2)


def wordy(_):
    """Many classes. All names are long, differ only in the middle, and start like a spreadsheet's formula."""
    rng, label = np.random.default_rng(0), np.arange(240) % 12
    table = {f"=Spindle_motor_current_of_phase_{n}_in_the_steady_part_of_a_pass": rng.normal(label) for n in "UV"}
    table["=doing"] = [f"=1+1 sanding the inner edge, grit {number}0, by hand" for number in label]
    table["who"] = [f"@Maximilian_Mustermann_{row // 60}_on_the_early_shift_in_the_hall" for row in range(240)]
    return grindsense.train("activity", pl.DataFrame(table), target="=doing", group="who", folds=2)


def table(_, task="force", **keys):
    """A target whose mean is zero in every group."""
    x = np.random.default_rng(0).normal(size=(60, 2))
    frame = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.sin(x[:, 0]) + x[:, 1], "tool": np.arange(60) // 20})
    centred = frame.with_columns(pl.col("y") - pl.col("y").mean().over("tool"))
    return grindsense.train(task, centred, target="y", group="tool", **keys)


STUDIES = {make.__name__: make for make in (force, wear, state, activity, hostile, wordy, table)}
STUDIES["unvalidated"] = lambda folder: table(folder, "wear", validate=False)


@pytest.fixture(scope="session")
def hostile_labels():
    return HOSTILE


@pytest.fixture(scope="session")
def trained(tmp_path_factory, timeline_run):
    """Gives a tiny study's result by its name, and trains each only once."""
    results = {"timeline": timeline_run}

    def result_of(name):
        if name not in results:
            results[name] = STUDIES[name](tmp_path_factory.mktemp(name))
        return results[name]

    return result_of


@pytest.fixture
def visit(browser, request):
    """Opens a page, and afterwards checks that it raised no error and asked for nothing else.

    An indirect parameter holds the browser's options.
    """
    tab, faults, opened = browser.new_page(**getattr(request, "param", {})), [], []
    tab.set_default_timeout(180_000)
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda asked: asked.url.startswith((*opened, "blob:")) or faults.append(asked.url))

    def open_page(path, width=1400):
        opened.append(path.as_uri())
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert not faults
