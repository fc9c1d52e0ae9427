"""Random operations, types, views and tunings against NumPy. Nearly every case is a new kernel."""

import random

import numpy as np
import pytest

pytestmark = pytest.mark.exhaustive

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", *["f4"] * 5, "f8", "f8", "c8", "c16"]
REDUCTIONS = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all"]
ONE_AXIS = ["argmin", "argmax", "cumsum", "cumsum", "cumsum", "cumprod"]
MAPS = ["add", "multiply", "divide", "axpy", "vecdot"]


def random_shape(choose):
    while True:
        extents = [1, 2, 3, 4, 7, 8, 16, 33, 64, 100, 257, 1024, 5003, 40000]
        shape = choose.choices(extents, k=choose.choice([1, 2, 2, 2, 3, 3, 4]))
        if 500 < np.prod(shape) < 100_000:
            return shape


def random_view(rig, choose, shape, dtype):
    if choose.random() < 0.5:
        return rig.data(shape, dtype)
    order = choose.sample(range(len(shape)), len(shape))
    steps = [choose.choice([1, 1, 1, -1, 2]) for _ in shape]
    margins = [choose.choice([0, 0, 1, 4]) for _ in shape]
    stored = list(zip([shape[axis] for axis in order], steps, margins, strict=True))
    base = rig.data([extent * abs(step) + margin for extent, step, margin in stored], dtype)
    view = base[tuple(slice(margin, None) for margin in margins)]
    return view[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))


@pytest.mark.parametrize("seed", range(200))
@pytest.mark.parametrize("variant", ["cpu", "gpu", "chained"])
def test_random_case(forced, variant, seed):
    choose = random.Random(f"{variant} {seed}")
    rig = forced(
        variant,
        choose.choice([None, 1, 12] if variant == "cpu" else [None, 1, 7, 12, 64, 96, 256, 256]),
        choose.choice([None, None, 4, 16, 64]),
        choose.choice([None, None, 1, 2, 3, 8, 16]),
        narrow_index_limit=choose.choice([0, 2**30, 2**30]),
    )
    shape, dtype = random_shape(choose), choose.choice(DTYPES)
    name = choose.choice(REDUCTIONS + ONE_AXIS + MAPS + ["cumsum"] * 8 * (variant == "chained"))
    x = random_view(rig, choose, shape, dtype)
    # GPU kernels need aligned buffers, which NumPy's own memory on a CPU device is not.
    device = choose.random() < 0.8 or (variant != "cpu" and rig.target.is_cpu)
    if x.dtype.kind in "fc" and name[-3:] in ("min", "max"):
        x[...] = x.round(2)
        x[rig.random.random(shape) < choose.choice([0, 0.002, 0.3])] = choose.choice(
            [np.nan, np.inf, -np.inf]
        )
    if name in MAPS:
        other = [n if choose.random() < 0.7 else 1 for n in shape[:-1]] + shape[-1:]
        y = random_view(rig, choose, other, choose.choice([dtype, choose.choice(DTYPES)]))
        rig.agrees(name, *[1.5] * (name == "axpy"), x, y, device=device)
        return
    axis = choose.choice([None, *range(-len(shape), len(shape))])
    if name in REDUCTIONS and choose.random() < 0.3:
        axis = tuple(choose.sample(range(len(shape)), choose.randint(0, len(shape))))
    rig.agrees(name, x, axis=axis, device=device)
