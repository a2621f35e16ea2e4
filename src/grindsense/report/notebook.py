"""A result as a notebook shows it."""

from grindsense.report.headline import lead, score_table
from grindsense.report.page import render
from grindsense.training.result import Result


def summary_html(result: Result) -> str:
    """The verdict and the main table, with no script or style of their own."""
    return render("summary.html", lead=lead(result), tables=score_table(result))
