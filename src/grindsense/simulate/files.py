"""Simulated logs, and the files that a logger would make of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats
from grindsense.core.atomic import atomic


@dataclass(frozen=True, eq=False)
class Log:
    """Evenly sampled channels from 0 s on the logger's own clock. A channel that is not in `units` has none."""

    source: str
    rate_hz: float
    channels: Mapping[str, Floats] = field(repr=False)
    units: Mapping[str, str]
    time_header: str = "time [s]"

    def __getitem__(self, name: str) -> Floats:
        return self.channels[name]

    @property
    def time_s(self) -> Floats:
        return np.arange(len(next(iter(self.channels.values())))) / self.rate_hz

    def table(self) -> pl.DataFrame:
        """The columns under their headers. Single precision keeps the digits that a sensor resolves."""
        columns = {
            f"{name} [{self.units[name]}]" if name in self.units else name: values.astype(np.float32, copy=False)
            for name, values in self.channels.items()
        }
        return pl.DataFrame({self.time_header: self.time_s.round(6), **columns})

    def write(self, path: Path) -> None:
        """Parquet for a `.parquet` path, else CSV. Either says that it is simulated."""
        comment = f"Simulated {self.source}"
        with atomic(path) as draft, draft.open("wb") as file:
            if path.suffix == ".parquet":
                self.table().write_parquet(file, compression_level=1, statistics=False, metadata={"comment": comment})
            else:
                file.write(f"# {comment}\n".encode())
                file.flush()
                self.table().write_csv(file)


def write_index(path: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    with atomic(path) as draft:
        pl.DataFrame(rows).write_csv(draft)
    return path
