"""The end of a training report: the data's faults and alignments, and all that a rerun needs."""

import json
import platform
import sys

from grindsense.core.errors import counted
from grindsense.core.version import __version__
from grindsense.report.blocks import Block, Table, decimal, number, with_unit
from grindsense.report.findings import findings, left_out
from grindsense.training.result import Result

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "pydantic", "sklearn", "torch")
_UNITS = {"window": "s", "hop": "s", "delay": "s", "rate": "Hz"}


def data_checks(result: Result) -> list[Block]:
    notes = result.evaluation.notes
    blocks: list[Block] = [left_out(notes), findings(notes)]
    if alignments := result.evaluation.alignments:
        ranked = sorted(alignments.items(), key=lambda pair: pair[1].quality)
        rows = [
            [name, f"{match.offset_s:.4f}", f"{match.drift_ppm:.0f}", decimal(match.quality)] for name, match in ranked
        ]
        reading = (
            "How each logger's clock was matched to its reference, or to another logger. "
            "Quality is 1 for a match with no rival. The weakest come first."
        )
        head = ["Recording", "Offset (s)", "Drift (ppm)", "Quality"]
        blocks.append(Table("Alignments", reading, head, rows, wide=True))
    return blocks


def setup(result: Result) -> list[Block]:
    values = result.study.model_dump(mode="json", exclude_none=True, exclude={"inputs"})
    settings = [
        [with_unit(key, _UNITS.get(key, "")), _setting(value)] for key, value in values.items() if value not in ([], {})
    ]
    versions = [["grindsense", __version__], ["Python", platform.python_version()]]
    versions += [[name, str(sys.modules[name].__version__)] for name in _LIBRARIES if sys.modules.get(name)]
    versions.append(["System", f"{platform.system()} {platform.machine()}"])
    return [
        _inputs(result),
        Table("Settings", "Every choice, as in study.toml.", ["Key", "Value"], settings, words=2),
        Table("Environment", "The libraries that this run loaded.", ["Part", "Version"], versions, words=2),
    ]


def _inputs(result: Result) -> Table:
    """Without a column that is empty, as a feature table's rates are."""
    inputs = result.evaluation.inputs
    columns = {"Name": [one.name for one in inputs]}
    if any(one.unit for one in inputs):
        columns["Unit"] = [one.unit for one in inputs]
    words = len(columns)
    if any(one.rate_hz for one in inputs):
        columns["Rate (Hz)"] = [number(one.rate_hz) for one in inputs]
    used = f"The model computes {counted(result.evaluation.features_used, 'feature')} from them."
    return Table("Inputs", used, list(columns), list(zip(*columns.values(), strict=True)), words=words)


def _setting(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
