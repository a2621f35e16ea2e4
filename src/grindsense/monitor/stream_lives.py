"""What a stream remembers of each tool: where it stands in its life, and what its earlier passes were like."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from grindsense.core.arrays import Bools, Floats
from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.index import Index
from grindsense.core.names import find_column
from grindsense.frontends.rows import FeatureRows
from grindsense.model.context import dressed_rows
from grindsense.model.life import ToolLife
from grindsense.model.measurements import measurement_columns, measurements_in, measurements_of
from grindsense.model.model import Model
from grindsense.model.predictor import Predictor
from grindsense.model.wear import Advice
from grindsense.monitor.handover import StateNames, hand_over

MOST_TOOLS = 1000
"""Beyond this, the tool that was seen longest ago is forgotten."""
MOST_UNDONE = 200
"""After this many further passes, a tool cannot go back to its undo point."""

_LIFE = "counts"


class _Tool(NamedTuple):
    life: ToolLife
    predictor: Predictor

    @property
    def state(self) -> dict[str, Floats]:
        return {_LIFE: self.life.as_array(), **{part: array.copy() for part, array in self.predictor.state.items()}}

    def restore(self, part: str, array: Floats) -> None:
        if part == _LIFE:
            self.life.restore(array)
        else:
            self.predictor.state[part][...] = array


class Lives:
    """Unless it `follows` tools, each row stands alone. `first` may hold the first pass's order, `dressed` and
    `measured`.
    """

    def __init__(self, model: Model, first: Index, limit: float | None, *, follows: bool) -> None:
        self._model, self._limit, self._follows = model, limit, follows
        self._tools: dict[str, _Tool] = {}
        self._undo_points: dict[str, tuple[dict[str, Floats], list[Callable[[], pl.DataFrame | Advice]]]] = {}
        context = model.context
        self._first_order = context.order_of(first)[0] if context.order in first.table.columns else np.nan
        self._first_is_dressed = bool(dressed_rows(first)[0])
        self._first_measured = measurements_in(model, first)[0]
        names = model.features + context.setting_columns
        none = FeatureRows.of(names, np.empty((0, len(names))), np.empty(0), np.empty(0))
        self.nothing = self.estimate(none, np.empty(0), np.empty(0, bool))
        """A frame with no rows."""

    @property
    def state(self) -> dict[str, Floats]:
        """A copy of all that is remembered."""
        return {f"{name}/{part}": array for name, tool in self._tools.items() for part, array in tool.state.items()}

    def restore(self, state: Mapping[str, Floats]) -> None:
        self._tools.clear()
        self._undo_points.clear()
        for key, array in state.items():
            name, _, part = key.rpartition("/")
            self._tool(name).restore(part, array)

    @cached_property
    def state_names(self) -> StateNames:
        """What another model needs to `take_over` the `state`."""
        return StateNames.of(self._model, Predictor(self._model))

    def take_over(self, state: Mapping[str, Floats], names: StateNames | None) -> None:
        """`restore` from the state of another model."""
        self.restore({key: array for key, array in state.items() if key.endswith(f"/{_LIFE}")})
        for name, tool in self._tools.items():
            parts = {part: state[key] for part in tool.state if (key := f"{name}/{part}") in state}
            hand_over(parts, names, self._model, *tool)

    @property
    def tool(self) -> str:
        """The latest tool."""
        return next(reversed(self._tools))

    @property
    def tools(self) -> list[str]:
        """The tools that have made a pass or been dressed. The latest is last."""
        return [name for name, tool in self._tools.items() if tool.life.seen or tool.life.is_dressed]

    @property
    def is_new(self) -> bool:
        return not any(tool.life.seen or tool.life.is_dressed for tool in self._tools.values())

    def passes(self, tool: str | None = None) -> int:
        """The number of the tool's last pass in its life. By default it is the latest tool."""
        return self._named(tool).life.passes

    def dressed(self, tool: str | None = None) -> None:
        """The tool's next pass is its first since dressing. By default it is the latest tool."""
        self._named(tool).life.is_dressed = True

    def measured(self, value: float, target: str | None = None, tool: str | None = None) -> Advice:
        """This wear was measured after the tool's latest pass. By default it is the latest tool."""
        name, targets = self.tool if tool is None else tool, self._model.targets
        life, predictor = self._named(name)
        if not (self._follows and self._model.estimates_wear):
            raise GrindsenseError("this model follows no tool's wear, so it takes no measurement.")
        if not isinstance(value, Real) or not np.isfinite(value):
            raise GrindsenseError(f"a measurement is a number, in the target's unit, not {value!r}.")
        if target is None and len(targets) > 1:
            raise GrindsenseError(f"say which target was measured: {listing(targets)}.")
        if (found := targets[0] if target is None else find_column(target, targets)) is None:
            raise no_such("the model", "target", str(target), targets)
        if life.is_dressed or not life.seen:
            raise GrindsenseError(
                "a measurement corrects the latest pass, and this tool has made none. Make one first."
            )
        # Only what directly follows an undo point is taken back. A measurement of a later pass is made again.
        if name in self._undo_points and (later := self._undo_points[name][1]):
            later.append(partial(predictor.wear.measured, float(value), found))
        return predictor.wear.measured(float(value), found)

    def set_undo_point(self, tool: str) -> None:
        """Keep the tool's state, and the passes that follow, so that `undo` can take back what is done to it next."""
        self._undo_points[tool] = self._tools[tool].state, []

    def can_undo(self, tool: str) -> bool:
        return tool in self._undo_points and tool in self._tools

    def undo(self, tool: str) -> pl.DataFrame:
        """Put the tool back to its undo point, and estimate the passes since then again. Returns those estimates."""
        (state, later), order = self._undo_points.pop(tool), list(self._tools)
        for part, array in state.items():
            self._tools[tool].restore(part, array)
        again = [step() for step in later]
        self._tools = {name: self._tools[name] for name in order}
        return pl.concat([self.nothing, *(frame for frame in again if isinstance(frame, pl.DataFrame))])

    def estimate(
        self, rows: FeatureRows, order: Floats, dressed: Bools, *, tool: str = "", starts_fresh: bool = False
    ) -> pl.DataFrame:
        """Estimates for a tool's next rows. Where `order` is NaN, passes are counted.

        `starts_fresh` tells whether a tool's first row counts as its first pass without being marked `dressed`.
        """
        if len(rows) and not np.isnan(self._first_measured).all():
            values = measurements_of(self._model, rows)
            values[0] = np.where(np.isnan(self._first_measured), values[0], self._first_measured)
            rows, self._first_measured[:] = rows.with_columns(measurement_columns(self._model), values), np.nan
        if tool in self._undo_points:
            later = self._undo_points[tool][1]
            for one in np.arange(min(len(rows), MOST_UNDONE + 1))[:, None]:
                later.append(partial(self.estimate, rows[one], order[one], dressed[one], tool=tool))
            if len(later) > MOST_UNDONE:
                del self._undo_points[tool]
        # What was set is about the first pass, so a history that was restored outweighs it.
        if len(rows) and self.is_new:
            order = np.r_[order[0] if np.isnan(self._first_order) else self._first_order, order[1:]]
            dressed = np.r_[dressed[0] or self._first_is_dressed, dressed[1:]]
        life, predictor = self._tool(tool)
        starts = dressed | (not self._follows)
        return predictor.push(life.follow(rows, order, starts=starts, is_new=dressed | starts_fresh))

    def _named(self, name: str | None) -> _Tool:
        if name is not None and name not in self._tools:
            raise no_such("the stream", "tool", name, self.tools)
        return self._tools[self.tool if name is None else name]

    def _tool(self, name: str) -> _Tool:
        """It becomes the latest."""
        model, known = self._model, self._tools.pop(name, None)
        self._tools[name] = known or _Tool(ToolLife(model.context.clock), Predictor(model, limit=self._limit))
        if len(self._tools) > MOST_TOOLS:
            del self._tools[next(iter(self._tools))]
        return self._tools[name]
