"""Fourier transforms through pyvkfft, against NumPy's."""

import numpy as np
import pytest

import clsize.array as xp


@pytest.fixture
def gpu(variant):
    pytest.importorskip("pyvkfft.opencl")
    return variant("gpu")


@pytest.mark.parametrize(
    ("name", "dtype", "options"),
    [
        ("fft", "c8", {}),
        ("ifft", "c16", {"n": 17, "axis": 0, "norm": "ortho"}),
        ("fft", "i4", {"n": 1}),
        ("fftn", "f4", {"norm": "forward"}),
        ("ifft2", "c8", {"norm": "forward"}),
        ("rfft", "f4", {}),
        ("rfftn", "f8", {"s": (5, -1), "axes": (3, 0)}),
        ("irfft", "c8", {"n": 10}),
        ("irfft", "c8", {"n": 17, "axis": 0}),
        ("irfft2", "c8", {"axes": (3, 0), "norm": "ortho"}),
    ],
    ids=str,
)
def test_transforms(gpu, name, dtype, options):
    tolerance = 1e-4 if dtype in ("f4", "c8") else 1e-11
    x = gpu.data((6, 3, 1, 10), dtype)
    gpu.agrees(lambda xp, x: (getattr(xp.fft, name)(x[::-1], **options), x), x, tolerance=tolerance)


def test_a_nan_spoils_only_its_own_row(gpu):
    x = gpu.data((18, 10))
    x[0, 3] = np.nan
    gpu.agrees(lambda xp, x: xp.fft.irfft(xp.fft.rfft(x))[1:], x, tolerance=1e-5)


@pytest.mark.parametrize("options", [{"n": 0}, {"n": -1}, {"norm": "both"}])
def test_bad_arguments_are_refused(gpu, options):
    with pytest.raises(ValueError, match=r"point|norm"):
        xp.fft.fft(gpu.put(gpu.data(4)), **options)


def test_shifts(rig):
    rig.agrees(lambda xp, x: (xp.fft.fftshift(x), xp.fft.ifftshift(x, 1)), rig.data((4, 5)))
