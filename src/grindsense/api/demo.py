"""A simulated study for each task, written as ordinary files and trained on like any other."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from grindsense.api.training import train
from grindsense.core.atomic import write_text
from grindsense.core.errors import GrindsenseError
from grindsense.core.names import expand
from grindsense.recipe.study import Study, checked
from grindsense.recipe.study_file import study_text
from grindsense.training.result import Result

_MARK = "# A simulated study. Its scores are no evidence of accuracy on real tools.\n"
_STUDIES: dict[str, tuple[str, dict[str, Any]]] = {
    "force": (
        "grinder",
        {
            "target": "normal, tangential",
            "derive": "normal = sum(Fz1, Fz2, Fz3), tangential = sum(Fy1, Fy2, Fy3)",
            "group": "trial",
            "per": "disc",
            "folds": 3,
        },
    ),
    "wear": ("surface", {"target": "wear", "group": "series", "order": "pass", "limit": 30, "compare": "files"}),
    "state": (
        "belt",
        {
            "target": "state",
            "group": "belt",
            "classes": "new, 5 min, 15 min, worn out",
            "compare": "axes",
            "repeats": 2,
        },
    ),
    "activity": (
        "rotary",
        {
            "target": "activity",
            "group": "operator",
            "window": 4,
            "hop": 2,
            "pretrain": "robot.csv",
            "curves": True,
            "folds": 3,
        },
    ),
}


def demo(task: str = "force", output: str | PathLike[str] | None = None, *, seed: int = 0) -> Result:
    """Simulate a study into `output`/data, and train on it into `output`, by default `demo-TASK`."""
    task = expand([task], list(_STUDIES), owner="grindsense", kind="task")[0]
    folder = Path(output or f"demo-{task}")
    return train(write_demo(task, folder, seed=seed), output=folder)


def write_demo(task: str, folder: Path, *, seed: int = 0, **size: Any) -> Path:
    """Write the recordings, their index and a study file, whose path is returned. `size` goes to the simulator."""
    data, (simulator, keys) = folder / "data", _STUDIES[task]
    study_file = data / "study.toml"
    is_ours = study_file.is_file() and study_file.read_bytes().startswith(_MARK.encode())
    if not is_ours and ((folder / "model.grind").exists() or (data.is_dir() and any(data.iterdir()))):
        raise GrindsenseError(f"{folder} holds files that the demo did not write. Choose another folder with -o.")
    paths = {
        key: str(data / name) for key, name in (("index", "index.csv"), ("pretrain", keys.get("pretrain"))) if name
    }
    study = checked(Study, {"task": task, "simulated": True, "seed": seed} | keys | paths)
    write_text(study_file, _MARK + study_text(study, data))
    import_module(f"grindsense.simulate.{simulator}").write_study(data, seed=seed, **size)
    return study_file
