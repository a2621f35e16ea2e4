import numpy as np
from numba.core.caching import CacheImpl

from grindsense.core import jit
from grindsense.runtime import tracking


def test_a_kernel_runs_where_nothing_can_be_cached(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    follow, no = jit.compiled(tracking._follow.py_func), np.zeros(2, bool)
    assert follow(np.array([0.0, 1.0]), no, no, 0.5, 0.5, 9.0, np.full(1, np.nan)).tolist() == [0, 0.5]


def test_a_change_to_an_imported_module_makes_a_kernel_stale(monkeypatch, tmp_path):
    (tmp_path / "part").mkdir()
    (tmp_path / "part" / "entry.py").write_text("from grindsense.part import middle\n")
    (tmp_path / "part" / "middle.py").write_text("from grindsense.part.inner import SIZE\n")
    monkeypatch.setattr(jit, "_PACKAGE", tmp_path)
    digests = set()
    for size in (1, 2):
        (tmp_path / "part" / "inner.py").write_text(f"SIZE = {size}\n")
        jit.source_digest.cache_clear()
        digests.add(jit.source_digest("grindsense.part.entry"))
    assert len(digests) == 2
