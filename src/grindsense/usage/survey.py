"""Going through all recordings, on threads or a cluster. Nothing is kept but a tally for each group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from grindsense.core.errors import GrindsenseError
from grindsense.core.index import Index
from grindsense.core.names import by_number
from grindsense.monitor.batch import OnError, batches_of
from grindsense.monitor.entries import Entry
from grindsense.monitor.estimates import attempt
from grindsense.parallel.threads import each_in_turn
from grindsense.usage.plan import Plan
from grindsense.usage.playback import Playback
from grindsense.usage.recordings import pieces_of
from grindsense.usage.tally import Tally

Group: TypeAlias = tuple[str | None, ...]
"""The values of the columns of `--by`."""


@dataclass(frozen=True)
class _Job:
    """Each row of the index has a group, and the model's settings."""

    plan: Plan
    groups: list[Group]
    settings: list[Mapping[str, object]]


def survey(
    plan: Plan, index: Index, entries: Sequence[Entry], by: Sequence[str], on_error: OnError
) -> tuple[dict[Group, Tally], list[GrindsenseError]]:
    """The tallies in the order of their groups, and why files could not be used. Not all may fail."""
    names = [setting.name for setting in plan.model.context.settings] if plan.model else []
    settings: list[Mapping[str, object]] = [dict(zip(names, row, strict=True)) for row in _rows(index, names)]
    job = _Job(plan, _rows(index, by), settings)
    tallies: defaultdict[Group, Tally] = defaultdict(partial(Tally.empty, plan))
    faults: list[GrindsenseError] = []
    with closing(each_in_turn(partial(_tallied, job), batches_of(entries), "Measuring")) as results:
        for found, failures in results:
            faults += failures
            if faults and (on_error is None or len(faults) == len(entries)):
                raise faults[0]
            for group, tally in found.items():
                tallies[group].add(tally)
    for fault in faults:
        assert on_error is not None
        on_error(fault)
    return {group: tallies[group] for group in sorted(tallies, key=lambda group: [*map(by_number, group)])}, faults


def _rows(index: Index, columns: Sequence[str]) -> list[Group]:
    labels = [index.labels(column) for column in columns]
    return [tuple(cells[row] for cells in labels) for row in range(len(index.table))]


def _tallied(job: _Job, entries: Sequence[Entry]) -> tuple[dict[Group, Tally], list[GrindsenseError]]:
    batch = _Batch(job)
    faults = [fault for entry in entries if (fault := batch.add(entry))]
    batch.end_recording()
    return dict(batch.tallies), faults


class _Batch:
    def __init__(self, job: _Job) -> None:
        self._job = job
        self.tallies: defaultdict[Group, Tally] = defaultdict(partial(Tally.empty, job.plan))
        self._playback: Playback | None = None
        self._finished: Playback | None = None

    def add(self, entry: Entry) -> GrindsenseError | None:
        if fault := attempt(entry, partial(self._play, entry)):
            self.end_recording()
        for group in {self._job.groups[stretch.row] for stretch in entry.stretches}:
            self.tallies[group].files += 1
            self.tallies[group].unusable_files += fault is not None
        return fault

    def end_recording(self) -> None:
        if self._playback:
            self._playback.finish()
            self._finished = self._playback
        self._playback = None

    def _play(self, entry: Entry) -> None:
        continues = entry.continues
        # A file that is refused must have added nothing, so all its recordings are checked first.
        for row, pieces in list(pieces_of(entry, self._job.plan)):
            first, settings, tally = next(pieces), self._job.settings[row], self.tallies[self._job.groups[row]]
            if not (continues and self._playback and self._playback.can_go_on(first, settings)):
                self.end_recording()
            self._playback = self._playback or Playback(self._job.plan, first, settings, tally, self._finished)
            self._playback.play(first, pieces, tally)
            continues = False
