"""Index maps, proven against NumPy's own addressing."""

from math import prod

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from clsize.graph.nodes import View
from clsize.linalg.layouts import MOST_AXES, Kind, lay_out, slice_columns


def view_of(positions):
    """For an array whose values are its elements' places in memory."""
    strides = tuple(stride // positions.itemsize for stride in positions.strides)
    return View(None, int(positions.flat[0]), positions.shape, strides, positions.dtype)


def addresses(layout, extents, index, rows, columns):
    """As kernels/linalg/stack.h finds them."""
    i, j = np.indices((rows, columns))
    if layout.kind != Kind.STRIDED:
        within = i * columns + j if layout.kind == Kind.DENSE else i + j * rows
        return layout.offset + index * rows * columns + within
    start = layout.offset + np.dot(np.unravel_index(index, extents, order="F"), layout.batch)
    return start + i * layout.row + j * layout.column


@st.composite
def stacks(draw, batch):
    shape = (*batch, draw(st.integers(1, 3)), draw(st.integers(1, 3)))
    step = draw(st.sampled_from([1, 1, -1, 2]))
    memory = np.arange(prod(shape) * abs(step))[::step]
    if draw(st.booleans()):
        return memory.reshape(*batch, shape[-1], shape[-2]).mT
    return memory.reshape(shape, order=draw(st.sampled_from("CF")))


@given(mutually_broadcastable_shapes(num_shapes=3, max_dims=6, max_side=3), st.data())
def test_every_matrix_is_visited_once_with_its_partners(batches, data):
    batch = batches.result_shape
    arrays = [data.draw(stacks(shape)) for shape in batches.input_shapes]
    extents, launches = lay_out(batch, [view_of(x) for x in arrays])
    assert len(extents) <= MOST_AXES
    visited = [
        [
            addresses(layout, extents, index, *x.shape[-2:]).tolist()
            for layout, x in zip(layouts, arrays, strict=True)
        ]
        for layouts in launches
        for index in range(prod(extents))
    ]
    full = [np.broadcast_to(x, (*batch, *x.shape[-2:])) for x in arrays]
    assert sorted(visited) == sorted(
        [x[index].tolist() for x in full] for index in np.ndindex(batch)
    )


def test_plain_and_transposed_stacks_take_the_fast_paths():
    x = np.arange(2 * 5 * 3 * 4).reshape(2, 5, 3, 4)
    extents, (layouts,) = lay_out((2, 5), [view_of(x), view_of(x.mT), view_of(x[0, 0])])
    assert extents == (10,)
    assert [layout.kind for layout in layouts] == [Kind.DENSE, Kind.TRANSPOSED, Kind.STRIDED]


@given(st.integers(1, 2000), st.integers(1, 300))
def test_slices_cover_the_columns_with_little_waste(columns, widest):
    runs = list(slice_columns(columns, widest))
    covered = [j for start, pieces, width in runs for j in range(start, start + pieces * width)]
    assert set(covered) == set(range(columns))
    assert len(covered) < columns + widest
    assert len({run.width for run in runs}) == 1 and runs[0].width <= widest
