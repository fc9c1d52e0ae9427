"""Maps and reductions on any view. Oclgrind runs this file too."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clsize.array as xp
from clsize.device import private

EXTENTS = st.sampled_from([1, 2, 3, 5, 16, 17, 70])
SHAPES = st.lists(EXTENTS, max_size=4).filter(
    lambda shape: np.prod(shape) < 3000
) | st.sampled_from([[0], [3, 0], [1030], [2, 1100], [1100, 3]])


@st.composite
def layouts(draw, shape, may_broadcast=True):
    """The shape of a base array, and a function that takes a view of `shape` from it."""
    shape = [1 if may_broadcast and draw(st.integers(0, 3)) == 0 else n for n in shape]
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in shape]
    margins = [draw(st.integers(0, 1)) for _ in shape]
    order = draw(st.permutations(range(len(shape))) | st.just(range(len(shape))))
    base = [shape[k] * abs(steps[k]) + margins[k] for k in order]

    def view(xp, x):
        x = xp.permute_dims(x, tuple(np.argsort(order).tolist()))
        return x[(*(slice(m, None) for m in margins), ...)][
            (*(slice(None, None, step) for step in steps), ...)
        ]

    return base, view


@settings(max_examples=60)
@given(data=st.data(), shape=SHAPES, dtype=st.sampled_from("ffF"))
def test_maps(variant, data, shape, dtype):
    rig = variant("general")
    kinds = data.draw(st.sampled_from(["?", "b", "H", dtype, dtype])), dtype, dtype
    plans = [data.draw(layouts(shape, may_broadcast=k < 2)) for k in range(3)]

    def compute(xp, *bases):
        x, y, out = (view(xp, base) for (_, view), base in zip(plans, bases, strict=True))
        xp.subtract(x, y, out)
        return bases[2], x == y, xp.where(y != 0, x, y), xp.square(y)

    rig.agrees(
        compute, *(rig.data(base, kind) for (base, _), kind in zip(plans, kinds, strict=True))
    )


@settings(max_examples=60)
@given(data=st.data(), shape=SHAPES, dtype=st.sampled_from("ffq"))
def test_reductions(variant, data, shape, dtype):
    rig = variant("general")
    (base, view), (other, other_view) = (data.draw(layouts(shape, False)) for _ in range(2))
    axes = tuple(k for k in range(len(shape)) if data.draw(st.booleans()))
    axis = axes[0] if axes else None

    def compute(xp, x, y):
        x, y = view(xp, x), other_view(xp, y)
        # Oclgrind widens a vector's true lanes to 255, which spoils products of integers.
        results = [x.sum(axes), (y & 1).astype("f").prod(axes), y.sum(axes, dtype)]
        if x.size:
            results += x.max(axes), x.min(axes), x.argmax(axis), x.argmin(axis)
        if x.size and dtype == "f":
            results += x.mean(axes), x.var(axes), x.std(axes)
        return [*results, *([xp.vecdot(x, y, axis=axis)] if axes else [])]

    rig.agrees(compute, rig.data(base, dtype), rig.data(other, "B"), tolerance=1e-5)


@pytest.mark.parametrize("length", [2048, 30_001])
def test_dense_blocks_run_together(variant, length):
    rig = variant("general")
    rig.agrees(lambda xp, x: (x - 2, x[:, 1:] * x[0, 1:], x > 0), rig.data((2, length)))


@pytest.mark.parametrize("kind", ["general", "gpu"])
def test_indexing_and_sorting(variant, kind):
    def compute(xp, x, rows):
        x[rows[:2], ::2] = x[:2, 1::2]
        flat = xp.sort(x, axis=None)
        order = xp.argsort(x, axis=0, stable=True)
        return x[rows], x[x > 0], *xp.nonzero(x), flat, order, xp.searchsorted(flat, x[0])

    rig = variant(kind)
    rig.agrees(compute, rig.data((37, 6)), np.array([-1, 3, 3, 0]))


def test_a_script_on_small_arrays_needs_few_programs(variant, monkeypatch):
    x = variant("general").put(np.ones((50, 4, 4), np.float32))
    x + x, x.sum()
    monkeypatch.setattr(private, "build_bare", lambda *_: pytest.fail("built again"))
    y = xp.sqrt(abs(x - x.mT / 2)).clip(0, x[0]) * x[::-1, :, :1] ** 2
    y[:, 0] = xp.where(y > 0.1, xp.exp(y), xp.sin(y)).max(1) + xp.stack([y, y]).std((0, 3))
    assert y.mean().shape == () and y.argmin(0).shape == (4, 4) and xp.vecdot(y, y).shape == (50, 4)
