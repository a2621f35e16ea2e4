"""The samples behind each row of an index, for the few rows that the report draws or the self-test replays."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from grindsense.align.grid import Aligned
from grindsense.training.data.source import Loaded
from grindsense.training.data.trials import Trial, loaded

Cut = Callable[[Trial, Loaded], list[list[Aligned]]]
"""For each of a trial's stretches, its samples file by file."""


class Signals(Mapping[int, list[Aligned]]):
    """They are cut when they are asked for, and only the latest trial's are kept."""

    def __init__(self, trials: Sequence[Trial], cut: Cut) -> None:
        self._cut = cut
        self._trials = {stretch.row: trial for trial in trials for stretch in trial.stretches}
        self._latest: dict[int, list[Aligned]] = {}

    def __getitem__(self, row: int) -> list[Aligned]:
        trial, latest = self._trials[row], self._latest
        if row not in latest:
            self._latest = latest = {}
            stretches = self._cut(trial, next(loaded([trial])))
            latest |= {stretch.row: files for stretch, files in zip(trial.stretches, stretches, strict=True)}
        return latest[row]

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._trials))

    def __len__(self) -> int:
        return len(self._trials)
