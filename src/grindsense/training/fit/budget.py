"""Sharing out a flash budget: first the runtime and what is fixed, then each head, then each member of its blend."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from grindsense.core.arrays import Bools
from grindsense.core.errors import GrindsenseError
from grindsense.embedded import footprint
from grindsense.embedded.footprint import kilobytes, least_bytes, spent_bytes
from grindsense.embedded.layout import front_obstacle, front_parts
from grindsense.embedded.processors import processor_named
from grindsense.features.history import reads_past
from grindsense.learners.learner import CompactLearner, Learner
from grindsense.learners.problem import Problem
from grindsense.learners.sensorless import WearCurve
from grindsense.learners.small_smooth import SmallKernel, SmallRidge
from grindsense.learners.small_trees import SmallForest
from grindsense.learners.views import needs_of
from grindsense.model.head import Head
from grindsense.model.model import Model
from grindsense.tasks.preset import Preset
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples
from grindsense.training.fit.choice import Choice
from grindsense.training.fit.lives import PATH_BANDS
from grindsense.training.fit.status_checks import novelty_measures

IDLE_TREES, IDLE_LEAVES = 8, 16

_WORTHWHILE_BYTES = 2000
"""A learner is added only if each can have this much."""

_RARE = 0.2
"""What a blend counts for that answers only while the past is unknown."""

_NARROWING = 0.8
"""Learners share columns, so RAM falls more slowly than their width. Aiming low saves a try."""

_SAMPLED_ROWS = 200
_MOST_BLENDS, _MOST_KNOTS, _END_KNOTS = 3, 5, 4


def allot(examples: Examples, problems: Sequence[Problem]) -> tuple[Preset, list[Problem]]:
    """The learners and columns that the budget affords, and each problem with its share of the bytes.

    Where the whole runtime would leave too little, one forest on each channel's level has to do.
    """
    assert examples.study.budget is not None
    budget, first, front = examples.study.budget, problems[0], examples.front
    preset, trainer = examples.preset, trainer_of(front)
    if fault := front_obstacle(front):
        raise GrindsenseError(f"--budget cannot be met: {fault}")
    if (ram := examples.study.ram) and (needed := footprint.least_ram_bytes(front)) >= ram:
        raise _too_little_ram(ram, f"the samples and the stack alone take {kilobytes(needed)}")
    column = footprint.FEATURE + footprint.COLUMN + footprint.KEPT + trainer.input_bytes()
    curves = [one for one in preset.learners if isinstance(one, WearCurve) and one.can_run(first)]
    learners = [one for one in preset.learners if isinstance(one, CompactLearner) and one.can_run(first)]
    twins = 1 + bool((first.group < 0).any())
    curve_bytes = (footprint.MEMBER + (column + 10) * len(first.views["clock"])) * len(curves)
    least = least_bytes(max(len(problem.classes) for problem in problems) or 1, column)

    def room(parts: set[str], count: int) -> int:
        fixed = _fixed_bytes(examples, problems, parts, (count + len(curves)) * twins)
        return (budget - fixed) // len(problems) - (1 + twins) * curve_bytes

    parts = trainer.optional_parts() | {"linear", "knees"}
    if any(isinstance(learner, SmallKernel) for learner in learners):
        parts.add("kernel")
    count = min(room(parts, len(learners)) // (twins * max(_WORTHWHILE_BYTES, least + curve_bytes)), len(learners))
    if count < 1:
        parts, count = set(), 1
    if (lacking := twins * least - room(parts, count)) > 0:
        raise GrindsenseError(
            f"a budget of {kilobytes(budget)} is too small for the runtime and a model. "
            f"The smallest that works for this study is {kilobytes(budget + len(problems) * lacking)}."
        )
    # Learners are tried at half the room, as blends mostly have two or three.
    share = room(parts, count)
    trial_bytes = share // min(count * twins, 2)
    views = {view: [name for name in names if trainer.is_afforded(name, parts)] for view, names in first.views.items()}
    chosen = (*curves, *(replace(one, flash_bytes=trial_bytes, column_bytes=column) for one in learners[:count]))
    return replace(preset, learners=chosen), [replace(one, views=views, budget=share) for one in problems]


def within_ram(preset: Preset, model: Model) -> Preset | None:
    """The preset to try next if its model takes too much RAM: one whose learners read fewer columns."""
    ram, learners = model.study.ram, [one for one in preset.learners if isinstance(one, CompactLearner)]
    if ram is None or not learners or (needed := footprint.ram_bytes(model)) <= ram:
        return None
    widest = max(len(member.columns) for head in model.all_heads for member in head.members)
    if (now := min(widest, learners[0].most_columns)) <= 1:
        raise _too_little_ram(ram, f"the smallest model takes {kilobytes(needed)}")
    least = footprint.least_ram_bytes(model.front)
    most = max(int(_NARROWING * now * (ram - least) / (needed - least)), 1)
    narrowed = (replace(one, most_columns=most) if isinstance(one, CompactLearner) else one for one in preset.learners)
    return replace(preset, learners=tuple(narrowed))


def _too_little_ram(ram: int, reason: str) -> GrindsenseError:
    return GrindsenseError(
        f"{kilobytes(ram)} of RAM is too little: {reason}. Raise --ram, or use fewer --inputs or a shorter --window."
    )


def router_learners(preset: Preset) -> tuple[Learner, ...]:
    like = next(learner for learner in preset.learners if isinstance(learner, CompactLearner))
    return (SmallForest(flash_bytes=like.flash_bytes, column_bytes=like.column_bytes, most_columns=like.most_columns),)


def fallback_members(problem: Problem, head: Head) -> list[int]:
    """The places of the members that answer while a recording's past is unknown, if others answer otherwise."""
    weights = head.blends[-1].weights
    has_fallback = problem.context.clock is None and not head.blends[-1].needs and not all(weights)
    return np.flatnonzero(weights).tolist() if has_fallback else []


