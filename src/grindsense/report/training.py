"""report.html."""

from pathlib import Path

from grindsense.study.result import Result


def write_report(result: Result, path: Path) -> None:
    path.write_text("\n".join(result.verdict))
