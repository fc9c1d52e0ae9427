import numpy as np
import pyopencl as cl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import clsize
from clsize import ops


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
@settings(max_examples=40)
@given(
    shapes=hnp.mutually_broadcastable_shapes(num_shapes=2, min_dims=1, max_dims=4, min_side=0),
    device=st.booleans(),
)
def test_broadcasting(rig, name, shapes, device):
    x, y = map(rig.data, shapes.input_shapes)
    rig.agrees(name, x[::-1], np.asfortranarray(y), device=device)


def test_many_axes(rig):
    rig.agrees("add", rig.data((2,) + (1,) * 29 + (3,)), rig.data(3), device=False)
    assert ops.add(np.ones((1,) * 40, np.float32), 1, queue=rig.queue).item() == 2


def test_c_order_plus_fortran_order(rig):
    x = np.array([[0, 1], [0, 0]], np.float32)
    assert rig.run("add", x, np.asfortranarray(x)).tolist() == [[0, 2], [0, 0]]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("add", "?", "?"),
        ("add", "i1", "u1"),
        ("subtract", "u2", "u2"),
        ("multiply", "i8", "i4"),
        ("multiply", "f4", "c8"),
        ("divide", "i4", "i2"),
        ("divide", "c8", "c8"),
    ],
)
def test_promotion(rig, name, first, second):
    rig.agrees(name, rig.data(2501, first), rig.data(2501, second))


def test_python_numbers_give_way_and_numpy_scalars_do_not(rig):
    x = rig.data(9, np.int8)
    for value in (3, 4, np.int16(3), np.float32(0.5)):
        rig.agrees("add", x, value)
    with pytest.raises(OverflowError, match="300 does not fit int8"):
        rig.run("add", x, 300)


@pytest.mark.parametrize("shape", [(), (7,), (300, 1031)])
def test_axpy_has_the_bits_of_numpy(rig, shape):
    x, y = rig.data(shape), rig.data(shape)
    for a in (0.1, -3.7):
        rig.agrees("axpy", a, x, y)
    rig.agrees("axpy", 0.1, x, y, device=False)


def test_division_by_zero(rig):
    x = np.array([1, -1, 0, np.inf], np.float32)
    rig.agrees("divide", x, np.zeros(4, np.float32))


def test_copy_converts_and_orders(rig):
    x = 9 * rig.data((4, 5)).T
    for order, flag in [("K", "f_contiguous"), ("C", "c_contiguous"), ("F", "f_contiguous")]:
        copied = ops.copy(rig.put(x), order, dtype=np.int16)
        assert getattr(copied.flags, flag)
        np.testing.assert_array_equal(copied.get(), x.astype(np.int16), strict=True)


def test_fill_touches_only_the_view(rig):
    expected = np.zeros((4, 6), np.float32)
    x, on_host = rig.put(expected), expected.copy()
    for target, value in [(np.s_[::2, 1::2], 7), (np.s_[1], np.float32([range(6)]))]:
        expected[target] = value
        ops.fill(x[target], value)
        ops.fill(on_host[target], value, queue=rig.queue)
    np.testing.assert_array_equal(x.get(), expected)
    np.testing.assert_array_equal(on_host, expected)


def test_own_expression(rig):
    x, y = rig.data((60, 50)), rig.data(50)
    near = ops.elementwise(
        "near(x, y) && i % 2  // a comment, and\n || x > 100",
        "x, y",
        dtype=bool,
        preamble="bool near(T a, T b) { return fabs(a - b) < 1; }",
    )
    expected = (abs(x - y) < 1) & (np.arange(x.size).reshape(x.shape) % 2 == 1)
    result = near(rig.put(np.asfortranarray(x)), y)
    np.testing.assert_array_equal(result.get(), expected, strict=True)


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_own_reduction(forced, variant):
    rig = forced(variant)
    x, w = rig.data((3, 2001)), rig.data(2001)
    rms = ops.reduction("a + b", 0, term="x * x * fabs(w)", arguments="x w", finish="sqrt(a / n)")
    result = rms(x if variant == "cpu" else rig.put(x), w, axis=-1, keepdims=True, queue=rig.queue)
    expected = np.sqrt((x * x * abs(w)).mean(-1, keepdims=True))
    np.testing.assert_allclose(rig.get(result), expected, rtol=1e-5)


def test_own_reduction_with_positions_and_no_elements(rig):
    last_positive = ops.reduction("max(a, b)", -1, term="x > 0 ? i : -1", dtype=np.int64)
    x = np.array([[1, 0, 1, 0], [0, 0, 0, 0]], np.float32)
    assert last_positive(x[:, ::-1], axis=1, queue=rig.queue).tolist() == [3, -1]
    assert last_positive(x[:, :0], axis=1, queue=rig.queue).tolist() == [-1, -1]


def test_a_real_expression_gives_a_complex_result_no_imaginary_part(rig):
    multiply = "(R)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)"
    assert ops.reduction(multiply, 1)(np.full(3, 1j, np.complex64), queue=rig.queue) == -1j


