"""Activity: a class for each window, which says what the operator is doing."""

from grindsense.learners.convolutions import RandomKernels
from grindsense.learners.networks import FeatureNet
from grindsense.learners.smooth import Ridge, Svm
from grindsense.learners.trees import ExtraTrees
from grindsense.tasks.preset import Preset
from grindsense.tasks.task import Task

_TIMELINE = Preset(
    follows_changes=True,
    across_axes=True,
    copies=2,
    turn_deg=10,
    # Ridge's scores make poor probabilities, so their loss understates how well they decode.
    learners=(ExtraTrees(features=0.1, trees=48, leaf=2), Ridge(trust=2)),
    most_rows=8000,
    # Windows overlap so far that a random split would only test on the training rows.
    random_folds=0,
)

_AUTO = Preset(
    timeline=_TIMELINE,
    window_s=10,
    across_axes=True,
    copies=4,
    enough_rows=5000,
    turn_deg=10,
    learners=(ExtraTrees(features=0.25, draft_share=0.3), Svm(), Ridge(draft_share=0.1), RandomKernels(beside="plain")),
    draft_rows=700,
    smooth=3,
    random_folds=2,
)

_PAPER = Preset(
    window_s=10,
    hop_share=0.5,
    bank="activity",
    clip_outliers=True,
    rolling_mean_s=0.25,
    search="single",
    learners=(FeatureNet(),),
    needs_torch=True,
    not_in_c="is a neural network",
    folds=10,
    random_folds=1,
    searches_each_set=True,
    repeats=5,
)

TASK = Task(
    name="activity",
    title="Activity model",
    labels="class",
    course="sequence",
    loss="brier",
    presets={"auto": _AUTO, "paper": _PAPER},
    keys=("window", "hop", "classes", "smooth", "delay", "unlabelled", "epochs"),
    subject="the activity",
)
