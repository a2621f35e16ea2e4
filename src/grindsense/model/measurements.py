"""The wear that was measured on a tool in service: the column `measured`."""

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.names import find_column, refuse_other_unit
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import MEASURED
from grindsense.model.model import Model


def with_measurements(model: Model, rows: FeatureRows, index: Index, origin: Ints) -> FeatureRows:
    """The rows with the index's measurements, if it has any. Each follows the last pass of its row, the `origin`."""
    values = measurements_in(model, index)
    if np.isnan(values).all():
        return rows
    is_last = np.diff(origin, append=-1) != 0
    return rows.with_columns(measurement_columns(model), np.where(is_last[:, None], values[origin], np.nan))


def measurements_of(model: Model, rows: FeatureRows) -> Floats:
    """[rows, targets] of what `with_measurements` gave these rows, and NaN where there is none."""
    names = measurement_columns(model)
    return rows.columns(names) if names[0] in rows.position else np.full((len(rows), len(names)), np.nan)


def measurements_in(model: Model, index: Index) -> Floats:
    """[index rows, targets], with NaN for an empty cell."""
    values, columns = np.full((len(index.table), len(model.targets)), np.nan), index.table.columns
    headings = model.measurement_headings
    if len(headings) > 1 and find_column(MEASURED, columns):
        raise GrindsenseError(
            f'{index.name}: "{MEASURED}" does not say which target was measured. Use {listing(headings.values())}.'
        )
    for target, heading in headings.items():
        refuse_other_unit(heading, columns, index.name)
        if found := find_column(heading, columns) or find_column(heading.partition(" [")[0], columns):
            values[:, model.targets.index(target)] = numbers = index.numbers(found)
            if np.isinf(numbers).any():
                line = index.line(int(np.isinf(numbers).argmax()))
                raise GrindsenseError(
                    f'{index.name}, line {line}: "{found}" is infinite. Correct the cell or empty it.'
                )
    return values


def measurement_columns(model: Model) -> list[str]:
    return [f"{MEASURED}:{target}" for target in model.targets]
