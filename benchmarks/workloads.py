"""Simulated studies of any shape, for timing. Each channel is noise and a tone that grow with a hidden load."""

from dataclasses import dataclass

import numpy as np
import polars as pl

import grindsense

GROUPS = 4


@dataclass(frozen=True)
class Workload:
    task: str
    size: str
    files: int
    seconds: float
    channels: int
    rate_hz: float
    window_s: float | None = None
    suffix: str = ".csv"

    @property
    def name(self):
        return f"{self.task} {self.size}"

    @property
    def shape(self):
        return f"{self.files:,} x {self.seconds:g} s x {self.channels} at {self.rate_hz:g} Hz"

    @property
    def keys(self):
        """What `train` needs to be told."""
        own = {"order": "number"} if self.task == "wear" else {"window": self.window_s}
        return {"target": "y", "group": "tool", **own}

    def write(self, folder):
        """Write the files and index.csv; few.csv lists one tool's first files. long and stream.csv join up to 50."""
        folder.mkdir()
        random, rows, tables = np.random.default_rng(0), [], []
        for count in range(self.files):
            number, tool = divmod(count, GROUPS)
            level = number * GROUPS / self.files if self.task == "wear" else number % 3 / 3
            table = self._signals(random, level)
            rows.append({"file": f"{count}{self.suffix}", "tool": tool, "number": number + 1})
            if self.task != "force":
                rows[-1]["y"] = 100 * level + random.normal() if self.task == "wear" else "abc"[number % 3]
            self._save(table, folder / rows[-1]["file"])
            tables += [table] * (count < 50)
        pl.DataFrame(rows).write_csv(folder / "index.csv")
        pl.DataFrame(rows).filter(tool=0).head(6).write_csv(folder / "few.csv")
        self._save(pl.concat(tables), folder / f"long{self.suffix}")
        channels = grindsense.read(folder / f"long{self.suffix}").channels
        self._save(pl.DataFrame({own.name: own.values.astype(np.float32) for own in channels}), folder / "stream.csv")

    def _signals(self, random, level):
        time = np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz
        # The tool idles at both ends, but for activities, which fill their files.
        works = np.clip(20 * (0.4 - abs(time / self.seconds - 0.5)), 0, 1) if self.task != "activity" else 1
        load = works * (1 + level + 0.2 * np.sin(3 * time + random.uniform(0, 6)))
        pitch = self.rate_hz * random.normal(0.5 + level, 0.1, (self.channels, 1))
        values = load * (3 + np.sin(pitch * time)) + (0.1 + 0.3 * load) * random.normal(
            size=pitch.shape[:1] + time.shape
        )
        columns = {f"s{number}": own for number, own in enumerate(values)}
        return pl.DataFrame(columns | ({"y": 10 * load} if self.task == "force" else {})).cast(pl.Float32)

    def _save(self, table, path):
        if path.suffix == ".wav":
            import soundfile

            soundfile.write(path, table.to_numpy() / 16, round(self.rate_hz))
        else:
            table.select((pl.int_range(pl.len()) / self.rate_hz).round(7).alias("time [s]"), pl.all()).write_csv(path)
