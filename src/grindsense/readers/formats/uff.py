"""Universal files, through pyuff: the time histories among the data sets of type 58."""

from typing import Any

import numpy as np

from grindsense.core.errors import GrindsenseError, counted, optional
from grindsense.core.recording import Finding
from grindsense.readers.columns import Column, ColumnGroup, Request, cut_off, left_out

_TIME_RESPONSE, _GENERAL, _TIME_AXIS = 1, 0, 17


def read_uff(request: Request) -> list[ColumnGroup]:
    library = optional("pyuff", extra="formats", purpose=f"Reading {request.path}")
    file = library.UFF(str(request.path))
    functions = [file.read_sets(place) for place, kind in enumerate(file.get_set_types()) if kind == 58]
    histories = list(filter(_is_history, functions))
    with request.path.open("rb") as stream:
        stream.seek(max(request.path.stat().st_size - 4096, 0))
        is_whole = stream.read().rstrip(b" \t\r\n\0\x1a").endswith(b"    -1")
    if not histories and not is_whole:
        raise GrindsenseError(f"{request.path} is cut off before a time history ends, or is no UFF. Copy it again.")
    if not histories:
        held = "only spectra or other functions" if functions else "no data set of type 58"
        raise GrindsenseError(f"{request.path} holds {held}, and no time history. Export the time signal instead.")
    findings = left_out("Functions that are no time histories", (f["id1"] for f in functions if not _is_history(f)))
    findings += () if is_whole else cut_off("its last data set is lost")
    return [_columns(history, findings) for history in histories]


def _is_history(function: dict[str, Any]) -> bool:
    timed = function["abscissa_spec_data_type"] == _TIME_AXIS or function["abscissa_axis_units_lab"] == "s"
    kind = function["func_type"]
    return (kind == _TIME_RESPONSE or (kind == _GENERAL and timed)) and not np.iscomplexobj(function["data"])


def _columns(history: dict[str, Any], findings: tuple[Finding, ...]) -> ColumnGroup:
    def text(key: str) -> str:
        return "" if (value := history[key].strip()) == "NONE" else str(value)

    unit = text("ordinate_axis_units_lab")
    name = text("id1").removesuffix(f" : {unit}") or text("ordinate_axis_lab") or f"node_{history['rsp_node']}"
    count, held = history["num_pts"] or len(history["data"]), len(history["data"])
    if held < count:
        findings += cut_off(f'"{name}" has {held} of {count} samples')
    elif held > count:
        findings += (Finding("dropped", f'The padding after "{name}" was left out: {counted(held - count, "value")}.'),)
    column = Column(name, np.asarray(history["data"][:count], dtype=np.float64), unit)
    time_unit = text("abscissa_axis_units_lab") or "s"
    if history["abscissa_spacing"] == 1 and not history["abscissa_inc"] > 0:
        return ColumnGroup([column], findings=findings)
    times = Column("time", np.asarray(history["x"][:count], dtype=np.float64), time_unit, is_time=True)
    return ColumnGroup([times, column], findings=findings)
