"""report.html: the verdict, the evidence for it, and the record of the run."""

from collections.abc import Callable
from pathlib import Path

from grindsense.report.accuracy import accuracy
from grindsense.report.blocks import Block, Section
from grindsense.report.classes import classes, recognition
from grindsense.report.estimates import estimates
from grindsense.report.figures import Figures
from grindsense.report.headline import lead, score_table
from grindsense.report.lives import life_left, lives
from grindsense.report.load import load_spectrum
from grindsense.report.models import budget, leaderboard, learning_curves
from grindsense.report.page import write_page
from grindsense.report.passes import passes
from grindsense.report.ranking import ranking
from grindsense.report.record import data_checks, setup
from grindsense.report.sensors import comparison, importance
from grindsense.report.signals import class_signals, distributions
from grindsense.report.target import Target, targets_of
from grindsense.report.timelines import timelines
from grindsense.report.transfer import adaptation, curves
from grindsense.report.windows import window_study
from grindsense.training.result import Result


def write_report(result: Result, path: Path) -> None:
    write_page(lead(result), _sections(result), path)


def figures_of(result: Result) -> Figures:
    return Figures(_sections(result))


def _sections(result: Result) -> list[Section]:
    """Each part gives its blocks for one target, or none where the run has nothing for it."""
    targets = targets_of(result)

    def blocks(*parts: Callable[[Target], list[Block]]) -> list[Block]:
        return [block for part in parts for target in targets for block in part(target)]

    return [
        Section("Adaptation", blocks(adaptation)),
        Section("Timelines", blocks(timelines)),
        Section("Estimates", blocks(estimates, lives)),
        Section("Life left", blocks(life_left)),
        Section(
            "Accuracy" if result.evaluation.validated else "Classes", [*score_table(result), *blocks(accuracy, classes)]
        ),
        Section("Budget", budget(result)),
        Section("Recognition", blocks(recognition)),
        Section("Sensors", blocks(importance, ranking, comparison)),
        Section("Windows", blocks(window_study)),
        Section("Load spectrum", blocks(load_spectrum)),
        Section("Signals", blocks(passes, class_signals)),
        Section("Transfer", blocks(distributions, curves)),
        Section("Models", blocks(leaderboard, learning_curves)),
        Section("Data checks", data_checks(result)),
        Section("Setup", setup(result)),
    ]
