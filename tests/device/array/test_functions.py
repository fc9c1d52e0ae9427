"""Creation, manipulation, sorting, sets and products, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clsize.array as xp
from clsize import ops

# In these, x has the shape (3, 4, 5) and is not dense.
EXPRESSIONS = """
xp.arange(7), xp.arange(10, -5, -3), xp.arange(0, 1, 0.125), xp.arange(3, 3), xp.arange(4, dtype='f')
xp.linspace(-1, 2, 7), xp.linspace(0, 1, 4, False), xp.linspace(0, 9, 5, dtype=int), xp.linspace(1, 2, 1)
xp.eye(3), xp.eye(2, 4, k=1, dtype='f'), xp.eye(3, k=-7), xp.full((2, 0), 3), xp.full(2, 1.5)
xp.ones_like(x), xp.zeros_like(x, dtype=int), xp.full_like(x, 2, shape=3), xp.asarray([x[0], x[1]])
xp.tril(x), xp.triu(x, 2), xp.tril(x > 0, -9), *xp.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0])
x.reshape(12, 5), x.reshape(-1), x.mT.reshape(3, 2, 10), x[:, :0].reshape(5, 0), x.T.flatten()
xp.concat([x, x[:, :1] > 0], axis=1), xp.concat([x, x[0]], axis=None), xp.stack([x, -x], -1)
xp.hstack([x, x]), xp.vstack([x[0], x[0, 0]]), *xp.unstack(x, axis=1), *xp.broadcast_arrays(x, x[0, 0])
xp.roll(x, 7), xp.roll(x, (1, -2), (0, 2)), xp.tile(x, (2, 1, 1, 2)), xp.flip(x), xp.moveaxis(x, 0, -1)
x.repeat(2, 1), xp.repeat(x, [2, 0, 1], axis=0), x[None, :1].squeeze(), x.swapaxes(0, 2), x.transpose(1, 0, 2)
xp.diff(x, 2, 1), xp.diff(x, prepend=x[..., :2], append=x[0, 0, 0]), xp.diff(x > 0), xp.count_nonzero(x, 1)
xp.cumulative_sum(x, axis=1, include_initial=True), x.cumsum(), (x > 0).all(0), (x > 8).any()
(x / 7).round(1), x.clip(max=2), xp.isclose(x, x + 1e-7), x.real, x.imag, (x * 1j + 2).imag, x.conj()
*xp.unique_all(x), *xp.where(x > 3), xp.take_along_axis(x, x.argsort(1, stable=True), 1)
xp.searchsorted(xp.sort(x[0, 0]), x, 'right'), xp.searchsorted(x[0, 0], x, sorter=x[0, 0].argsort())
xp.tensordot(x, x, ([0, 2], [0, 2])), xp.tensordot(x[0], x[1], 0), x.dot(x[0, 0]), xp.outer(x[0], x[1, 1])
xp.linalg.cross(x, x[:, ::-1], axis=0), xp.linalg.trace(x, offset=1), x.trace(), xp.linalg.diagonal(x)
xp.diag(x[0], 1), xp.diag(x[0, 0], -2), xp.identity(3), xp.column_stack([x[0, 0], x[0].T]), xp.angle(x - 1j)
*xp.split(x, 2, 1), *xp.split(x, [1, -1], axis=2), *xp.unique(x, True, True, True), *divmod(7, abs(x) + 1)
xp.unique(x / x, return_counts=True)[1], xp.asarray([x.item(7), x.item(1, 2, 3), xp.array_equal(x, +x)])
xp.linalg.vector_norm(x, axis=(0, 2), keepdims=True), xp.linalg.matrix_norm(x)
"""  # noqa: E501


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().splitlines(), ids=lambda text: text[:20])
def test_expression(rig, expression):
    def compute(xp, base):
        return eval(f"[{expression}]", {"xp": xp, "x": base[::-1, 1:, ::2]})

    rig.agrees(compute, rig.data((3, 5, 10)), tolerance=1e-6)


def test_methods_that_write(rig):
    def update(xp, x, z):
        x[0].fill(3)
        x[1:].sort(0)
        z.real, z.imag = x, 2
        return x, z, xp.asarray(x[::-2].strides)

    rig.agrees(update, rig.data((4, 3)), rig.data((4, 3), "F"))


@settings(max_examples=100)
@given(st.permutations([2, 2, 3, 1, 4]), st.permutations(range(4)), st.sets(st.integers(1, 4)))
def test_reshape_gives_a_view_exactly_where_numpy_does(rig, factors, order, cuts):
    shape = [int(np.prod(part)) for part in np.split(factors, sorted(cuts))]
    values = rig.data((2, 3, 2, 4))
    x, values = rig.put(values).transpose(order), values.transpose(order)
    np.testing.assert_array_equal(np.asarray(x.reshape(shape)), values.reshape(shape))
    if np.shares_memory(values.reshape(shape), values):
        assert x.reshape(shape, copy=False).to_pyopencl().base_data is x.to_pyopencl().base_data
    else:
        with pytest.raises(ValueError, match="copy"):
            x.reshape(shape, copy=False)


@pytest.mark.parametrize("dtype", "?BiqfdF")
@pytest.mark.parametrize("shape", [(0,), (1,), (5, 16), (3, 17), (2, 9001)])
def test_sorting_is_stable(rig, dtype, shape):
    values = rig.data(shape, dtype)
    if dtype in "fd":
        values[..., 1::5] = rig.random.choice([np.nan, -np.nan, -0.0, np.inf, -np.inf], 1)
    rig.agrees(lambda xp, x: (xp.argsort(x, stable=True), xp.sort(x)), values)
    last = shape[-1] - 1
    backwards = last - np.argsort(values[..., ::-1], stable=True)[..., ::-1]
    np.testing.assert_array_equal(xp.argsort(rig.put(values), descending=True), backwards)


def test_each_nan_is_unique(rig):
    values, counts = xp.unique_counts(rig.put(np.float32([np.nan, 0, 1, -0.0, np.nan])))
    np.testing.assert_array_equal(values, [0, 1, np.nan, np.nan])
    assert counts.tolist() == [2, 1, 1, 1]


@pytest.mark.parametrize(
    "subscripts",
    [
        "nij,njk->nik",
        "nij,jk",
        "ii",
        "nii->in",
        "...j,...j",
        "i,k",
        "ij->",
        "ni,ij,nj->n",
        "nji, ki",
    ],
)
def test_einsum(rig, subscripts):
    extents = {"n": (5,), "i": (3,), "j": (3,), "k": (3,), ".": (2,), " ": ()}
    terms = subscripts.replace("...", ".").partition("->")[0].split(",")
    operands = [rig.data(sum((extents[letter] for letter in term), ())) for term in terms]
    rig.agrees(lambda xp, *operands: xp.einsum(subscripts, *operands), *operands)


def test_einsum_broadcasts(rig):
    inputs = rig.data((4, 1, 3)), rig.data((2, 1))
    rig.agrees(lambda xp, a, b: xp.einsum("...i,...i->i...", a, b), *inputs)


@pytest.mark.parametrize(
    ("a", "b"), [((200, 3, 37), (37, 3)), ((1100, 3, 37), (37, 3)), ((20, 4100), (4100, 20))]
)
def test_long_products(rig, a, b):
    rig.agrees(lambda xp, a, b: a @ b, rig.data(a), rig.data(b))


def test_a_long_product_of_broadcast_batches_needs_no_large_temporary(rig, monkeypatch):
    a, b = rig.data((60, 1, 2, 64)), rig.data((60, 64, 2))
    monkeypatch.setattr(ops, "sum", lambda *_: pytest.fail("it was cut into parts"))
    rig.agrees(lambda xp, a, b: a @ b, a, b)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.reshape(4),
        lambda x: x.reshape(-1, -1),
        lambda x: x.squeeze(0),
        lambda x: x.sum(2),
        lambda x: x @ x,
        lambda x: bool(x),
        lambda x: xp.zeros(-1),
        lambda x: xp.arange(0, 5, 0),
        lambda x: xp.concat([x, x.T]),
        lambda x: xp.stack([]),
        lambda x: xp.split(x, 2, 1),
        lambda x: xp.diag(x[None]),
        lambda x: xp.broadcast_to(x, (3, 3)),
        lambda x: xp.repeat(x, [1, -1], axis=0),
        lambda x: xp.tensordot(x, x, 1),
        lambda x: xp.einsum("ii", x),
        lambda x: xp.einsum("ij,jk", x, x),
        lambda x: xp.einsum("ij->k", x),
        lambda x: xp.einsum("i", x),
        lambda x: xp.asarray([[1], [2, 3]]),
        lambda x: xp.zeros(2, device="gpu"),
    ],
)
def test_bad_shapes(rig, call):
    with pytest.raises(ValueError):
        call(rig.put(np.ones((2, 3), np.float32)))


def test_a_huge_array_is_refused_at_once():
    with pytest.raises(MemoryError, match="one buffer"):
        xp.zeros((2**30, 2**20), xp.float32)
