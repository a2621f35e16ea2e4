"""A model's formulas as the program that gs_formula.c runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from grindsense.dsp import orders
from grindsense.dsp.biquads import Butterworth
from grindsense.frontends.conditioning import Signal
from grindsense.recipe.formula import FILTERS, Step


@dataclass
class Formulas:
    """Each step is three words: what to do, the place of its channel or `numbers`, and that of its state."""

    words: dict[tuple[int, str], list[int | str]] = field(default_factory=dict)
    """By the number of the signal and the name of the channel."""
    numbers: list[float] = field(default_factory=list)
    state_size: int = 0
    depth: int = 0

    @classmethod
    def of(cls, signals: Sequence[Signal]) -> Self:
        formulas, first = cls(), 0
        for number, signal in enumerate(signals):
            for derived in (derived for derived in signal.derived if derived.kind == "formula"):
                steps = [simple for step in derived.steps for simple in _in_simple_steps(step)]
                formulas.words[number, derived.name] = [w for s in steps for w in formulas._words(s, signal, first)]
                formulas.depth = max(formulas.depth, max(derived.depths) + 1)
            first += len(signal.channels)
        return formulas

    def _words(self, step: Step, signal: Signal, first: int) -> list[int | str]:
        op, place, state = step.op.upper(), len(self.numbers), self.state_size
        if step.op == "channel":
            place = first + signal.channels.index(step.of[0])
        elif step.op in FILTERS:
            op, design = "FILTER", Butterworth(step.op, step.numbers, signal.rate_hz)
            self.numbers += [design.keeps_level, len(design.sections), *design.sections[:, [0, 1, 2, 4, 5]].ravel()]
            self.state_size += 2 + 2 * len(design.sections)
        elif step.op == "order":
            self.numbers += [*step.numbers, 60 * signal.rate_hz, orders.CORNER, orders.OFFSET_CORNER]
            self.state_size += orders.STATE_SIZE
        else:
            self.numbers += step.numbers
        return [f"GS_DO_{op}", place, state]


def _in_simple_steps(step: Step) -> list[Step]:
    if step.op not in ("sum", "magnitude"):
        return [step]
    squared = [Step(op="power", numbers=(2,))] if step.op == "magnitude" else []
    first, *others = ([Step(op="channel", of=(name,)), *squared] for name in step.of)
    added = [simple for term in others for simple in (*term, Step(op="add"))]
    return [*first, *added, *([Step(op="sqrt")] if squared else [])]
