from itertools import combinations
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clsize
from clsize import KernelType, Limits
from clsize.diagnostics.profiles import shipped_profiles
from clsize.heuristics import batchlas, rusticl, vkml
from clsize.model import COVERAGES, KernelTraits, Observes
from clsize.planning.auto import frugal_plan
from clsize.planning.payoff import launches_to_repay, seconds_at_stake
from clsize.planning.planner import make_plan
from clsize.planning.request import checked_request
from clsize.planning.strategies import STRATEGIES, group_size

PUBLISHED = [profile.limits() for profile in shipped_profiles()]
H100 = Limits(max_work_item_sizes=(1024, 1024, 64), compute_units=132)
POCL = Limits(
    max_work_group_size=4096,
    subgroup_size=8,
    compute_units=2,
    device_type="cpu",
    compiles_each_local_size=True,
)
FREE = KernelTraits(observes=Observes.GLOBAL_IDS)

limits = st.sampled_from(PUBLISHED) | st.builds(
    Limits,
    max_work_group_size=st.integers(1, 8192),
    max_work_item_sizes=st.tuples(*[st.integers(1, 8192)] * 3),
    subgroup_size=st.integers(1, 128),
    compute_units=st.integers(1, 200),
    device_type=st.sampled_from(["gpu", "cpu", "accelerator", "other"]),
    compiles_each_local_size=st.booleans(),
)
axes = st.lists(st.integers(0, 2), max_size=2, unique=True).map(tuple)
traits = st.builds(
    KernelTraits,
    observes=st.sampled_from(Observes),
    size_hint=st.none() | st.tuples(*[st.sampled_from([1, 4, 64])] * 3),
    local_array_items=st.none() | st.integers(1, 5000),
    reads_along=axes,
    writes_along=axes,
    operations=st.integers(1, 10**6),
    private_bytes=st.sampled_from([0, 100, 10**7]),
)
ranges = st.one_of(
    st.tuples(st.integers(1, 2**31)),
    st.tuples(*[st.integers(1, 50_000)] * 2),
    st.tuples(*[st.integers(1, 1500)] * 3),
)


def planned(limits, traits, extents, offset=None, **choices):
    return make_plan(limits, traits, checked_request(extents, offset, **choices))


def sizes(plan):
    return [launch.local_size for launch in plan.launches]


def assert_legal(limits, plan):
    for extents, size, offset in plan.launches:
        assert max(offset) <= limits.max_global_offset
        if size is not None:
            assert prod(size) <= limits.max_work_group_size
            for axis, length in enumerate(size):
                assert 1 <= length <= limits.max_work_item_sizes[axis]
                assert extents[axis] % length == 0


def assert_covers_once(plan, extents):
    """Boxes inside the range that do not overlap and add up to it cover each item once."""
    boxes = [
        [(start, start + length) for start, length in zip(offset, size, strict=True)]
        for size, _, offset in plan.launches
    ]
    for box in boxes:
        assert all(0 <= low < high <= e for (low, high), e in zip(box, extents, strict=True))
    for one, other in combinations(boxes, 2):
        assert any(a[1] <= b[0] or b[1] <= a[0] for a, b in zip(one, other, strict=True))
    assert sum(prod(launch.global_size) for launch in plan.launches) == prod(extents)


@settings(max_examples=1000)
@given(
    limits,
    traits,
    ranges,
    st.just("auto") | st.sampled_from(STRATEGIES),
    st.none() | st.sampled_from(KernelType),
    st.just("exact") | st.sampled_from(COVERAGES),
)
def test_plans_are_legal_and_cover_the_range(limits, traits, extents, strategy, kind, coverage):
    plan = planned(limits, traits, extents, strategy=strategy, kernel_type=kind, coverage=coverage)
    assert_legal(limits, plan)
    if coverage == "exact":
        assert_covers_once(plan, extents)
    if coverage != "exact" or strategy != "auto" or traits.observes >= Observes.GROUPS:
        ((grid, size, offset),) = plan.launches
        assert not any(offset)
        if coverage == "padded" and size:
            assert all(0 <= g - e < s for g, e, s in zip(grid, extents, size, strict=True))
    assert plan.needs_twin == (len(plan.launches) > 1 and traits.observes == Observes.RANGE)


@given(limits, ranges, axes)
def test_frugal_plans_are_legal_and_cover_the_range(limits, extents, along):
    kernel = KernelTraits(observes=Observes.GLOBAL_IDS, writes_along=along)
    plan = frugal_plan(limits, kernel, checked_request(extents))
    assert_legal(limits, plan)
    assert_covers_once(plan, extents)


def test_a_sweep_of_frugal_plans_needs_few_compiles():
    plans = [frugal_plan(POCL, FREE, checked_request((n,))) for n in range(1000, 300_000, 997)]
    assert len({size for plan in plans for size in sizes(plan)}) <= 3


@pytest.mark.parametrize("limits", [H100, POCL])
def test_a_prime_range_is_a_bulk_and_one_edge(limits):
    bulk, edge = planned(limits, FREE, (30_000_001,)).launches
    assert bulk.local_size[0] >= 256
    assert edge.offset == bulk.global_size
    assert len(planned(limits, FREE, (30_000_000,)).launches) == 1
    assert len(planned(limits, FREE, (101,)).launches) == 1


