"""The flags that several verbs share."""

import glob
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, Token, validators

from grindsense.core.atomic import check_table_path
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import by_number, folded
from grindsense.core.overwrite import refuse_to_overwrite


def _pairs(_: object, tokens: Sequence[Token]) -> tuple[str, ...]:
    """A comma parts two pairs only where a `COL=` follows, so a value may hold one."""
    return tuple(pair for token in tokens for pair in re.split(r",(?=[^,=]+=)", token.value))


POSITIVE = Parameter(validator=validators.Number(gt=0))
Limit = Annotated[float | None, Parameter(validator=validators.Number(gt=-math.inf, lt=math.inf))]
Output = Annotated[Path, Parameter(name=["--output", "-o"])]
OptionalOutput = Annotated[Path | None, Parameter(name=["--output", "-o"])]
Bands = Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)]
Values = Annotated[tuple[str, ...], Parameter(name="--set", converter=_pairs)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    rate: Annotated[float | None, POSITIVE] = None
    """The sample rate in Hz. It overrides a time column."""
    time: str | None = None
    """The time column, if its name does not give it away."""
    time_unit: str | None = None
    """The time column's unit: s, ms, us, ns, min, h or d."""
    columns: str | None = None
    """Names for a file with no header, with commas between."""
    sheet: str | None = None
    """The sheet of a workbook, or the group of a file with several."""
    tags: str | None = None
    """The column that says which sensor each row is from, or none."""


NO_READING = ReadingFlags()


def given(flags: Any) -> dict[str, Any]:
    """The flags that were typed. Repeating a list's flag is the same as putting commas between."""
    typed = {key: value for key, value in asdict(flags).items() if value not in (None, ())}
    return {key: ",".join(value) if isinstance(value, tuple) else value for key, value in typed.items()}


def assignments(words: tuple[str, ...], flag: str = "--set") -> dict[str, str]:
    """`COL=VALUE` pairs, one to a word."""
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = (part.strip() for part in word.partition("="))
        if not equals:
            raise GrindsenseError(f'{flag} takes COL=VALUE, not "{word}".')
        if folded(name) in map(folded, pairs):
            raise GrindsenseError(f'{flag} gives "{name}" twice. Keep one of them.')
        pairs[name] = value
    return pairs


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from grindsense.parallel.cluster import cluster

    return cluster(address)


def check_table_name(output: Path, *inputs: Path | None) -> None:
    refuse_to_overwrite(output, *inputs)
    check_table_path(output)


def matching(words: Sequence[Path]) -> list[Path]:
    """The files that the words name. A Windows shell leaves wildcards to the program."""
    files = []
    for word in words:
        if word.is_dir():
            raise GrindsenseError(f"{word} is a folder. Name the files in it, such as {word / '*.csv'}.")
        if word.exists() or not {"*", "?"} & set(str(word)):
            files.append(word)
        elif found := glob.glob(str(word).replace("[", "[[]")):  # noqa: PTH207
            files += sorted(map(Path, found), key=by_number)
        else:
            raise GrindsenseError(f"no file matches {word}. Check the folder and the suffix.")
    return files


@contextmanager
def refusing_an_index(files: Sequence[Path], remedy: str) -> Iterator[None]:
    """Only a failure asks whether a lone file is an index, so that a recording is not read twice."""
    try:
        yield
    except GrindsenseError:
        from grindsense.readers.index import is_index

        if len(files) == 1 and files[0].is_file() and is_index(files[0]):
            raise GrindsenseError(f"{files[0]} is an index, not a recording. {remedy}") from None
        raise
