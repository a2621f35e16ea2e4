"""Turning blocks into one offline HTML file."""

import base64
import json
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from grindsense.core.atomic import atomic
from grindsense.core.drawing import IN_THE_DARK, TEMPLATE, plotly_text
from grindsense.core.version import __version__
from grindsense.report.blocks import MOST_ROWS, Lead, Plot, Section

_ASSETS = Path(__file__).with_name("assets")
_PLOTLY_GOES_HERE = b"<script id=plotly>"


def write_page(lead: Lead, sections: Sequence[Section], path: Path) -> None:
    """Sections with nothing in them are skipped."""
    look = {"template": TEMPLATE, "dark": IN_THE_DARK}
    page = render("page.html", lead=lead, sections=[section for section in sections if section.blocks], look=look)
    # plotly.js goes in as bytes, since decoding and encoding its megabytes would cost more than the page.
    before, mark, after = page.encode(errors="replace").partition(_PLOTLY_GOES_HERE)
    with atomic(path) as draft, draft.open("wb") as file:
        file.writelines([before, mark, _plotly_script(), after])


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(version=__version__, most=MOST_ROWS, **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"payload": _payload, "asset": lambda name: Markup((_ASSETS / name).read_text("utf-8"))}
    return templates


def _plotly_script() -> bytes:
    """The copy that the plotly package carries, found without importing the package."""
    package = find_spec("plotly")
    assert package is not None
    return Path(str(package.origin)).with_name("package_data").joinpath("plotly.min.js").read_bytes()


def _payload(plots: Sequence[Plot]) -> Markup:
    """JSON for a script element. Each distinct array is there once, in base64, and stands as {"array": number}."""
    arrays: dict[tuple[int, bytes], int] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            size = 4 if value.dtype == np.float32 else 8
            return {"array": arrays.setdefault((size, value.astype(f"<f{size}").tobytes()), len(arrays))}
        if isinstance(value, dict):
            return {key: encoded(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [encoded(item) for item in value]
        if isinstance(value, str):
            return plotly_text(value)
        value = value.item() if isinstance(value, np.generic) else value
        return None if isinstance(value, float) and not np.isfinite(value) else value

    figures = [
        {
            "traces": encoded(plot.traces),
            "layout": encoded(plot.layout),
            "names": [trace.get("name", "") for trace in plot.traces],
            "caption": plot.caption,
            "note": plot.note,
            "pieces": [vars(piece) for piece in plot.pieces],
        }
        for plot in plots
    ]
    packed = ",".join(f'[{size},"{base64.b64encode(data).decode()}"]' for size, data in arrays)
    text = json.dumps(figures, separators=(",", ":")).replace("<", "\\u003c")
    return Markup(f'{{"plots":{text},"arrays":[{packed}]}}')
