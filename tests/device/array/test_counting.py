"""Histograms and `ufunc.at` against NumPy's, with a CPU's kernels and a GPU's."""

import numpy as np
import pytest

import clsize.array as xp


@pytest.fixture(params=["general", "gpu"])
def either(variant, request):
    return variant(request.param)


def test_bincount(either):
    bins, weights = either.random.integers(0, 80, 3000) ** 2, either.data(3000)
    either.agrees(lambda xp, i, w: (xp.bincount(i), xp.bincount(i, w, 7000)), bins, weights)
    either.agrees(lambda xp, i: (xp.bincount(i[:0], minlength=2), xp.bincount(i[5:9])), bins)


@pytest.mark.parametrize(
    "options",
    [{}, {"bins": 7, "range": (-3, 4)}, {"bins": [-5, 0, 0, 2.5, 9]}, {"bins": 3, "density": True}],
    ids=str,
)
def test_histogram(rig, options):
    x, weights = rig.data((2, 30, 10))
    rig.agrees(lambda xp, x: xp.histogram(x, **options), x, tolerance=1e-6)
    rig.agrees(lambda xp, x, w: xp.histogram(x, weights=w, **options), x, weights, tolerance=1e-6)


def test_histograms_of_several_coordinates(rig):
    def script(xp, x):
        counts, edges = xp.histogramdd(x, (2, 3, [-4, 0, 9]), density=True)
        return counts, *edges, *xp.histogram2d(x[:, 0], x[:, 1], [-9, 1, 5], weights=x[:, 2])

    rig.agrees(script, rig.data((200, 3)), tolerance=1e-6)


def test_nans_are_outside_every_bin(rig):
    x = np.float32([np.nan, 1, np.inf, 2, -np.inf])
    rig.agrees(lambda xp, x: xp.histogram(x, 2, (0, 2)), x)
    rig.agrees(lambda xp, x: xp.histogram(x, np.float32([-np.inf, 2, np.inf])), x)
    rig.agrees(lambda xp, x: xp.histogram(x, np.uint8([1, 9, 255])), np.uint8([0, 9, 255]))
    for bins in ([0, 1, 2], [2, 1, 1, 0], [], [1]):
        rig.agrees(lambda xp, x, b: (xp.digitize(x, b), xp.digitize(x, b, True)), x, bins)


def test_edges_keep_their_digits_without_float64(variant):
    x = np.float32([0.1, 0.3, 0.7])
    variant("single").agrees(lambda xp, x: xp.histogram(x, [0.1, 0.3, 0.5, 0.7])[0], x)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x: xp.histogram(x * np.nan), "not finite"),
        (lambda x: xp.histogram(x, [2, 1]), "monotonically"),
        (lambda x: xp.histogram(x, weights=x[1:]), "weights has shape"),
        (lambda x: xp.digitize(x, [0, 2, 1]), "monotonically"),
        (lambda x: xp.bincount(x.astype(int) - 20), "negative"),
    ],
)
def test_bad_bins_are_refused(rig, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(rig.put(rig.data(5)))


def at(name, key):
    def script(xp, x, indices, values):
        view = x[::-1, 1:]
        getattr(xp, name).at(view, key(indices), values)
        return x

    return script


@pytest.mark.parametrize(
    ("key", "shape"),
    [
        (lambda i: i, (700, 4, 3)),
        (lambda i: (slice(None), i, slice(1, 3)), (700, 1)),
        (lambda i: (i[:, None], 2, i[:5] % 3), (5,)),
        (lambda i: (i[:6] > 0, ...), ()),
        (lambda i: (1, slice(2)), (3,)),
        (lambda i: i[:0], ()),
    ],
)
def test_each_repeat_of_an_index_counts(either, key, shape):
    indices = either.random.integers(-4, 4, 700)
    either.agrees(at("add", key), either.data((6, 5, 3)), indices, either.data(shape))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("subtract", "c8"), ("multiply", "i2"), ("maximum", "f4"), ("logical_xor", "?")],
)
def test_other_functions_at(either, name, dtype):
    indices, values = either.random.integers(0, 6, 40), either.data((40, 1), dtype)
    either.agrees(at(name, lambda i: i), either.data((6, 3), dtype), indices, values)


def test_sums_at_have_the_same_bits_at_every_run(either):
    indices, values = either.random.integers(0, 3, 9000), either.random.random(9000, np.float32)
    sums = [either.put(np.zeros(3, np.float32)) for _ in range(3)]
    for each in sums:
        xp.add.at(each, indices, values)
    assert len({np.asarray(each).tobytes() for each in sums}) == 1
    np.testing.assert_allclose(np.asarray(sums[0]), np.bincount(indices, values), 1e-5)


def test_values_are_read_before_any_is_written_and_indices_are_checked_first(either):
    either.agrees(lambda xp, x: xp.add.at(x, [1, 2, 3, 3], x) or x, either.data(4))
    x = either.put(np.zeros(4, np.float32))
    with pytest.raises(IndexError, match="out of bounds"):
        xp.add.at(x, either.put(np.array([0, 4])), 1)
    assert not x.any()
