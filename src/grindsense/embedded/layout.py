"""A model as the C runtime holds it: what it computes, which parts it needs, and whether it can be held at all."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grindsense.embedded.formulas import Formulas
from grindsense.embedded.fronts import Feature, in_c
from grindsense.embedded.packing import are_bytes, is_packed, split_starts
from grindsense.features import catalogue
from grindsense.features.history import FROM_START, split_view
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.table import table_feature
from grindsense.model.head import Head, Member
from grindsense.model.model import FrontEnd, Model
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.net import Net
from grindsense.runtime.trees import Trees
from grindsense.runtime.votes import Votes

MOST_COLUMNS = 65_535
PART_OF_STAT = {
    stat: "spectrum" if family in ("frequency", "spread", "peaks") else family
    for family, stats in catalogue.FAMILIES.items()
    for stat in stats
} | {"band": "spectrum"}
PART_OF_STAT |= dict.fromkeys(("d_energy", "d_entropy", "a_energy", "a_entropy"), "wavelets") | {"corr": "correlation"}
"""The runtime's statistics in its own order, and the part of it that computes each."""

_RANK = {stat: rank for rank, stat in enumerate(PART_OF_STAT)}


def part_of(feature: str) -> str | None:
    """The part that computes a window's feature, if there is one."""
    stat = feature.rpartition(":")[2]
    if stat in catalogue.IN_NUMPY:
        return None
    return "spectrum" if stat.startswith("band_") else "wavelets" if stat.startswith("db") else PART_OF_STAT.get(stat)


def front_parts(front: FrontEnd) -> set[str]:
    parts: set[str] = {in_c(front).part}
    parts |= {"timeline"} if front.time_scale else set()
    for signal in front.signals:
        uses = {"clip": signal.clip_outliers, "rolling": signal.rolling_mean > 1}
        uses["shaft"] = any(derived.kind == "shaft_speed" for derived in signal.derived)
        uses["formula"] = any(derived.steps for derived in signal.derived)
        uses["formula_state"] = any(step.has_state for derived in signal.derived for step in derived.steps)
        parts |= {part for part, used in uses.items() if used}
    return parts


def front_obstacle(front: FrontEnd) -> str | None:
    shafts = [derived.name for signal in front.signals for derived in signal.derived if derived.kind == "shaft_speed"]
    if len(shafts) > bool(front.hop_s):
        return f'"{shafts[-1]}" is a shaft speed, and C has only one, for windows. Train without deriving it.'
    formulas = Formulas.of(front.signals)
    if max(len(formulas.numbers), formulas.state_size, *map(len, formulas.words.values())) > MOST_COLUMNS:
        return f'"{[*formulas.words][-1][1]}" and the other formulas have more terms than C counts. Derive fewer.'
    return None


def obstacle(model: Model) -> str | None:
    """The part that C cannot hold and the remedy, if there is one."""
    remedy = "Train with --budget, such as --budget 64kB."
    if model.why_unsavable:
        return model.why_unsavable
    for member in model.members:
        if isinstance(member.model, Votes):
            return f'"{member.name}" votes on each pair of classes, which the C runtime lacks. {remedy}'
        if member.convolutions or isinstance(member.model, Net):
            kind = "random convolution kernels" if member.convolutions else "a neural network"
            return f'"{member.name}" uses {kind}, which the C runtime lacks. {remedy}'
    if lacking := [name for name in model.features if name.rpartition(":")[2] in catalogue.IN_NUMPY]:
        return f'the C runtime lacks "{lacking[0]}". {remedy}'
    if fault := in_c(model.front).obstacle(model.features):
        return f"{fault} {remedy}"
    if len(model.columns) > MOST_COLUMNS:
        return f"it reads {len(model.columns):,} columns, and C counts up to {MOST_COLUMNS:,}. {remedy}"
    return front_obstacle(model.front)


def with_bases(member: Member | None) -> Iterator[Member]:
    while member:
        yield member
        member = member.base


