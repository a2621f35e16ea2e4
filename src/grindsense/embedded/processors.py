"""The processors that a model can be sized for."""

from dataclasses import dataclass

from grindsense.core.errors import no_such


@dataclass(frozen=True)
class Processor:
    """`flags` are arm-none-eabi-gcc's.

    Its code takes at most `growth` times that of a Cortex-M4F, and `more_bytes` of libgcc and libc on top. Constants
    and RAM are the same on all. The figures are measured and rounded up.
    """

    name: str
    flags: tuple[str, ...]
    growth: float = 1.0
    more_bytes: int = 0

    @property
    def has_fpu(self) -> bool:
        return "-mfloat-abi=hard" in self.flags


def _flags(cpu: str, fpu: str = "") -> tuple[str, ...]:
    return (f"-mcpu={cpu}", "-mthumb", *(("-mfloat-abi=hard", f"-mfpu={fpu}") if fpu else ("-mfloat-abi=soft",)))


CORTEX_M4F = Processor("Cortex-M4F", _flags("cortex-m4", "fpv4-sp-d16"))
PROCESSORS = (
    Processor("Cortex-M0", _flags("cortex-m0"), 1.2, 7600),
    Processor("Cortex-M0+", _flags("cortex-m0plus"), 1.2, 7600),
    Processor("Cortex-M3", _flags("cortex-m3"), 1.08, 1400),
    CORTEX_M4F,
    Processor("Cortex-M7", _flags("cortex-m7", "fpv5-sp-d16"), 1.0, 200),
    Processor("Cortex-M33", _flags("cortex-m33", "fpv5-sp-d16"), 1.0, 200),
)


def processor_named(name: str | None) -> Processor:
    """As people write it: `Cortex-M0+`, `cortex-m0plus` or `m0+`. With no name, the Cortex-M4F."""
    if name is None:
        return CORTEX_M4F
    for processor in PROCESSORS:
        if _core(processor.name) == _core(name):
            return processor
    raise no_such("grindsense", "processor", name, [processor.name for processor in PROCESSORS])


def _core(name: str) -> str:
    letters = "".join(filter(str.isalnum, name.lower().replace("+", "plus")))
    return letters.removeprefix("arm").removeprefix("cortex")
