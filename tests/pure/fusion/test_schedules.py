"""What is fused with what, decided from a device's description alone."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import clsize.array as xp
from clsize import Limits
from clsize.compute.targets import Target
from clsize.compute.tuned import with_figures
from clsize.fusion.kernels import FusedKernel
from clsize.fusion.limits import limits_for
from clsize.fusion.programs import Call, Program
from clsize.fusion.schedule import schedule_of
from clsize.graph.layouts import c_strides, layout_of
from clsize.graph.tracing import Trace
from clsize.model import DeviceDescription

GPU = with_figures(DeviceDescription(limits=Limits(compute_units=132), vector_bytes=4))
CPU = with_figures(
    DeviceDescription(limits=Limits(compute_units=2, device_type="cpu"), vector_bytes=32)
)
N = 10_000

on_both = pytest.mark.parametrize("device", [CPU, GPU], ids=["cpu", "gpu"])


class WholeTrace(Trace):
    """Takes each node for a call at the latest place in this file."""

    def add(self, node):
        frame = sys._getframe()
        while frame.f_code is WholeTrace.add.__code__ or frame.f_code.co_filename != __file__:
            frame = frame.f_back
        self.nodes.append(Call((frame.f_code, frame.f_lasti), (node,)))


def entries(device, function, *shapes):
    """The schedule of a function of float32 arrays."""
    target = SimpleNamespace(
        device=device, takes_small_calls=False, check_dtype=lambda _: None, max_allocation=2**40
    )
    queue = SimpleNamespace(_clsize=SimpleNamespace(parts={Target: target}))
    trace = WholeTrace(xp.Array, queue, len(shapes))
    layouts = [layout_of(shape, c_strides(shape, 4), np.dtype("f")) for shape in shapes]
    with trace.as_current():
        results = function(*(trace.array(*each) for each in enumerate(layouts)))
    escaping = {x._memory.number for x in (results if type(results) is tuple else (results,))}
    program = Program(trace.nodes, [None] * len(shapes) + trace.sizes, escaping)
    return schedule_of(program, device, limits_for(device, 4096)).entries


def kernel(device, function, *shapes):
    (entry,) = entries(device, function, *shapes)
    assert isinstance(entry.work, FusedKernel)
    return entry.work


def body(fused):
    return fused.text.partition("void fused(")[2]


def stored(fused):
    return body(fused).count("store_")


def kalman(x, p, z):
    gain = xp.linalg.solve(p @ p.mT + p, p).mT
    return x + gain @ (z - x), p - gain @ p


def softmax(x):
    e = xp.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


ONE_KERNEL = {
    "a chain": (lambda x, y: xp.where(x > 0, xp.sqrt(x) * y, -y).astype(int), (N, 7), (N, 1)),
    "a stencil": (lambda u: u[2:, 1:-1] + u[:-2, 1:-1] - 2 * u[1:-1, 2:], (300, 200)),
    "two outputs": (lambda x, y: (x * y + x, x / y - y), (N,), (N,)),
    "a stack": (lambda x: xp.stack([x[:, 1] * 2, x[:, 0] + 1], 1) ** 2, (N, 2)),
    "softmax": (softmax, (N, 10)),
    "the nearest": (lambda x, c: ((x[:, None] - c) ** 2).sum(-1).argmin(1), (N, 3), (8, 3)),
    "a filter's step": (kalman, (N, 4, 1), (N, 4, 4), (N, 4, 1)),
    "a spectrum": (lambda a: xp.linalg.eigvalsh(a @ a.mT)[:, 0] * 2, (N, 3, 3)),
}


@on_both
@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel_serves_every_batch_size(device, name):
    function, *shapes = ONE_KERNEL[name]
    others = [(3 * N + 1, *shape[1:]) if shape[0] == N else shape for shape in shapes]
    assert kernel(device, function, *shapes).text == kernel(device, function, *others).text


@on_both
def test_only_what_escapes_is_stored(device):
    def function(x, keeps):
        y = xp.exp(x) + x
        return (y * y, y) if keeps else y * y

    assert stored(kernel(device, lambda x: function(x, False), (N,))) == 1
    assert stored(kernel(device, lambda x: function(x, True), (N,))) == 2


@on_both
def test_dead_and_repeated_calls_go(device):
    def function(x):
        xp.sin(x)
        return xp.exp(x) * xp.exp(x) + x

    text = body(kernel(device, function, (N,)))
    assert (text.count("sin_of"), text.count("exp_of")) == (0, 1)


@on_both
def test_a_write_is_not_fused_with_reads_of_its_neighbours(device):
    def shifted(u):
        u[1:] = u[:-1] * u[:-1] + u[1:]
        return u

    def in_place(u):
        u[1:] = u[1:] * u[1:] + u[1:]
        return u

    assert len(entries(device, in_place, (N,))) == 1
    assert len(entries(device, shifted, (N,))) == 2


@on_both
def test_a_sum_over_the_batch_cuts_the_graph(device):
    first, parts, last = entries(device, lambda x: x * x / (x * x + x).sum(0), (N, 3))
    assert isinstance(first.work, FusedKernel) and isinstance(last.work, FusedKernel)
    assert (parts.work.kind, last.reason) == ("reduce", "it needs a whole sum")


@on_both
def test_a_loop_runs_inside_one_kernel_whose_text_has_no_trip_count(device):
    def run(trips):
        def function(x, v):
            for _ in range(trips):
                v = v - xp.sin(x)
                x = x + v
            return x

        return entries(device, function, (N,), (N,))[-1]

    short, long = run(40), run(400)
    assert short.work.text == long.work.text and long.trips >= 399


@on_both
def test_a_loop_is_cut_where_least_is_stored(device):
    def function(x, rows):
        for k in range(30):
            wide = rows * x
            x = x * x if k else x
            x = (wide * x).sum(1, keepdims=True)
        return x

    loop = max(entries(device, function, (N, 1), (N, 9)), key=lambda entry: entry.trips)
    assert loop.trips > 25 and "store_run" not in body(loop.work)


@on_both
def test_trips_whose_rows_get_shorter_share_their_kernels(device):
    def function(v):
        for _ in range(40):
            v = v[:, 1:] * v[:, :-1] + v[:, 1:]
        return v

    kernels = [x.work for x in entries(device, function, (N, 41))]
    assert len({x.text for x in kernels if isinstance(x, FusedKernel)}) <= 3


@on_both
def test_the_steps_of_a_stencil_share_their_kernels(device):
    def function(u):
        for _ in range(50):
            u[1:-1] = u[1:-1] + u[2:] * u[:-2]
        return u

    kernels = [x.work for x in entries(device, function, (N,))]
    assert len({x.text for x in kernels if isinstance(x, FusedKernel)}) == 1


@on_both
def test_a_roll_is_read_in_place(device):
    def laplacian(x):
        return xp.roll(x, 1, 0) + xp.roll(x, (-1, 2), (0, 1)) - 2 * x

    fused = kernel(device, laplacian, (300, 200))
    assert stored(fused) == 1
    assert fused.text == kernel(device, laplacian, (500, 700)).text


@on_both
def test_no_stencil_walks_across_its_rows_to_join_another(device):
    def staggered(x):
        return 2 * (x[1:] - x[:-1]), 2 * (x[:, 1:] - x[:, :-1])

    found = entries(device, staggered, (200, 200))
    assert len(found) == 2
    assert not any("_spaced" in body(entry.work) for entry in found)


@on_both
def test_like_sums_in_one_section_share_their_kernels(device):
    def count(trips):
        def function(x):
            for _ in range(trips):
                x = x / (x * x).sum()
            return x

        kernels = [x.work for x in entries(device, function, (N,))]
        return len({x.text for x in kernels if isinstance(x, FusedKernel)})

    assert count(10) == count(7)


@on_both
def test_large_matrices_stay_on_their_own_kernels(device):
    found = entries(device, lambda a: xp.linalg.inv(a * a + a), (N, 20, 20))
    assert [x.reason for x in found] == [None, "the matrices are large"]


def test_a_group_is_cut_before_it_spills():
    def function(a):
        b = a @ a
        c = b @ a
        return c @ b + a @ c

    assert len(entries(GPU, function, (N, 4, 4))) == 1
    assert len(entries(GPU, function, (N, 12, 12))) > 1
