"""The belt and activity papers' networks."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from grindsense.algorithms.nets import Curves, fit_activity_net, fit_belt_cnn
from grindsense.core.arrays import Bools, Floats, Ints
from grindsense.learners.learner import Learner
from grindsense.learners.problem import Problem
from grindsense.model.head import Member
from grindsense.runtime.net import Net
from grindsense.selection.scale import quantile_range

_TUNING_EPOCHS, _MOST_WATCHED = 15, 500


class NetworkMember(Member):
    """A network as it comes from training. A saved one is a plain `Member`, without the curves."""

    curves: Curves


@dataclass(frozen=True, kw_only=True)
class Network(Learner):
    """It trains on the pre-training rows, if there are any, and is then fine-tuned on the rest."""

    @abstractmethod
    def reads(self, problem: Problem, rows: Ints) -> dict[str, Any]:
        """The fields of the member that say what it reads."""

    @abstractmethod
    def train(self, x: Floats, labels: Ints, classes: int, **options: Any) -> tuple[Net, Curves]:
        """`options` are those that both networks of `algorithms.nets` take."""

    def fit(self, problem: Problem, rows: Ints) -> Member:
        """The learning curves also follow some of the judged rows that are not trained on."""
        pretraining, tuning = rows[problem.group[rows] < 0], rows[problem.group[rows] >= 0]
        key = self, problem.seed
        if len(pretraining) and key not in problem.pretrained_nets:
            problem.pretrained_nets[key] = self._trained(problem, pretraining, self.reads(problem, pretraining))[0]
        watched = np.setdiff1d(np.flatnonzero(problem.judged), tuning)
        reads, start = self.reads(problem, rows), problem.pretrained_nets[key] if len(pretraining) else None
        if len(pretraining) and "scaling" in reads:
            # The weights were learned on one scale. Only the clipping widens, to the study's range.
            fixed = self.reads(problem, pretraining)["scaling"]
            low, high = np.minimum(fixed.low, reads["scaling"].low), np.maximum(fixed.high, reads["scaling"].high)
            reads["scaling"] = fixed.but(low=low, high=high)
        net, curves = self._trained(problem, tuning, reads, start, watched[:: len(watched) // _MOST_WATCHED + 1])
        return NetworkMember(name=self.name, model=net, curves=curves, **reads)

    def _trained(
        self, problem: Problem, rows: Ints, reads: dict[str, Any], start: Net | None = None, watched: Ints | None = None
    ) -> tuple[Net, Curves]:
        def labelled(some: Ints) -> tuple[Floats, Ints]:
            return Member.model_construct(name=self.name, **reads).inputs(problem.rows[some]), problem.y[some].astype(
                int
            )

        options: dict[str, Any] = {"seed": problem.seed} | ({"epochs": problem.epochs} if problem.epochs else {})
        watch = labelled(watched) if watched is not None and len(watched) else None
        return self.train(*labelled(rows), len(problem.classes), start=start, watch=watch, **options)


@dataclass(frozen=True, kw_only=True)
class BeltCnn(Network):
    """The belt paper's convolutional network, on raw windows."""

    title = "CNN"

    view: str = "windows"
    label: str = title

    def reads(self, problem: Problem, rows: Ints) -> dict[str, Any]:
        return {"channels": problem.channels}

    def train(self, x: Floats, labels: Ints, classes: int, **options: Any) -> tuple[Net, Curves]:
        return fit_belt_cnn(x, labels, classes, **options)


@dataclass(frozen=True, kw_only=True)
class FeatureNet(Network):
    """The hand-tool paper's network, on features."""

    title = "network"

    hidden: int = 784

    def reads(self, problem: Problem, rows: Ints) -> dict[str, Any]:
        return {"columns": tuple(problem.views[self.view]), "scaling": quantile_range(problem.x(rows, self.view))}

    def train(self, x: Floats, labels: Ints, classes: int, **options: Any) -> tuple[Net, Curves]:
        return fit_activity_net(x, labels, classes, hidden=self.hidden, **options)


def fine_tuned(problem: Problem, member: Member, available: Bools) -> Member:
    """Every layer moves. The new rows are repeated to weigh as much as the replayed ones."""
    assert isinstance(member.model, Net)
    new, old = np.flatnonzero(available), np.flatnonzero((problem.group < 0) & np.isfinite(problem.y))
    lacking = old[~np.isin(problem.y[old], problem.y[new])]
    # Every class ends up with about twice its replayed rows, so that the lacking ones do not fade.
    rows = np.r_[np.tile(new, max((len(old) - len(lacking)) // len(new), 1)), old, lacking]
    fit = fit_belt_cnn if member.channels else fit_activity_net
    x, labels = member.inputs(problem.rows[rows]), problem.y[rows].astype(int)
    epochs = min(problem.epochs or _TUNING_EPOCHS, _TUNING_EPOCHS)
    return member.but(
        model=fit(x, labels, len(problem.classes), start=member.model, seed=problem.seed, epochs=epochs)[0]
    )
