"""What was not `ok` in a run of estimates, and how much time got no estimate."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

_MOST_REASONS = 6
_WORTH_TELLING = 0.005
_FEW_ROWS = 500


@dataclass
class StatusSummary:
    """Add estimates in their order. Where they are windows, give the `hop_s` from one to the next to count time."""

    hop_s: float | None = None
    counts: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """Rows by status and reason."""
    recorded_s: float = 0.0
    """From each recording's first window to its last, unless whoever knows their lengths sets it."""
    estimated_s: float = 0.0
    _last: tuple[object, float, float] = field(default=(None, np.inf, np.inf), repr=False)
    _estimated_until_s: float = field(default=-np.inf, repr=False)

    @property
    def statuses(self) -> dict[str, int]:
        """Rows by status, the commonest first."""
        totals: Counter[str] = Counter()
        for (status, _), count in self.counts.items():
            totals[status] += count
        return dict(totals.most_common())

    @property
    def unestimated_s(self) -> float:
        return max(self.recorded_s - self.estimated_s, 0)

    def add(self, estimates: pl.DataFrame) -> None:
        # Polars' query engine costs far more than the work on a stream's few rows.
        if len(estimates) < _FEW_ROWS:
            self.counts.update(zip(estimates["status"].to_list(), estimates["reason"].to_list(), strict=True))
        else:
            counted = estimates.group_by("status", "reason", maintain_order=True).len().rows()
            self.counts.update({(status, reason): count for status, reason, count in counted})
        if self.hop_s is not None and len(estimates):
            self._add_time(estimates, self.hop_s)

    def lines(self) -> list[str]:
        """Nothing if all is well. Idling is no fault."""
        faults = [(key, count) for key, count in self.counts.most_common() if key[0] not in ("ok", "idle")]
        lines = [f"{count:,} {status}: {reason}" for (status, reason), count in faults[:_MOST_REASONS]]
        if others := sum(count for _, count in faults[_MOST_REASONS:]):
            lines.append(f'{others:,} more for other reasons, which the column "reason" gives')
        if self.unestimated_s > _WORTH_TELLING * self.recorded_s:
            lost_s, share = self.unestimated_s, self.unestimated_s / self.recorded_s
            lines.append(f"{lost_s:,.1f} s of {self.recorded_s:,.1f} s ({share:.0%}) got no estimate")
        return lines

    def _add_time(self, estimates: pl.DataFrame, hop_s: float) -> None:
        """A window stands for at least a hop. Another file, or a start that goes back, begins another recording."""
        start = estimates["start_s"].to_numpy()
        end = np.maximum(estimates["end_s"].to_numpy(), start + hop_s)
        last_file, last_start, last_end = self._last
        begins = ~(start >= np.r_[last_start, start[:-1]])
        if "file" in estimates.columns:
            files = estimates["file"]
            begins |= np.r_[files[0] != last_file, (files[1:] != files[:-1]).to_numpy()]
            last_file = files[-1]
        self._last = last_file, start[-1], end[-1]
        self.recorded_s += float(np.nansum(end - np.where(begins, start, np.r_[last_end, end[:-1]])))

        sound = ~estimates["estimate"].is_null().to_numpy()
        recording, start, end = np.cumsum(begins)[sound], start[sound], end[sound]
        until = np.where(np.diff(recording, prepend=0) > 0, -np.inf, np.r_[self._estimated_until_s, end][:-1])
        self.estimated_s += float((end - np.maximum(start, until)).sum())
        if len(end) and recording[-1] == begins.sum():
            self._estimated_until_s = end[-1]
        elif begins.any():
            self._estimated_until_s = -np.inf
