"""Reading a formula such as `lowpass(current * voltage, 10)` into steps. The text is parsed, and never run."""

import math
import re
from typing import Literal, NoReturn, cast

from grindsense.core.errors import GrindsenseError, listing, suggestion
from grindsense.core.frozen import Frozen

Op = Literal[
    "channel", "number", "sum", "magnitude", "shaft_speed",
    "negate", "abs", "sqrt", "power", "lowpass", "highpass", "bandpass",
    "add", "subtract", "multiply", "divide", "order",
]  # fmt: skip

OF_NAMES: tuple[Op, ...] = ("sum", "magnitude", "shaft_speed")
FILTERS: tuple[Op, ...] = ("lowpass", "highpass", "bandpass")
MOST_STEPS, MOST_DEPTH, MOST_POWER, MOST_ORDER = 1000, 20, 9, 10_000
ENVELOPE_HZ = 10.0

_SIGNATURES = {
    "abs": "abs(CHANNEL)",
    "sqrt": "sqrt(CHANNEL)",
    "lowpass": "lowpass(CHANNEL, HZ)",
    "highpass": "highpass(CHANNEL, HZ)",
    "bandpass": "bandpass(CHANNEL, LOW_HZ, HIGH_HZ)",
    "envelope": "envelope(CHANNEL) or envelope(CHANNEL, HZ)",
    "order": "order(CHANNEL, RPM_CHANNEL, N)",
}
_SUMS: dict[str, Op] = {"+": "add", "-": "subtract"}
_PRODUCTS: dict[str, Op] = {"*": "multiply", "/": "divide"}
_NUMBER = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?=\s*(?:[-+*/^(),]|$))")
_NAME = re.compile(r"""\s*(?:'([^']+)'|"([^"]+)"|([^-+*/^(),'"\s][^-+*/^(),]*))""")


class Step(Frozen):
    """It takes `operands` values from a stack, and leaves one. `of` names the channels that it reads."""

    op: Op
    of: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()

    @property
    def operands(self) -> int:
        if self.op in ("channel", "number", *OF_NAMES):
            return 0
        return 2 if self.op in ("order", *_SUMS.values(), *_PRODUCTS.values()) else 1

    @property
    def has_state(self) -> bool:
        return self.op in ("order", "shaft_speed", *FILTERS)


def steps_of(formula: str, owner: str) -> tuple[Step, ...]:
    """In postfix order. `owner` is what messages call the formula."""
    return _Parser(formula, owner).whole()


class _Parser:
    """Recursive descent. Each method reads one thing, and appends its steps."""

    def __init__(self, text: str, owner: str) -> None:
        self._text, self._owner, self._at, self._depth = text, owner, 0, 0
        self._steps: list[Step] = []

    def whole(self) -> tuple[Step, ...]:
        self._sum()
        if self._text[self._at :].strip():
            self._expected("an operator")
        return tuple(self._steps)

    def _sum(self) -> None:
        self._product()
        while sign := self._take(*_SUMS):
            self._product()
            self._steps.append(Step(op=_SUMS[sign]))

    def _product(self) -> None:
        self._factor()
        while sign := self._take(*_PRODUCTS):
            self._factor()
            self._steps.append(Step(op=_PRODUCTS[sign]))

    def _factor(self) -> None:
        self._depth += 1
        if self._depth > MOST_DEPTH or len(self._steps) > MOST_STEPS:
            self._refuse(f"it has over {MOST_STEPS:,} terms or {MOST_DEPTH} levels. Derive it in parts")
        if self._take("-"):
            self._factor()
            self._steps.append(Step(op="negate"))
        else:
            self._atom()
            if self._take("^", "**"):
                if (power := self._number() or 0) not in range(2, MOST_POWER + 1):
                    self._refuse(f"a power is a whole number from 2 to {MOST_POWER}. For others, use sqrt() or divide")
                self._steps.append(Step(op="power", numbers=(power,)))
        self._depth -= 1

    def _atom(self) -> None:
        if self._take("("):
            self._sum()
            if not self._take(")"):
                self._expected('")"')
        elif (number := self._number()) is not None:
            self._steps.append(Step(op="number", numbers=(number,)))
        elif found := _NAME.match(self._text, self._at):
            self._at = found.end()
            if found[3] and self._take("("):
                self._call(found[3].strip().lower())
            else:
                self._steps.append(Step(op="channel", of=(found[1] or found[2] or found[3].strip(),)))
        else:
            self._expected("a channel or a number")

    def _call(self, function: str) -> None:
        if function in OF_NAMES:
            self._steps.append(Step(op=function, of=self._names()))
            return
        if function not in _SIGNATURES:
            known = [*OF_NAMES, *_SIGNATURES]
            self._refuse(
                f'"{function}" is none of {listing(known)}.{suggestion(function, known)} Quote a name with brackets'
            )
        wrong = f"write it as {_SIGNATURES[function]}"
        self._sum()
        if function == "order":
            if not self._take(","):
                self._refuse(wrong)
            self._sum()
        numbers = []
        while self._take(","):
            numbers.append(self._number() or self._refuse(f"{wrong}, with numbers over 0"))
        if function == "order" and any(number > MOST_ORDER for number in numbers):
            self._refuse(f"an order is at most {MOST_ORDER:,}")
        if function == "envelope":
            numbers = numbers or [ENVELOPE_HZ]
        count = {"abs": 0, "sqrt": 0, "bandpass": 2}.get(function, 1)
        if not self._take(")") or len(numbers) != count or sorted(set(numbers)) != numbers:
            self._refuse(wrong)
        if function != "envelope":
            self._steps.append(Step(op=cast(Op, function), numbers=tuple(numbers)))
            return
        # The mean of a rectified sine is 2/π of its amplitude.
        self._steps += [
            Step(op="highpass", numbers=tuple(numbers)),
            Step(op="abs"),
            Step(op="lowpass", numbers=tuple(numbers)),
        ]
        self._steps += [Step(op="number", numbers=(math.pi / 2,)), Step(op="multiply")]

    def _names(self) -> tuple[str, ...]:
        """Up to the bracket that closes the call. Here `*` is a wildcard, and a name may hold any operator."""
        start, depth = self._at, 1
        for bracket in re.finditer(r"[()]", self._text[start:]):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                self._at = start + bracket.end()
                names = [name.strip() for name in self._text[start : self._at - 1].split(",")]
                if not all(names):
                    self._refuse("a channel's name is missing")
                return tuple(re.sub(r"""^(['"])(.+)\1$""", r"\2", name) for name in names)
        return self._refuse('a ")" is missing')

    def _number(self) -> float | None:
        if not (found := _NUMBER.match(self._text, self._at)) or math.isinf(float(found[1])):
            return None
        self._at = found.end()
        return float(found[1])

    def _take(self, *signs: str) -> str | None:
        rest = self._text[self._at :].lstrip()
        if sign := next((sign for sign in signs if rest.startswith(sign)), None):
            self._at = len(self._text) - len(rest) + len(sign)
        return sign

    def _expected(self, what: str) -> NoReturn:
        rest = self._text[self._at :].strip()
        place = f'before "{rest[:20]}"' if rest else "at its end"
        self._refuse(f"{what} is missing {place}. Write it like P=current*voltage or Fz=sum(Fz1,Fz2,Fz3)")

    def _refuse(self, why: str) -> NoReturn:
        raise GrindsenseError(f'cannot read the derived channel "{self._owner[:80]}": {why}.')
