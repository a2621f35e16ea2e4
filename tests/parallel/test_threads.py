import os
import subprocess
import sys

import pytest

from grindsense.parallel.threads import JOBS_AHEAD, cores, each, each_in_turn


def test_results_keep_their_order_and_only_the_outer_level_spreads():
    assert each(lambda n: (each(abs, [-n, n], ""), cores()), range(40), "") == [([n, n], 1) for n in range(40)]


def test_the_first_error_is_raised():
    with pytest.raises(ValueError, match="'a'"):
        each(int, ["1", "a", "b"], "")


def test_jobs_run_only_a_little_ahead_of_their_reader():
    started = []
    results = each_in_turn(started.append, range(100_000), "")
    next(results)
    results.close()
    assert len(started) <= JOBS_AHEAD * cores() + 1


@pytest.mark.parametrize("module", ["scipy.linalg", "torch"])
def test_a_library_that_a_job_loads_has_one_thread_there_and_all_of_them_afterwards(module):
    pytest.importorskip(module)
    script = f"""
import os, sys, numpy
from threadpoolctl import threadpool_info
from grindsense.parallel.threads import each

def threads(_):
    import {module}
    own = {{pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}}
    return own | ({{torch.get_num_threads()}} if "torch" in sys.modules else set())

usual = {{threadpool_info()[0]["num_threads"]}}
for _ in range(2):
    assert each(threads, [1, 2], "") == [{{1}}, {{1}}]
    assert threads(0) == usual and "OMP_NUM_THREADS" not in os.environ
"""
    settings = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.run([sys.executable, "-c", script], env=settings).returncode == 0
