"""Element-wise functions against NumPy, and against extended precision."""

import operator

import numpy as np
import pytest

import clsize
import clsize.array as xp
from clsize.ops import functions

# OpenCL's bounds, in units of the last place. Other functions are exact or correctly rounded.
BOUNDS = {"pow": 16, "atan2": 6, "log1p": 2}
BOUNDS |= dict.fromkeys(["exp", "expm1", "log", "log2", "log10"], 3)
BOUNDS |= dict.fromkeys(
    ["sin", "cos", "asin", "acos", "sinh", "cosh", "asinh", "acosh", "hypot"], 4
)
BOUNDS |= dict.fromkeys(["tan", "atan", "tanh", "atanh"], 5)
UFUNCS = sorted(functions.NAMES - {"identity", "axpy", "where", "clip"})
exhaustive = pytest.mark.exhaustive


def names_for(dtype):
    return [name for name in UFUNCS if functions.group_of(name, np.dtype(dtype))]


def special(dtype):
    if np.dtype(dtype).kind == "b":
        return np.array([False, True])
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100, -1, -2, -3, -100]).astype(dtype)
        return np.append(small, np.array([limits.min, limits.max, limits.max - 1], dtype))
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 1.5, 2, 3, 30, 100, limits.max]
    return np.array([*sizes, *np.negative(sizes), np.inf, -np.inf, np.nan], dtype)


def sample(rng, dtype, count):
    """Any bits, each function's interesting ranges, and numbers near the roots of sin and cos."""
    bits = rng.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    if np.dtype(dtype).kind != "f":
        return bits if np.dtype(dtype).kind != "b" else bits.view(np.uint8) > 127
    ranges = [
        rng.uniform(-size, size, count) for size in (1, 10, 1.1 * np.log(np.finfo(dtype).max))
    ]
    near_one = 1 + rng.normal(size=count) * 10 ** rng.uniform(-8, 0, count)
    roots = rng.integers(-80_000, 80_000, count) * np.pi / 2
    return rng.permutation(np.concatenate([bits, *ranges, near_one, roots]).astype(dtype))


def inputs_for(name, dtype, rng, count=2000):
    grid = np.meshgrid(*[special(dtype)] * functions.ufunc_of(name).nin)
    with np.errstate(all="ignore"):
        inputs = [np.concatenate([each.ravel(), sample(rng, dtype, count)]) for each in grid]
        if name == "pow" and inputs[0].dtype.kind == "i":
            inputs[1] &= 127  # NumPy refuses negative powers
        elif name == "pow" and inputs[0].dtype.kind == "f":  # results all over the range
            logs = rng.uniform(-1, 1, count) * np.log(np.finfo(dtype).max)
            inputs[1][-count:] = logs / np.log(abs(inputs[0][-count:]))
    return inputs


def check_real(rig, name, dtype):
    inputs = inputs_for(name, dtype, rig.random)
    found = np.asarray(getattr(xp, name)(*map(rig.put, inputs)))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*inputs)
        assert found.dtype == expected.dtype, name
        if name == "logaddexp":  # its result cancels near 0, in NumPy too
            return np.testing.assert_allclose(found, expected, *[4 * np.finfo(dtype).eps] * 2)
        if name == "floor_divide" and found.dtype.kind == "f":  # the standard's infinities
            expected = np.where(np.isinf(inputs).any(0), inputs[0] / inputs[1], expected)
        if name == "reciprocal" and found.dtype.kind != "f":  # NumPy's 1 / 0 on x86-64
            expected[inputs[0] == 0] = np.iinfo(dtype).min if found.itemsize >= 4 else 0
        if name in BOUNDS and found.dtype.kind == "f":
            exact = getattr(np, name)(*[x.astype(np.longdouble) for x in inputs])
            expected = exact.astype(dtype)
            unit = np.spacing(np.minimum(abs(expected), np.finfo(dtype).max / 2))
            is_near = (abs(found - exact) <= BOUNDS[name] * unit) & (expected != 0)
            expected = np.where(is_near, found, expected)
    np.testing.assert_array_equal(found, expected, name)
    if found.dtype.kind == "f" and name not in ("maximum", "minimum"):
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(found[zeros]), np.signbit(expected[zeros]), name)


