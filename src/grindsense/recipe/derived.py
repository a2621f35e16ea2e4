"""Channels that are computed from others, written `NAME = FORMULA`."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Literal, Self

from pydantic import model_validator

from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.frozen import Frozen
from grindsense.core.names import expand
from grindsense.core.units import same_unit
from grindsense.recipe.formula import OF_NAMES, Step, steps_of

_RPM = ("rpm", "1/min", "U/min", "r/min", "rev/min", "min-1", "min⁻¹")


class Derived(Frozen):
    """`of` names all the channels that it reads. Only a formula has `steps`."""

    name: str
    kind: Literal["sum", "magnitude", "shaft_speed", "formula"]
    of: tuple[str, ...]
    steps: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        depths = self.depths
        if not depths or min(depths) < 1 or depths[-1] != 1 or {n for s in self.program for n in s.of} != {*self.of}:
            raise ValueError(f"the steps of {self.name} do not fit together")
        return self

    @classmethod
    def from_steps(cls, name: str, steps: Sequence[Step]) -> Self:
        if len(steps) == 1 and steps[0].op in OF_NAMES:
            return cls.model_validate({"name": name, "kind": steps[0].op, "of": steps[0].of})
        read = dict.fromkeys(channel for step in steps for channel in step.of)
        return cls(name=name, kind="formula", of=tuple(read), steps=tuple(steps))

    @property
    def program(self) -> tuple[Step, ...]:
        return self.steps if self.kind == "formula" else (Step(op=self.kind, of=self.of),)

    @property
    def depths(self) -> list[int]:
        """How many values the stack holds after each step."""
        return list(accumulate(1 - step.operands for step in self.program))

    @property
    def speeds(self) -> set[str]:
        """The channels that only tell an order the shaft's speed."""
        return set(self.of) - self._traced({})[0]

    def resolved(self, known: Sequence[str], owner: object) -> Self:
        """With the channels as they are spelt, and wildcards replaced by those that they name."""
        others, steps = [name for name in known if name != self.name], []
        for step in self.program:
            try:
                steps.append(step.but(of=tuple(expand(step.of, others, owner=owner, kind="channel"))))
            except GrindsenseError as missing:
                cut = [
                    name for name in others if step.op == "channel" and step.of[0] in re.split(r" *[-+*/^()] *", name)
                ]
                raise GrindsenseError(f"{missing} In a formula, quote it: '{cut[0]}'.") if cut else missing from None
            if step.op == "channel" and len(steps[-1].of) > 1:
                raise GrindsenseError(
                    f'in {self.name}, "{step.of[0]}" names {listing(steps[-1].of)}. Name one of them.'
                )
        return self.from_steps(self.name, steps)

    def unit(self, units: Mapping[str, str]) -> str:
        """From those of its channels. A product's is not known. A speed in another unit than rpm is refused."""
        return self._traced(units)[1]

    def _traced(self, units: Mapping[str, str]) -> tuple[set[str], str]:
        """The channels that the result is made of, and its unit."""
        stack: list[tuple[set[str], str]] = []
        for step in self.program:
            taken = [stack.pop() for _ in range(step.operands)][::-1] or [({n}, units.get(n, "")) for n in step.of]
            if step.op == "order" and not any(same_unit(taken[1][1], unit) for unit in _RPM):
                raise GrindsenseError(
                    f"{self.name}: order() takes a speed in rpm, not in {taken[1][1]}. Convert it, as in 60*speed."
                )
            taken = taken[:1] if step.op == "order" else taken
            keeps_unit = step.op not in ("multiply", "divide", "power", "sqrt", "shaft_speed")
            unit = next((unit for _, unit in taken if unit and keeps_unit), "")
            stack.append(({name for names, _ in taken for name in names}, unit))
        return stack[0]


def parse_derived(text: str) -> Derived:
    name, equals, formula = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise GrindsenseError(f'cannot read the derived channel "{text}". Write it like Fz=sum(Fz1,Fz2,Fz3).')
    steps = steps_of(formula, text)
    if not any(step.of for step in steps):
        raise GrindsenseError(f'the derived channel "{text}" reads no channel. Put quotes round one named by a number.')
    if len(steps) > 1 and any(step.op == "shaft_speed" for step in steps):
        raise GrindsenseError(f'in "{text}", derive the speed first and use its name: rpm=shaft_speed(acc*).')
    return Derived.from_steps(name, steps)


def triads(channels: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """Three-axis sensors, known by names that differ only in x, y and z: `accX, accY, accZ` is `acc`."""
    found: dict[str, tuple[str, str, str]] = {}
    for name in channels:
        for letter in reversed(list(re.finditer("[xX]", name))):
            before, after = name[: letter.start()], name[letter.end() :]
            y, z = (before + axis + after for axis in ("yz" if letter[0] == "x" else "YZ"))
            if y in channels and z in channels:
                found.setdefault((before + after).strip(" _.-") or "xyz", (name, y, z))
                break
    return found
