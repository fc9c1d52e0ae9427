import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clsize
from clsize import ops
from clsize.device.description import quirks_of
from clsize.model import Quirk

NAMES = ["sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "std", "any", "all"]
nan, inf = np.nan, np.inf


def f32(values):
    return np.array(values, np.float32)


@pytest.mark.parametrize("name", [*NAMES, "cumsum", "cumprod"])
@settings(max_examples=60)
@given(data=st.data())
def test_any_view_and_axes(rig, name, data):
    shape = data.draw(hnp.array_shapes(min_dims=0, max_dims=3, max_side=6))
    x = rig.data(shape).transpose(data.draw(st.permutations(range(len(shape)))))
    x = x[(*(slice(None, None, data.draw(st.sampled_from([1, -1, 2]))) for _ in shape), ...)]
    axes = st.none() | st.integers(-x.ndim, x.ndim - 1) if x.ndim else st.none()
    if name in NAMES and not name.startswith("arg"):
        axes |= hnp.valid_tuple_axes(x.ndim)
    options = {"keepdims": data.draw(st.booleans())} if name in NAMES else {}
    rig.agrees(name, x, axis=data.draw(axes), device=data.draw(st.booleans()), **options)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("sum", dtype) for dtype in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "c8"]],
        *[("prod", dtype) for dtype in ["i2", "f8", "c16"]],
        *[("max", dtype) for dtype in ["?", "i1", "u8", "c8"]],
        *[("argmin", dtype) for dtype in ["?", "u2", "i8", "c8"]],
        *[("mean", dtype) for dtype in ["?", "i8"]],
        *[("var", dtype) for dtype in ["u1", "c8"]],
        *[("cumsum", dtype) for dtype in ["i1", "c8"]],
        ("cumprod", "i4"),
        ("all", "c8"),
    ],
)
def test_types_promote_and_wrap_as_in_numpy(rig, name, dtype):
    rig.agrees(name, rig.data((9, 301), dtype), axis=1)


def test_dtype_is_the_type_computed_in(rig):
    x = rig.data(500, np.int32)
    rig.agrees("sum", x, dtype=np.int8)
    rig.agrees("mean", x >> 16, dtype=np.int32)
    rig.agrees("sum", f32([1.9, -2.9, 3.9]), dtype=np.int32)


def test_a_wider_out_widens_the_sum(rig):
    rig.need(np.float64)
    out = np.empty(())
    assert ops.sum(f32([2**24, 1, 1, 1]), out=out, queue=rig.queue) is out
    assert out == 2**24 + 3


@pytest.mark.parametrize("count", [4097, 2**25])
def test_sums_of_ones_are_exact(rig, count):
    assert ops.sum(np.ones(count, np.float32), queue=rig.queue) == count


@pytest.mark.parametrize(("shape", "axis"), [((2**22,), 0), ((2**17, 32), 0), ((2**20, 3), 0)])
def test_float32_sums_are_as_accurate_as_pairwise_and_repeat(rig, shape, axis):
    for x in (np.full(shape, 0.1, np.float32), rig.random.random(shape, np.float32)):
        exact, on_device = x.sum(axis, np.float64), rig.put(x)
        first, *others = (ops.sum(on_device, axis).get() for _ in range(5))
        np.testing.assert_allclose(first, exact, rtol=2 * np.finfo(np.float32).eps)
        assert all(first.tobytes() == other.tobytes() for other in others)


def test_a_long_running_sum_is_accurate_and_repeats(rig):
    x = rig.random.random(2**23 + 5, np.float32)
    on_device = rig.put(x)
    first, *others = (ops.cumsum(on_device).get() for _ in range(4))
    np.testing.assert_allclose(first, x.cumsum(dtype=np.float64), rtol=1e-6)
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("shape", [(3, 5), (2, 3000)])
def test_variance_far_from_zero(rig, shape):
    x = f32(1e6 + rig.random.normal(size=shape))
    np.testing.assert_allclose(rig.run("var", x, axis=1), x.var(1, np.float64), rtol=1e-6)
    for option in ("ddof", "correction"):
        result = rig.run("var", x, axis=1, **{option: 1})
        np.testing.assert_allclose(result, x.var(1, np.float64, ddof=1), rtol=1e-6)


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin", "sum", "var", "cumsum", "any"])
def test_nan_infinities_and_ties(rig, name):
    for values in ([nan] * 10, [1, nan], [inf, 1], [-inf] * 3, [inf] * 3, [inf, -inf], [inf]):
        rig.agrees(name, f32(values))
    x = rig.random.integers(-2, 3, (40, 700)).astype(np.float32)
    for row in x[4:]:
        row[rig.random.integers(700, size=2)] = rig.random.choice([nan, inf, -inf], 2)
    x[0], x[1] = -inf, inf
    rig.agrees(name, x, axis=1)


def test_ties_go_to_the_first_in_c_order_whatever_the_layout(rig):
    x = np.zeros((5, 6), np.float32, order="F")
    x[3, 0] = x[1, 4] = 1
    assert rig.run("argmax", x) == 10
    assert rig.run("argmax", x[::-1]) == 6


