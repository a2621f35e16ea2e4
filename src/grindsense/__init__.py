"""Tool force, wheel wear, belt state and operator activity from cheap sensor logs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grindsense.core.version import __version__

if TYPE_CHECKING:
    from grindsense.algorithms.gp.estimator import GaussianProcess
    from grindsense.algorithms.random_kernel_classifier import RandomKernelClassifier
    from grindsense.api.compiling import compile_kernels
    from grindsense.api.demo import demo
    from grindsense.api.evaluating import evaluate
    from grindsense.api.exporting import export_c
    from grindsense.api.reading import feature_table, inspect, read, read_all
    from grindsense.api.training import adapt, train
    from grindsense.api.usage import usage_of
    from grindsense.core.errors import GrindsenseError
    from grindsense.core.recording import Recording
    from grindsense.features.estimator import WindowFeatures
    from grindsense.monitor.monitor import Monitor, load
    from grindsense.monitor.timeline import time_spent, timeline
    from grindsense.parallel.cluster import cluster
    from grindsense.readers.read import register_format
    from grindsense.simulate.robot import plan as robot_plan
    from grindsense.training.result import Result
    from grindsense.usage.result import Usage

# Each name is imported when it is first used, so that `grindsense --help` loads no numerical library.
_HOMES = {
    "GaussianProcess": "algorithms.gp.estimator",
    "GrindsenseError": "core.errors",
    "Monitor": "monitor.monitor",
    "RandomKernelClassifier": "algorithms.random_kernel_classifier",
    "Recording": "core.recording",
    "Result": "training.result",
    "Usage": "usage.result",
    "WindowFeatures": "features.estimator",
    "adapt": "api.training",
    "cluster": "parallel.cluster",
    "compile_kernels": "api.compiling",
    "demo": "api.demo",
    "evaluate": "api.evaluating",
    "export_c": "api.exporting",
    "feature_table": "api.reading",
    "inspect": "api.reading",
    "load": "monitor.monitor",
    "read": "api.reading",
    "read_all": "api.reading",
    "register_format": "readers.read",
    "robot_plan": "simulate.robot:plan",
    "time_spent": "monitor.timeline",
    "timeline": "monitor.timeline",
    "train": "api.training",
    "usage_of": "api.usage",
}

__all__ = [
    "GaussianProcess",
    "GrindsenseError",
    "Monitor",
    "RandomKernelClassifier",
    "Recording",
    "Result",
    "Usage",
    "WindowFeatures",
    "__version__",
    "adapt",
    "cluster",
    "compile_kernels",
    "demo",
    "evaluate",
    "export_c",
    "feature_table",
    "inspect",
    "load",
    "read",
    "read_all",
    "register_format",
    "robot_plan",
    "time_spent",
    "timeline",
    "train",
    "usage_of",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'grindsense' has no attribute {name!r}")
    module, _, called = _HOMES[name].partition(":")
    return getattr(import_module(f"grindsense.{module}"), called or name)


def __dir__() -> list[str]:
    return __all__
