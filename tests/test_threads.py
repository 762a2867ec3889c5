import os
import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info

from tfwv import InputError
from tfwv.threads import _cores, thread_count, threaded_map, using_threads


def test_a_limit_holds_blas_too_and_ends_with_its_block():
    before = thread_count()
    with using_threads(1):
        assert {pool["num_threads"] for pool in threadpool_info()} == {thread_count()} == {1}
    assert thread_count() == before
    with pytest.raises(InputError, match="threads"), using_threads(0):
        pass


def test_items_run_side_by_side_and_return_in_order():
    together = threading.Barrier(3, timeout=30)
    with using_threads(3):
        assert list(threaded_map(lambda item: (together.wait(), item)[1], range(6))) == list(range(6))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="Linux only")
def test_affinity_is_respected():
    code = """
import os, tfwv.threads
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(tfwv.threads.thread_count())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"


@pytest.mark.parametrize(
    ("quota", "expected"), [("max 100000", 8), ("150000 100000", 2), ("6400000 100000", 8)]
)
def test_a_containers_quota_limits_the_threads(quota, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("tfwv.threads._CGROUP", tmp_path)
    assert _cores.__wrapped__() == expected
