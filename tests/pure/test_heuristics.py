import json
from math import prod
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clsize
from clsize import KernelType, Limits
from clsize.heuristics import batchlas, cubek, rusticl, vkml, zyx
from clsize.model import Launch, check_launch

LIMIT_FIELDS = (
    "max_work_group_size",
    "max_work_item_sizes",
    "subgroup_size",
    "compute_units",
    "device_type",
)


def recorded(rule):
    lines = (Path(__file__).parents[1] / "data" / f"{rule}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def limits_in(row):
    return Limits(**{field: row[field] for field in LIMIT_FIELDS if field in row})


def test_rusticl_agrees_with_the_original_where_that_is_legal():
    for row in recorded("rusticl"):
        limits, extents = limits_in(row), tuple(row["global_size"])
        size = rusticl.local_size(limits, extents)
        check_launch(limits, Launch(extents, size, (0,) * len(size)))
        assert (list(size) == row["local_size"]) != row.get("illegal", False), row


def test_vkml_agrees_with_the_original():
    for row in recorded("vkml"):
        assert list(vkml.local_size(limits_in(row), row["global_size"])) == row["local_size"], row


def test_cubek_agrees_with_the_original_or_refuses():
    for row in recorded("cubek"):
        if row.get("illegal"):
            with pytest.raises(clsize.Error, match="cannot be spread"):
                cubek.spread(row["max_group_counts"], row["groups"])
        else:
            assert list(cubek.spread(row["max_group_counts"], row["groups"])) == row["counts"]


def test_batchlas_agrees_with_the_original():
    for row in recorded("batchlas"):
        common = limits_in(row), row["kernel_type"]
        batch, problem, preferred = row["batch_size"], row["problem_size"], row["preferred"]
        answers = {
            "work_group_size": batchlas.work_group_size(*common, problem),
            "nd_range": [*batchlas.nd_range(*common, batch * problem, preferred)],
            "batched_nd_range": [*batchlas.batched_nd_range(*common, batch, problem, preferred)],
            "matrix_decomposition": [
                *batchlas.matrix_decomposition(*common, batch, problem, preferred)
            ],
        }
        assert answers == {name: row[name] for name in answers}, row


def test_batchlas_mends():
    gpu = Limits(compute_units=8)
    assert batchlas.work_group_size(gpu, KernelType.SMALL_MATRIX, 0) == 64
    assert batchlas.batched_nd_range(gpu, "gemm", 0, 100) == (0, 100, False)
    assert batchlas.matrix_decomposition(gpu, "gemm", 0, 100) == (0, 100, 1)
    assert batchlas.nd_range(gpu, "gemm", 1000, preferred=512) == (1024, 256)


def vkml_step_by_step(limits, extents):
    def size(extent, groups):
        return -(-extent // groups)

    def next_smaller(extent, current):
        return size(extent, size(extent, current - 1))

    sizes = [size(e, size(e, limits.axis_limit(axis))) for axis, e in enumerate(extents)]
    while prod(sizes) > limits.max_work_group_size:
        proposals = []
        for axis, extent in enumerate(extents):
            if sizes[axis] > 1:
                new = [*sizes[:axis], next_smaller(extent, sizes[axis]), *sizes[axis + 1 :]]
                waste = sum(size(e, s) * s - e for e, s in zip(extents, new, strict=True))
                proposals.append((prod(new), waste, new[axis], axis, new))
        sizes = min(proposals)[-1]
    return tuple(sizes)


@given(
    st.integers(1, 5000),
    st.tuples(*[st.integers(1, 5000)] * 3),
    st.lists(
        st.integers(1, 300) | st.integers(1, 10**5) | st.integers(1, 2**40), min_size=1, max_size=3
    ),
)
def test_vkml_shortcuts_change_no_answer(group, axes, extents):
    limits = Limits(max_work_group_size=group, max_work_item_sizes=axes)
    assert vkml.local_size(limits, extents) == vkml_step_by_step(limits, extents)


def test_vkml_takes_few_steps_on_the_largest_device(monkeypatch):
    steps = []
    even_size = vkml._even_size
    monkeypatch.setattr(vkml, "_even_size", lambda *args: steps.append(1) or even_size(*args))
    size = vkml.local_size(Limits(max_work_group_size=2**26), (2**40, 2**40 - 87, 10**12))
    assert 2**25 < prod(size) <= 2**26
    assert len(steps) < 500_000  # The path itself has millions.


def test_empty_axes_get_size_one():
    assert vkml.local_size(Limits(), (0, 100)) == (1, 100)
    assert rusticl.local_size(Limits(), (0, 64)) == (1, 64)


def test_zyx_splits():
    limits = Limits(max_work_group_size=128, max_work_item_sizes=(128, 16, 1))
    assert zyx.local_splits(limits, (12, 64, 8)) == [
        (0, 4),
        (0, 2),
        (1, 16),
        (1, 8),
        (1, 4),
        (1, 2),
    ]
    assert zyx.local_splits(limits, (64, 64), (32, 1)) == [(1, 4), (1, 2)]
    assert [zyx.loop_splits(n) for n in (8, 16, 17, 20)] == [[], [8, 16, 4, 2], [], [4, 2]]
    assert zyx.split_strides((4, 3, 2)) == (6, 2, 1)


@pytest.mark.parametrize("rule", [rusticl.local_size, vkml.local_size, zyx.local_splits])
@pytest.mark.parametrize("extents", [(-1,), (1.5,), (), (1, 2, 3, 4), 7])
def test_bad_ranges_are_refused(rule, extents):
    with pytest.raises(clsize.Error, match="range"):
        rule(Limits(), extents)
