"""Loading a study: its index, its labels and groups, and its recordings."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from grindsense.align.sync import Alignment
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.names import expand, find
from grindsense.model.context import Clock, Context, Setting, dressed_rows, filled_labels
from grindsense.model.life import into_lives, sequences
from grindsense.model.model import Files, Model
from grindsense.readers.naming import split_unit
from grindsense.recipe.study import LIFE_USED, Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task
from grindsense.training.data.life_used import with_life_used
from grindsense.training.data.notes import Note
from grindsense.training.data.pretraining import with_pretraining
from grindsense.training.data.stretches import refuse_overlaps
from grindsense.training.data.trials import Trial, read_trials

MOST_CLASSES = 200
_GROUP_NAME = re.compile(r"(?i)tool|wheel|belt|machine|trial|group|subject|person|operator|user|participant")


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """What a study's keys and index settle, before any feature is computed."""

    study: Study
    task: Task
    preset: Preset
    targets: tuple[str, ...]
    units: tuple[str, ...]
    classes: tuple[str, ...]
    per_classes: tuple[str, ...]
    context: Context
    files: Files
    alignments: dict[str, Alignment]
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Design):
    """A study's recordings in outline, and what the index says of each of its rows.

    The study's rows come first and have `groups`. Pre-training rows follow. `y` [rows, targets] holds numbers or class
    numbers, and has no columns where the labels are signals. `per` numbers the `per_classes`. It may be data for
    a `model` that exists.
    """

    index: Index
    groups: list[str]
    y: Floats
    per: Ints
    trials: list[Trial]
    model: Model | None
    _numbers: dict[str, Floats] = field(default_factory=dict, init=False)

    def numbers(self, column: str) -> Floats:
        """A column of the index, converted once however many folds ask."""
        if column not in self._numbers:
            self._numbers[column] = self.index.numbers(column)
        return self._numbers[column]

    def stratum(self, row: int) -> Hashable:
        """What a row of the index shares with those that can stand in for it: its group and its class."""
        label = str(self.y[row]) if self.classes else int(self.per[row])
        return self.groups[row] if row < len(self.groups) else None, label

    def trials_of(self, kept: Bools) -> list[Trial]:
        """With only the stretches of these rows of the index."""
        return [
            replace(trial, stretches=stretches)
            for trial in self.trials
            if (stretches := tuple(stretch for stretch in trial.stretches if kept[stretch.row]))
        ]


def load_dataset(
    study: Study, task: Task, preset: Preset, index: Index, pretraining: Index | None = None, model: Model | None = None
) -> Dataset:
    """Data for a `model` that exists takes its targets and context, and its classes come first."""
    index, pretraining = _labelled(study, task, index), pretraining and _labelled(study, task, pretraining)
    study = _spelled(study, task, index)
    groups, notes = _groups(study, task, index)
    if pretraining is not None:
        index = with_pretraining(study, task, index, pretraining)
    classes: tuple[str, ...] = ()
    y = np.empty((len(index.table), 0))
    if task.classifies:
        first = model.heads[0].classes if model else study.classes
        classes, numbers = _classes(index, study.target[0], first, closed=model is None)
        if study.unlabelled is not None and find(study.unlabelled, classes) is None:
            classes = (*classes, study.unlabelled)
        y = np.where(numbers < 0, np.nan, numbers)[:, None]
    elif task.labels == "number" or index.is_table:
        y = np.column_stack([index.numbers(target) for target in study.target])
    trials, files, found = list[Trial](), Files(), list[Note]()
    if not index.is_table:
        # A rate that a model remembers serves only files with no clock, as in `predict`.
        overrides = model is None or model.files.rate_overrides
        trials, files, found = read_trials(study, task, preset, index, rate_overrides=overrides)
    if task.classifies:
        refuse_overlaps(index, trials, y, classes)
    targets, units = _targets(study, task, trials)
    known_per = model.router.classes if model and model.router else ()
    per_classes, per = _classes(index, study.per, known_per, closed=False) if study.per else ((), np.zeros(len(y), int))
    return Dataset(
        study=study,
        task=task,
        preset=preset,
        # An older model's target may have its unit in its name.
        targets=tuple(model.targets) if model else targets,
        units=units,
        classes=classes,
        per_classes=per_classes,
        context=model.context if model else _context(study, task, index),
        files=files,
        alignments={name: found for trial in trials for name, found in trial.alignments.items()},
        notes=(*notes, *found),
        index=index,
        groups=groups,
        y=y,
        per=per,
        trials=trials,
        model=model,
    )


def _labelled(study: Study, task: Task, index: Index) -> Index:
    """The index of a study of the share of life used gets that column, unless it has one."""
    if not task.has_lives or study.target != (LIFE_USED,) or find(LIFE_USED, index.table.columns):
        return index
    names = {key: index.column(name) for key in ("group", "order") if (name := getattr(study, key))}
    return with_life_used(index, _context(study.but(**names, settings=()), task, index))


