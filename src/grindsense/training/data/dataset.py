"""From a study and its index to examples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from grindsense.core.arrays import Floats, Ints
from grindsense.core.errors import GrindsenseError, listing
from grindsense.core.index import Index
from grindsense.core.names import expand, find, find_column
from grindsense.frontends.passes import Passes
from grindsense.frontends.table import FeatureTable
from grindsense.model.context import Clock, Context, Setting, dressed_rows, filled_labels
from grindsense.model.life import along_lives, into_lives, sequences
from grindsense.model.model import Files, FrontEnd
from grindsense.readers.naming import split_unit
from grindsense.recipe.study import Study
from grindsense.tasks.preset import Preset
from grindsense.tasks.registry import task_of
from grindsense.training.data.examples import Described, Examples
from grindsense.training.data.inputs import choose_sensors
from grindsense.training.data.notes import Note
from grindsense.training.data.pass_examples import describe_passes
from grindsense.training.data.pass_front import pass_front
from grindsense.training.data.table_examples import describe_table, table_front
from grindsense.training.data.trials import Trial, read_trials
from grindsense.training.data.window_examples import describe_windows
from grindsense.training.data.window_front import window_front

MOST_CLASSES = 200
_GROUP_NAME = re.compile(r"(?i)tool|wheel|belt|machine|trial|group|subject|person|operator|user|participant")


@dataclass(frozen=True, eq=False)
class Material:
    """A study's files, read but not yet described. The index's own rows have `groups`, and pre-training rows follow."""

    study: Study
    index: Index
    groups: list[str]
    classes: tuple[str, ...]
    y: Floats
    trials: list[Trial]
    files: Files
    notes: list[Note]


def read_material(
    study: Study, index: Index, borrowed: Index | None = None, known_classes: Sequence[str] = ()
) -> Material:
    """`borrowed` is the pre-training index. A model that is being adapted gives its classes."""
    study = _spelled(study, index)
    groups, notes = _groups(study, index)
    if borrowed is not None:
        index = _joined(study, index, borrowed)
    classes: tuple[str, ...] = ()
    y = np.empty((len(index.table), 0))
    if task_of(study).classifies:
        classes, numbers = _classes(index, study.target[0], known_classes or study.classes, closed=not known_classes)
        y = np.where(numbers < 0, np.nan, numbers)[:, None]
    elif task_of(study).labels == "number" or index.is_table:
        y = np.column_stack([index.numbers(target) for target in study.target])
    trials, files, found = (
        ([], Files(), []) if index.is_table else read_trials(study, task_of(study), task_of(study).preset(study), index)
    )
    return Material(study, index, groups, classes, y, trials, files, notes + found)


def gather(
    material: Material,
    preset: Preset,
    *,
    front: FrontEnd | None = None,
    context: Context | None = None,
    known_per: Sequence[str] = (),
) -> Examples:
    """The `front` and `context` are learned from the material, unless they are given."""
    study, index, groups, y = material.study, material.index, material.groups, material.y
    own_rows, notes = len(groups), list(material.notes)
    described = _describe(material, preset, front, notes)
    if y.shape[1] and not material.classes:
        described = _with_units(described)
    context = context or _context(study, index)
    rows, sequence = along_lives(context, described.rows, index, described.facts.origin, starts_fresh=True)
    facts = described.facts[sequence]
    present = np.unique(facts.origin[facts.origin < own_rows])
    names = natural_order({groups[row] for row in present})
    number = {name: at for at, name in enumerate(names)}
    group = np.array([number.get(name, -1) for name in groups] + [-1] * (len(index.table) - own_rows))
    per_classes, per = _classes(index, study.per, known_per, closed=False) if study.per else ((), np.zeros(len(y), int))
    return Examples(
        study=study,
        files=material.files,
        context=context,
        described=described,
        rows=rows,
        facts=facts,
        sequence=sequence,
        group=group[facts.origin],
        groups=names,
        classes=material.classes,
        per=per[facts.origin],
        per_classes=per_classes,
        notes=(*notes, *described.notes),
    )


def _describe(material: Material, preset: Preset, front: FrontEnd | None, notes: list[Note]) -> Described:
    study, index, y, trials = material.study, material.index, material.y, material.trials
    if index.is_table:
        if not isinstance(front, FeatureTable):
            front, found = table_front(study, index, y)
            notes += found
        return describe_table(study, front, index, y)
    if front is None:
        sensors, derived, found = choose_sensors(study, index, trials)
        notes += found
        if task_of(study).front_end == "passes":
            front = pass_front(study, preset, sensors, derived, trials)
        else:
            front = window_front(study, preset, sensors, derived)
    assert not isinstance(front, FeatureTable)
    if isinstance(front, Passes):
        return describe_passes(study, preset, front, trials, y)
    return describe_windows(study, preset, front, trials, y)


def _spelled(study: Study, index: Index) -> Study:
    """The study with its column names as the index spells them."""
    columns = index.table.columns
    names: dict[str, object] = {
        key: index.column(name) for key in ("group", "order", "per") if (name := getattr(study, key))
    }
    names["settings"] = expand(study.settings, columns, owner=index.name, kind="column")
    if task_of(study).labels != "signal" or index.is_table:
        names["target"] = expand(study.target, columns, owner=index.name, kind="column")
    study = study.but(**names)
    if task_of(study).classifies and len(study.target) > 1:
        raise GrindsenseError(f"{study.task} takes one target, not {listing(study.target)}. Train a model for each.")
    if clash := set(study.target) & {study.group, study.order, *study.settings}:
        raise GrindsenseError(f'"{clash.pop()}" is the target, so it cannot also be the group, the order or a setting.')
    return study


def _with_units(described: Described) -> Described:
    """A target that is headed `VB [mm]` is VB, in mm. Headings stay whole if they differ only in their units."""
    names, units = zip(*map(split_unit, described.targets), strict=True)
    are_distinct = all(names) and len(set(names)) == len(names)
    return replace(described, targets=names if are_distinct else described.targets, units=units)


def _groups(study: Study, index: Index) -> tuple[list[str], list[Note]]:
    if study.group:
        return filled_labels(index, study.group), []
    if task_of(study).has_lives and "dressed" in index.table.columns:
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


def _joined(study: Study, index: Index, borrowed: Index) -> Index:
    """One index of both. The borrowed rows get groups of their own, and paths that hold from the first's folder."""
    if borrowed.is_table != index.is_table:
        raise GrindsenseError(f"{borrowed.name} and {index.name} must both list files, or both be feature tables.")
    targets = study.target if task_of(study).labels != "signal" or index.is_table else ()
    for name in (*targets, *study.settings, *filter(None, [study.order, study.per])):
        borrowed.column(name)
    labelled = [*filter(None, [study.group, study.per]), *study.target * task_of(study).classifies]
    index, borrowed = _as_labels(index, labelled), _as_labels(borrowed, labelled)
    spelled = {find_column(name, borrowed.table.columns): name for name in index.table.columns}
    table = borrowed.table.rename(lambda name: name if name in index.table.columns else spelled.get(name, name))
    if shared := _recordings(index) & _recordings(borrowed):
        raise GrindsenseError(
            f"{borrowed.name} and {index.name} both list {min(shared).name}, so it could not be held out. "
            "Keep it in one of them."
        )
    for column in {*borrowed.file_columns, "reference"} & set(table.columns):
        paths = [borrowed.path(row, column) for row in range(len(table))]
        table = table.with_columns(pl.Series(column, [path and str(path.resolve()) for path in paths]))
    if study.group:
        own = pl.col(study.group) if study.group in table.columns else pl.lit("")
        table = table.with_columns(("pre-training " + own).alias(study.group))
    tables = [index.table, table]
    if study.group and any("dressed" in one.columns for one in tables):
        tables = [_with_dressed(one, study.group, study.order) for one in tables]
    lines = [one.line(row) for one in (index, borrowed) for row in range(len(one.table))]
    both = pl.concat(tables, how="diagonal_relaxed")
    return replace(index, name=f"{index.name} or {borrowed.name}", table=both, lines=tuple(lines))


def _as_labels(index: Index, names: Sequence[str]) -> Index:
    """With these columns as text, so that 1.1 and 1.10 stay apart when tables are joined."""
    found = filter(None, (find_column(name, index.table.columns) for name in names))
    columns = [pl.Series(name, index.labels(name), pl.String) for name in dict.fromkeys(found)]
    return replace(index, table=index.table.with_columns(columns))


def _with_dressed(table: pl.DataFrame, group: str, order: str | None) -> pl.DataFrame:
    """Without the column, each tool's first row is its first pass. That must hold beside an index that has it."""
    if "dressed" in table.columns:
        return table
    place = pl.col(order).rank("ordinal") if order else pl.int_range(1, pl.len() + 1)
    return table.with_columns(dressed=(place == 1).over(group))


def _recordings(index: Index) -> set[Path]:
    return {path.resolve() for row in range(len(index.table)) if (path := index.path(row, "file"))}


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


def _context(study: Study, index: Index) -> Context:
    ages = task_of(study).has_lives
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