@pytest.mark.parametrize("limits", [H100, POCL])
def test_groups_lie_along_the_contiguous_axis(limits):
    def shape(reads, writes):
        kernel = KernelTraits(reads_along=(reads,), writes_along=(writes,))
        return sizes(planned(limits, kernel, (2048, 2048)))[0]

    assert shape(0, 0)[0] >= 128
    assert shape(1, 1)[1] >= 128
    assert min(shape(0, 1)) >= 4
    assert min(shape(1, 0)) >= 4


def test_offsets_stay_under_the_limit_on_huge_ranges():
    extents = (2**33 + 17,)
    plan = planned(H100, FREE, extents)
    assert_legal(H100, plan)
    assert_covers_once(plan, extents)
    assert sizes(plan)[0] == (256,)
    assert len(planned(H100, FREE, (30_000_001,), (2**31 - 5,)).launches) == 1
    with pytest.raises(clsize.Error, match="offset"):
        planned(H100, FREE, (64,), (2**31,))


def test_a_range_past_the_address_bits_is_refused():
    with pytest.raises(clsize.Error, match="32 address bits"):
        planned(Limits(address_bits=32), FREE, (2**32,))


def test_named_rules_give_their_own_size_or_the_divisor_below():
    assert sizes(planned(H100, FREE, (1000, 64), strategy="rusticl")) == [
        rusticl.local_size(H100, (1000, 64))
    ]
    assert sizes(planned(H100, FREE, (1001,), strategy="vkml", coverage="padded")) == [
        vkml.local_size(H100, (1001,))
    ]
    assert sizes(planned(H100, FREE, (1001,), strategy="vkml")) == [(143,)]
    assert sizes(planned(H100, FREE, (1000,), strategy="batchlas", kernel_type="sparse")) == [
        (125,)
    ]
    assert sizes(planned(H100, FREE, (1000,), strategy="driver")) == [None]
    for kind in KernelType:
        plan = planned(H100, FREE, (4096,), strategy="batchlas", kernel_type=kind.value)
        assert sizes(plan) == [(batchlas.work_group_size(H100, kind, 4096),)]


def test_a_function_as_strategy():
    assert sizes(planned(H100, FREE, (1000,), strategy=lambda limits, size: [48])) == [(40,)]
    assert sizes(planned(H100, FREE, (1000,), strategy=lambda limits, size: None)) == [None]
    for answer in [(512,), (0,), (2, 2), 8, (1.5,)]:
        with pytest.raises(clsize.Error, match="local size"):
            planned(H100, FREE, (1024,), strategy=lambda limits, size, answer=answer: answer)


def test_cooperating_kernels_get_the_rusticl_rule_within_their_arrays():
    barrier = KernelTraits(observes=Observes.COOPERATION)
    assert sizes(planned(POCL, barrier, (10**6,))) == [rusticl.local_size(POCL, (10**6,))]
    tile = KernelTraits(
        observes=Observes.COOPERATION, local_array_items=18 * 18, local_array_shape=(18, 18, 324)
    )
    assert sizes(planned(POCL, tile, (1024, 1024))) == [(16, 16)]
    assert sizes(planned(POCL, KernelTraits(), (10**6,), kernel_type="reduction")) == [(64,)]


def test_a_hint_counts_where_it_divides():
    hinted = KernelTraits(size_hint=(16, 4, 1))
    assert sizes(planned(H100, hinted, (1024, 1024))) == [(16, 4)]
    assert sizes(planned(H100, hinted, (1000, 1000))) == [(250, 1)]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_required_size_comes_first(strategy):
    required = KernelTraits(required_size=(64, 1, 1))
    assert sizes(planned(H100, required, (1_167_360,), strategy=strategy)) == [(64,)]
    rounded = planned(H100, required, (100,), strategy=strategy, coverage="padded")
    assert rounded.launches == (((128,), (64,), (0,)),)
    with pytest.raises(clsize.Error, match=r"required local size \(64, 1, 1\).*\(100,\)"):
        planned(H100, required, (100,), strategy=strategy)


@pytest.mark.parametrize("strategy", ["auto", "rusticl", "batchlas", "vkml"])
def test_reported_limits_hold(strategy):
    assert prod(sizes(planned(Limits(), KernelTraits(), (288, 112), strategy=strategy))[0]) <= 256
    narrow = Limits(max_work_group_size=256, max_work_item_sizes=(1024,) * 3)
    assert sizes(planned(narrow, KernelTraits(), (1000,), strategy=strategy))[0][0] <= 256
    assert group_size(Limits(max_work_group_size=1), KernelType.SCAN, 99, strategy, 256) == 1


def test_a_striding_grid_is_sized_to_the_device():
    ((grid, size, _),) = planned(H100, FREE, (10**10,), coverage="grid_stride").launches
    assert H100.compute_units <= grid[0] // size[0] <= 64 * H100.compute_units


def test_the_driver_keeps_rows_that_only_it_may_make_one_group():
    nvidia = Limits(max_work_item_sizes=(1024, 1024, 64), compute_units=132, driver_row_limit=1024)
    assert sizes(planned(nvidia, KernelTraits(), (1021, 10_007))) == [None]


def test_only_launches_that_can_repay_analysis_ask_for_it():
    def launches(extents):
        return launches_to_repay(0.1, seconds_at_stake(POCL, None, checked_request(extents)))

    assert launches((100_000_007,)) == 1
    assert 1 < launches((1_000_003,)) < 5
    assert launches((1009,)) > 10**6
    assert launches((2**24,)) > 10**6
