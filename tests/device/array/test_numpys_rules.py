"""Short scripts in which a value, a type or an error hangs on one of NumPy's finer rules."""

import warnings
from unittest import mock

import numpy as np
import pytest

import clsize.array as xp

SCALARS = [
    "t = f.min(); r = [t]; t += 0.5; r.append(t); t *= 2; r.append(t)",
    "t = i.sum(); t += 0.5; r = t",
    "t = f[1]; u = t; t -= 1; f[1] = 9; r = [t, u]",
    "z = np.asarray(f.sum()); u = z; z += 1; r = u",
    "t = f.sum(); z = np.asarray(t); z += 1; r = [t, z]",
    "z = np.zeros((), 'f'); u = z; z += 1; r = u",
    "z = f[1, ...]; z += 1; r = f",
    "z = np.where(f[0] > 0, f[0], f[1]); u = z; z += 1; r = u",
    "t = f[[1]].reshape(())[()]; u = t; t += 1; r = u",
    "t = np.take(f, 1); u = t; t += 1; r = u",
    "t = f.sum().astype('i'); u = t; t += 1; r = u",
    "t = f.sum(); v = t.reshape(1); w = t[None]; v += 1; w += 2; r = [t, v, w]",
    "t = np.searchsorted(i, 1); u = t; t += 1; r = u",
    "import pickle; t = pickle.loads(pickle.dumps(f[0])); u = t; t += 1; r = u",
    "r = [round(f[0]), round(f[0] * 3, -1), m.sum(i[1])]",
    "t = f.sum(); t[...] = 1",
    "t = f.sum(); np.add(t, t, out=t)",
    "row = m[np.argmax(m[:, 0])]; row /= 4; r = m",
    "m[m[:, 0].argmin()][1] = 7; m[:, i[1]] *= 2; r = m",
    "row = m[np.asarray(1)]; row /= 4; r = m",
    "r = m[i.max() + 5]",
    "r = np.asarray({i[1]: 5}[1] + {1: 6}[i[1]])",
    "hash(f)",
    "r = np.asarray([0, 1] * i[2] + i[2] * [3])",
    "r = []\nfor t in f: t += 1; r.append(t)\nr.append(f)",
]
VIEWS = [
    "np.broadcast_to(f, (2, 3))[0, 0] = 1",
    "v = np.broadcast_to(f, (1, 3))[0]; v += 1",
    "m.diagonal()[0] = 1",
    "np.diag(m).fill(0)",
    "np.negative(f[:2], out=m.diagonal())",
    "m.diagonal()[[0]] = 1",
    "f.imag[0] = 1",
    "v = m.diagonal().copy(); v[0] = 5; r = [v, m]",
    "v = f.conj(); v[0] = 5; r = f",
    "v = np.conj(f); v[0] = 5; r = f",
    "a = np.asarray(fortran); a.ravel()[1] = 9; a.T.ravel()[1] = 8; r = a",
    "a = np.copy(m.T); a.reshape(-1)[1] = 9; r = a",
    "a = m.T.copy(); a.reshape(-1)[1] = 9; r = a",
    "a = np.zeros_like(m.T); a.ravel()[1] = 9; r = a",
    "a = np.concatenate([m.T, m.T]); a.ravel()[1] = 9; r = a",
    "a = np.stack([m.T, m.T]); a.ravel()[1] = 9; r = a",
    "r = np.stack([m.T, m.T], 1).strides + m.T.imag.strides",
    "a = np.roll(m.T, 1, 0); a.ravel()[1] = 9; r = a",
    "a = np.tile(m.T, 1); a.ravel()[1] = 9; r = a",
    "a = np.linalg.norm(np.stack([m * 0] * 2).T, None, 2); a.ravel()[1] = 9; r = a",
    "a = np.einsum('i,ij->j', f[:1], m[:1, :1]); a += 1; r = a",
    "z = f[0, ...]; v = np.flip(z); v += 1; r = f",
    "r = np.ascontiguousarray(f[0])",
]
ASSIGNMENTS = [
    *(
        f"b[{key}] = {value}; r = b"
        for key in ("0", ":", "[0]", "b == 0")
        for value in ("300", "300.5", "-1.5", "np.nan", "np.inf", "np.int64(300)", "i.sum() + 300")
    ),
    "u = b.astype('B'); u[0] = numpy.int64(-3); u[1:] = f[1]; r = u",
    "b[numpy.array(0)] = f[0] * 1e3",
    "h = numpy.zeros(3, 'f'); g = h; h += f; r = g",
    "h = numpy.zeros(3, 'i'); h += f",
    "b[:] = [1, 2, 300]",
    "m[i[:0], [[99], [0]]] = 1; r = [m, m[i[:0], i[:1] + 99], m[m[:, 0] > 1e9, [99]]]",
    "r = m[i[:0], np.array(99)]",
    "r = 300 ** (b - 9)",
    "b[:] = [1, 2, i[0] + 300]",
    *(
        f"b[[2, 0]] = [{x}, i[0]]; r = b"
        for x in ("f[0] * np.inf", "f[0] * np.nan", "300.5", "2.5")
    ),
    "c = b[None]; c[numpy.array(0), 1:] = f[0] * 1e3",
    "c = b[None]; c[np.array(0), 1:] = f[0]; r = b",
    "c = b[None]; c[np.array(1), 1:] = 1",
    "b[:] = range(3); r = b",
    "b[:] = [i[2], 5, f[0]]; r = b",
    "b[:] = i + 300; r = b",
    "f[0] = [1]",
    "f[0] = f[:1]",
    "f[:] = [[1, 2, 3]]",
    "f[:] = m[:1]; r = f",
    "f[f > -9] = m[:1]",
    "b.fill(300)",
    "r = b[:0] + 300",
    "r = np.full(2, 300, 'b')",
    "r = np.full(2, 300.5, 'b')",
    "r = np.asarray([i[0], 300], 'b')",
    "r = np.asarray([i[2] + 300], 'b')",
    "k = np.arange(500) * 7 % 3; f[k] = np.arange(500); r = f",
    "k = np.arange(40) % 2; m[k, k[::-1]] = np.arange(40); m[k[:5], 2:] = m[k[1:6], :1]; r = m",
]
CONVERSIONS = [
    "r = [i == range(3), range(3) < i, b + range(3), b * (1, 2, 3), [f[0], 1, 2] - f]",
    "r = [f == None, f != None, f == 'a']",
    "r = np.logical_and(f, 2**63)",
    "r = [np.logical_or(f, 2**63 - 1), np.where(2**63, f, 0)]",
    "r = f > 0; r[0] = 2**64; r[1:] = 2**63; r[[1]] = 2**63; r[r] = 2**63; r.fill(2**63)",
    "r = [(-f) ** 0.5, (f * -np.inf) ** 0.5]",
    "r = numpy.multiply(f, 2.5, dtype=int)",
    "r = numpy.add(b, 100, dtype='h')",
    "r = numpy.less(f, 2, dtype=bool)",
    "r = [np.round(b * 50 + 15, -1), np.round(i + (2**40 + 49), -2), np.round(-5 * i, -1)]",
    "r = [np.isclose(f, 1e30), np.isclose(f, 1.5 + 1e-9, 0, 0), np.isclose(i + 2**26, 2**26, 0)]",
    "r = [np.tril(f), (i > 0) ** 2]",
    "k = i + 2**24; r = [k == 2.0**24, k > 2**24 + 0.5, 2**24 + 1.0 <= k, k < np.nan, k < 1e30]",
    "k = i + 2**24; r = [k == k.astype('f'), k.astype('f') < k, i >= f]",
    "r = [np.arange(250, 260, dtype='B'), np.arange(5, -5, -3), np.arange(0.5, 4, 1.5, 'i')]",
    "r = np.arange(255, 260, dtype='B')",
    "r = np.arange(0, 1, 0)",
    "r = [np.arange(1, 2, 0.1, 'f'), np.arange(-0.3, 7, 0.7, 'f'), np.arange(i[2])]",
    "r = np.linspace(2**30, 2**30 + 8, 5, dtype='i')",
    "r = [np.linspace(f[0], 3, 7), np.linspace(f, f[::-1], 4)]",
]
DOUBLES = [
    "r = [numpy.rint(i), np.finfo(float).eps * f]",
    "r = [np.arange(1, 2, 0.1), np.arange(1e9, 1e9 + 1, 0.1), np.arange(np.float32(0.1), 1, 0.2)]",
    "r = [np.linspace(0.1, 7, 30), np.linspace(1, 2j, 3, False), np.linspace(-5, 5, 4, dtype=int)]",
]


