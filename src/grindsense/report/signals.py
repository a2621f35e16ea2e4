"""What each class looks like, and how pre-training data differs from the study's own."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from grindsense.align.grid import Samples
from grindsense.core.arrays import Bools, Floats
from grindsense.core.drawing import envelope
from grindsense.frontends.passes import between
from grindsense.frontends.table import table_feature
from grindsense.report.blocks import MOST_TILES, Block, Chart, Plot, with_unit
from grindsense.report.plots import (
    BLUE,
    RED,
    TILE_PX,
    axes,
    outline,
    padded_range,
    spread_out,
    steps,
)
from grindsense.report.target import Target

_MOST_POINTS, _MOST_CHANNELS = 1200, 16
_MOST_RECORDINGS, _MOST_VALUES, _MOST_BINS = 40, 1000, 40


def class_signals(target: Target) -> list[Block]:
    examples, front = target.examples, target.examples.front
    if not examples.classes or front.hop_s is None:
        return []
    windows: dict[str, Samples] = {}
    scored = examples.scored()
    for number, name in enumerate(examples.classes):
        origins = examples.labels.origin[(rows := np.flatnonzero(scored & (examples.labels.y[:, 0] == number)))]
        if len(rows) and len(windows) < MOST_TILES:
            rows = rows[origins == origins[0]]
            row = rows[len(rows) // 2]
            samples = examples.signals[int(origins[0])][0]
            windows[name] = between(samples, examples.rows.start_s[row], examples.rows.end_s[row]).whole()
    names = [sensor.name for sensor in front.sensors]
    pages: dict[str, Sequence[Plot]] = {}
    for channel in target.by_importance(names)[:_MOST_CHANNELS]:
        at = names.index(channel)
        lines = {
            name: envelope(window.times - window.times[:1], window.values[at], window.rate_hz, _MOST_POINTS)
            for name, window in windows.items()
        }
        scale = {"range": padded_range(np.concatenate([shown.values for shown in lines.values()]))}
        layout = axes("Time (s)", with_unit(channel, front.sensors[at].unit), TILE_PX, yaxis=scale)
        pages[channel] = [Plot([outline(shown)], layout, name) for name, shown in lines.items()]
    reading = "The middle window of each class's first recording, on one scale."
    reading += f" The first {MOST_TILES} classes are shown." * (len(examples.classes) > MOST_TILES)
    reading += " The channels that matter most come first." * target.is_scored
    return [Chart("Example signals per class", reading, pages, wide=True)]


def distributions(target: Target) -> list[Block]:
    """The overlap of two histograms is Σ min(p, q): 1 if they are alike, 0 if they are apart."""
    examples = target.examples
    pretraining = (examples.group < 0) & ~examples.rows.bad
    if target.column or not pretraining.any():
        return []
    sensors = {sensor.name: sensor for sensor in examples.front.sensors}
    channels = target.by_importance(list(sensors))[:MOST_TILES]
    subsets = {"All classes": np.ones(len(pretraining), bool)}
    subsets |= {f"Only {name}": examples.labels.y[:, 0] == at for at, name in enumerate(examples.classes[:MOST_TILES])}
    pages: dict[str, Sequence[Plot]] = {}
    overlaps: dict[str, float] = {}
    sample = cache(partial(_sample, target))
    for label, subset in subsets.items():
        sides = examples.original & ~examples.rows.bad & subset, pretraining & subset
        if not all(side.any() for side in sides):
            continue
        values, plots = [_values(target, side, sample) for side in sides], []
        for name in channels:
            both = [side[name][np.isfinite(side[name])] for side in values]
            if all(len(side) for side in both):
                low, high = padded_range(np.quantile(np.concatenate(both), [0.005, 0.995]))
                edges = np.linspace(low, high, min(_MOST_BINS, int(np.sqrt(min(map(len, both))))) + 2)
                ours, other = (100 * np.histogram(side, edges)[0] / len(side) for side in both)
                overlap = float(np.minimum(ours, other).sum())
                overlaps.setdefault(name, overlap)
                traces = [steps(edges, ours, "This study", BLUE), steps(edges, other, "Pre-training", RED)]
                layout = axes(with_unit(name, sensors[name].unit), "Share (%)", TILE_PX - 40)
                plots.append(Plot(traces, layout, f"{name}: {overlap:.0f}% overlap"))
        if plots:
            pages[label] = plots
    if not pages:
        return []
    least = min(overlaps, key=overlaps.__getitem__)
    reading = (
        f"The values that were pre-trained on, such as a robot's, against the study's own. \"{least}\" differs most."
    )
    return [Chart("Pre-training data against this study's", reading, pages, wide=True)]


def _values(target: Target, rows: Bools, sample: Callable[[int], list[Floats]]) -> dict[str, Floats]:
    """By sensor, a sample of the values behind these rows."""
    examples, front = target.examples, target.examples.front
    names = [sensor.name for sensor in front.sensors]
    if not examples.signals:
        return {name: examples.rows.x[rows, examples.rows.position[table_feature(name)]] for name in names}
    origins = np.unique(examples.labels.origin[rows])
    sampled = [sample(origin) for origin in origins[spread_out(len(origins), _MOST_RECORDINGS)].tolist()]
    return {name: np.concatenate([one[at] for one in sampled]) for at, name in enumerate(names)}


def _sample(target: Target, origin: int) -> list[Floats]:
    """Of each sensor's values in one row of the index."""
    channels = (channel for file in target.examples.signals[origin] for channel in file.channels)
    return [np.array(channel[spread_out(len(channel), _MOST_VALUES)]) for channel in channels]
