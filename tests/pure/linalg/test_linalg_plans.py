"""Plans are legal, cover the batch and fit in memory, on devices of every kind."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clsize import KernelType, Limits
from clsize.linalg import tuned
from clsize.linalg.blueprints import WORKSPACE_BUDGET, Hardware, Problem
from clsize.linalg.factor_plans import plan_factorisation
from clsize.linalg.layouts import Kind, Layout
from clsize.linalg.llvmpipe import check_loops
from clsize.linalg.product_plans import plan_matmul
from clsize.linalg.sparse import plan_sparse
from clsize.linalg.transpose import plan_transpose
from clsize.linalg.tridiagonal import plan_tridiagonal
from clsize.model import DeviceError, check_launch

H100 = Hardware(Limits(compute_units=132, local_mem_size=48 << 10), is_nvidia=True)
AVX2 = Hardware(Limits(max_work_group_size=4096, compute_units=2, device_type="cpu"), 32)
LAYOUTS = (Layout(Kind.DENSE, 0, 4, 1, (16,)),) * 5

devices = st.builds(
    Hardware,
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
    Problem,
    st.just(""),
    st.just(()),
    st.sampled_from([4, 8]),
    st.integers(1, 100) | st.integers(1, 10**7),
    st.just(LAYOUTS),
    st.sampled_from(["auto", "auto", "rusticl", "batchlas", "vkml", "driver"]),
)
orders = st.integers(1, 17) | st.integers(1, 256)


def checked(planner, hardware, problem, operation, *sizes):
    blueprint = planner(hardware, problem._replace(operation=operation, sizes=sizes))
    check_launch(hardware.limits, blueprint.launch)
    assert blueprint.launch.local_size[0] % blueprint.defines.get("TEAM", 1) == 0
    assert blueprint.workspace_bytes <= 2 * WORKSPACE_BUDGET
    return blueprint


def workers(blueprint):
    return blueprint.launch.global_size[0] // blueprint.defines.get("TEAM", 1)


@given(devices, problems, orders, st.integers(0, 9000), st.data())
def test_factorisations(hardware, problem, n, extra_rows, data):
    shapes = {
        **dict.fromkeys(("cholesky", "lu_factor", "det", "eigh"), (n, n, 0)),
        **dict.fromkeys(("solve", "cho_solve", "inv"), (n, n, n)),
        **dict.fromkeys(("qr", "lstsq"), (n + extra_rows, n, n)),
    }
    operation = data.draw(st.sampled_from(sorted(shapes)))
    blueprint = checked(plan_factorisation, hardware, problem, operation, *shapes[operation])
    macros, (group,) = blueprint.defines, blueprint.launch.local_size
    assert workers(blueprint) * blueprint.rounds * macros.get("LANES", 1) >= problem.count
    local = macros["STAGE"]
    if "HOME" in macros:
        local += 2 * group * (macros["TEAM"] > 1)
        local += group // macros["TEAM"] * macros["WORDS"] * (macros["HOME"] == "LOCAL")
    else:
        assert group % 32 == 0, "shuffles name whole warps"
    assert local * problem.itemsize <= hardware.limits.local_mem_size
    assert blueprint.rounds == 1 or not (macros["STAGE"] or macros["HOME"] == "LOCAL")


@given(devices, problems, orders, orders, orders)
def test_products(hardware, problem, m, n, k):
    blueprint = checked(plan_matmul, hardware, problem, "matmul", m, n, k)
    macros = blueprint.defines
    assert workers(blueprint) * blueprint.rounds >= problem.count
    local = macros.get("STAGE", 0)
    if "SIDE" in macros:
        block = macros["SIDE"] * macros["TILE"]
        local = 2 * macros["DEPTH"] * (block + 4)
        assert block * macros["DEPTH"] % (4 * macros["SIDE"] ** 2) == 0
    assert local * problem.itemsize <= hardware.limits.local_mem_size


@given(devices, problems, st.integers(1, 10**5), orders, st.sampled_from([1, 4, 16]))
def test_the_other_kernels(hardware, problem, m, n, itemsize):
    checked(plan_tridiagonal, hardware, problem, "solve_tridiagonal", m)
    sparse = checked(plan_sparse, hardware, problem, "sparse_matvec", m, m, m * n, 4)
    products_a_job = sparse.defines.get("VECTORS") or m * sparse.defines["LANES"]
    assert workers(sparse) * sparse.rounds * products_a_job >= m * problem.count
    assert sparse.rounds == 1 or sparse.defines.get("TEAM", 1) == 1
    tile = checked(plan_transpose, hardware, problem, "transpose", m, n, itemsize).defines
    local = tile["MATRICES"] * tile["TILE_ROWS"] * (tile["TILE_COLUMNS"] | 1)
    assert local * itemsize <= hardware.limits.local_mem_size


@pytest.mark.parametrize("hardware", [H100, AVX2])
@pytest.mark.parametrize(
    ("kernel_type", "planner", "operation", "sizes"),
    [
        (KernelType.SMALL_MATRIX, plan_factorisation, "solve", (4, 4, 1)),
        (KernelType.COMPUTE_BOUND, plan_factorisation, "eigh", (64, 64, 0)),
        (KernelType.GEMM, plan_matmul, "matmul", (128, 128, 128)),
        (KernelType.MEMORY_BOUND, plan_transpose, "transpose", (64, 64, 4)),
        (KernelType.TASK_BASED, plan_tridiagonal, "solve_tridiagonal", (100,)),
        (KernelType.SPARSE, plan_sparse, "sparse_matvec", (1000, 1000, 5000, 4)),
    ],
)
def test_the_planner_sizes_each_type_of_kernel(hardware, kernel_type, planner, operation, sizes):
    problem = Problem(operation, sizes, 4, 10_000, LAYOUTS, lambda limits, size: (4,))
    blueprint = planner(hardware, problem)
    assert (blueprint.kernel_type, blueprint.launch.local_size) == (kernel_type, (4,))


def test_what_llvmpipe_would_cut_short_is_refused():
    hardware = Hardware(Limits(max_work_group_size=32, device_type="cpu"))
    small, large = (Problem("qr", (n, n, n), 4, 10) for n in (32, 128))
    check_loops(small, plan_factorisation(hardware, small))
    with pytest.raises(DeviceError, match="llvmpipe"):
        check_loops(large, plan_factorisation(hardware, large))


def test_tuned_figures_reach_the_plan(monkeypatch):
    figures_for = tuned.figures_for
    monkeypatch.setattr(
        tuned,
        "figures_for",
        lambda *args: replace(figures_for(*args), group=3, registers=2, unroll=6),
    )
    blueprint = plan_factorisation(AVX2, Problem("solve", (40, 40, 1), 4, 10_000))
    assert blueprint.launch.local_size == (3,)
    assert (blueprint.defines["LANES"], blueprint.defines["PANEL"]) == (16, 6)