def test_a_complex_identity(rig):
    total = ops.reduction("a + b", 0j)
    assert total(np.full(3, 1 + 2j, np.complex64), queue=rig.queue) == 3 + 6j


def test_the_position_may_end_an_expression_that_has_a_preamble(rig):
    shift = ops.elementwise("same(x) + i", preamble="T same(T x) { return x; }")
    assert shift(np.ones(3, np.float32), queue=rig.queue).tolist() == [1, 2, 3]


@pytest.mark.parametrize("variant", ["cpu", "gpu"])
def test_own_code_may_use_the_names_that_the_kernels_use(forced, variant):
    rig = forced(variant)
    preamble = """
    #define LENGTH 2
    #define BLOCK 0
    typedef R state, layout, term;
    enum { LANES = 1, UNROLL };
    state merge(term a, layout b) { return a + b; }
    R reduce(T place) { return place / LENGTH + BLOCK; }
    """
    halved = ops.reduction(
        "merge(a, b)", 0, term="reduce(OUT) * LANES", arguments="OUT", preamble=preamble
    )
    x = rig.random.integers(9, size=(500, 4)).astype(np.float32)
    np.testing.assert_array_equal(halved(rig.put(x), axis=1).get(), x.sum(1) / 2)


def test_sliding_windows_give_c_order(rig):
    windows = np.lib.stride_tricks.sliding_window_view(rig.data(9), 3)
    assert ops.add(windows, 1, queue=rig.queue).flags.c_contiguous


def test_a_mistake_in_an_expression_shows_the_compilers_words(rig):
    with pytest.raises(clsize.Error, match="undeclared identifier 'z'"):
        ops.elementwise("x + z")(np.ones(3, np.float32), queue=rig.queue)


def test_the_header_can_be_included(rig):
    source = """#include "clsize.h"
    kernel void count(global int *x) { CLSIZE_GRID_STRIDE(i, 100) x[i] = i; }"""
    program = cl.Program(rig.queue.context, source).build(["-w", "-I", ops.include_dir()])
    x = rig.put(np.zeros(100, np.int32))
    program.count(rig.queue, (6,), (3,), x.data)
    assert x.get().tolist() == list(range(100))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ops.add(x, x.T), ValueError, r"\(2, 3\) and \(3, 2\)"),
        (lambda x: ops.add(x, x, out=x[0]), ValueError, "out has shape"),
        (lambda x: ops.add(x, x, out=x.astype(int)), TypeError, "cannot hold"),
        (lambda x: ops.subtract(x > 0, x > 0), TypeError, "boolean subtract"),
        (lambda x: ops.add(x, None), TypeError, "object"),
        (lambda x: ops.add(x, x, out=np.ma.masked_less(x, 2)), TypeError, "masked"),
        (lambda x: ops.fill([0], 1), TypeError, "out must be"),
        (lambda x: ops.fill(x, 1j), TypeError, "imaginary"),
        (lambda x: ops.fill(x.astype(int), np.nan), ValueError, "nan does not fit"),
        (lambda x: ops.copy(x, "Z"), ValueError, "order"),
        (lambda x: ops.elementwise("x", "x) {"), ValueError, "cannot name"),
        (lambda x: ops.elementwise("x", "x, x"), ValueError, "different names"),
        (lambda x: ops.elementwise(np.sqrt), TypeError, "OpenCL C"),
        (lambda x: ops.elementwise("x")(x, x), TypeError, "expected inputs for x"),
        (lambda x: ops.reduction("a + b", 0, arguments="x, y"), ValueError, "term must"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(np.ones((2, 3), np.float32))
    assert isinstance(caught.value, clsize.Error)


def test_a_result_for_pyopencl_is_in_an_order_that_it_can_compute_with(rig):
    x = rig.data((2, 3, 4)).transpose(1, 0, 2)
    assert ops.add(rig.put(x), 1).flags.c_contiguous
    assert ops.add(x, 1, queue=rig.queue).strides == (x + 1).strides


@pytest.mark.parametrize(
    ("name", "second", "options"),
    [
        ("multiply", [2.5], {"dtype": int}),
        ("add", [1], {"dtype": bool}),
        ("add", [1], {"dtype": "u8"}),
        ("divide", [2], {"dtype": int}),
        ("add", [1], {"out": np.zeros(3, "u8")}),
        ("std", [], {"out": np.zeros((), int)}),
        ("argmax", [], {"out": np.zeros((), "u8")}),
        ("vecdot", [np.ones(3)], {"dtype": int}),
    ],
)
def test_casts_that_numpy_refuses_are_refused(name, second, options):
    for namespace in (np, ops):
        with pytest.raises(TypeError):
            getattr(namespace, name)(np.arange(3), *second, **options)


def test_a_variance_has_the_complex_type_that_is_asked_for(rig):
    x = rig.data(9, np.complex64)
    found = rig.run("var", x, dtype=np.complex64)
    np.testing.assert_allclose(found, np.var(x, dtype=np.complex64), 1e-5, strict=True)
