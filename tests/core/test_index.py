from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index


def numbers(*cells):
    return Index("index.parquet", Path(), pl.DataFrame({"when": cells})).numbers("when")


@pytest.mark.parametrize("cell", [time(0, 1, 2), timedelta(seconds=62), datetime(1970, 1, 1, 0, 1, 2)])
def test_dates_times_and_durations_are_seconds(cell):
    np.testing.assert_array_equal(numbers(cell, None), [62, np.nan])


def test_a_column_of_lists_is_refused():
    with pytest.raises(GrindsenseError, match="holds lists"):
        numbers([1.0, 2.0])