def outcome(script, namespace, put):
    names = {
        "np": namespace,
        "numpy": np,
        "f": put(np.float32([1.5, -2, 0])),
        "i": put(np.arange(3)),
        "b": put(np.zeros(3, np.int8)),
        "m": put(np.float32([[1, 2, 3], [8, 4, 6]])),
        "fortran": np.ones((2, 3), np.float32, "F"),
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(script, names)
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        return error
    return [np.asarray(x) for x in (names["r"] if type(names["r"]) is list else [names["r"]])]


def check(script, rig):
    expected = outcome(script, np, np.copy)
    for _ in range(2):  # the second time, everything is cached
        with mock.patch("clsize.array.devices.default_queue", lambda: rig.queue):
            found = outcome(script, xp, rig.put)
        if isinstance(expected, Exception):
            kind = next(x for x in type(expected).__mro__ if x.__module__ == "builtins")
            assert isinstance(found, kind), (script, found)
            continue
        assert not isinstance(found, Exception), (script, found)
        for own, each in zip(found, expected, strict=True):
            is_narrowed = (own.dtype, each.dtype) == ("f", "d") and not rig.has_float64
            each = each.astype("f") if is_narrowed else each
            np.testing.assert_array_equal(own, each, script, strict=True)


@pytest.mark.parametrize("script", [*SCALARS, *VIEWS, *ASSIGNMENTS, *CONVERSIONS, *DOUBLES])
def test_the_outcome_is_numpys(rig, script):
    if script in DOUBLES:
        rig.need(float)
    check(script, rig)


@pytest.mark.parametrize("script", CONVERSIONS)
def test_integers_keep_their_digits_without_float64(variant, script):
    check(script, variant("single"))


def test_the_last_of_repeated_indices_stays_on_a_gpu(variant):
    for script in ASSIGNMENTS[-2:]:
        check(script, variant("gpu"))


def test_a_result_that_numpy_gives_in_float16_is_refused(rig):
    with pytest.raises(TypeError, match="float16"):
        xp.sqrt(rig.put(np.uint8([4])))


def test_floating_point_errors_cannot_be_asked_for():
    with xp.errstate(divide="ignore"):
        assert np.geterr()["divide"] == "ignore"
    for ask in (lambda: xp.errstate(all="raise"), lambda: xp.seterr(over="raise")):
        with pytest.raises(ValueError, match="'raise' cannot be honoured"):
            ask()