@dataclass(frozen=True, eq=False)
class Layout:
    model: Model

    @property
    def is_single(self) -> bool:
        """Only a model that was made for a budget is known to bear single precision."""
        return self.model.study.is_compact

    @property
    def stands_alone(self) -> bool:
        """Whether each pass or table row is judged without those before it."""
        context = self.model.context
        return not (self.model.front.hop_s or (context.has_lives and (context.clock or context.order)))

    @cached_property
    def formulas(self) -> Formulas:
        return Formulas.of(self.model.front.signals)

    @property
    def heads(self) -> list[Head]:
        return self.model.all_heads

    @cached_property
    def members(self) -> list[Member]:
        tops = [*(member for head in self.heads for member in (*head.members, head.curve)), self.model.idle]
        return [member for top in tops for member in with_bases(top)]

    @cached_property
    def sensors(self) -> list[Sensor]:
        """The inputs: every sensor, or the columns of a table that are read."""
        front, read = self.model.front, set(self.model.features)
        return [sensor for sensor in front.sensors if front.signals or table_feature(sensor.name) in read]

    @cached_property
    def features(self) -> dict[str, Feature]:
        """By channel and then by family, so that each is loaded and computed once."""
        found = [(name, in_c(self.model.front).feature(name)) for name in self.model.features]
        return dict(sorted(found, key=lambda pair: (pair[1].channel, _RANK[pair[1].stat])))

    @property
    def values(self) -> list[str]:
        return [*self.features, *self.model.context.columns]

    @cached_property
    def depths(self) -> dict[str, int]:
        """How many rows are kept of each value whose past is read. In a timeline, every value has to wait."""
        depths: dict[str, int] = {}
        for value, view, length in map(split_view, self.model.columns):
            if scale := self.model.front.time_scale:
                depths[value] = max(depths.get(value, 1), (0 if "after" in view else length) + scale.ahead + 1)
            elif view:
                depths[value] = max(depths.get(value, 1), 1 if view in FROM_START else max(length, 1) + 1)
        return depths

    @property
    def outputs(self) -> int:
        return len(self.heads[0].classes) or 1

    @property
    def widest(self) -> int:
        return max([len(member.columns) for member in self.members] + [len(one.columns) for one in self.model.novelty])

    @property
    def spread_sides(self) -> int:
        firsts = [head.members[0].model for head in self.heads if any(blend.by_spread for blend in head.blends)]
        known = [first.uncertainty for first in firsts if isinstance(first, KernelExpansion) and first.uncertainty]
        return max((len(uncertainty.factor) for uncertainty in known), default=0)

    @cached_property
    def tree_bytes(self) -> tuple[int, int]:
        """The width of a split's column number, and of its count of splits to the left."""
        trees = [member.model for member in self.members if isinstance(member.model, Trees)]
        splits = max((np.diff(split_starts(forest)).max(initial=0) for forest in trees), default=0)
        columns = max((len(forest.columns) for forest in trees), default=0)
        return 1 if columns <= 256 else 2, 1 if splits <= 256 else 2 if splits <= 65_536 else 4

    @cached_property
    def parts(self) -> set[str]:
        """The parts of the runtime that are compiled in."""
        model, fitted = self.model, [member.model for member in self.members]
        kernels = [one for one in fitted if isinstance(one, KernelExpansion)]
        scalings = [*(member.scaling for member in self.members), *(novelty.scaling for novelty in model.novelty)]
        uses = {
            "history": self.depths and not model.front.time_scale,
            "wear": model.estimates_wear,
            "lives": model.context.clock,
            "classes": self.heads[0].classes,
            "numbers": not model.classifies,
            "spread": self.spread_sides,
            "knees": any(scaling and scaling.knee is not None for scaling in scalings),
            "past": model.start,
            "novelty": model.novelty,
            "powers": any(kernel.shape in ("polynomial", "rational_quadratic") for kernel in kernels),
            "packed_trees": all(is_packed(one) for one in fitted if isinstance(one, Trees)),
            "packed_kernels": all(are_bytes(kernel.centres) for kernel in kernels),
        }
        parts = front_parts(model.front) | {one.kind for one in fitted} | {part for part, used in uses.items() if used}
        return parts | {PART_OF_STAT[feature.stat] for feature in self.features.values() if "windows" in parts}
