"""What every page gets from the machinery: a theme, fingers, print and saving."""

import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from grindsense.report.blocks import Chart, Lead, Plot, Section, Table
from grindsense.report.page import write_page
from grindsense.report.plots import INK, axes, signal

X = np.arange(500.0)
STROKE = "getComputedStyle(document.querySelector('.js-line')).stroke"
PAPER = "getComputedStyle(document.documentElement).backgroundColor"
DARK = pytest.mark.parametrize("visit", [{"color_scheme": "dark"}], indirect=True)


@pytest.fixture
def page(tmp_path):
    plot = Plot([signal(X, np.sin(X), "Measured <i>", INK)], axes("Time (s)", "y"))
    chart = Chart("Force <b>", "", {name: [plot] for name in ("a", "b", "c")}, wide=True)
    table = Table("Wide", "", [f"column{at}" for at in range(30)], [["1"] * 30] * 20, plot=plot)
    write_page(Lead("Page", [], []), [Section("One", [chart, table])], tmp_path / "page.html")
    return tmp_path / "page.html"


def lightness(colour):
    return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]])


@DARK
def test_the_measured_line_stands_out_in_either_theme(page, visit):
    tab = visit(page)
    tab.wait_for_selector(".js-line")
    assert lightness(tab.evaluate(STROKE)) > 200 > 50 > lightness(tab.evaluate(PAPER))
    tab.emulate_media(color_scheme="light")
    tab.wait_for_function(f"() => {STROKE} === 'rgb(28, 37, 48)'")
    assert lightness(tab.evaluate(PAPER)) == 255


@pytest.mark.parametrize("visit", [{"has_touch": True, "is_mobile": True}], indirect=True)
def test_a_swipe_over_a_chart_scrolls_and_a_sideways_drag_zooms(page, visit):
    tab = visit(page, width=400)
    tab.wait_for_selector(".js-line")
    screen = tab.context.new_cdp_session(tab)

    def drag(right, down):
        area = tab.locator(".nsewdrag").bounding_box()
        x, y = area["x"] + 60, area["y"] + area["height"] - 20
        for kind, share in [("touchStart", 0), *(("touchMove", step / 8) for step in range(1, 9)), ("touchEnd", 1)]:
            points = [{"x": x + share * right, "y": y + share * down}] * (kind != "touchEnd")
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    drag(100, 0)
    tab.wait_for_selector(".reset:visible")
    zoomed = tab.evaluate("charts[0].shown[0].zoom")
    assert 50 < zoomed[0] < zoomed[1] < 300
    drag(5, -180)
    tab.wait_for_function("() => scrollY > 50")
    assert tab.evaluate("charts[0].shown[0].zoom") == zoomed


@DARK
def test_print_is_light_has_every_page_of_a_chart_and_keeps_a_matrix_whole(page, visit):
    tab = visit(page)
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.locator(".sheet h4").all_text_contents() == ["a", "b", "c"]
    assert tab.locator(".js-line").count() == 3
    assert lightness(tab.evaluate(STROKE)) < 50
    assert tab.locator("table").bounding_box()["width"] <= 681
    for whole in ("figure.table", ".tiles > div"):
        assert tab.evaluate(f"getComputedStyle(document.querySelector('{whole}')).breakInside") == "avoid"
    tab.evaluate("dispatchEvent(new Event('afterprint'))")
    assert tab.locator(".plot").count() == 1


@DARK
def test_a_chart_is_saved_light_with_its_title_and_key(page, visit):
    tab = visit(page)

    def saved(button):
        with tab.expect_download() as started:
            tab.click(button)
        return started.value.suggested_filename, started.value.path().read_bytes()

    name, picture = saved(".chart button:text('SVG')")
    assert name == "Force-b-a.svg"
    assert {"Force <b>: a", "Measured <i>", "Time (s)"} <= set(ElementTree.fromstring(picture).itertext())
    assert b"stroke: rgb(28, 37, 48)" in picture
    name, picture = saved(".table button:text('PNG')")
    assert (name, picture[1:4], struct.unpack(">I", picture[16:20])) == ("Wide.png", b"PNG", (2280,))
