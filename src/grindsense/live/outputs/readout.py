"""The live readout on a terminal: a line for each tool, the most urgent first."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rich.live import Live
from rich.text import Text

from grindsense.live.estimates import Row
from grindsense.live.outputs.board import Tile, wall
from grindsense.live.site import Site
from grindsense.live.sources.feed import log

_STYLES = {"ok": "green", "idle": "dim", "unfamiliar": "yellow", "bad-data": "red"}
_WARNINGS = ("dress-soon", "unfamiliar")


def readout(tiles: Sequence[Tile]) -> Text:
    """One tool has a line for each of its parts."""
    between = Text("  " if tiles[1:] else "\n")
    return Text("\n").join(between.join(_parts(tile)) for tile in tiles)


def _parts(tile: Tile) -> Iterator[Text]:
    if tile["name"]:
        yield Text(tile["name"], "bold")
    for target in tile["targets"]:
        row = tile["latest"].get(target["name"]) if tile["is_current"] or tile["lasts"] else None
        yield Text(f"{target['name']}: ") + (_estimate(row, target["unit"]) if row else Text("no estimate", "dim"))
    for alarm in tile["alarms"]:
        yield Text(f" {alarm['message']} ", "black on yellow" if alarm["alarm"] in _WARNINGS else "bold white on red")
    status, health = tile["status"], tile["health"]
    facts = [f"{status} for {tile['quiet_s']:.0f} s" if status in ("silent", "paused") else status]
    facts += [health["trouble"], health["refusal"], health["rate_hz"] and f"{health['rate_hz']:.4g} Hz"]
    facts += [health["skipped"] and f"{health['skipped']} skipped"]
    facts += [tile["lasts"] and tile["latest"] and f"estimated {tile['age_s']:.0f} s ago"]
    style = "bold red" if status in ("silent", "failed") else "dim"
    yield Text(f"{tile['source']}: {', '.join(filter(None, facts))}", style)


def _estimate(row: Row, unit: str) -> Text:
    text = Text()
    if isinstance(row["estimate"], str):
        text.append(row["estimate"], "bold").append(f" ({row['confidence']:.0%})")
    elif row["estimate"] is not None:
        text.append(f"{row['estimate']:.4g} {unit}".strip(), "bold")
    if row.get("low") is not None and row.get("high") is not None:
        text.append(f" ({row['low']:.4g} to {row['high']:.4g})")
    if row.get("verdict"):
        left = "many" if row["passes_left"] is None else int(row["passes_left"])
        text.append(f", {left} passes left, {row['verdict']}")
    return text.append("  " + ": ".join(filter(None, [row["status"], row.get("reason")])), _STYLES[row["status"]])


@contextmanager
def showing(site: Site) -> Iterator[None]:
    """Keep the readout at the foot of the terminal, with notices scrolling above it."""
    stderr = sys.stderr
    handlers = [h for h in log.handlers if isinstance(h, logging.StreamHandler) and h.stream is stderr]
    live = Live(
        get_renderable=lambda: readout(wall(site.boards)), refresh_per_second=4, redirect_stderr=stderr.isatty()
    )
    live.start()
    for handler in handlers:
        handler.setStream(sys.stderr)
    try:
        yield
    finally:
        for handler in handlers:
            handler.setStream(stderr)
        # After a hang-up, the terminal is gone.
        with suppress(OSError):
            live.stop()
