"""Which sensors a column comes from, and the sets of sensors that `--compare` names."""

from collections.abc import Sequence
from itertools import combinations

from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.features.catalogue import feature_name
from grindsense.features.history import split_view
from grindsense.model.model import FrontEnd
from grindsense.recipe.derived import triads
from grindsense.training.data.build import trainer_of
from grindsense.training.data.examples import Examples
from grindsense.training.evaluate.window_words import sensor_words

MOST_SETS = 64


def sensors_of_columns(front: FrontEnd, columns: Sequence[str]) -> list[set[str]]:
    """A setting or the tool's age comes from no sensor."""
    features = [split_view(name)[0] for name in columns]
    behind = trainer_of(front).sensors_behind(features)
    return [behind[feature] for feature in features]


def sensors_of_channels(front: FrontEnd) -> list[set[str]]:
    return sensors_of_columns(front, [feature_name(name, "mean") for name in front.channels])


def sensor_sets(examples: Examples) -> dict[str, tuple[str, ...]]:
    """`axes`, `sensors`, `files`, or `NAME=a+b*`. All the inputs are always among the sets, if there are any."""
    front, asked = examples.front, sensor_words(examples.study)
    if not asked and examples.preset.compares_files and len({sensor.file for sensor in front.sensors}) > 1:
        asked = ["files"]
    if not asked:
        return {}
    names = [sensor.name for sensor in front.sensors]
    found = triads(names)
    sets: dict[str, Sequence[str]] = {}
    for word in asked:
        if word.lower() == "axes":
            if not found:
                raise GrindsenseError("no inputs are named like accX, accY, accZ. Use --compare sensors, or NAME=a+b.")
            for sensor, axes in found.items():
                sets |= _combinations(
                    {letter: [axis] for letter, axis in zip("XYZ", axes, strict=True)}, f"{sensor} ", ""
                )
        elif word.lower() == "sensors":
            lone = {name: [name] for name in names if not any(name in axes for axes in found.values())}
            sets |= _combinations({**found, **lone}, "", " + ")
        elif word.lower() == "files":
            files = dict.fromkeys(sensor.file for sensor in front.sensors)
            sets |= _combinations(
                {file: [s.name for s in front.sensors if s.file == file] for file in files}, "", " + "
            )
        else:
            name, _, patterns = word.rpartition("=")
            sets[name.strip() or word] = expand(
                map(str.strip, patterns.split("+")), names, owner="the model", kind="input"
            )
    if len(sets) > MOST_SETS:
        raise GrindsenseError(
            f"--compare makes {len(sets)} sets, and the limit is {MOST_SETS}. Name fewer, as NAME=a+b."
        )
    if not any(len(members) == len(names) for members in sets.values()):
        sets["all"] = names
    return {name: tuple(members) for name, members in sets.items()}


def _combinations(parts: dict[str, Sequence[str]], prefix: str, glue: str) -> dict[str, Sequence[str]]:
    """Every combination of up to four parts. Of more, each alone and all but each."""
    sizes = range(1, len(parts) + 1) if len(parts) <= 4 else (1, len(parts) - 1)
    return {
        prefix + glue.join(chosen) if len(chosen) <= 4 else f"all but {(parts.keys() - chosen).pop()}": [
            name for part in chosen for name in parts[part]
        ]
        for size in sizes
        for chosen in combinations(parts, size)
    }
