"""The flags that several verbs share."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from grindsense.core.errors import GrindsenseError

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Values = Annotated[tuple[str, ...], Parameter(name="--set")]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    rate: float | None = None
    """The sample rate in Hz. It overrides a time column."""
    time: str | None = None
    """The time column, if its name does not give it away."""
    time_unit: str | None = None
    """The time column's unit: s, ms, us, ns or min."""
    columns: str | None = None
    """The names of the columns of a file with no header, with commas between."""
    sheet: str | None = None
    """The sheet of a workbook, or the group of a file with several."""


NO_READING = ReadingFlags()


def given(flags: Any) -> dict[str, Any]:
    return {key: value for key, value in asdict(flags).items() if value is not None}


def assignments(words: tuple[str, ...], flag: str = "--set") -> dict[str, str]:
    """`COL=VALUE` pairs, one to a flag."""
    if wrong := [word for word in words if "=" not in word]:
        raise GrindsenseError(f'{flag} takes COL=VALUE, not "{wrong[0]}".')
    return {name.strip(): value.strip() for name, _, value in (word.partition("=") for word in words)}


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from grindsense.core.cluster import cluster

    return cluster(address)


def refuse_to_overwrite(output: Path, *inputs: Path | None) -> None:
    if any(path is not None and path.resolve() == output.resolve() for path in inputs):
        raise GrindsenseError(f"{output} is an input too. Choose another name with -o.")