@pytest.mark.parametrize(
    "dtype",
    [*"?fdiqB", *(pytest.param(code, marks=exhaustive) for code in "bhHIQ")],
)
def test_every_function_of_a_real_type(variant, dtype):
    rig = variant("general")
    for name in names_for(dtype):
        check_real(rig, name, dtype)


def check_complex(rig, name, dtype):
    """Each part is close to the exact one, measured against the larger."""
    part = np.finfo(dtype).dtype
    inputs = []
    for _ in range(functions.ufunc_of(name).nin):
        z = np.empty(len(special(part)) ** 2 + 2000, dtype)
        grid = np.meshgrid(special(part), special(part))
        z.real, z.imag = (np.append(each, rig.random.normal(0, 3, 2000)) for each in grid)
        inputs.append(z)
    # C99 gives no special values for these, and NumPy's formulas make their own.
    if name in "pow divide reciprocal multiply square sign expm1 log1p".split():  # noqa: SIM905
        inputs = [z[-2000:] for z in inputs]
    found = np.asarray(getattr(xp, name)(*map(rig.put, inputs)))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*[z.astype(np.clongdouble) for z in inputs]).astype(
            found.dtype
        )
        if found.dtype.kind == "b":
            return np.testing.assert_array_equal(found, expected, name)
        parts = np.stack([found.real, found.imag]), np.stack([expected.real, expected.imag])
        if name in ("sin", "sinh"):  # C99 leaves the sign of an infinity beside a NaN open
            parts = [np.where(np.isnan(each).any(0), abs(each), each) for each in parts]
        scale = np.nan_to_num(abs(parts[1]), posinf=0).max(0) * (200 if name == "pow" else 10)
        is_near = abs(parts[0] - parts[1]) <= scale * np.finfo(dtype).eps + np.finfo(dtype).tiny
    np.testing.assert_array_equal(parts[0], np.where(is_near, *parts), name)


@pytest.mark.parametrize("dtype", ["F", pytest.param("D", marks=exhaustive)])
def test_every_function_of_a_complex_type(variant, dtype):
    rig = variant("general")
    for name in names_for(dtype):
        check_complex(rig, name, dtype)


SAMPLE = {("pow", "f"), ("less", "d"), ("floor_divide", "i"), ("abs", "F"), ("acos", "F")}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        pytest.param(name, dtype, marks=() if (name, dtype) in SAMPLE else exhaustive)
        for dtype in "?fdiBF"
        for name in names_for(dtype)
    ],
)
def test_the_kernels_of_a_gpu(variant, name, dtype):
    (check_complex if dtype == "F" else check_real)(variant("gpu"), name, dtype)


@pytest.mark.parametrize(("name", "dtype"), [("sin", "f"), ("log", "d"), ("remainder", "i")])
def test_a_large_array_gets_the_bits_of_a_small_one(variant, name, dtype):
    inputs = inputs_for(name, dtype, np.random.default_rng(0))
    general, specialised = (
        np.asarray(getattr(xp, name)(*map(variant(kind).put, inputs)))
        for kind in ("general", "specialised")
    )
    np.testing.assert_array_equal(general, specialised)


@pytest.mark.parametrize("dtype", "fd")
def test_a_power_does_not_depend_on_its_neighbours(variant, dtype):
    """A vector with no special lane takes a shorter path."""
    rig = variant("general")
    x, y = inputs_for("pow", dtype, rig.random)
    with np.errstate(all="ignore"):
        order = np.argsort(np.where(x > 0, abs(y * np.log(x)), np.inf))
    mixed, sorted_out = (rig.put(x[key]) ** rig.put(y[key]) for key in (..., order))
    np.testing.assert_array_equal(np.asarray(mixed)[order], sorted_out)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_whole_powers_keep_special_values(rig, dtype):
    bases = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 0.3, -1.7, 1e30, -1e-30], dtype)
    powers = np.arange(-9, 10, dtype=dtype)[:, None]
    with np.errstate(all="ignore"):
        found, expected = np.asarray(rig.put(bases) ** rig.put(powers)), bases**powers
    np.testing.assert_allclose(found, expected, 8 * np.finfo(dtype).eps)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[is_number]), np.signbit(expected[is_number]))


