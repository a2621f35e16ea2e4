"""State: a class for each window in which the tool works, such as how worn a belt is."""

from grindsense.cut.idle import working_spans
from grindsense.learners.convolutions import RandomKernels
from grindsense.learners.networks import BeltCnn, FeatureNet
from grindsense.learners.smooth import Ridge, Svm
from grindsense.learners.trees import ExtraTrees
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task

_AUTO = Preset(
    across_axes=True,
    copies=2,
    enough_rows=2000,
    learners=(
        ExtraTrees(features=0.25, draft_share=0.3),
        Svm(),
        Ridge(draft_share=0.1),
        RandomKernels(beside="plain"),
        # A few groups often share their sensors' offsets, so holding one out understates the harm of relying on them.
        Svm(view="offset-free", trust=3),
        Ridge(view="offset-free", trust=3, draft_share=0.1),
    ),
    draft_rows=700,
    smooth=12,
    random_folds=2,
)

_PAPER = Preset(
    hop_share=0.9,
    bank="level",
    search="single",
    learners=(BeltCnn(), FeatureNet()),
    needs_torch=True,
    not_in_c="is a neural network",
    random_folds=1,
    searches_each_set=True,
    repeats=10,
)

TASK = Task(
    name="state",
    title="Tool state model",
    labels="class",
    course="stages",
    loss="brier",
    presets={"auto": _AUTO, "paper": _PAPER},
    keys=("window", "hop", "classes", "smooth", "epochs"),
    working_spans=working_spans,
    subject="wear",
    caution="A score holds for new tools only if the groups (by {group}) are different tools.",
)