def _spelled(study: Study, task: Task, index: Index) -> Study:
    """The study with its column names as the index spells them."""
    columns = index.table.columns
    names: dict[str, object] = {
        key: index.column(name) for key in ("group", "order", "per") if (name := getattr(study, key))
    }
    names["settings"] = expand(study.settings, columns, owner=index.name, kind="column")
    if task.labels != "signal" or index.is_table:
        names["target"] = expand(study.target, columns, owner=index.name, kind="column")
    study = study.but(**names)
    if task.classifies and len(study.target) > 1:
        raise GrindsenseError(f"{study.task} takes one target, not {listing(study.target)}. Train a model for each.")
    if clash := set(study.target) & {study.group, study.order, *study.settings}:
        raise GrindsenseError(f'"{clash.pop()}" is the target, so it cannot also be the group, the order or a setting.')
    return study


def _targets(study: Study, task: Task, trials: Sequence[Trial]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Their names and units. `VB [mm]` is VB, in mm, but headings stay whole if they differ only in their units."""
    if trials and trials[0].targets:
        return trials[0].targets.names, trials[0].targets.units
    if task.classifies:
        return study.target, ("",)
    names, units = zip(*map(split_unit, study.target), strict=True)
    return names if all(names) and len(set(names)) == len(names) else study.target, units


def _groups(study: Study, task: Task, index: Index) -> tuple[list[str], list[Note]]:
    if study.group:
        return filled_labels(index, study.group), []
    if task.has_lives and "dressed" in index.table.columns:
        return [f"life {number}" for number in np.cumsum(index.flags("dressed"))], []
    unit = "row" if index.is_table else "file"
    message = (
        f"No --group was given, so each {unit} counts as its own tool. If {unit}s share a tool or a person, "
        "scores and intervals look better than they will on a new one."
    )
    likely = [name for name in index.table.columns if _GROUP_NAME.search(name) and name not in study.target]
    if likely := [name for name in likely if 1 < index.table[name].n_unique() <= len(index.table) / 2]:
        message += f' Did you mean --group "{likely[0]}"?'
    names = [f"line {index.line(row)}" for row in range(len(index.table))] if index.is_table else index.labels("file")
    return [str(name) for name in names], [Note("caution", "groups", "", message)]


def _classes(index: Index, column: str, first: Sequence[str], *, closed: bool) -> tuple[tuple[str, ...], Ints]:
    """The classes, starting with `first`, and each row's number among them, or -1.

    If `closed`, `first` is to name them all.
    """
    labels = index.labels(column)
    found = natural_order({label for label in labels if label is not None})
    if len(found) > MOST_CLASSES:
        raise GrindsenseError(f'"{column}" has {len(found)} values, too many for classes. For a number, train wear.')
    others = [label for label in found if find(label, first) is None]
    if first and closed and others:
        raise GrindsenseError(f'{index.name} has "{others[0]}" in "{column}", which --classes lacks. Name every class.')
    classes = (*first, *others)
    number = {label: classes.index(find(label, classes) or label) for label in found}
    return classes, np.array([-1 if label is None else number[label] for label in labels])


def _setting(index: Index, name: str) -> Setting:
    is_number = index.table[name].dtype.is_numeric()
    return Setting(name=name, levels=() if is_number else _classes(index, name, (), closed=False)[0])


def _context(study: Study, task: Task, index: Index) -> Context:
    ages = task.has_lives
    follows = ages or (index.is_table and study.order is not None)
    context = Context(
        has_lives=follows and (study.group is not None or "dressed" in index.table.columns),
        group=study.group if follows else None,
        order=study.order if follows else None,
        settings=tuple(_setting(index, name) for name in study.settings),
    )
    if not ages or not (context.has_lives or context.order):
        return context
    if context.order is None or study.split:
        return context.but(clock=Clock(counts_passes=True))
    return context.but(clock=_clock(context, index))


def _clock(context: Context, index: Index) -> Clock:
    """The order is an age if the usual life starts within the first 30% of its last value."""
    order = context.order_of(index)
    groups = index.labels(context.group) if context.group else [""] * len(order)
    sequence, fresh = into_lives(groups, order, dressed_rows(index))
    order, lives = order[sequence], sequences(fresh)
    steps = np.diff(order)[~fresh[1:]]
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
    first, last = order[lives[:, 0]], order[lives[:, 1] - 1]
    is_age = bool(first.min() >= 0 and np.median(first) <= 0.3 * np.median(last))
    fresh_until = float(max(np.median(first) + step, min(first.max(), 0.3 * np.median(last))))
    return Clock(step=step, is_age=is_age, fresh_until=fresh_until)


def natural_order(names: set[str]) -> tuple[str, ...]:
    """Sorted so that `t2` comes before `t10`."""
    return tuple(sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name)))
