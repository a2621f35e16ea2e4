"""What is to be measured, checked once before any file is read."""

from dataclasses import dataclass
from typing import Self

from grindsense.core.errors import GrindsenseError
from grindsense.core.recording import Reading
from grindsense.core.units import m_s2_in
from grindsense.model.model import Model
from grindsense.monitor.load_band import GivenBands, load_bands
from grindsense.recipe.derived import triads
from grindsense.usage.loads import LoadScale

LEAST_RATE_HZ = 32.0
"""A slower logger sees next to nothing of Wh's band, which starts at 6.3 Hz."""

DEFAULT_SLOPE, DEFAULT_RUNNING_M_S2 = 5.0, 0.5


@dataclass(frozen=True)
class Plan:
    """`axes` name the accelerometer, by which the tool is seen to run. `unit` serves where a file states none."""

    model: Model | None
    reading: Reading
    """How files are read where there is no model to say so."""
    scales: dict[str, LoadScale]
    axes: tuple[str, ...]
    unit: str | None
    running_m_s2: float
    wants_exposure: bool

    @classmethod
    def of(
        cls,
        model: Model | None,
        reading: Reading,
        *,
        vibration: tuple[str, ...],
        unit: str | None,
        running: float | None,
        band: GivenBands,
        slope: float | None,
    ) -> Self:
        if model is None and not vibration:
            raise GrindsenseError('there is nothing to measure. Give --model RUN, --vibration "acc*", or both.')
        if model is not None and not model.front.hop_s:
            raise GrindsenseError(
                "usage needs a model that cuts recordings into windows, and this one takes passes or a table's rows. "
                "Give a force, state or activity model that was trained on recordings, or use predict."
            )
        if unit is not None and (not vibration or m_s2_in(unit) is None):
            raise GrindsenseError(f'--vibration-unit goes with --vibration, and takes g, mg or m/s2. It is "{unit}".')
        if slope is not None and not (model and model.estimates_load and 1 <= slope <= 30):
            raise GrindsenseError("--slope goes with a force model, and takes an S-N curve's exponent from 1 to 30.")
        bands, scales, axes = load_bands(band, model), {}, vibration
        if model and model.estimates_load:
            assert model.memory is not None
            for target, loads in zip(model.targets, model.memory.y.T, strict=True):
                scales[target] = LoadScale(LoadScale.step_for(loads), slope or DEFAULT_SLOPE, bands.get(target))
            axes = vibration or _accelerometer(model)
        if running is not None and not (axes and 0 <= running < float("inf")):
            raise GrindsenseError("--running goes with --vibration, and takes an acceleration of 0 m/s² or more.")
        running = DEFAULT_RUNNING_M_S2 if running is None else running
        return cls(model, reading, scales, axes, unit, running, wants_exposure=bool(vibration))


def _accelerometer(model: Model) -> tuple[str, ...]:
    """Three axes among the model's sensors that can tell whether the motor runs, if there are any."""
    usable = [s for s in model.front.sensors if s.file == "file" and m_s2_in(s.unit) and s.rate_hz >= 2 * LEAST_RATE_HZ]
    return next(iter(triads([sensor.called or sensor.name for sensor in usable]).values()), ())
