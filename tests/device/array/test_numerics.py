"""NumPy's functions that are a few calls of ours, on the device alone."""

import numpy as np
import pytest

CALLS = [
    *(
        f"np.pad(m, ((1, 2), (3, 0)), {mode!r})"
        for mode in ["edge", "reflect", "symmetric", "wrap"]
    ),
    "np.pad(m, 1), np.pad(m.T, (0, 2), constant_values=((1, 2), (3, 4))), np.pad(v, 0)",
    "np.kron(m, m.T), np.kron(v, m)",
    "*np.gradient(m), np.gradient(v, 0.5, edge_order=2), np.gradient(m, 2.0, axis=1)",
    "np.gradient(v, x), np.gradient(m, x[:4] * 2, axis=-1)",
    *(
        f"np.{name}(v, x[:{n}], {mode!r}), np.{name}(x[:{n}], v + 1j * x, {mode!r})"
        for name in ("convolve", "correlate")
        for mode, n in (("full", 3), ("same", 4), ("same", 3), ("valid", 2))
    ),
    "np.cov(m, dtype='f'), np.cov(v, x, bias=True, dtype='f'), np.cov(v, dtype='f')",
    "np.cov(m, rowvar=False, ddof=2, dtype='f'), np.corrcoef(m + 1j * m[::-1], dtype='F')",
    "np.polyval(v[:3], m), np.polyval(numpy.float32([2, 0, 1]), v)",
    "np.average(m, 0), np.average(m, 1, x[:4]), np.average(m, weights=m * m), np.ptp(m, 0)",
    "np.trapezoid(m), np.trapezoid(v, x), np.trapezoid(m, x[:3], axis=0), np.sinc(x - 2)",
    "np.nan_to_num(v / (v - v[0])), np.nan_to_num((v - v) / 0, nan=2)",
    "np.select([v > 2, v > -3], [v, x], -1), *np.divmod(v, x)",
    "np.inner(m, m), np.vdot(v + 1j, x), np.append(m, v), np.dstack([m, m])",
    "*np.atleast_2d(v, m), np.atleast_3d(v), np.atleast_1d(v[0]), np.rot90(m, 3), np.fliplr(m)",
    "*np.array_split(v, 3), *np.hsplit(m, 2), *np.vsplit(m, [1])",
    "np.argwhere(m), np.flatnonzero(m)",
    "m.reshape(2, 6, order='F'), m.ravel(order='F'), m.T.flatten(order='F')",
    "np.reshape(m, 12, 'F')",
    "np.fmax(v, v / (v - v[0]) * 0), np.fmin(v[0] * np.nan, x), np.heaviside(v - v[1], 0.5)",
    "np.exp2(v), np.radians(v), np.degrees(v), np.rint(v / 2), np.fabs(v), np.add.outer(v, m)",
    "np.divide(x, v, out=x * 2, where=v > 0), np.multiply(v, 2, dtype='F')",
    "np.copyto(m, v[:4], where=m > 0) or np.fill_diagonal(m, 7) or m",
    "np.lib.stride_tricks.sliding_window_view(m, 2, 1)",
    "np.lib.stride_tricks.as_strided(v, (3, 2), (8, 4))",
]
DOUBLES = [
    "np.interp(m / 2, x, v), np.interp([-1, 1, 2, 14, 15, np.nan], x, v + 1j, 5, 6)",
    "np.interp([0, 1, 1.5, 2, 3], [1, 1, 2, 2], v[:4]), np.interp(2.5, x, v)",
    "np.cov(m.astype(int), m), np.gradient(v.astype(int))",
    "np.logspace(0, 2, 5), np.float_power(v, 2)",
]


@pytest.mark.parametrize("call", [*CALLS, *DOUBLES])
def test_the_device_gives_numpys_answer(rig, call):
    def function(namespace, m, v, x):
        return eval(f"({call},)", {"np": namespace, "numpy": np, "m": m, "v": v, "x": x})

    points = np.float32([1, 2, 4, 5, 8, 9, 14])
    rig.agrees(function, rig.data((3, 4)), rig.data(7), points, tolerance=1e-5)


def test_a_strided_view_stays_within_its_memory(rig):
    from clsize.array.lib.stride_tricks import as_strided

    with pytest.raises(ValueError, match="outside"):
        as_strided(rig.put(np.zeros(4, np.float32)), (2000,), (4,))


def test_eigenvalues_are_real_where_numpys_are(rig):
    for a in np.float32([[[2, 1], [0, 3]], [[0, 1], [-1, 0]]]):
        rig.agrees(lambda xp, a: xp.sort(xp.linalg.eigvals(a)), a, tolerance=1e-6)
