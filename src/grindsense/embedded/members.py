"""Fitted models as C constants."""

from typing import Any

import numpy as np

from grindsense.core.arrays import Floats, Ints
from grindsense.embedded.layout import Layout
from grindsense.embedded.literals import array, literal
from grindsense.embedded.packing import byte_step, leaves_by_tree, split_starts
from grindsense.model.familiar import Novelty
from grindsense.model.head import Head, Member
from grindsense.runtime.curve import Curve
from grindsense.runtime.kernel import KernelExpansion
from grindsense.runtime.linear import Linear
from grindsense.runtime.scaling import Scaling
from grindsense.runtime.shapes import BASES
from grindsense.runtime.trees import Trees

NULL = "0"


class Constants:
    """Collects definitions. Each method adds what it needs, and gives the C that refers to it."""

    def __init__(self, layout: Layout) -> None:
        self.definitions: list[str] = []
        self._layout = layout
        self._column = {name: at for at, name in enumerate(layout.model.columns)}

    def array(self, kind: str, name: str, values: Any) -> str:
        values = values.ravel() if isinstance(values, np.ndarray) else values
        if not len(values):
            return NULL
        name = f"{name}_{len(self.definitions)}"
        self.definitions.append(array(f"static const {kind} {name}", values))
        return name

    def head(self, head: Head, target: int, when: int) -> tuple[Any, ...]:
        members = self.array("gs_member *const", "members", [self.member(member) for member in head.members])
        blends = []
        for blend in head.blends:
            tracking, band = head.curve and blend.tracking, blend.band
            gains = (tracking.up, tracking.down, tracking.most, tracking.first) if tracking else (0, 0, 0, 0)
            knots, widths = (band.knots, band.half_widths) if band else (np.empty(0), np.empty(0))
            arrays = self._doubles(weights=np.array(blend.weights), knots=knots, half_widths=widths)
            by_spread = blend.by_spread and isinstance(head.members[0].model, KernelExpansion)
            blends.append((*gains, *arrays, len(knots), blend.needs, bool(tracking), by_spread))
        arrays = [members, self.member(head.curve), self.array("gs_blend", "blends", blends)]
        return self._wear(head), *arrays, len(head.members), len(blends), target, when

    def _wear(self, head: Head) -> str:
        if "wear" not in self._layout.parts:
            return NULL
        countdown, path, counts = head.countdown, head.countdown.path, NULL
        if head.curve:
            levels, ages = (path.levels, path.ages) if path else (np.empty(0), np.empty(0))
            pace = countdown.prior, countdown.soon_passes, countdown.persistence, countdown.scale, countdown.caution
            numbers = path.rise if path else 0, *pace, countdown.fastest, head.pace_margin, head.oldest
            counts = self._one("countdown", (*numbers, *self._doubles(levels=levels, ages=ages), len(levels)))
        return self._one("wear", (head.floor, head.correction.noise, head.correction.drift, counts))

    def member(self, member: Member | None) -> str:
        if member is None:
            return NULL
        model = member.model
        fields: tuple[Any, ...]
        if isinstance(model, Trees):
            fields, outputs = self._trees(model), len(model.bias)
        elif isinstance(model, KernelExpansion):
            fields, outputs = self._kernel(model), model.trend.shape[1]
        elif isinstance(model, Linear):
            fields, outputs = (self._reals("weights", model.weights), *self._doubles(bias=model.bias)), len(model.bias)
        else:
            assert isinstance(model, Curve)
            fields = model.start, model.gain, model.life, model.power, *self._doubles(effects=model.effects)
            fields, outputs = (*fields, model.straightens), 1
        parts = self._one(model.kind, fields), *self._inputs(member.columns, member.scaling)
        return self._one(
            "member", (f"gs_add_{model.kind}", *parts, self.member(member.base), len(member.columns), outputs)
        )

    def novelty(self, novelty: Novelty) -> tuple[Any, ...]:
        step = byte_step(novelty.centres)
        return (
            (NULL, NULL, *self._inputs(novelty.columns, novelty.scaling), NULL, len(novelty.columns), 0),
            NULL if novelty.mixing is None else self._reals("mixing", novelty.mixing),
            self.array("int8_t", "centres", (novelty.centres / step).astype(int)),
            step,
            novelty.most,
            *novelty.centres.shape,
            novelty.neighbours,
            novelty.by_direction,
        )

    def _inputs(self, columns: tuple[str, ...], scaling: Scaling | None) -> tuple[str, str]:
        scales = []
        if scaling:
            knee = np.zeros(len(scaling.centre)) if scaling.knee is None else scaling.knee
            table = np.column_stack([scaling.centre, scaling.scale, scaling.low, scaling.high, knee])
            scales = [tuple(row) for row in table.tolist()]
        places = [self._column[name] for name in columns]
        return self.array("uint16_t", "columns", places), self.array("gs_scale", "scaling", scales)

    def _one(self, kind: str, fields: tuple[Any, ...]) -> str:
        name = f"{kind}_{len(self.definitions)}"
        self.definitions.append(f"static const gs_{kind} {name} = {literal(fields)};\n")
        return f"&{name}"

    def _doubles(self, **arrays: Floats) -> list[str]:
        return [self.array("double", name, values.astype(np.float64)) for name, values in arrays.items()]

    def _reals(self, name: str, values: Floats) -> str:
        return self.array("gs_real", name, values.astype(np.float32 if self._layout.is_single else np.float64))

    def _trees(self, trees: Trees) -> tuple[Any, ...]:
        starts, count = split_starts(trees), len(trees.roots)
        splits, lefts, reached = _in_preorder(trees)
        steps, thresholds, leaves = np.ones(count), trees.thresholds[splits], trees.leaves[reached]
        if "packed_trees" in self._layout.parts:
            steps = np.array([byte_step(leaves) for leaves in leaves_by_tree(trees)])
            thresholds = thresholds.view(np.uint32) >> 16
            leaves = (leaves / np.repeat(steps, np.diff(starts) + 1)[:, None]).astype(int)
        return (
            count,
            len(trees.columns),
            self.array("uint16_t", "reads", trees.columns),
            *self._doubles(centres=trees.centres, bias=trees.bias),
            self.array("uint32_t", "starts", starts),
            self.array("float", "steps", steps.astype(np.float32)),
            self.array("GS_FEATURE_TYPE", "features", trees.features[splits]),
            self.array("gs_threshold", "thresholds", thresholds),
            self.array("GS_LEFT_TYPE", "lefts", lefts),
            self.array("gs_leaf", "leaves", leaves),
        )

    def _kernel(self, kernel: KernelExpansion) -> tuple[Any, ...]:
        step, spread = 1.0, kernel.uncertainty if self._layout.spread_sides else None
        if "packed_kernels" in self._layout.parts:
            step = byte_step(kernel.centres)
            centres = self.array("gs_centre", "centres", (kernel.centres / step).astype(int))
        else:
            centres = self._reals("centres", kernel.centres)
        return (
            kernel.power,
            step,
            *((spread.signal_variance, spread.noise_variance) if spread else (0, 0)),
            f"GS_{kernel.shape.upper()}",
            len(kernel.centres),
            BASES.index(kernel.basis),
            len(spread.factor) if spread else 0,
            *self._doubles(origin=kernel.origin, lengths=kernel.lengths, trend=kernel.trend),
            centres,
            self._reals("coefficients", kernel.coefficients),
            self._reals("factor", spread.factor) if spread else NULL,
        )


def _in_preorder(trees: Trees) -> tuple[Ints, Ints, Ints]:
    """The splits in preorder, how many splits lie to the left of each, and the leaves from left to right."""
    children, sizes = trees.children.tolist(), [0] * len(trees.features)
    for split in reversed(range(len(sizes))):
        sizes[split] = 1 + sum(sizes[child] for child in children[split] if child >= 0)
    order, waiting = [], trees.roots.tolist()[::-1]
    while waiting:
        order.append(node := waiting.pop())
        if node >= 0:
            waiting += children[node][::-1]
    nodes = np.array(order)
    splits = nodes[nodes >= 0]
    return splits, np.array([*sizes, 0])[np.maximum(trees.children[splits, 0], -1)], -1 - nodes[nodes < 0]