def test_only_the_final_product_can_overflow(rig):
    assert rig.run("prod", np.arange(1000, dtype=np.float32)) == 0
    assert not rig.run("cumprod", np.arange(5000, dtype=np.float32)).any()
    assert rig.run("prod", f32([2.0**100] * 3 + [2.0**-100] * 3)) == 1
    for values in ([3e38, 2], [1e-30, -1e-30], [inf, 0], [inf, -2], [nan, 0]):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(rig.run("prod", f32(values)), f32(values).prod())


@pytest.mark.parametrize("device", [False, True])
def test_empty_arrays(rig, device):
    for shape, axis in [((0,), None), ((0, 3), 0), ((0, 3), 1), ((2, 0, 2), 1)]:
        for name in ("sum", "prod", "any", "all", "cumsum"):
            rig.agrees(name, np.empty(shape, np.float32), axis=axis, device=device)
    rig.agrees("max", np.empty((0, 3), np.float32), axis=1, device=device)
    for name in ("mean", "var"):
        with pytest.warns(RuntimeWarning, match="of 0 elements"):
            assert np.isnan(rig.run(name, f32([]), device=device))
    for name in ("min", "max", "argmin", "argmax"):
        with pytest.raises(ValueError, match=f"no {name} of no elements"):
            rig.run(name, f32([]), device=device)


@pytest.mark.parametrize("name", ["sum", "mean"])
def test_negative_zeros_add_up_to_zero(rig, name):
    if Quirk.ENDS_LONG_LOOPS in quirks_of(rig.queue.device):
        pytest.skip("llvmpipe ignores the sign of zero")
    assert not np.signbit(rig.run(name, f32([-0.0] * 3)))


@pytest.mark.parametrize(("good", "bad"), [(1, 1.0), (1, True), ((1,), (1.0,))])
def test_a_bad_axis_is_refused_after_an_equal_good_one(rig, good, bad):
    x = rig.put(np.ones((2, 3), np.float32))
    ops.sum(x, good)
    with pytest.raises(TypeError, match="axis must be"):
        ops.sum(x, bad)


def test_a_list_of_device_arrays_is_refused(rig):
    with pytest.raises(TypeError, match="list of device arrays"):
        ops.sum([rig.put(f32([1, 2]))] * 2)


def test_a_warning_points_at_the_caller(rig):
    with pytest.warns(RuntimeWarning, match="ddof=1") as caught:
        ops.var(f32([1]), ddof=1, queue=rig.queue)
    assert caught[0].filename == __file__


def test_host_results_are_numpy_scalars(rig):
    total = ops.sum([[1, 2], [3, 4]], queue=rig.queue)
    assert type(total) is np.int64 and total == 10


@pytest.mark.parametrize(
    ("shape1", "shape2", "axis"),
    [((7,), (7,), -1), ((5, 1, 7), (4, 7), -1), ((7, 5), (7,), 0), ((7, 4), (7, 3, 1), 0)],
)
def test_vecdot_conjugates_and_broadcasts(rig, shape1, shape2, axis):
    x1, x2 = rig.data(shape1, np.complex64), rig.data(shape2, np.complex64)
    rig.agrees("vecdot", x1, x2, axis=axis)
    rig.agrees("vecdot", x1, x2, axis=axis, device=False)


def test_vecdot_keeps_small_integers(rig):
    rig.agrees("vecdot", rig.data((9, 301), np.int8), rig.data(301, np.int8), keepdims=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ops.sum(x, 2), np.exceptions.AxisError, "axis 2 is out of bounds"),
        (lambda x: ops.sum(x, (0, -2)), ValueError, "twice"),
        (lambda x: ops.sum(x, [0]), TypeError, "axis must be"),
        (lambda x: ops.sum(x, 1.0), TypeError, "axis must be"),
        (lambda x: ops.argmax(x, (0,)), TypeError, "None or a whole number"),
        (lambda x: ops.cumsum(x, (0,)), TypeError, "None or a whole number"),
        (lambda x: ops.sum(x.astype(np.float16)), TypeError, "float16"),
        (lambda x: ops.sum(["a"]), TypeError, "U1"),
        (lambda x: ops.sum([[1], [1, 2]]), ValueError, "not an array"),
        (lambda x: ops.sum(np.ma.masked_less(x, 0)), TypeError, "masked"),
        (lambda x: ops.sum(x, dtype="nonsense"), TypeError, "NumPy type"),
        (lambda x: ops.sum(x * 1j, dtype="f4"), TypeError, "imaginary"),
        (lambda x: ops.sum(x, 0, out=np.empty(2, "f4")), ValueError, r"shape \(2,\)"),
        (lambda x: ops.sum(x, 0, out=[0, 0, 0]), TypeError, "out must be"),
        (lambda x: ops.sum(x, 0, out=np.broadcast_to(x[0], 3)), ValueError, "read-only"),
        (lambda x: ops.argmax(x, 0, out=np.empty(3, "f4")), TypeError, "index"),
        (lambda x: ops.var(x, dtype=int), TypeError, "float dtype"),
        (lambda x: ops.var(x, ddof="1"), TypeError, "ddof"),
        (lambda x: ops.var(x, ddof=1, correction=1), ValueError, "not both"),
        (lambda x: ops.vecdot(x, x.T), ValueError, "differ on axis -1"),
        (lambda x: ops.sum(x, strategy="fastest"), ValueError, "unknown strategy"),
        (lambda x: ops.sum(x, queue="gpu"), TypeError, "CommandQueue"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(np.ones((2, 3), np.float32))
    assert isinstance(caught.value, clsize.Error)
