"""Generated code can call kernels/math for several types and sizes in one program."""

from itertools import product

import numpy as np
import pyopencl as cl
import pytest
from likeness import normal
from numpy.testing import assert_allclose, assert_array_equal
from sweeps import exhaustive

import clsize.array as xp
from clsize import linalg
from clsize.compute.targets import target_of
from clsize.device import driver
from clsize.model import Quirk
from clsize.ops.dtypes import c_kind, c_name
from clsize.source.library import Library, MatrixSizes, ScalarType


class Program:
    """One work-item that calls functions on private arrays, which hold `lanes` problems."""

    def __init__(self, queue):
        if Quirk.ENDS_LONG_LOOPS in target_of(queue).device.quirks:
            pytest.skip("llvmpipe takes minutes to build so many functions, or any in vectors")
        self.queue, self.library = queue, Library(target_of(queue).device)
        self.lines, self.arrays, self.is_result = [], [], []

    def type_of(self, x):
        return ScalarType(c_name(x.dtype), c_kind(x.dtype), len(x))

    def array(self, x, is_result=False):
        """The name of a private array. The first axis of `x` is that of the lanes."""
        name, scalar = f"v{len(self.arrays)}", self.type_of(x)
        self.arrays.append(x)
        self.is_result.append(is_result)
        self.lines.append(f"{self.library.name('scalar', scalar)} {name}[{x[0].size}];")
        if not is_result:
            self.lines.append(self.moves(name, x, "n.each[l] = {}", "{}[i] = {}(n);", "scalar_of"))
        return name

    def moves(self, name, x, each, whole, convert):
        numbers, convert = (self.library.name(n, self.type_of(x)) for n in ("Numbers", convert))
        lanes = f"for (int l = 0; l < {len(x)}; l++) "
        lanes += each.format(f"{name}_memory[l * {x[0].size} + i]") + ";"
        steps = [lanes, whole.format(name, convert)]
        body = " ".join(steps if "scalar_of" in convert else steps[::-1])
        return f"for (int i = 0; i < {x[0].size}; i++) {{ {numbers} n; {body} }}"

    def run(self):
        names = [f"v{k}" for k in range(len(self.arrays))]
        for name, x, is_result in zip(names, self.arrays, self.is_result, strict=True):
            if is_result:
                store = self.moves(name, x, "{} = n.each[l]", "n = {1}({0}[i]);", "numbers_of")
                self.lines.append(store)
        parameters = ", ".join(
            f"global {c_name(x.dtype)} *{name}_memory"
            for name, x in zip(names, self.arrays, strict=True)
        )
        head = "kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float4)))"
        body = "\n".join(self.lines)
        text = f"{self.library.source()}{head} void calls({parameters}) {{\n{body}\n}}"
        context = self.queue.context
        kernel = driver.build_quietly(context, self.queue.device, text.encode(), "-w", "calls")
        flags = cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(context, flags, hostbuf=x) for x in self.arrays]
        kernel(self.queue, (1,), (1,), *buffers)
        for x, buffer in zip(self.arrays, buffers, strict=True):
            cl.enqueue_copy(self.queue, x, buffer)


def numbers(dtype, *shape):
    values = 4 * normal(*shape, 2)
    return (values @ [1, 1j] if np.dtype(dtype).kind == "c" else values[..., 0]).astype(dtype)


def usable(queue, dtype):
    return dtype if target_of(queue).device.has_float64 else {"d": "f", "D": "F"}.get(dtype, dtype)


