"""What a stream remembers of each tool: how old it is, and what its earlier passes were like."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import no_such
from grindsense.frontends.rows import AGE, LIFE, FeatureRows
from grindsense.model.context import AGE_COLUMN, STEP_COLUMN
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor

MOST_TOOLS = 1000
"""Beyond this, the tool that was seen longest ago is forgotten."""
MOST_UNDONE = 200
"""After this many further passes, a tool cannot go back to its undo point."""


class _Life:
    def __init__(self, model: Model, limit: float | None) -> None:
        self.estimator = Predictor(model, limit=limit)
        # The passes so far, the first one's age and order, what is known, and whether the next follows a dressing.
        self.counts = np.array([0, np.nan, np.nan, LIFE, False], float)

    @property
    def state(self) -> dict[str, Floats]:
        return {"counts": self.counts, **self.estimator.state}


class Lives:
    """Unless it `follows` tools, each row stands alone."""

    def __init__(self, model: Model, limit: float | None, *, follows: bool) -> None:
        self._model, self._limit, self._follows = model, limit, follows
        self._lives: dict[str, _Life] = {}
        self._undo_points: dict[str, tuple[dict[str, Floats], list[Callable[[], pl.DataFrame]]]] = {}
        names = model.features + model.context.setting_columns
        none = FeatureRows.of(names, np.empty((0, len(names))), np.empty(0), np.empty(0))
        self.nothing = self.judge(none, np.empty(0), np.empty(0, bool))
        """A frame with no rows."""

    @property
    def state(self) -> dict[str, Floats]:
        """A copy of all that is remembered."""
        lives = self._lives.items()
        return {f"{tool}/{name}": array.copy() for tool, life in lives for name, array in life.state.items()}

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._lives.clear()
        self._undo_points.clear()
        for key, array in state.items():
            tool, _, name = key.rpartition("/")
            self._life(tool).state[name][...] = array

    @property
    def tool(self) -> str:
        """The latest tool."""
        return next(reversed(self._lives))

    @property
    def tools(self) -> list[str]:
        """The tools that have made a pass or been dressed. The latest is last."""
        return [tool for tool, life in self._lives.items() if life.counts[0] or life.counts[-1]]

    @property
    def is_new(self) -> bool:
        return not self.tools

    def passes(self, tool: str | None = None) -> int:
        """The number of the tool's last pass in its life, which may have begun before the first that was seen."""
        seen, first_age, _, known, was_dressed = self._lives[self.tool if tool is None else tool].counts
        clock = self._model.context.clock
        unseen = max(round(first_age / clock.step) - 1, 0) if clock and known == AGE else 0
        return 0 if was_dressed else int(seen + unseen)

    def dressed(self, tool: str | None = None) -> None:
        """The tool's next pass is its first since dressing. By default it is the latest tool."""
        if tool is not None and tool not in self._lives:
            raise no_such("the stream", "tool", tool, self.tools)
        self._lives[self.tool if tool is None else tool].counts[-1] = True

    def set_undo_point(self, tool: str) -> None:
        """Keep the tool's state, and the passes that follow, so that `undo` can take back what is done to it next."""
        self._undo_points[tool] = {name: array.copy() for name, array in self._lives[tool].state.items()}, []

    def can_undo(self, tool: str) -> bool:
        return tool in self._undo_points and tool in self._lives

    def undo(self, tool: str) -> pl.DataFrame:
        """Put the tool back to its undo point, and estimate the passes since then again. Returns those estimates."""
        (state, later), order = self._undo_points.pop(tool), list(self._lives)
        for name, array in state.items():
            self._lives[tool].state[name][...] = array
        estimates = pl.concat([self.nothing, *(judge_again() for judge_again in later)])
        self._lives = {name: self._lives[name] for name in order}
        return estimates

    def judge(
        self, rows: FeatureRows, order: Floats, dressed: Bools, *, tool: str = "", starts_fresh: bool = False
    ) -> pl.DataFrame:
        """Estimates for a tool's next rows. Where `order` is NaN, passes are counted.

        `starts_fresh` tells whether a tool's first row counts as its first pass without being marked `dressed`.
        """
        if tool in self._undo_points:
            later = self._undo_points[tool][1]
            for one in np.arange(min(len(rows), MOST_UNDONE + 1))[:, None]:
                later.append(partial(self.judge, rows[one], order[one], dressed[one], tool=tool))
            if len(later) > MOST_UNDONE:
                del self._undo_points[tool]
        life, clock = self._life(tool), self._model.context.clock
        ages, fresh, known = np.empty((len(rows), 2)), np.empty(len(rows), bool), np.empty(len(rows), int)
        for row, (own, is_dressed) in enumerate(zip(order, dressed, strict=True)):
            passes, first_age, first_order, level, was_dressed = life.counts
            fresh[row] = is_dressed or was_dressed or not passes or not self._follows
            if fresh[row]:
                passes, first_order = 0, own
                is_new = bool(is_dressed or was_dressed or starts_fresh)
                first_age, level = clock.start(None if np.isnan(own) else own, is_new) if clock else (np.nan, LIFE)
                if clock and was_dressed and level != LIFE:
                    # The operator's word outweighs a counter that nobody has set back.
                    first_age, level = clock.start(None, True)
            if clock:
                ages[row] = clock.ages(first_age, np.array([passes]), np.array([own - first_order]))
            known[row] = level
            life.counts[:] = passes + 1, first_age, first_order, level, False
        rows = replace(rows, fresh=fresh, known=known)
        return life.estimator.push(rows.with_columns([AGE_COLUMN, STEP_COLUMN], ages) if clock else rows)

    def _life(self, tool: str) -> _Life:
        self._lives[tool] = self._lives.pop(tool) if tool in self._lives else _Life(self._model, self._limit)
        if len(self._lives) > MOST_TOOLS:
            del self._lives[next(iter(self._lives))]
        return self._lives[tool]
