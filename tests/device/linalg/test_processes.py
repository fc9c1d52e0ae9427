"""Worker processes, Dask's and forked ones, and the end of a process."""

import os
import subprocess
import sys

import numpy as np
import pytest

from clsize import linalg
from clsize.device.queues import default_queue

FORK = """
import multiprocessing, numpy as np, clsize
a = np.eye(3, dtype=np.float32)
context = multiprocessing.get_context("fork")
with context.Pool(1) as pool:
    print(pool.apply(clsize.linalg.inv, (2 * a,))[0, 0])
clsize.linalg.inv(a)
with context.Pool(1) as pool:
    try:
        pool.apply(clsize.linalg.inv, (a,))
    except clsize.Error as error:
        print(error)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_fork_works_before_first_use_and_is_an_error_after():
    done = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=120)
    before, after = done.stdout.splitlines()
    assert before == "0.5"
    assert "forked" in after and "spawn" in after


UNREAD_RESULT = """
import atexit
atexit.register(lambda: print(event.command_execution_status))  # runs after clsize's
import numpy as np, clsize.array as xp
x = xp.asarray(np.ones((1000, 9, 9), np.float32))
event = (x @ x).to_pyopencl().events[-1]
"""


def test_a_script_that_ends_with_work_pending_waits_for_it(tmp_path):
    cold = os.environ | {"POCL_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", UNREAD_RESULT]
    done = subprocess.run(command, env=cold, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "0\n")


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_map_blocks_on_worker_processes(client):
    import dask.array as da

    rng = np.random.default_rng(0)
    a = rng.standard_normal((4003, 3, 3), np.float32) + 8 * np.eye(3, dtype=np.float32)
    b = rng.standard_normal((4003, 3, 2), np.float32)
    blocks = [da.from_array(x, chunks=(500, -1, -1)) for x in (a, b)]

    x = da.map_blocks(linalg.solve, *blocks, chunks=blocks[1].chunks, dtype=np.float32)
    np.testing.assert_allclose(x.compute(), np.linalg.solve(a, b), atol=1e-5)
    inverses = blocks[0].map_blocks(linalg.inv, dtype=np.float32)
    np.testing.assert_allclose(inverses.compute(), np.linalg.inv(a), atol=1e-5)
    determinants = blocks[0].map_blocks(linalg.det, drop_axis=(1, 2), dtype=np.float32)
    np.testing.assert_allclose(determinants.compute(), np.linalg.det(a), rtol=1e-5)

    def queue_of_process():
        return os.getpid(), default_queue().int_ptr

    queues = client.run(queue_of_process)
    assert queues == client.run(queue_of_process)
    assert len({pid for pid, _ in queues.values()} - {os.getpid()}) == 2

    a[1203] = 0
    with pytest.raises(np.linalg.LinAlgError, match="index 203 is singular") as caught:
        da.from_array(a, chunks=(500, -1, -1)).map_blocks(linalg.inv, dtype=a.dtype).compute()
    assert caught.value.index == (203,)
