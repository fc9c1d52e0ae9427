from itertools import combinations
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clsize.model import KernelTraits, LaunchError, Limits, Observes, check_launch
from clsize.tuning.regrouping import Regrouping

GPU = Limits(max_work_group_size=256, max_work_item_sizes=(1024, 1024, 64), compute_units=132)
CPU = Limits(
    max_work_group_size=4096, device_type="cpu", compute_units=2, compiles_each_local_size=True
)
ODD = [Limits(max_work_group_size=size) for size in (1, 12)]
FREE = KernelTraits(observes=Observes.GLOBAL_IDS)

extents = st.lists(st.integers(1, 3000) | st.sampled_from([64, 1024, 1920]), min_size=1, max_size=3)


def overlap(one, other):
    axes = zip(one.offset, one.global_size, other.offset, other.global_size, strict=True)
    return all(a < b + m and b < a + n for a, n, b, m in axes)


@settings(max_examples=60)
@given(st.sampled_from([GPU, CPU, *ODD]), st.sampled_from(Observes), extents, st.randoms())
def test_every_candidate_is_legal_and_runs_each_item_once(make_space, limits, level, sizes, rng):
    space = make_space(limits, KernelTraits(observes=level), sizes)
    choices = list(space.choices())
    for choice in rng.sample(choices, min(len(choices), 20)):
        plan = space.plan(choice)
        for launch in plan.launches:
            check_launch(limits, launch)
            ends = zip(launch.offset, launch.global_size, sizes, strict=True)
            assert all(start + length <= size for start, length, size in ends)
        assert sum(prod(launch.global_size) for launch in plan.launches) == prod(sizes)
        assert not any(overlap(*pair) for pair in combinations(plan.launches, 2))
        is_tiled = len(plan.launches) > 1
        assert not is_tiled or level < Observes.GROUPS
        assert plan.needs_twin == (is_tiled and level == Observes.RANGE)


def test_candidates_come_from_every_source(make_space):
    origins = ", ".join(make_space(GPU, FREE, (1920, 1080)).choices().values())
    for name in ("auto", "driver", "rusticl", "batchlas", "vkml", "zyx", "tiling"):
        assert name in origins
    assert make_space(GPU, FREE, (64, 64, 64)).choices()[8, 4, 2] == "zyx"


def test_a_required_size_leaves_no_choice(make_space):
    space = make_space(GPU, KernelTraits(required_size=(64, 1, 1)), (4096,))
    assert list(space.choices()) == ["auto"]
    assert not space.allows((128,))


@pytest.mark.parametrize(
    ("traits", "cap", "largest"),
    [
        (KernelTraits(observes=Observes.GLOBAL_IDS, private_bytes=2**14), None, 64),
        (KernelTraits(observes=Observes.COOPERATION, local_array_items=128), None, 128),
        (KernelTraits(observes=Observes.COOPERATION), (32,), 32),
    ],
)
def test_groups_stay_within_the_kernels_arrays(make_space, traits, cap, largest):
    space = make_space(CPU, traits, (3 * 2**16,), cap)
    assert max(space.shape_of(choice)[0] for choice in space.choices()) == largest
    for unsafe in ("driver", (2 * largest,)):
        assert unsafe not in space.choices()
        with pytest.raises(LaunchError, match="safe"):
            space.plan(unsafe)


def test_a_cooperating_kernel_gets_powers_of_two(make_space):
    space = make_space(GPU, KernelTraits(observes=Observes.COOPERATION), (960,))
    assert {space.shape_of(choice)[0] for choice in space.choices()} <= {2, 4, 8, 16, 32, 64}


def test_a_whole_row_is_carried_over_as_a_whole_row(make_space):
    measured, here = (make_space(CPU, FREE, sizes) for sizes in ((2003, 1999), (1500, 2040)))
    assert here.carried_over((1, 1999), measured) == (1, 2040)
    assert here.carried_over((1, 1999, 1), measured) is None


def test_large_changes_of_group_wait_for_the_smallest():
    regrouping, probed = Regrouping((64,), [(8,), (16,), (32,), (128,), (256,)]), []

    def only_larger_ones_agree(shape):
        probed.append(shape)
        return shape > (64,)

    assert regrouping.headroom == 2
    assert regrouping.is_safe((32,), only_larger_ones_agree)
    assert regrouping.is_safe((256,), only_larger_ones_agree)
    assert not regrouping.is_safe((16,), only_larger_ones_agree)
    assert not regrouping.is_free(only_larger_ones_agree)
    assert set(probed) == {(32,), (128,)}
