"""Small simulated studies, and models that are put together by hand to reach every part of the runtime."""

import shutil
from functools import cache

import numpy as np
import pytest

import grindsense
from grindsense.embedded import toolchain
from grindsense.frontends.conditioning import Signal
from grindsense.frontends.sensors import Sensor
from grindsense.frontends.windows import Windows
from grindsense.model.context import Context
from grindsense.model.familiar import Bounds
from grindsense.model.head import Band, Blend, Head
from grindsense.model.model import Excerpt, Files, Model, ReplaySample
from grindsense.recipe.study import Study
from grindsense.simulate import belt, grinder, rotary, surface

FORCE = {"target": "normal, tangential", "derive": "normal=sum(Fz1,Fz2,Fz3), tangential=sum(Fy1,Fy2,Fy3)"}
STUDIES = {
    "force": (
        lambda folder: grinder.write_study(
            folder, trials=2, seconds=5, machines=list(grinder.MACHINES)[:1], discs=list(grinder.DISCS)[:2]
        ),
        FORCE | {"group": "trial", "per": "disc"},
    ),
    "wear": (
        lambda folder: surface.write_study(folder, series=(7, 7), seconds=4),
        {"target": "wear", "group": "series", "order": "pass", "limit": 12},
    ),
    "state": (lambda folder: belt.write_study(folder, belts=2, seconds=2), {"target": "state", "group": "belt"}),
    "activity": (
        lambda folder: rotary.write_study(folder, operators=2, runs=1, robot_runs=1, seconds=20),
        {"target": "activity", "group": "operator", "window": 2, "hop": 0.5},
    ),
}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A task's result, by default within 64 kB."""

    @cache
    def index_of(task):
        return STUDIES[task][0](tmp_path_factory.mktemp(task))

    @cache
    def train(task, **keys):
        return grindsense.train(task, index_of(task), **STUDIES[task][1] | {"budget": "64kB", "validate": False} | keys)

    return train


@pytest.fixture(scope="session")
def compiler():
    return toolchain.host_compiler() or pytest.skip("there is no C compiler")


@pytest.fixture(scope="session")
def cross_compiler():
    return shutil.which(toolchain.CROSS) or pytest.skip(f"{toolchain.CROSS} is absent")


@pytest.fixture(scope="session")
def by_hand():
    """A force model of these members on `samples` [n, sensors] at 1 kHz, which are also its excerpt."""

    def build(samples, members, *, names="abc", size=50, hop=20, single=False, by_spread=False, **signal):
        sensors = [Sensor(name=name, rate_hz=1000, low=-1e9, high=1e9, typical=0.5) for name in names]
        band = Band(knots=np.array([-1.0, 1.0]), half_widths=np.array([0.5, 1.0]))
        blend = Blend(weights=(1 / len(members),) * len(members), band=band, by_spread=by_spread)
        nothing = np.empty(0)
        return Model(
            study=Study(task="force", target=("y",), budget=2**20 if single else None),
            files=Files(),
            front=Windows(signal=Signal(sensors=sensors, rate_hz=1000, **signal), size=size, hop=hop),
            context=Context(),
            heads=(Head(target="y", members=members, blends=(blend,)),),
            familiar=Bounds(columns=(), low=nothing, high=nothing),
            memory=ReplaySample(
                columns=(), centre=nothing, x=nothing, y=np.array([[0], [0.1]]), known=nothing, per=nothing
            ),
            excerpt=Excerpt(pieces=(samples,), settings=nothing),
        )

    return build
