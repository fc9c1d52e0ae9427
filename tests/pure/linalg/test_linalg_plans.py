"""Plans are legal, cover the batch and fit in memory, on devices of every kind."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clsize import KernelType, Limits
from clsize.compute.tuned import with_figures
from clsize.linalg import blueprints
from clsize.linalg.blueprints import WORKSPACE_BUDGET, Problem
from clsize.linalg.cholesky import CHOLESKY
from clsize.linalg.eig import EIG
from clsize.linalg.eigh import EIGH
from clsize.linalg.layouts import Kind, Stack
from clsize.linalg.lstsq import LSTSQ, PINV
from clsize.linalg.lu import DET, INV, LU_FACTOR, SOLVE
from clsize.linalg.matmul import MATMUL
from clsize.linalg.planning import check_loops
from clsize.linalg.powers import EXPM
from clsize.linalg.qr import QR
from clsize.linalg.sparse import SPARSE_MATVEC
from clsize.linalg.svd import SVD
from clsize.linalg.transpose import TRANSPOSE
from clsize.linalg.triangular import CHO_SOLVE
from clsize.linalg.tridiagonal import SOLVE_TRIDIAGONAL
from clsize.model import DeviceDescription, DeviceError, Quirk, check_launch
from clsize.planning.strategies import group_size
from clsize.tables.records import Figures


def tuned(limits, vector_bytes=4, is_nvidia=False):
    quirks = frozenset([Quirk.INLINE_PTX] if is_nvidia else [])
    return with_figures(DeviceDescription(limits=limits, vector_bytes=vector_bytes, quirks=quirks))


H100 = tuned(Limits(compute_units=132, local_mem_size=48 << 10), is_nvidia=True)
AVX2 = tuned(Limits(max_work_group_size=4096, compute_units=2, device_type="cpu"), 32)
LAYOUTS = (Stack(Kind.DENSE, 0, 4, 1, (16,)),) * 5

devices = st.builds(
    tuned,
    st.builds(
        Limits,
        max_work_group_size=st.sampled_from([1, 12, 32, 256, 1024, 4096]),
        compute_units=st.sampled_from([1, 2, 132]),
        device_type=st.sampled_from(["cpu", "gpu", "accelerator"]),
        local_mem_size=st.sampled_from([16 << 10, 48 << 10, 512 << 10]),
    ),
    st.sampled_from([4, 16, 32, 64]),
    st.booleans(),
)
problems = st.builds(
    lambda dtype, count, strategy, budget: Problem(
        "", (), dtype[1], count, LAYOUTS, strategy, dtype[0], budget=budget
    ),
    st.sampled_from([("f", 4), ("f", 8), ("c", 8), ("c", 16)]),
    st.integers(1, 100) | st.integers(1, 10**7),
    st.sampled_from(["auto", "auto", "rusticl", "batchlas", "vkml", "driver"]),
    st.sampled_from([WORKSPACE_BUDGET, 64 << 20]),  # half the least limit that OpenCL allows
)
orders = st.integers(1, 17) | st.integers(1, 256)


def checked(device, problem, routine, *sizes):
    blueprint = routine.plan(device, problem._replace(routine=routine, sizes=sizes))
    check_launch(device.limits, blueprint.launch)
    assert blueprint.launch.local_size[0] % blueprint.defines.get("TEAM", 1) == 0
    assert blueprint.workspace_bytes <= 2 * problem.budget
    return blueprint


def workers(blueprint):
    return blueprint.launch.global_size[0] // blueprint.defines.get("TEAM", 1)


@given(devices, problems, orders, st.integers(0, 9000), st.data())
def test_factorisations(device, problem, n, extra_rows, data):
    shapes = {
        **dict.fromkeys((CHOLESKY, LU_FACTOR, DET, EIGH, EIG, EXPM), (n, n, 0)),
        **dict.fromkeys((SOLVE, CHO_SOLVE, INV), (n, n, n)),
        **dict.fromkeys((QR, LSTSQ, PINV, SVD), (n + extra_rows, n, n)),
    }
    routine = data.draw(st.sampled_from(list(shapes)))
    blueprint = checked(device, problem, routine, *shapes[routine])
    macros, (group,) = blueprint.defines, blueprint.launch.local_size
    assert workers(blueprint) * blueprint.rounds * macros.get("LANES", 1) >= problem.count
    if blueprint.file == "cholesky_panels":
        local = (n + macros["PANEL"]) * (macros["PANEL"] + 1)
        assert group >= macros["PANEL"] and local * problem.itemsize <= device.limits.local_mem_size
        return
    local = macros["STAGE"]
    if "WORKSPACE_IN" in macros:
        local += 2 * group * (macros["TEAM"] > 1) / problem.parts  # the scratch is real
        local += group // macros["TEAM"] * macros["WORDS"] * (macros["WORKSPACE_IN"] == "LOCAL")
    else:
        assert group % 32 == 0, "shuffles name whole warps"
    assert local * problem.itemsize <= device.limits.local_mem_size
    assert blueprint.rounds == 1 or not (macros["STAGE"] or macros["WORKSPACE_IN"] == "LOCAL")


@given(devices, problems, orders, orders, orders)
def test_products(device, problem, m, n, k):
    blueprint = checked(device, problem, MATMUL, m, n, k)
    macros = blueprint.defines
    assert workers(blueprint) * blueprint.rounds >= problem.count
    local = macros.get("STAGE", 0)
    if blueprint.file == "matmul_tiles":
        local = 2 * macros["DEPTH"] * (macros["SIDE"] * macros["TILE"] + 2 * macros["RUN"] - 1)
    elif blueprint.file == "matmul_fragments":
        assert blueprint.launch.local_size == (128,), "fragments are shared by whole warps"
        local = 2 * 16 * macros["TILE"] * (macros["DEPTH"] + 4)
    assert local * problem.itemsize <= device.limits.local_mem_size


@given(st.integers(2, 16), st.integers(2, 16), st.integers(25, 128), st.sampled_from([4, 8]))
def test_a_thin_product_is_not_padded_to_a_block(m, n, k, itemsize):
    blueprint = MATMUL.plan(H100, Problem(MATMUL, (m, n, k), itemsize, 10_000, LAYOUTS))
    assert blueprint.file == "matmul_staged" and blueprint.defines["TEAM"] <= m * n


@given(devices, problems, st.integers(1, 10**5), orders, st.sampled_from([1, 4, 16]))
def test_the_other_kernels(device, problem, m, n, itemsize):
    checked(device, problem, SOLVE_TRIDIAGONAL, m)
    sparse = checked(device, problem, SPARSE_MATVEC, m, m, m * n, 4)
    products_a_job = sparse.defines.get("VECTORS") or m * sparse.defines["LANES"]
    assert workers(sparse) * sparse.rounds * products_a_job >= m * problem.count
    assert sparse.rounds == 1 or sparse.defines.get("TEAM", 1) == 1
    tile = checked(device, problem, TRANSPOSE, m, n, itemsize).defines
    local = tile["MATRICES"] * tile["TILE_ROWS"] * (tile["TILE_COLUMNS"] | 1)
    assert local * itemsize <= device.limits.local_mem_size


@pytest.mark.parametrize("device", [H100, AVX2])
@pytest.mark.parametrize(
    ("kernel_type", "routine", "sizes"),
    [
        (KernelType.SMALL_MATRIX, SOLVE, (4, 4, 1)),
        (KernelType.COMPUTE_BOUND, EIGH, (64, 64, 0)),
        (KernelType.GEMM, MATMUL, (128, 128, 128)),
        (KernelType.MEMORY_BOUND, TRANSPOSE, (64, 64, 4)),
        (KernelType.TASK_BASED, SOLVE_TRIDIAGONAL, (100,)),
        (KernelType.SPARSE, SPARSE_MATVEC, (1000, 1000, 5000, 4)),
    ],
)
def test_the_planner_sizes_each_type_of_kernel(device, kernel_type, routine, sizes, monkeypatch):
    asked = []
    monkeypatch.setattr(
        blueprints, "group_size", lambda *args: asked.append(args[1]) or group_size(*args)
    )
    problem = Problem(routine, sizes, 4, 10_000, LAYOUTS, lambda limits, size: (4,))
    blueprint = routine.plan(device, problem)
    assert (asked, blueprint.launch.local_size) == ([kernel_type], (4,))


def test_what_llvmpipe_would_cut_short_is_refused():
    device = tuned(Limits(max_work_group_size=32, device_type="cpu"))
    small, large = (Problem(QR, (n, n, n), 4, 10) for n in (32, 128))
    check_loops("qr", QR.plan(device, small))
    with pytest.raises(DeviceError, match="llvmpipe"):
        check_loops("qr", QR.plan(device, large))


def test_tuned_figures_reach_the_plan():
    figures = Figures(group=3, registers=2, unroll=6, tile=(4, 2))
    device = replace(AVX2, linalg={"elimination": ((64, figures),)})
    blueprint = SOLVE.plan(device, Problem(SOLVE, (40, 40, 1), 4, 10_000))
    assert blueprint.launch.local_size == (3,)
    assert (blueprint.defines["LANES"], blueprint.defines["PANEL"]) == (16, 6)
