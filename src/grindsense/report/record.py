"""The end of a training report: the data's faults and alignments, and all that a rerun needs."""

import json
import platform
import sys

from grindsense.core.version import __version__
from grindsense.report.blocks import Block, Table, decimal, number
from grindsense.report.findings import findings, left_out
from grindsense.study.notes import Note
from grindsense.study.result import Result

_LIBRARIES = ("numpy", "scipy", "numba", "polars", "pydantic", "sklearn", "pywt", "torch")


def data_checks(result: Result) -> list[Block]:
    notes = [Note(**note) for note in result.metrics["notes"]]
    blocks: list[Block] = [left_out(notes), findings(notes)]
    if alignments := result.metrics["alignments"]:
        ranked = sorted(alignments.items(), key=lambda pair: pair[1]["quality"])
        rows = [
            [name, f"{own['offset_s']:.4f}", f"{own['drift_ppm']:.0f}", decimal(own["quality"])] for name, own in ranked
        ]
        reading = (
            "How each logger's clock was matched to its reference. Quality is 1 for a match with no rival. "
            "The weakest come first."
        )
        head = ["Recording", "Offset (s)", "Drift (ppm)", "Quality"]
        blocks.append(Table("Alignments", reading, head, rows, wide=True))
    return blocks


def setup(result: Result) -> list[Block]:
    inputs = [[one["name"], one["unit"], number(one["rate_hz"])] for one in result.metrics["inputs"]]
    values = result.study.model_dump(mode="json", exclude_none=True, exclude={"inputs"})
    settings = [[key, _setting(value)] for key, value in values.items() if value not in ([], {})]
    versions = [["grindsense", __version__], ["Python", platform.python_version()]]
    versions += [[name, str(sys.modules[name].__version__)] for name in _LIBRARIES if sys.modules.get(name)]
    versions.append(["System", f"{platform.system()} {platform.machine()}"])
    used = f"The model computes {result.metrics['features_used']:,} features from them."
    return [
        Table("Inputs", used, ["Name", "Unit", "Rate (Hz)"], inputs, words=2),
        Table("Settings", "Every choice, as in study.toml.", ["Key", "Value"], settings, words=2),
        Table("Environment", "The libraries that this run loaded.", ["Part", "Version"], versions, words=2),
    ]


def _setting(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
