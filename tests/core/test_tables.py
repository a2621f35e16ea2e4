import polars as pl
import pytest

from grindsense.core.tables import write_table


@pytest.mark.parametrize(
    ("cell", "is_formula"),
    [
        *((cell, True) for cell in ("=1+1", "+1+1", "-2-3", "-E1", "@SUM(A1)", "-\n1", "\t=1")),
        *((cell, False) for cell in ("-2", "+1.5e-3", "-0,5", "-", "--", "a=1")),
    ],
)
def test_only_what_a_spreadsheet_would_run_gets_an_apostrophe(tmp_path, cell, is_formula):
    write_table(pl.DataFrame({cell: [cell]}), tmp_path / "a.csv")
    written = pl.read_csv(tmp_path / "a.csv", has_header=False, infer_schema=False).to_series()
    assert written.to_list() == ["'" * is_formula + cell] * 2
