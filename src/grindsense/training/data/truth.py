"""Reference forces on the logger's clock, and their value for each window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grindsense.align.grid import on_one_clock, values_at
from grindsense.align.sync import Alignment, synchronise
from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand, find
from grindsense.core.recording import Recording
from grindsense.cut.contact import contact_spans
from grindsense.dsp.filters import low_pass
from grindsense.frontends.mending import MOST_MENDED
from grindsense.recipe.derived import Derived
from grindsense.training.data.target_channels import TargetChannels

_LOW_PASS_ORDER = 4
_TILE_VALUES = 250_000


@dataclass(frozen=True)
class Targets:
    """What a truth is of. `sources` are the channels that it was made from."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    sources: tuple[str, ...]
    alignment: Alignment | None


@dataclass(frozen=True, eq=False)
class Truth:
    """`values` [targets, samples] at the logger's `times`."""

    targets: Targets
    values: Floats
    times: Floats
    rate_hz: float
    contact_s: Floats

    def medians(self, start_s: Floats, window_s: float) -> Floats:
        """[windows, targets], NaN where the reference does not cover a window."""
        size = max(round(window_s * self.rate_hz), 1)
        starts = np.searchsorted(self.times, start_s - 0.5 / self.rate_hz)
        medians = np.empty((len(starts), len(self.values)))
        step = _TILE_VALUES // size + 1
        for first in range(0, len(starts), step):
            tile = slice(first, first + step)
            samples = np.minimum(starts[tile, None] + np.arange(size), len(self.times) - 1)
            lag = self.times[samples] - start_s[tile, None] - np.arange(size) / self.rate_hz
            elsewhere = np.abs(lag) > max(window_s / 2, 5 / self.rate_hz)
            ranked = np.sort(np.where(elsewhere, np.nan, self.values[:, samples]), axis=2)
            count = np.isfinite(ranked).sum(axis=2, keepdims=True)
            middle = sum(np.take_along_axis(ranked, at, 2) for at in (np.maximum(count - 1, 0) // 2, count // 2)) / 2
            medians[tile] = np.where(count >= (1 - MOST_MENDED) * size, middle, np.nan)[..., 0].T
        return medians


def truth_of(
    logger: Recording,
    reference: Recording | None,
    targets: Sequence[str],
    derived: Sequence[Derived],
    *,
    align: bool | Alignment,
    low_pass_hz: float | None,
) -> Truth | GrindsenseError:
    """The truth, or the refusal if it was not recorded, or the reference does not match the logger.

    `align` says whether to search for the alignment, or is the one that was found before.
    """
    holder = reference or logger
    channels = TargetChannels(holder, logger, derived)
    try:
        names = expand(targets, holder.names + [made.name for made in derived], owner=holder.name, kind="channel")
        loads = [load for name in names for load in channels.loads(name)]
    except GrindsenseError as missing:
        # Readers skip a column with no values.
        if empty := [found.message for found in holder.findings if found.kind == "empty"]:
            return GrindsenseError(f"{missing} {empty[0]}")
        raise
    alignment = None
    inputs = None if reference is None else on_one_clock(logger.channels, owner=logger.name)
    if isinstance(align, Alignment):
        channels.alignment = alignment = align
    elif inputs and align:
        everything = on_one_clock([*loads, *holder.channels], owner=holder.name)
        try:
            channels.alignment = alignment = synchronise(inputs, everything, owner=f"{logger.name} and {holder.name}")
        except GrindsenseError as refusal:
            return refusal
    wanted = [channels.target(name) for name in names]
    together = [*wanted, *(load for load in loads if find(load.name, names) is None)]
    clock = inputs or on_one_clock(together, owner=holder.name)
    times, values, rate_hz = clock.times, clock.values, clock.rate_hz
    if inputs:
        values = np.stack([values_at(channel, channels.alignment.to_reference(times), rate_hz) for channel in together])
    is_load = np.isin([channel.name for channel in together], [load.name for load in loads])
    contact_s, values = times[contact_spans(values[is_load], rate_hz) - np.arange(2)], values[: len(wanted)]
    if low_pass_hz:
        values = low_pass(values, rate_hz, low_pass_hz, _LOW_PASS_ORDER)
    units = tuple(channel.unit for channel in wanted)
    return Truth(Targets(tuple(names), units, tuple(channels.sources), alignment), values, times, rate_hz, contact_s)
