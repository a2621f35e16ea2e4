import shutil
from xml.etree import ElementTree

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("force", "Exceedance: normal"),
        ("wear", "Feature ranking"),
        ("state", "Confusion matrix"),
        ("activity", "Reliability"),
        ("timeline", "Confusion matrix"),
    ],
)
def test_every_chart_of_a_report_is_a_valid_plotly_figure(trained, name, title):
    figures = trained(name).figures
    assert any(key.startswith(title) for key in figures)
    assert all(figure.data for figure in figures.values())


def test_a_figure_holds_one_recordings_estimates_and_interval(trained):
    result = trained("force")
    file = next(key for key in result.figures if " · " in key).split(": ")[2].partition(" · ")[0]
    (key,) = (key for key in result.figures if key.startswith(f"Measured against estimated: normal: {file}"))
    band, _, estimate = result.figures[key].data
    rows = result.predictions.filter(file=file, target="normal").drop_nulls("estimate")
    assert estimate.y[np.isfinite(estimate.y)] == pytest.approx(rows["estimate"].to_numpy(), abs=1e-4)
    assert (np.nanmin(band.y), np.nanmax(band.y)) == pytest.approx((rows["low"].min(), rows["high"].max()))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is absent")
def test_a_figure_is_saved_with_its_labels_as_text(trained, hostile_labels):
    kaleido = pytest.importorskip("kaleido")
    offline = {"mathjax": False, "path": shutil.which("chromium"), "timeout": 300}
    picture = kaleido.calc_fig_sync(trained("hostile").figures["Confusion matrix"], {"format": "svg"}, kopts=offline)
    assert set(hostile_labels) <= set(ElementTree.fromstring(picture).itertext())
