"""With NumPy, PyOpenCL, ops and linalg, pickle, Dask and scikit-learn."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pyopencl.characterize
import pyopencl.tools
import pytest

import clsize
import clsize.array as xp
from clsize import linalg, ops


def test_conversion_and_printing(rig):
    values = rig.data((300, 200))
    x = rig.put(values)
    for key in (np.s_[::-1, 3], np.s_[2:4, ::-50], np.s_[:0], np.s_[1, 1]):
        np.testing.assert_array_equal(np.asarray(x[key]), values[key], strict=True)
        assert str(x[key]) == str(np.asarray(values[key]))
    x = rig.put(np.float32([1.5, 2]))
    assert repr(x) == "Array([1.5, 2. ], dtype=float32)" and f"{x[0]:.2f}" == "1.50"
    assert (float(x[0]), x[1].item(), x.tolist(), len(x), 2 in x) == (1.5, 2, [1.5, 2], 2, True)


def test_numpys_functions_stay_on_the_device(rig):
    def compute(xp, x, host):
        results = np.sum(x, 0), np.amax(x, axis=1, keepdims=True), np.std(x, ddof=1), np.abs(x)
        results += np.concatenate([x, host]), np.clip(x, a_min=0, a_max=2), np.add.reduce(x)
        results += np.take(x, indices=[1], axis=0), np.tile(x, reps=2), np.mean(a=x)
        return *results, np.transpose(x), host * x, np.float32(2) - x, np.linalg.norm(x, axis=0)

    host = rig.data((3, 4))
    rig.agrees(lambda xp, x: compute(xp, x, host), rig.data((3, 4)), tolerance=1e-6)


def test_pyopencl_arrays_share_memory_and_events(rig):
    theirs = cla.to_device(rig.queue, np.arange(8, dtype=np.float32))
    x = xp.asarray(theirs[2:])
    x *= 2
    source = "kernel void bump(global float *x) { x[get_global_id(0)] += 1; }"
    back = x.to_pyopencl()
    bump = cl.Program(rig.queue.context, source).build().bump
    back.add_event(bump(rig.queue, (8,), None, back.base_data, wait_for=back.events))
    assert (back.offset, back.events) == (8, theirs.events)
    assert theirs.get().tolist() == [1, 2, *x.tolist()] == [1, 2, 5, 7, 9, 11, 13, 15]
    with pytest.raises(ValueError, match="outside its buffer"):
        xp.asarray(cla.Array(rig.queue, 8, np.float32, data=theirs.data, strides=(8,)))


@pytest.mark.parametrize("kind", ["pool", "svm"])
def test_arrays_from_pyopencls_allocators(rig, kind):
    if kind == "pool":
        allocator = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(rig.queue))
    elif cl.characterize.has_coarse_grain_buffer_svm(rig.queue.device):
        allocator = cl.tools.SVMAllocator(rig.queue.context, queue=rig.queue)
    else:
        pytest.skip("the device has no shared virtual memory")
    out = rig.put(np.zeros(2, np.float32))
    for number in (1, 2, 3):  # a replay must read the new buffer
        theirs = cla.to_device(rig.queue, np.full(3, number, np.float32), allocator=allocator)
        x = xp.asarray(theirs)[1:]
        assert ops.sum(theirs).get() == 3 * number
        assert x.tolist() == xp.positive(x, out).tolist() == [number] * 2
        ours = rig.put(theirs.get())  # and the same kernels must still take buffers
        assert ops.sum(ours.to_pyopencl()).get() == xp.positive(ours[1:], out).sum().item() + number


def test_ops_and_linalg_return_the_kind_that_they_are_given(rig):
    values = np.float32([[[4, 1], [1, 3]]])
    for _ in range(2):
        for a in (values, cla.to_device(rig.queue, values), rig.put(values)):
            factors = linalg.lu_factor(a)
            results = ops.add(a, values), ops.sum(a, 0), *factors, linalg.lu_solve(factors, values)
            assert {type(each) for each in results} == {type(a)}
            assert ops.copy(a, out=a) is a


@pytest.mark.parametrize("rig_name", ["rig", "host_rig"])
def test_operations_do_not_wait(request, rig_name):
    rig = request.getfixturevalue(rig_name)

    def compute(x):
        y = xp.concat([x, xp.exp(x) + np.ones(4, np.float32)])
        y[y > 2] = 0
        return xp.sort(y[[0, 2, 5]]).sum()

    x = rig.put(np.float32([1, 2, 3, -1]))
    expected = float(compute(x))  # some drivers wait for the device when they load a kernel
    gate = cl.UserEvent(rig.queue.context)
    x.to_pyopencl().add_event(gate)
    try:
        result = compute(x)
        assert result.to_pyopencl().events[-1].command_execution_status > 0
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert float(result) == expected == 1


def test_other_queues_and_contexts(rig):
    x = rig.put(np.float32([1, 2]))
    near, far = x.to_device(cl.CommandQueue(rig.queue.context)), x.to_device(clsize.create_queue())
    near += 1
    assert (x.tolist(), far.tolist(), (near + x).device) == ([2, 3], [1, 2], near.device)
    for call in (xp.add, xp.matmul, lambda *both: xp.concat(both), lambda a, b: a[b > 0]):
        with pytest.raises(ValueError, match="context"):
            call(x, far)


def test_pickles_and_copies(rig):
    x = rig.put(rig.data((3, 4))).T[1:]
    for other in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x)):
        assert type(other) is xp.Array and other.tolist() == x.tolist()
        other += 1
        assert other.tolist() != x.tolist()


DASK = """
import dask.array as da, numpy as np, clsize.array as xp
from dask.distributed import Client

if __name__ == "__main__":
    values = np.random.default_rng(0).random((40, 4, 4), np.float32)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"):
        x = da.from_array(xp.asarray(values), chunks=(10, 4, 4), asarray=False)
        for f in (lambda x: (x - x.mean(0)) * 2, lambda x: (x @ x).sum(0), lambda x: x.T.max(2)):
            result = f(x).compute()
            assert type(result) is xp.Array
            np.testing.assert_allclose(np.asarray(result), f(values), atol=1e-4)
"""

SCIKIT_LEARN = """
import numpy as np, sklearn, clsize.array as xp
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

rng = np.random.default_rng(0)
x = np.float32(rng.normal(size=(200, 4)) * [4, 3, 2, 1])
y = x @ np.float32([1, -2, 3, 0]) + 1
for run in (
    lambda x, y: PCA(2).fit(x).transform(x),
    lambda x, y: PCA(2, svd_solver="full").fit_transform(x),
    lambda x, y: Ridge().fit(x, y).predict(x),
):
    expected = run(x, y)
    with sklearn.config_context(array_api_dispatch=True):
        result = run(xp.asarray(x), xp.asarray(y))
    assert type(result) is xp.Array
    np.testing.assert_allclose(np.asarray(result), expected, atol=1e-3)
"""


@pytest.mark.parametrize(
    ("module", "script"),
    [("dask.distributed", DASK), ("sklearn", SCIKIT_LEARN)],
    ids=["dask", "sklearn"],
)
def test_other_libraries(module, script, tmp_path):
    pytest.importorskip(module)
    (tmp_path / "script.py").write_text(script)
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
