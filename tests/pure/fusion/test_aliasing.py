"""The tests of shared elements, against a count of every element."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clsize.fusion.aliasing import crosses, index_in, overlap
from clsize.graph.nodes import View


def views(rows=(1, 4)):
    extents = st.tuples(st.integers(*rows), st.integers(1, 4))
    strides = st.tuples(st.sampled_from([-4, 0, 1, 2, 4, 8]), st.sampled_from([-1, 0, 1, 2, 4]))
    return st.builds(View, st.just(0), st.integers(0, 9), extents, strides, st.just(np.dtype("f")))


def offsets(view):
    return view.offset + np.tensordot(view.strides, np.indices(view.shape), 1)


@given(views(), views())
def test_overlap_is_exact(a, b):
    assert overlap(a, b) == np.isin(offsets(a), offsets(b)).any()


@given(views((3, 3)), views((3, 3)))
def test_no_element_that_two_rows_share_is_missed(a, b):
    pairs = [(i, j) for i in range(3) for j in range(3) if i != j]
    is_shared = any(np.isin(offsets(a)[i], offsets(b)[j]).any() for i, j in pairs)
    assert crosses(a, (0,), b, (0,)) >= is_shared


@given(
    views(),
    st.sampled_from([((9, 4), (4, 1)), ((4, 9), (1, 4)), ((5, 8), (8, -1)), ((9, 0), (1, 1))]),
)
def test_an_index_names_the_same_elements(read, layout):
    written = View(0, 0, *layout, read.dtype)
    if (index := index_in(read, written)) is not None:
        rows, columns = (first + np.tensordot(x, np.indices(read.shape), 1) for first, x in index)
        assert min(rows.min(), columns.min()) >= 0
        np.testing.assert_array_equal(offsets(written)[rows, columns], offsets(read))
