"""Study files: a `Study` as TOML, with paths relative to the file."""

import os
import re
import tomllib
from pathlib import Path, PureWindowsPath
from typing import Any

import tomli_w
from charset_normalizer import from_bytes

from grindsense.core.errors import GrindsenseError
from grindsense.recipe.study import Study, checked

_PATHS = ("index", "pretrain")
_MOST_BYTES = 1 << 20
_REMEDIES = {
    "[\u2018-\u201e\u00ab\u00bb]": 'It has typographic quotes. Retype them as plain ones (").',
    "\u00a0": "It has a no-break space, as text from a web page does. Retype the spaces on that line.",
    "^```": "Remove the lines that start with ```.",
    "": "Put text in quotes, a Windows path in 'single quotes', and write decimals with a point.",
}


def read_study(path: Path, **overrides: Any) -> Study:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise GrindsenseError(f"{path} is over 1 MB, which no study file is. Give the study's TOML file.")
        lines = str(from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()).splitlines()
        written = tomllib.loads("\n".join([*lines, ""]))
    except OSError as error:
        raise GrindsenseError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = "".join(lines[int(number) - 1] for number in re.findall(r"at line (\d+), column \d+\)$", str(error)))
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, line))
        raise GrindsenseError(f"{path} is not valid TOML: {error}. {remedy}") from error
    values = {key.strip().lower().replace("-", "_"): value for key, value in written.items()}
    for key in _PATHS:
        if isinstance(values.get(key), str):
            if re.search(r"[\b\t\n\f\r]", values[key]):
                raise GrindsenseError(
                    f"{path}: a backslash in {key} reads as an escape. Put the path in 'single quotes'."
                )
            values[key] = str(path.parent / PureWindowsPath(values[key]).as_posix())
    checked(Study, {"task": "force", "target": "any"} | overrides)  # A flag's fault is not the file's.
    return checked(Study, values | overrides, str(path))


def study_text(study: Study, folder: Path) -> str:
    """The study as it is to be saved in `folder`."""
    values = study.model_dump(mode="json", exclude_none=True)
    for key in _PATHS:
        if key in values:
            values[key] = _relative(Path(values[key]), folder)
    return tomli_w.dumps({key: value for key, value in values.items() if value not in ([], {})})


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
