from dataclasses import replace

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

from clsize import ops
from clsize.compute.targets import target_of
from clsize.model import DeviceError
from clsize.tables import cpu, gpu
from clsize.tables.records import Tuning


class Rig:
    """A queue, with ways to make arrays on it and to compare an operation with NumPy's."""

    def __init__(self, queue):
        self.queue = queue
        self.target = target_of(queue)
        self.random = np.random.default_rng(0)

    def need(self, *dtypes):
        if not self.target.device.has_float64 and any(
            np.dtype(each).char in "dD" for each in dtypes
        ):
            pytest.skip("the device has no float64")

    def data(self, shape, dtype=np.float32):
        """Values near 1 in size, so that sums and products of many stay informative."""
        dtype = np.dtype(dtype)
        self.need(dtype)
        if dtype.kind == "b":
            return np.asarray(self.random.random(shape) < self.random.choice([0.02, 0.5, 0.98]))
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            return self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True) | 1
        size = np.exp(self.random.normal(0, 0.01, shape))
        if dtype.kind == "c":
            return np.asarray(size * np.exp(7j * self.random.random(shape)), dtype)
        return np.asarray(size * self.random.choice([-1, 1], shape), dtype)

    def put(self, array):
        """A device array with the strides of `array`, at its offset in a copy of its base."""
        array = base = np.asarray(array)
        while isinstance(base.base, np.ndarray):
            base = base.base
        if not array.size:
            return cla.empty(self.queue, array.shape, array.dtype)
        whole = cla.to_device(self.queue, base.ravel("K").view(np.uint8))
        offset = array.ctypes.data - base.ctypes.data
        return cla.Array(
            self.queue,
            array.shape,
            array.dtype,
            data=whole.data,
            offset=offset,
            strides=array.strides,
        )

    def get(self, array):
        if not isinstance(array, cla.Array):
            return array
        if not array.size:
            return np.empty(array.shape, array.dtype)
        whole = np.empty(array.base_data.size, np.uint8)
        cl.enqueue_copy(self.queue, whole, array.base_data, wait_for=array.events)
        return np.ndarray(array.shape, array.dtype, whole, array.offset, array.strides)

    def run(self, name, *inputs, device=True, **options):
        if device:
            inputs = [self.put(x) if isinstance(x, np.ndarray) else x for x in inputs]
        try:
            result = getattr(ops, name)(*inputs, queue=self.queue, **options)
        except DeviceError as error:
            if str(error).startswith("llvmpipe"):
                pytest.skip(str(error))
            raise
        assert isinstance(result, cla.Array) == device
        return self.get(result)

    def agrees(self, name, *inputs, device=True, strategy=None, **options):
        function = (lambda a, x, y: a * x + y) if name == "axpy" else getattr(np, name)
        with np.errstate(all="ignore"):
            expected = function(*inputs, **options)
        self.need(expected.dtype)
        result = self.run(name, *inputs, device=device, strategy=strategy, **options)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype.newbyteorder("="))
        kind = np.result_type(expected, *inputs).kind
        elementwise = name in ("add", "subtract", "multiply", "copy", "axpy") and kind != "c"
        if expected.dtype.kind not in "fc" or name in ("min", "max") or elementwise:
            np.testing.assert_array_equal(result, expected)
            return
        options.pop("dtype", None)
        wide = [np.asarray(x, np.result_type(x, np.longdouble)) for x in inputs]
        with np.errstate(all="ignore"):
            exact = function(*wide, **options)
            scale = abs(exact)
            if name in ("sum", "mean", "cumsum", "vecdot", "axpy"):
                scale = function(*map(abs, wide), **options)
            elif name in ("prod", "cumprod"):
                scale = scale * max(1, wide[0].size) ** 0.5
            error = abs(result - exact)
            finite = np.isfinite(expected)
            np.testing.assert_array_equal(
                np.where(finite, 0, result), np.where(finite, 0, expected)
            )
            assert np.all((error <= 8 * np.finfo(expected.dtype).eps * scale) | ~finite), np.max(
                error / scale
            )


@pytest.fixture
def rig(queue):
    """On a queue object of its own, so that a test may change its limits."""
    return Rig(cl.CommandQueue.from_int_ptr(queue.int_ptr))


@pytest.fixture
def forced(queue):
    """Makes a rig that plans for small arrays as it would for huge ones on another device.

    The variants are "cpu", "gpu" (portable) and "chained" (with single-pass scans and, on NVIDIA,
    warp shuffles).
    """
    cpu_sizes = {"item_bytes": 512, "chunk_bytes": 1024, "tile_bytes": 512, "cache_bytes": 8192}
    for_cpu = replace(cpu.TABLE.ops, **cpu_sizes, scan_chunk_bytes=1024)
    for_gpu = replace(gpu.TABLE.ops, items_per_unit=64, groups_per_unit=4, chunk_blocks=1)

    def make(variant, group=None, vector_bytes=None, unroll=None, limits=None):
        made = Rig(cl.CommandQueue.from_int_ptr(queue.int_ptr))
        own = made.target.device
        if variant == "chained" and "cl_khr_int64_base_atomics" not in queue.device.extensions:
            pytest.skip("the device has no 64-bit atomics")
        kind, figures = ("cpu", for_cpu) if variant == "cpu" else ("gpu", for_gpu)
        tunings = {
            family: Tuning(
                group or min(getattr(figures, family).group_size, 32),
                vector_bytes or getattr(figures, family).vector_bytes or 32,
                unroll or min(getattr(figures, family).unroll, 4),
            )
            for family in ("map", "reduce", "scan")
        }
        device = replace(
            own,
            limits=replace(own.limits, device_type=kind, compute_units=3, **(limits or {})),
            ops=replace(figures, small_elements=0, **tunings),
            compute_capability=7 if variant == "chained" else 0,
        )
        made.target.plan_for(device)
        return made

    return make
