"""The runner of each kind of front end."""

from collections.abc import Sequence

from grindsense.model.model import Model
from grindsense.monitor.entries import Entry
from grindsense.monitor.estimates import Job, Outcome, RecordingRunner, Runner
from grindsense.monitor.pass_runner import PassRunner
from grindsense.monitor.table_runner import TableRunner
from grindsense.monitor.window_runner import WindowRunner
from grindsense.parallel.blas_threads import one_blas_thread

_RUNNERS: dict[str, type[Runner]] = {"windows": WindowRunner, "passes": PassRunner, "table": TableRunner}


def runner_class(model: Model) -> type[Runner]:
    return _RUNNERS[model.front.kind]


def runner_of(job: Job) -> RecordingRunner:
    """For a model that takes recordings."""
    runner = runner_class(job.model)(job)
    assert isinstance(runner, RecordingRunner)
    return runner


def estimate_entries(job: Job, entries: Sequence[Entry]) -> list[Outcome]:
    # BLAS rounds differently on more threads, so a lone batch would not equal the same one in a larger run.
    with one_blas_thread():
        return runner_of(job).outcomes(entries)