def test_whole_powers_and_logarithms_are_exact(variant):
    rig = variant("general")
    bases, powers = np.arange(1.0, 13)[:, None], np.arange(7.0)
    rig.agrees(lambda xp, x, y: x**y, bases, powers)
    rig.agrees(lambda xp, x: xp.log10(x), 10 ** np.arange(16.0))
    rig.agrees(lambda xp, x: xp.log2(x), np.float32(2 ** np.arange(-140.0, 127)))


@pytest.mark.parametrize("name", ["add", "truediv", "pow", "lt", "eq"])
def test_promotion(rig, name):
    apply = getattr(operator, name)
    arrays = [abs(rig.data(5, dtype)) + np.ones(5, dtype) for dtype in "Bif"]
    for x in arrays:
        for y in (*arrays, 2, 2.5, True, np.float32(3), np.int64(2)):
            rig.agrees(lambda xp, x, y: (apply(x, y), apply(y, x)), x, y, tolerance=1e-6)


def test_integers_compare_exactly(rig):
    signed, unsigned = np.int64([-1, 2**63 - 1, 5, 0]), np.uint64([2**64 - 1, 2**63, 5, 1])
    rig.agrees(lambda xp, x, y: (x < y, x == y, y <= x), signed, unsigned)
    for number in (7, 300, -1, 8):
        rig.agrees(lambda xp, x, n: (x < n, x != n, n >= x), np.uint8([0, 7, 255]), number)


def test_a_replay_takes_new_numbers(rig):
    x = rig.data(40)
    for a, b in [(1.0, 2.0), (-3.0, 0.5), (0, 4)]:
        rig.agrees(lambda xp, x, a, b: (xp.clip(x, a, b), xp.where(x > a, a, x), b - x), x, a, b)
    for truth in (True, False):
        rig.agrees(lambda xp, x, truth: xp.where(truth, x, 1.0), x, truth)


def test_in_place_operators_allow_overlap(rig):
    def update(xp, x):
        x += x.T
        x[1:] *= x[:-1]
        x[:, 0] -= 3
        x @= xp.ones_like(x)
        return x

    rig.agrees(update, rig.data((6, 6)))


@pytest.mark.parametrize(
    ("error", "text", "call"),
    [
        (ValueError, "broadcast", lambda x: x + x[:2]),
        (ValueError, "shape", lambda x: operator.iadd(x, x[:, None])),
        (ValueError, "broadcast view", lambda x: operator.iadd(xp.broadcast_to(x, (2, 3)), 1)),
        (ValueError, "negative", lambda x: x**-1),
        (TypeError, "cannot hold", lambda x: operator.imul(x, np.float32(0.5))),
        (TypeError, "bitwise_and", lambda x: x.astype(xp.float32) & 1),
        (TypeError, "complex64", lambda x: x.astype(xp.complex64) < 1),
        (OverflowError, "does not fit", lambda x: x + 2**40),
        (ValueError, "context", lambda x: x + xp.asarray(x, device=clsize.create_queue())),
    ],
)
def test_errors(rig, error, text, call):
    x = rig.put(np.int32([1, 2, 3]))
    x + 1  # a replay must not hide an error
    with pytest.raises(error, match=text) as raised:
        call(x)
    assert isinstance(raised.value, clsize.Error)


def test_without_float64_the_default_is_float32(variant):
    queue = variant("single").queue
    whole = xp.arange(1, 5, device=queue)
    made = xp.zeros(2, device=queue), xp.asarray([0.5], device=queue)
    made += xp.linspace(0, 1, device=queue), whole / 2, whole * np.float64(2), xp.sqrt(whole)
    assert {x.dtype for x in (*made, whole.mean(), xp.concat([whole, made[0]]))} == {np.dtype("f")}
    assert "float64" not in xp.__array_namespace_info__().dtypes(device=queue)
    with pytest.raises(TypeError, match="double precision"):
        xp.asarray(np.ones(2), device=queue)