def matrix_call(program, name, a, unrolled):
    """Adds a call. Returns its results, and those of clsize.linalg."""
    m, n = a.shape[1:]
    b = a[..., :2].copy()
    inputs, k, options = {
        "matmul": ((a, b), n, ""),
        "solve": ((a, b), 2, ""),
        "solve_triangular": ((a, b), 2, ", false, false"),
        **dict.fromkeys(("inv", "qr"), ((a,), n, "")),
        "svd": ((a,), m, ""),
    }.get(name, ((a,), 0, ""))
    expected = getattr(linalg, name)(*inputs, queue=program.queue)
    expected = expected if isinstance(expected, tuple) else (expected,)
    found = [np.empty(x.shape, a.real.dtype if x.dtype.kind == "i" else x.dtype) for x in expected]
    sizes = MatrixSizes(m, 2 if name == "matmul" else n, k, unrolled)
    function = program.library.matrix_function(name, program.type_of(a), sizes)
    arguments = [*map(program.array, inputs), *(program.array(x, True) for x in found)]
    program.lines.append(f"{function}({', '.join(arguments)}{options});")
    return found, expected


def definite(dtype, lanes, n):
    a = numbers(dtype, lanes, n, n)
    return (a @ a.conj().mT + np.eye(n)).astype(dtype)


def test_both_wings_and_several_types_and_orders_share_a_program(queue):
    program, pairs = Program(queue), []
    for name, dtype, lanes, n in [
        *[("solve", "f", 4, 3), ("solve", "d", 1, 2), ("solve", "f", 4, 5)],
        *[("cholesky", "F", 4, 3), ("eigh", "f", 4, 3), ("svd", "f", 4, 3), ("matmul", "i", 1, 3)],
    ]:
        a = definite(usable(queue, dtype), lanes, n)
        pairs += zip(*matrix_call(program, name, a, n < 4), strict=True)
    exact = []
    for name, dtype, lanes in [
        *[("exp", "f", 4), ("exp", "d", 1), ("sqrt", "F", 4), ("multiply", "F", 1)],
        *[("floor_divide", "h", 4), ("add", "?", 1), ("sign", "F", 4)],
    ]:
        inputs = [numbers(usable(queue, dtype), lanes, 1) + k for k in (False, True)]
        inputs = inputs[: getattr(np, name).nin]
        found = np.empty_like(inputs[0])
        function = program.library.function(name, program.type_of(found))
        arguments = ", ".join(f"{program.array(x)}[0]" for x in inputs)
        program.lines.append(f"{program.array(found, True)}[0] = {function}({arguments});")
        eager = np.asarray(getattr(xp, name)(*(xp.asarray(x, device=queue) for x in inputs)))
        (exact if name == "multiply" else pairs).append((found, eager))
    program.run()
    for found, expected in pairs:
        assert_allclose(found, expected, 2e-5, 2e-5)
    assert_array_equal(*exact[0])  # so the matrix functions' contraction has not reached it


FUNCTIONS = "matmul cholesky lu_factor det slogdet eigh solve inv solve_triangular qr svd"


@pytest.mark.parametrize(
    ("dtype", "lanes", "n", "unrolled"),
    [
        ("f", 1, 3, False),
        *exhaustive(("f", 16, 3, True), ("F", 4, 3, False), ("D", 1, 2, True), ("d", 4, 5, False)),
    ],
)
def test_each_matrix_function_agrees_with_linalg(queue, dtype, lanes, n, unrolled):
    program, a = Program(queue), definite(usable(queue, dtype), lanes, n)
    calls = [matrix_call(program, name, a, unrolled) for name in FUNCTIONS.split()]
    program.run()
    for name, (found, expected) in zip(FUNCTIONS.split(), calls, strict=True):
        for own, other in zip(found, expected, strict=True):
            assert_allclose(own, other, *[1000 * np.finfo(a.dtype).eps] * 2, err_msg=name)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("lanes", [1, 4])
def test_casts(queue, lanes):
    program, pairs = Program(queue), []
    for source, target in product("?hfF", repeat=2):
        x, found = numbers(source, lanes, 1), np.empty((lanes, 1), target)
        cast = program.library.cast(f"{program.array(x)}[0]", *map(program.type_of, (x, found)))
        program.lines.append(f"{program.array(found, True)}[0] = {cast};")
        pairs.append((found, x.astype(target)))
    program.run()
    for found, expected in pairs:
        assert_array_equal(found, expected)
