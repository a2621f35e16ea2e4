"""What the passes look like: their phases, their spectra by wear, and how their signals go together."""

from collections.abc import Sequence

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.drawing import envelope
from grindsense.dsp.filters import spectrum
from grindsense.frontends.passes import PHASES, WHOLE, CleanPass, Passes, phase_feature
from grindsense.report.blocks import Block, Cell, Chart, Plot, Table, decimal, number, sentence, with_unit
from grindsense.report.plots import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RED,
    SKY,
    axes,
    band,
    line,
    log_axis,
    outline,
    padded_range,
)
from grindsense.report.target import Target

_LEVELS, _PASSES_PER_LEVEL = 3, 3
_MOST_POINTS, _MOST_SPECTRUM_SAMPLES = 3000, 16_384
_MOST_FORCES = 8
_FLOOR = 1e-4

Pass = tuple[int, list[CleanPass]]
"""A row of the examples, and its cleaned files."""


def passes(target: Target) -> list[Block]:
    """Drawn for the first target, from a few passes at each third of its range."""
    examples, front = target.examples, target.examples.front
    if target.column or not isinstance(front, Passes):
        return []
    rows = np.flatnonzero(examples.scored())
    levels = []
    for third in np.array_split(rows[np.argsort(examples.labels.y[rows, 0])], _LEVELS):
        chosen = third[max(0, (len(third) - _PASSES_PER_LEVEL) // 2) :][:_PASSES_PER_LEVEL].tolist()
        if level := [found for row in chosen if (found := _cleaned(target, front, row))]:
            levels.append(level)
    if not levels:
        return []
    typical = max(levels[len(levels) // 2], key=lambda one: all(clean.phases.clear for clean in one[1]))
    return [_phases(target, front, typical), _spectra(target, front, levels), *_correlations(target, front)]


def _cleaned(target: Target, front: Passes, row: int) -> Pass | None:
    parts = target.examples.signals[int(target.examples.labels.origin[row])]
    cleaned = [file.clean(samples.whole()) for file, samples in zip(front.files, parts, strict=True)]
    sound = [one for one in cleaned if isinstance(one, CleanPass)]
    return (row, sound) if len(sound) == len(cleaned) else None


def _units(front: Passes) -> dict[str, str]:
    return dict.fromkeys(front.channels, "") | {sensor.name: sensor.unit for sensor in front.sensors}


def _phases(target: Target, front: Passes, one: Pass) -> Chart:
    row, cleaned = one
    pages: dict[str, Sequence[Plot]] = {file.load: [] for file in front.files}
    units = _units(front)
    for file, clean in zip(front.files, cleaned, strict=True):
        rate_hz = file.signal.rate_hz
        times = np.arange(clean.values.shape[1]) / rate_hz
        for name, values in zip(file.signal.channels, clean.values, strict=True):
            low, high = scale = padded_range(values)
            traces = [
                band(np.divide(getattr(clean.phases, phase), rate_hz), [low] * 2, [high] * 2, phase.title(), colour)
                for phase, colour in zip(PHASES, (ORANGE, BLUE, GREEN), strict=True)
            ]
            traces.append(outline(envelope(times, values, rate_hz, _MOST_POINTS), INK))
            pages[name] = [Plot(traces, axes("Time (s)", with_unit(name, units[name]), yaxis={"range": scale}))]
    reading = sentence(
        [
            f"{target.examples.labels.file[row]} after cleaning.",
            f"The phases are found on {' and '.join(file.load for file in front.files)}.",
            "A fixed share stands in for an unclear entry or exit." * (not all(c.phases.clear for c in cleaned)),
        ]
    )
    return Chart("The phases of a pass", reading, pages)


def _spectra(target: Target, front: Passes, levels: list[list[Pass]]) -> Chart:
    pages: dict[str, Sequence[Plot]] = {}
    units, ratios = _units(front), {}
    wear = [np.mean([target.examples.labels.y[row, 0] for row, _ in level]) for level in levels]
    labels = [f"{target.name} {number(value, target.unit)}" for value in wear]
    for at, file in enumerate(front.files):
        spectra = [_mean_spectrum([cleaned[at] for _, cleaned in level], file.signal.rate_hz) for level in levels]
        for channel, name in enumerate(file.signal.channels):
            traces = [
                line(hz, amplitudes[channel].astype(np.float32), label, colour, width=1.2)
                for (hz, amplitudes), label, colour in zip(spectra, labels, (SKY, INK, RED), strict=False)
            ]
            layout = axes("Frequency (Hz)", with_unit("Amplitude", units[name]), yaxis=log_axis(traces, "y"))
            pages[name] = [Plot(traces, layout)]
            least, most = (float(np.sqrt(np.mean(spectra[end][1][channel] ** 2))) for end in (0, -1))
            ratios[name] = most / least if least and most else 1.0
    order = sorted(pages, key=lambda name: -abs(np.log(ratios[name])))
    reading = (
        f"The steady phase, as a mean of up to {_PASSES_PER_LEVEL} passes a level. From the lowest level to the "
        f'highest, "{order[0]}" changes most: to {ratios[order[0]]:.2g} times its amplitude.'
    )
    return Chart("Spectra by wear", reading, {name: pages[name] for name in order})


def _mean_spectrum(cleaned: list[CleanPass], rate_hz: float) -> tuple[Floats, Floats]:
    steady = [one.values[:, slice(*one.phases.steady)] for one in cleaned]
    length = min(_MOST_SPECTRUM_SAMPLES, *(values.shape[1] for values in steady))
    hz, amplitudes = spectrum(np.stack([values[:, :length] for values in steady]), rate_hz)
    mean = amplitudes.mean(axis=0)[:, 1:]
    # A filter's stop band would stretch the axis over decades that hold nothing.
    return hz[1:], np.maximum(mean, _FLOOR * mean.max(axis=1, keepdims=True))


def _correlations(target: Target, front: Passes) -> list[Table]:
    examples = target.examples
    rows = np.flatnonzero(examples.original & ~examples.rows.bad)
    means = {
        name: examples.rows.x[rows, examples.rows.position[feature]]
        for name in front.channels
        for phase in ("steady", WHOLE)
        if (feature := phase_feature(name, phase, "mean")) in examples.rows.position
    }
    forces = [name for file in front.files for name in file.forces if name in means]
    drives = [name for name in means if name not in forces] or forces
    forces = [name for name in forces if name not in drives][:_MOST_FORCES]
    others = [*((name, means[name]) for name in forces), (target.name, examples.labels.y[rows, 0])]
    found = {(drive, name): _pearson(means[drive], values) for drive in drives for name, values in others}
    known = {pair: r for pair, r in found.items() if r is not None and (pair[1] in forces or not forces)}
    if not known:
        return []
    best = max(known, key=lambda pair: abs(known[pair]))
    return [
        Table(
            "Drive signals against forces" if forces else f"Signals against {target.name}",
            f"Pearson's r of the passes' means. The closest pair is {best[0]} and {best[1]}, at {known[best]:.2f}.",
            ["Signal", *(name for name, _ in others)],
            [[d, *(Cell(decimal(found[d, name]), found[d, name] or 0) for name, _ in others)] for d in drives],
        )
    ]


def _pearson(one: Floats, other: Floats) -> float | None:
    both = np.isfinite(one) & np.isfinite(other)
    if both.sum() < 3 or not np.ptp(one[both]) or not np.ptp(other[both]):
        return None
    return float(np.corrcoef(one[both], other[both])[0, 1])
