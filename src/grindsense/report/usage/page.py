"""report.html of `usage`."""

from pathlib import Path

from grindsense.report.blocks import Block, Section, Table
from grindsense.report.page import write_page
from grindsense.report.usage.exposure import exposure
from grindsense.report.usage.lead import usage_lead
from grindsense.report.usage.loads import loads
from grindsense.report.usage.times import times
from grindsense.report.usage.wording import duration
from grindsense.usage.result import Usage


def write_usage_report(usage: Usage, path: Path) -> None:
    sections = [
        Section("Time", times(usage)),
        *(Section(f"Load: {target}", loads(usage, target)) for target in usage.plan.scales),
        Section("Vibration", exposure(usage)),
        Section("Data checks", _checks(usage)),
    ]
    write_page(usage_lead(usage), sections, path)


def _checks(usage: Usage) -> list[Block]:
    blocks: list[Block] = []
    if usage.faults:
        rows = [[str(fault)] for fault in usage.faults]
        blocks.append(Table("Files that could not be used", "None of their time is counted.", ["Why"], rows, wide=True))
    if usage.total.reasons and usage.plan.model:
        hop_s = usage.plan.model.front.hop_s or 0
        rows = [[*why, duration(count * hop_s)] for why, count in usage.total.reasons.most_common()]
        reading = "Unfamiliar windows keep their estimates. Bad data gets none."
        blocks.append(
            Table("Windows that were not ok", reading, ["Status", "Reason", "Time"], rows, words=2, wide=True)
        )
    return blocks
