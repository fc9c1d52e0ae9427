"""Medians, quantiles, the functions that skip NaNs, and `accumulate`, against NumPy's."""

import numpy as np
import pytest

import clsize.array as xp
from clsize.array.quantiles import _PLACES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of lines of NaNs

AXES = [None, 0, -1, (2, 0)]


def with_holes(rig, dtype=np.float32):
    x = rig.data((6, 5, 8), dtype)
    x[:3][rig.random.random((3, 5, 8)) < 0.3] = x[1, 2] = np.nan
    return x


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("name", ["median", "nanmedian"])
def test_medians(rig, name, axis):
    for x in with_holes(rig), rig.data((3, 5, 7), np.int32):
        rig.agrees(lambda xp, x: [getattr(xp, name)(x, axis, keepdims=k) for k in (False, True)], x)


@pytest.mark.parametrize("method", _PLACES)
def test_each_method_of_quantiles(rig, method):
    q = np.linspace(0, 1, 17).tolist()
    rig.agrees(
        lambda xp, x: (xp.quantile(x, q, 2, method=method), xp.nanquantile(x, q, 2, method=method)),
        with_holes(rig),
        tolerance=1e-6,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("q", [30, 12.5, np.float32(40), [[0, 10], [99, 100]]], ids=str)
def test_percentiles_have_numpys_shapes_and_types(rig, q, dtype):
    def both(xp, x):
        return xp.percentile(x, q, (0, 2), keepdims=True), xp.nanpercentile(x, q), xp.quantile(x, 1)

    rig.agrees(both, rig.data((6, 5, 8), dtype), tolerance=1e-5)


def test_a_result_goes_to_out_and_the_input_stays(rig):
    def script(xp, x, out):
        assert xp.median(x, 0, out) is out
        xp.quantile(x, 0.5, 1, method="lower")[...] = 0
        return x, out

    rig.agrees(script, rig.data((4, 3)), rig.data(3))


@pytest.mark.parametrize("options", [{"q": 1.5}, {"q": np.nan}, {"q": 0.5, "method": "best"}])
def test_bad_quantiles_are_refused(rig, options):
    with pytest.raises(ValueError, match=r"range|method"):
        xp.quantile(rig.put(rig.data(4)), **options)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "max", "min"])
def test_reductions_skip_nans(rig, name):
    def each_axis(xp, x):
        return [getattr(xp, f"nan{name}")(x / 8, axis, keepdims=axis == 0) for axis in AXES]

    rig.agrees(each_axis, with_holes(rig), tolerance=1e-5)


def test_other_functions_skip_nans(rig):
    x = with_holes(rig)
    rig.agrees(lambda xp, x: (xp.nancumsum(x), xp.nancumprod(x, 1), xp.nanargmax(x, 0)), x)
    rig.agrees(lambda xp, x: (xp.nanvar(x, 2, ddof=5), xp.nanargmin(x)), x, tolerance=1e-5)
    rig.agrees(lambda xp, x: xp.nanstd(x, 1), with_holes(rig, np.complex64), tolerance=1e-5)
    with pytest.raises(ValueError, match="All-NaN"):
        xp.nanargmin(rig.put(x), 2)


@pytest.mark.parametrize("name", ["general", "gpu"])
def test_running_extremes_keep_a_nan(variant, name):
    rig = variant(name)
    x = rig.random.standard_normal((3, 5000), np.float32).cumsum(1)
    x[1, 3000] = np.nan
    rig.agrees(lambda xp, x: (xp.maximum.accumulate(x, 1), xp.minimum.accumulate(x)), x)


def test_running_truths(rig):
    names = "logical_and", "logical_or", "logical_xor"
    rig.agrees(lambda xp, x: [getattr(xp, f).accumulate(x, 1) for f in names], rig.data((9, 600)))
