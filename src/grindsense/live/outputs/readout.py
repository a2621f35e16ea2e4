"""The live readout on a terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.live import Live
from rich.text import Text

from grindsense.live.outputs.board import Board
from grindsense.live.sources.feed import log

_STYLES = {"ok": "green", "idle": "dim", "unfamiliar": "yellow", "bad-data": "red"}


def readout(shown: dict[str, Any]) -> Text:
    text, health = Text(), shown["health"]
    if shown["tool"]:
        text.append(f"{shown['tool']}\n", "bold")
    for target in shown["targets"]:
        text.append(f"{target['name']}: ")
        row = shown["latest"].get(target["name"])
        if row is None:
            text.append("no estimate\n", "dim")
            continue
        if isinstance(row["estimate"], str):
            text.append(row["estimate"], "bold").append(f" ({row['confidence']:.0%})")
        elif row["estimate"] is not None:
            text.append(f"{row['estimate']:.4g} {target['unit']}".strip(), "bold")
        if row.get("low") is not None and row.get("high") is not None:
            text.append(f" ({row['low']:.4g} to {row['high']:.4g})")
        if row.get("verdict"):
            left = "many" if row["passes_left"] is None else int(row["passes_left"])
            text.append(f", {left} passes left, {row['verdict']}")
        text.append(f"  {row['status']}\n", _STYLES[row["status"]])
    for alarm in shown["alarms"]:
        text.append(f" {alarm['message']} ", "bold white on red").append("\n")
    is_silent = shown["status"] == "silent"
    facts = [f"silent for {shown['quiet_s']:.0f} s" if is_silent else shown["status"], health["trouble"]]
    facts += [health["rate_hz"] and f"{health['rate_hz']:.4g} Hz", health["skipped"] and f"{health['skipped']} skipped"]
    return text.append(f"{shown['source']}: {', '.join(filter(None, facts))}", "bold red" if is_silent else "dim")


@contextmanager
def showing(board: Board) -> Iterator[None]:
    """Keep the readout at the foot of the terminal, with notices scrolling above it."""
    stderr = sys.stderr
    handlers = [h for h in log.handlers if isinstance(h, logging.StreamHandler) and h.stream is stderr]
    with Live(get_renderable=lambda: readout(board.snapshot()), refresh_per_second=5, redirect_stderr=stderr.isatty()):
        for handler in handlers:
            handler.setStream(sys.stderr)
        try:
            yield
        finally:
            for handler in handlers:
                handler.setStream(stderr)
