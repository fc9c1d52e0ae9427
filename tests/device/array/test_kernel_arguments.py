"""Our arrays, passed straight to a user's own kernel on a wrapped queue."""

import numpy as np
import pyopencl as cl
import pytest

import clsize
import clsize.array as xp
from clsize.device.queues import default_queue

SOURCE = """kernel void scale(global const float *x, global float *y, float a) {
    y[get_global_id(0)] = a * x[get_global_id(0)];
}"""
TWO = np.float32(2)


@pytest.fixture(scope="module")
def program():
    return cl.Program(clsize.wrap(default_queue()).context, SOURCE).build()


@pytest.fixture(params=["host_rig", "distant_rig"])
def wrapped(request):
    return clsize.wrap(request.getfixturevalue(request.param).queue)


@pytest.mark.parametrize("size", [8, 100_000])
@pytest.mark.parametrize("is_own_queue", [True, False])
def test_a_launch_is_in_order_with_the_work_around_it(wrapped, program, size, is_own_queue):
    queue = wrapped if is_own_queue else clsize.wrap(cl.CommandQueue(wrapped.context))
    x, y, kernel = xp.ones(size, "f"), xp.zeros(size, "f"), program.scale
    last = y[-1:]
    launches = (
        lambda: kernel(queue, (size,), None, x, y, TWO),
        lambda: kernel(queue, (size,), (1,), x, y, xp.asarray(TWO)[()]),
        lambda: program.scale(queue, (size,), None, x, y, TWO),
        lambda: clsize.enqueue_auto(queue, kernel, (size,), args=(x, y, TWO)),
        lambda: cl.enqueue_nd_range_kernel(queue, kernel, (size,), None),
    )
    for step, launch in enumerate(launches, 2):
        x += 1
        launch()
        assert last[0] == 2 * step and y.sum() == 2 * step * size


def test_rows_of_an_array_are_read_and_written(wrapped, program):
    m = xp.asarray(np.float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]))
    program.scale(wrapped, (3,), None, m[2], m[1], TWO)
    program.scale(wrapped, (3,), None, row := m[2], row, -TWO)
    assert m.tolist() == [[1, 2, 3], [14, 16, 18], [-14, -16, -18]]


def test_a_kernel_lets_go_of_arrays_that_are_replaced(wrapped, program):
    m, kernel = xp.ones((2, 3), "f"), program.scale
    kernel(wrapped, (3,), None, m[0], m[1], TWO)
    buffer = m.to_pyopencl().data
    kernel(wrapped, (6,), None, buffer, buffer, TWO).wait()
    assert m.tolist() == [[2] * 3, [4] * 3]


def test_what_a_kernel_would_misread_is_refused(wrapped, program):
    m = xp.ones((2, 3), "f")
    for x, message in ((m.T, "contiguous"), (m[:, 0], "contiguous"), (m[1], "overlaps")):
        with pytest.raises(ValueError, match=message):
            program.scale(wrapped, (2,), None, x, m, TWO)
    with pytest.raises((ValueError, cl.LogicError), match=r"context|MEM_OBJECT"):
        program.scale(wrapped, (2,), None, m.to_device(clsize.create_queue()), m, TWO)
