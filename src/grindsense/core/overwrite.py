"""No output takes the place of an input."""

from contextlib import suppress
from pathlib import Path

from grindsense.core.errors import GrindsenseError


def refuse_to_overwrite(output: Path, *inputs: object) -> None:
    """Inputs that are not paths are passed over."""
    exists = output.exists()
    for path in inputs:
        with suppress(OSError):
            if isinstance(path, Path) and (path == output or (exists and path.exists() and output.samefile(path))):
                raise GrindsenseError(f"{output} is an input too. Choose another name with -o.")
