"""What changes in a preset when the model has to fit a microcontroller."""

from dataclasses import replace

from grindsense.recipe.preset import Preset
from grindsense.recipe.study import Study


def for_budget(preset: Preset, study: Study) -> Preset:
    return replace(preset, bank="cheap", shaft_speed=False)
