"""Computing derived channels as samples arrive."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

import numpy as np

from grindsense.core.arrays import Floats
from grindsense.core.errors import GrindsenseError
from grindsense.dsp.biquads import Butterworth
from grindsense.dsp.orders import OrderAmplitude
from grindsense.dsp.shaft import ShaftSpeed
from grindsense.frontends.sensors import LARGEST
from grindsense.recipe.derived import Derived
from grindsense.recipe.formula import FILTERS, Step

Function = Callable[..., Floats]

# Channels are added one by one, so that the rounding does not depend on the number of samples.
_PLAIN: dict[str, Function] = {
    "channel": lambda values: values,
    "sum": lambda *terms: reduce(np.add, terms),
    "magnitude": lambda *terms: np.sqrt(reduce(np.add, map(np.square, terms))),
    "negate": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
}


class Derivation:
    """One derived channel over one unbroken run of samples, in pieces of any size.

    What has no value, such as a torque P / rpm at a standstill, is 0. Where a sample is missing, so is the result.
    With `both_ways`, which takes the run in one piece, filters and orders look ahead too and so are not late.
    """

    def __init__(self, derived: Derived, rate_hz: float, *, both_ways: bool = False) -> None:
        self._derived, self._steps = derived, derived.program
        for step in self._steps:
            if step.op in FILTERS and max(step.numbers) >= rate_hz / 2:
                raise GrindsenseError(
                    f"{derived.name} is filtered at {max(step.numbers):g} Hz, but a rate of {rate_hz:.4g} Hz "
                    f"carries only what is under {rate_hz / 2:.4g} Hz. Lower it."
                )
        self._functions = [(_both_ways if both_ways else _causal)(step, rate_hz) for step in self._steps]

    def push(self, channels: Mapping[str, Floats]) -> Floats:
        known = np.all([np.isfinite(channels[name]) for name in self._derived.of], axis=0)
        if len(known) and known.all():
            return self._computed(channels, len(known))
        result = np.full(len(known), np.nan)
        if known.any():
            result[known] = self._computed({name: channels[name][known] for name in self._derived.of}, int(known.sum()))
        return result

    def _computed(self, channels: Mapping[str, Floats], count: int) -> Floats:
        stack: list[Floats] = []
        for step, function in zip(self._steps, self._functions, strict=True):
            operands = [stack.pop() for _ in range(step.operands)][::-1]
            with np.errstate(all="ignore"):
                values = np.broadcast_to(function(*operands, *(channels[name] for name in step.of)), count)
            stack.append(np.where(np.abs(values) < LARGEST, values, 0) if operands else values)
        return stack[0]


class Derivations:
    """The `derived` channels of some sensors, each of which may read those before it."""

    def __init__(self, sensors: Sequence[str], derived: Sequence[Derived], rate_hz: float) -> None:
        self._sensors, self._derivations = sensors, [(one.name, Derivation(one, rate_hz)) for one in derived]

    def push(self, values: Floats) -> Floats:
        """The sensors' rows, and then a row for each derived channel."""
        if not self._derivations:
            return values
        rows = list(values[: len(self._sensors)])
        channels = dict(zip(self._sensors, rows, strict=True))
        for name, derivation in self._derivations:
            rows.append(derivation.push(channels))
            channels.setdefault(name, rows[-1])
        return np.stack(rows)


def _causal(step: Step, rate_hz: float) -> Function:
    if step.op in FILTERS:
        return Butterworth(step.op, step.numbers, rate_hz).push
    if step.op == "order":
        return OrderAmplitude(step.numbers[0], rate_hz).push
    if step.op == "shaft_speed":
        return partial(lambda shaft, *axes: shaft.push(np.stack(axes)), ShaftSpeed(rate_hz))
    if step.op == "number":
        return partial(np.array, step.numbers)
    if step.op == "power":
        return lambda base: reduce(np.multiply, [base] * int(step.numbers[0]))
    return _PLAIN[step.op]


def _both_ways(step: Step, rate_hz: float) -> Function:
    forwards, backwards = _causal(step, rate_hz), _causal(step, rate_hz)
    if step.op in FILTERS:
        return lambda values: backwards(forwards(values)[::-1])[::-1]
    if step.op == "order":
        return lambda values, rpm: (forwards(values, rpm) + backwards(values[::-1], rpm[::-1])[::-1]) / 2
    return forwards
