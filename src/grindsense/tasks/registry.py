"""The tasks, by name."""

from grindsense.core.errors import GrindsenseError, no_such
from grindsense.recipe.study import Study
from grindsense.tasks import activity, force, state, wear
from grindsense.tasks.task import Task

TASKS = {module.TASK.name: module.TASK for module in (force, wear, state, activity)}


def task_of(study: Study) -> Task:
    if study.task not in TASKS:
        raise no_such("grindsense", "task", study.task, TASKS)
    task: Task = TASKS[study.task]
    return task


def check_keys(study: Study) -> None:
    """Refuse a key that only other tasks take."""
    allowed = task_of(study).keys
    for key, field in Study.model_fields.items():
        takers = [task.name for task in TASKS.values() if key in task.keys]
        if takers and key not in allowed and getattr(study, key) != field.default:
            names = " and ".join(filter(None, [", ".join(takers[:-1]), takers[-1]]))
            raise GrindsenseError(f"--{key.replace('_', '-')} is for {names}, not {study.task}. Leave it out.")
