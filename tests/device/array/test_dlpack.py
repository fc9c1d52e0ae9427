import ctypes
import gc
from unittest import mock

import numpy as np
import pytest

import clsize.array as xp
from clsize.compute.transfers import shares_host_memory

READ_ONLY, IS_COPIED = 1, 2

needs_flags = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="NumPy's own DLPack is read-only"
)


@pytest.fixture
def sharing(rig):
    if not shares_host_memory(rig.queue):
        pytest.skip("the device does not share the host's memory")
    return rig


def flags_of(x, **options):
    capsule = x.__dlpack__(max_version=(1, 0), **options)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    # They follow the version, the manager and the deleter.
    return ctypes.c_uint64.from_address(pointer_of(capsule, b"dltensor_versioned") + 24).value


def test_values_travel_both_ways(rig):
    values = rig.data((4, 6))
    x = rig.put(values)
    for key in (np.s_[1:, ::2], np.s_[::-1], np.s_[:0], np.s_[1, 2, ...]):
        np.testing.assert_array_equal(np.from_dlpack(x[key]), values[key], strict=True)
        np.testing.assert_array_equal(xp.from_dlpack(values[key]) + 0, values[key])


def test_imported_memory_is_shared_at_any_alignment(sharing):
    values = np.zeros(99, np.float32)[1:]
    shared, copied = xp.from_dlpack(values), xp.from_dlpack(values, copy=True)
    for number in (1, 3):
        values[1] = number
        shared += 1
        shared.device.finish()
        assert values[1] == number + 1
    assert not copied.any()
    total = xp.from_dlpack(np.ones(2**22, np.float32)) + 1  # it outlives its input
    gc.collect()
    assert total[::4096].tolist() == [2] * 1024


@needs_flags
def test_exported_memory_is_shared_for_as_long_as_it_is_held(sharing):
    x = sharing.put(np.zeros(99, np.float32))[1:]
    exported = np.from_dlpack(x)
    for number in (1, 3):
        exported[1] = number
        x += 1
        x.device.finish()
        assert exported[1] == number + 1
    x += 1
    del exported
    assert x[1].item() == 5


@needs_flags
def test_copies_and_read_only_views_are_flagged(sharing):
    x = sharing.put(sharing.data((3, 3)))
    assert flags_of(x) == 0
    assert flags_of(x, copy=True) == flags_of(x[::-1]) == flags_of(x.diagonal()) == IS_COPIED
    assert flags_of(x.diagonal(), copy=False) == READ_ONLY
    with pytest.raises(BufferError, match="read-only"):
        x.diagonal().__dlpack__(copy=False)


def test_read_only_memory_is_never_written(sharing):
    values = np.broadcast_to(np.float32([1, 2]), (2, 2))
    with pytest.raises(ValueError, match="read-only"):
        xp.from_dlpack(values, copy=False)[0] = 5
    copied = xp.from_dlpack(values)
    copied[0] = 5
    assert (copied.sum().item(), values.sum()) == (13, 6)


@needs_flags
def test_a_device_with_memory_of_its_own_exports_a_copy_to_the_device_that_it_names(rig):
    x = rig.put(rig.data(3))
    with mock.patch("clsize.compute.transfers.shares_host_memory", return_value=False):
        assert flags_of(x, dl_device=x.__dlpack_device__()) == IS_COPIED
        for options in ({"copy": False}, {"dl_device": (2, 0)}):
            with pytest.raises(BufferError):
                x.__dlpack__(**options)
