import numpy as np
import polars as pl
import pytest

import grindsense
from grindsense.cli.main import main
from grindsense.monitor import checkpoints


@pytest.mark.parametrize("held_bytes", [0, 1 << 30], ids=["from checkpoints", "from memory"])
def test_an_indexs_columns_follow_the_others(force_index, force_run, tmp_path, monkeypatch, held_bytes):
    monkeypatch.setattr(checkpoints, "MOST_HELD_BYTES", held_bytes)
    a, b = force_index.with_name("t0.csv"), force_index.with_name("t1.csv")
    (tmp_path / "i.csv").write_text(f"file,start_s,end_s,=who,tool\n{a},0,1,Ann,1.10\n{b},0,2,=B,1.1\n{a},3,4,Cy,2\n")
    words = [
        "predict",
        force_index.with_name("run"),
        "--index",
        tmp_path / "i.csv",
        "--carry",
        "*",
        "-o",
        tmp_path / "o.csv",
    ]
    assert main(list(map(str, words))) == 0
    plain, carrying = (
        force_run.monitor.predict(index=tmp_path / "i.csv"),
        pl.read_csv(tmp_path / "o.csv", infer_schema=False),
    )
    assert carrying.columns == [*plain.columns, "index_start_s", "index_end_s", "'=who", "tool"]
    assert (
        carrying.select("'=who", "tool").rows() == [("Ann", "1.10")] * 10 + [("'=B", "1.1")] * 20 + [("Cy", "2")] * 10
    )


def test_a_tables_rows_keep_their_group_and_order():
    table = pl.DataFrame({"tool": np.arange(36) % 3, "cut": np.arange(36) // 3 + 1, "lot": np.arange(36).astype(str)})
    table = table.with_columns(a=pl.col("cut") + np.random.default_rng(0).normal(size=36), wear=pl.col("cut") * 2.0)
    monitor = grindsense.train(
        "wear", table, target="wear", group="tool", order="cut", inputs="a", validate=False
    ).monitor
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    assert monitor.predict(shuffled)[:, -2:].equals(shuffled.select("tool", "cut"))
    assert monitor.predict(shuffled, carry="wear")[:, -3:].equals(shuffled.select("tool", "cut", "wear"))
    with pytest.raises(grindsense.GrindsenseError, match='no column "operator"'):
        monitor.predict(shuffled, carry="operator")
