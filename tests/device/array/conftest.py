import numpy as np
import pyopencl as cl
import pytest

import clsize.array as xp
from clsize.compute.targets import target_of
from clsize.device.queues import default_queue
from tests.fuzzer.variants import disguised


class Rig:
    """A queue, with ways to put arrays on it and to compare an expression with NumPy's."""

    def __init__(self, queue):
        self.queue = queue
        self.random = np.random.default_rng(0)

    @property
    def has_float64(self):
        return target_of(self.queue).device.has_float64

    def need(self, dtype):
        if np.dtype(dtype).char in "dD" and not self.has_float64:
            pytest.skip("the device has no float64")

    def data(self, shape, dtype=np.float32):
        """Small whole numbers, so that sums are exact and ties are common."""
        real, imaginary = (self.random.integers(-9, 10, shape) for _ in range(2))
        kind = np.dtype(dtype).kind
        return np.asarray({"c": real + 1j * imaginary, "b": real > 0}.get(kind, real)).astype(dtype)

    def put(self, value):
        if not isinstance(value, np.ndarray):
            return value
        self.need(value.dtype)
        return xp.asarray(value, device=self.queue)

    def agrees(self, function, *inputs, tolerance=0):
        """`function` takes a namespace and the inputs. It runs twice, to use its plans again."""
        for _ in range(2):
            with np.errstate(all="ignore"):
                expected = function(np, *[x.copy() if type(x) is np.ndarray else x for x in inputs])
            for each in parts(expected):
                self.need(each.dtype)
            found = function(xp, *map(self.put, inputs))
            for own, each in zip(parts(found), parts(expected), strict=True):
                assert type(own) is xp.Array
                np.testing.assert_allclose(np.asarray(own), each, tolerance, tolerance, strict=True)


def parts(result):
    return result if isinstance(result, (tuple, list)) else [result]


@pytest.fixture
def rig(queue):
    return Rig(queue)


@pytest.fixture
def host_rig(monkeypatch):
    """The default queue with the host route on, where it takes small calls."""
    monkeypatch.setenv("CLSIZE_HOST", "auto")
    target = target_of(default_queue())
    if not (target.works_in_host_memory and target.device.has_float64):
        pytest.skip("the device does not share the host's memory")
    monkeypatch.setattr(target, "takes_small_calls", True)
    return Rig(default_queue())


@pytest.fixture
def distant_rig(monkeypatch):
    """The default queue with the host route on, as if its memory were a GPU's."""
    monkeypatch.setenv("CLSIZE_HOST", "auto")
    target = target_of(default_queue())
    monkeypatch.setattr(target, "works_in_host_memory", False)
    monkeypatch.setattr(target, "takes_small_calls", False)
    return Rig(default_queue())


@pytest.fixture(scope="session")
def variant(queue):
    """Makes a rig that plans as for another device, which `disguised` names."""

    def make(name):
        own = cl.CommandQueue.from_int_ptr(queue.int_ptr)
        target = target_of(own)
        is_cpu = queue.device.type & cl.device_type.CPU and "llvmpipe" not in queue.device.name
        if name in ("general", "specialised") and not is_cpu:
            pytest.skip("these kernels are for a CPU's vectors")
        target.plan_for(disguised(target.device, name))
        return Rig(own)

    return make
