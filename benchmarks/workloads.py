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
    bout_s: float | None = None
    """If set, the class changes about this often within each file."""

    @property
    def name(self):
        return f"{self.task} {self.size}"

    @property
    def shape(self):
        return f"{self.files:,} x {self.seconds:g} s x {self.channels} at {self.rate_hz:g} Hz"

    @property
    def keys(self):
        """What `train` needs to be told."""
        more = {"order": "number", "limit": 70} if self.task == "wear" else {"window": self.window_s}
        return {"target": "y", "group": "tool", **({} if self.bout_s else more)}

    def write(self, folder):
        """Write the files and index.csv; few.csv lists one tool's first files. long and stream.csv join up to 50."""
        folder.mkdir(parents=True)
        random, rows, tables = np.random.default_rng(0), [], []
        for count in range(self.files):
            number, tool = divmod(count, GROUPS)
            level = number * GROUPS / self.files if self.task == "wear" else number % 3 / 3
            if self.bout_s:
                ends = np.cumsum(random.uniform(0.3, 1.7, round(self.seconds / self.bout_s) * 2) * self.bout_s)
                edges = np.r_[0, ends[ends < self.seconds - 1], self.seconds].round(2)
                kinds = np.cumsum(random.integers(1, 3, len(edges) - 1)) % 3
                level = kinds[np.searchsorted(edges, self._time, "right") - 1] / 3
            table = self._signals(random, level)
            rows.append({"file": f"{count}{self.suffix}", "tool": tool, "number": number + 1})
            if self.task != "force":
                rows[-1]["y"] = 100 * level + random.normal() if self.task == "wear" else "abc"[number % 3]
            if self.bout_s:
                bouts = zip(edges[:-1], edges[1:], kinds, strict=True)
                rows[-1:] = [rows[-1] | {"start_s": a, "end_s": b, "y": "abc"[kind]} for a, b, kind in bouts]
            self._save(table, folder / rows[-1]["file"])
            tables += [table] * (count < 50)
        pl.DataFrame(rows).write_csv(folder / "index.csv")
        pl.DataFrame(rows).filter(tool=0).head(6).write_csv(folder / "few.csv")
        self._save(pl.concat(tables), folder / f"long{self.suffix}")
        channels = grindsense.read(folder / f"long{self.suffix}").channels
        self._save(pl.DataFrame({one.name: one.values.astype(np.float32) for one in channels}), folder / "stream.csv")

    @property
    def _time(self):
        return np.arange(round(self.seconds * self.rate_hz)) / self.rate_hz

    def _signals(self, random, level):
        time = self._time
        # The tool idles at both ends, but for activities, which fill their files.
        works = np.clip(20 * (0.4 - abs(time / self.seconds - 0.5)), 0, 1) if self.task != "activity" else 1
        load = works * (1 + level + 0.2 * np.sin(3 * time + random.uniform(0, 6)))
        pitch = self.rate_hz * (level + random.normal(0.5, 0.1, (self.channels, 1)))
        values = load * (3 + np.sin(pitch * time)) + (0.1 + 0.3 * load) * random.normal(
            size=pitch.shape[:1] + time.shape
        )
        columns = {f"s{number}": row for number, row in enumerate(values)}
        return pl.DataFrame(columns | ({"y": 10 * load} if self.task == "force" else {})).cast(pl.Float32)

    def _save(self, table, path):
        if path.suffix == ".wav":
            import soundfile

            soundfile.write(path, table.to_numpy() / 16, round(self.rate_hz))
        else:
            table.select((pl.int_range(pl.len()) / self.rate_hz).round(7).alias("time [s]"), pl.all()).write_csv(path)
