import numpy as np
import polars as pl
import pytest

from grindsense.core.errors import GrindsenseError
from grindsense.simulate import belt, grinder, rotary, surface
from grindsense.simulate.signals import digitise

SMALL = {
    grinder: {"trials": 2, "seconds": 4, "machines": ["B"], "discs": ["flap"]},
    surface: {"series": [2, 1], "seconds": 4},
    belt: {"belts": 1, "seconds": 2},
    rotary: {"operators": 2, "runs": 1, "robot_runs": 1, "seconds": 2},
}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("simulator", "columns", "rows"),
    [
        (grinder, "file,reference,trial,machine,disc", 2),
        (surface, "file,file_dynamometer,series,pass,volume,wear [µm],dressed", 3),
        (belt, "file,state,belt", 4),
        (rotary, "file,activity,operator,run", 8),
    ],
)
def test_an_index_names_whole_files_that_say_they_are_simulated(tmp_path, simulator, columns, rows):
    index = pl.read_csv(simulator.write_study(tmp_path, **SMALL[simulator]))
    assert (",".join(index.columns), len(index)) == (columns, rows)
    for name in index.select("^(file.*|reference)$").to_numpy().ravel():
        path = tmp_path / name
        if path.suffix == ".csv":
            comment, table = path.read_text().removeprefix("# "), pl.read_csv(path, comment_prefix="#")
        else:
            comment, table = pl.read_parquet_metadata(path)["comment"], pl.read_parquet(path)
        assert comment.startswith("Simulated ")
        assert np.isfinite(table.to_numpy()).all()


@pytest.mark.parametrize("simulator", SMALL)
def test_the_seed_alone_decides_a_study(tmp_path, simulator):
    first, again, other = (
        contents(simulator.write_study(tmp_path / name, seed=seed, **SMALL[simulator]).parent)
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert first == again
    assert all(first[path][200:] != other[path][200:] for path in first if len(path.parts) > 1)


def test_a_file_holds_the_trials_arrays_under_names_with_units(tmp_path):
    belt.write_study(tmp_path, belts=1, seconds=2)
    table = pl.read_csv(tmp_path / "recordings/belt1-worn-out.csv", comment_prefix="#")
    log = belt.trial("worn out", seconds=2).logger
    assert table["time [s]"].to_numpy() == pytest.approx(log.time_s)
    assert table["Fz [N]"].to_numpy() == pytest.approx(log["Fz"])


def test_volume_grows_by_the_pass_and_starts_again_after_dressing(tmp_path):
    index = pl.read_csv(surface.write_study(tmp_path, **SMALL[surface]))
    assert index.select("volume", "dressed").rows() == [(26.5, True), (53.0, False), (26.5, True)]


def test_a_sensor_rounds_to_its_step_and_clips():
    read = digitise(np.random.default_rng(0), np.linspace(-3, 3, 500), noise=0.1, step=0.5, limit=1)
    assert set(read) == {-1, -0.5, 0, 0.5, 1}


@pytest.mark.parametrize(
    ("simulator", "arguments", "message"),
    [
        (grinder, {"discs": ["fiber"]}, 'Did you mean "fibre"'),
        (grinder, {"trials": 0}, "trials is 0"),
        (surface, {"series": []}, "shortest series"),
        (belt, {"seconds": 0.5}, "at least 2"),
        (rotary, {"operators": 8}, "from 1 to 7"),
    ],
)
def test_bad_sizes_are_refused_before_anything_is_written(tmp_path, simulator, arguments, message):
    with pytest.raises(GrindsenseError, match=message):
        simulator.write_study(tmp_path, **arguments)
    assert not contents(tmp_path)