def replacement(problem: Problem, head: Head) -> tuple[Problem, Learner]:
    """For `adapt`: one forest in the room, and on the columns, of a head's members."""
    column = footprint.FEATURE + footprint.COLUMN + footprint.KEPT
    spared = fallback_members(problem, head)
    replaced = [member for at, member in enumerate(head.members) if at not in spared]
    read = {name for member in replaced for name in member.columns}
    if problem.context.clock:
        read = {name for name in read if not needs_of([name], problem.context)}
    room = sum(spent_bytes(member, 0) for member in replaced)
    learner = SmallForest(flash_bytes=room, column_bytes=column, replays=True)
    return replace(problem, views={"plain": sorted(read) or problem.views["plain"][:1]}), learner


def filled(problem: Problem, choice: Choice, available: Bools) -> Choice:
    """The chosen learners, fitted again to share the head's bytes by how much each moves the blend.

    Each first gets enough to be worthwhile. Ridge, which may not need its share, and then the weaker come first, and
    pass on what they leave unused.
    """
    assert problem.budget is not None
    learners, members, left = list(choice.learners), list(choice.head.members), problem.budget
    rows = np.flatnonzero(available & np.isfinite(problem.y))
    sample = problem.rows[rows[:: len(rows) // _SAMPLED_ROWS + 1]]
    weights = np.max([np.multiply(b.weights, _RARE if at else 1) for at, b in enumerate(choice.head.blends)], axis=0)
    compact = {at: learner for at, learner in enumerate(learners) if isinstance(learner, CompactLearner)}
    says = {
        at: weights[at] * (np.nan_to_num(members[at].predict(sample)).std(axis=0).mean() if problem.classes else 1)
        for at in compact
    }
    for at in sorted(says, key=lambda at: (not isinstance(compact[at], SmallRidge), says[at])):
        tried = compact[at]
        least = min(max(_WORTHWHILE_BYTES, least_bytes(len(problem.classes), tried.column_bytes)), left // len(says))
        share = says[at] / (sum(says.values()) or 1)
        learners[at] = replace(tried, flash_bytes=least + int(share * (left - least * len(says))))
        if learners[at] != tried:
            members[at] = learners[at].fit_available(problem, available)
        left -= spent_bytes(members[at], tried.column_bytes)
        del says[at]
    return replace(choice, head=choice.head.but(members=members), learners=tuple(learners))


def _fixed_bytes(examples: Examples, problems: Sequence[Problem], parts: set[str], members: int) -> int:
    """All but the members of the blends."""
    front, context, first = examples.front, examples.context, problems[0]
    has_past = any(reads_past(name) for names in first.views.values() for name in names)
    measures = novelty_measures(examples)
    uses = {
        "history": has_past,
        "past": has_past and front.hop_s,
        "novelty": measures,
        "knees": measures,
        "classes": first.classes,
        "numbers": not examples.classes,
        "wear": first.is_wear,
        "lives": context.clock,
        "curve": context.clock,
    }
    parts = parts | front_parts(front) | {"trees"} | {part for part, used in uses.items() if used}
    total = footprint.code_bytes(parts, processor_named(examples.study.processor), is_single=True)
    total += footprint.front_bytes(front, context, parts, is_single=True)
    levels = 0 if front.has_empty_cells else len(trainer_of(front).levels(examples.rows.names))
    total += (levels + len(context.columns)) * (footprint.FEATURE + footprint.COLUMN + footprint.BOUND)
    total += (levels + len(context.columns)) * footprint.KEPT if front.time_scale else 0
    total += levels * footprint.BOUND if uses["past"] else 0
    total += sum(footprint.novelty_bytes(m.columns, m.centres, mixes=not m.by_direction) for m in measures)
    total += sum(measure.columns for measure in measures) * footprint.COLUMN
    if np.any(examples.labels.idle):
        total += footprint.MEMBER + 8 + 12 * levels + IDLE_TREES * (4 + 5 * IDLE_LEAVES)
    blends = _MOST_BLENDS if context.clock or has_past else 1
    total += first.is_wear * len(problems) * footprint.wear_bytes(PATH_BANDS + 3)
    knots = _MOST_KNOTS + (_END_KNOTS if context.clock else 0)
    return total + sum(
        footprint.head_bytes([problem.target, *problem.classes], members, blends, knots) for problem in problems
    )
