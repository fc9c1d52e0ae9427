"""The search, run on timings recorded on an H100 and on PoCL."""

import math
import random
from statistics import geometric_mean, mean

import pytest

from clsize.tuning import figures
from clsize.tuning.race import race, run_steps

ROWS = "blend_rows 2003x1999"


@pytest.mark.parametrize(
    ("device", "noise", "hide_layout", "least"),
    [
        ("h100", 0.005, False, 0.98),
        ("h100", 0.005, True, 0.98),
        # The best of PoCL's recorded times is itself partly luck.
        ("pocl", 0.03, False, 0.93),
        ("pocl", 0.03, True, 0.88),
    ],
)
def test_it_nears_the_best_with_few_candidates(
    recordings, replay, device, noise, hide_layout, least
):
    replays = [replay(each, noise, hide_layout=hide_layout) for each in recordings[device].values()]
    shares = [each.best / each.truth(each.tune()[0].leader) for each in replays]
    assert geometric_mean(shares) >= least
    tried = sum(len(set(each.timed)) for each in replays)
    assert tried < 0.2 * sum(each.candidates for each in replays)


def test_an_exhaustive_search_times_all_that_are_not_ruled_out(recordings, replay):
    device = replay(recordings["h100"][ROWS], hide_layout=True)
    search, ratio = device.tune(exhaustive=True)
    assert all((choice in device.timed) != search.is_ruled_out(choice) for choice in search.named)
    assert all(choice in device.timed or search.is_ruled_out(choice) for choice in search.origins)
    assert device.truth(search.leader) <= 1.01 * device.best
    assert ratio == pytest.approx(device.truth(search.leader) / device.truth("auto"))
    assert device.timed != sorted(device.timed, key=list(search.origins).index)


def test_clear_losers_are_dropped_early(recordings, replay):
    device = replay(recordings["h100"][ROWS], 0.005, hide_layout=True)
    search, _ = device.tune(exhaustive=True)
    losers = [choice for choice in set(device.timed) if device.truth(choice) > 1.5 * device.best]
    assert len(losers) > 5
    assert mean(device.timed.count(choice) for choice in losers if choice != "auto") < 2
    assert device.timed.count(search.leader) >= 4


def test_a_winner_with_another_output_gives_way_to_the_next(recordings, replay):
    device = replay(recordings["h100"][ROWS], hide_layout=True)
    winner = device.tune()[0].leader
    assert device.tune(lambda choice: choice != winner)[0].leader not in (winner, "auto")
    search, ratio = device.tune(lambda choice: False)
    assert (search.leader, ratio) == ("auto", 1)


@pytest.mark.parametrize("launches", [0.5, 5, 20, 40])
def test_it_keeps_to_its_budget(recordings, replay, launches):
    device = replay(recordings["pocl"]["transpose 2003x1999"], 0.03)
    once = device.truth("auto")
    search, _ = device.tune(deadline=launches * once, exhaustive=True)
    assert search.is_cut_short
    assert device.now <= launches * once + max(map(device.truth, device.timed)) * 1.1


def test_a_large_gain_found_as_time_runs_out_is_kept(recordings, replay):
    device = replay(recordings["pocl"]["blend_rows 1920x1080"], hide_layout=True)
    time = device.time

    def time_with_a_long_compile(choice):
        device.now += 10 * (choice not in ["auto", *device.timed])
        return time(choice)

    device.time = time_with_a_long_compile
    search, ratio = device.tune(deadline=5)
    assert search.is_cut_short and ratio < 0.5


def test_a_long_first_build_leaves_the_rest_of_the_budget_to_the_search(recordings, replay):
    device = replay(recordings["h100"][ROWS], hide_layout=True)
    time = device.time

    def time_with_a_long_build(choice):
        device.now += 3 * (not device.timed)
        return time(choice)

    device.time = time_with_a_long_build
    search, ratio = device.tune(deadline=10)
    assert ratio < 0.5 and not search.is_cut_short


@pytest.mark.parametrize("launches", range(20, 60, 3))
def test_a_race_of_many_starts_no_round_that_it_cannot_finish(recordings, replay, launches):
    device = replay(recordings["pocl"]["transpose 2003x1999"], 0.1)
    device.truth = lambda choice: 1.0
    device.tune(deadline=launches)
    assert device.now < launches + 2


def test_a_default_that_is_far_behind_is_left_out_of_the_race(recordings, replay):
    device = replay(recordings["h100"][ROWS], 0.005, hide_layout=True)
    search, ratio = device.tune()
    assert device.timed.count("auto") == 3
    assert ratio == pytest.approx(device.truth(search.leader) / device.truth("auto"), rel=0.03)


def test_a_cpu_search_tries_an_unrolled_row_early(recordings, replay):
    device = replay(recordings["pocl"]["hash 1000000"])
    device.truth = lambda choice: 0.05
    device.tune()
    first_few = list(dict.fromkeys(device.timed))[1:4]
    assert {choice[0] for choice in first_few} & set(figures.UNROLLED_ROWS)


def test_each_hidden_layout_favours_its_own_axis(recordings, replay):
    shapes = [(256, 1), (1, 256)]
    assert replay(recordings["h100"][ROWS]).space.estimates(shapes).shape == (2, 1)
    along_0, along_1 = replay(recordings["h100"][ROWS], hide_layout=True).space.estimates(shapes)
    assert along_0[0] < along_1[0] and along_1[-1] < along_0[-1]
    assert all(along_0[0] < mixed < along_0[-1] for mixed in along_0[1:-1])


def races(truths, noise, drift=0.0):
    """The winners of many races in which candidate 0 is the default."""
    for seed in range(200):
        rng, clock = random.Random(seed), iter(range(10**6))

        def time(candidate, rng=rng, clock=clock):
            return truths[candidate] * math.exp(rng.gauss(0, noise) + drift * next(clock))

        yield run_steps(race(0, range(1, len(truths)), rng, lambda rounds: rounds < 15), time)[0]


@pytest.mark.parametrize(("noise", "drift"), [(0.005, 0), (0.05, 0), (0.2, 0), (0.02, -0.005)])
def test_noise_seldom_unseats_the_default(noise, drift):
    assert mean(winner != 0 for winner in races([1, 1, 1, 1], noise, drift)) < 0.1


def test_a_gain_beyond_the_noise_is_taken():
    assert mean(winner == 2 for winner in races([1, 1, 0.9, 1.2], 0.02)) > 0.97


def test_a_gain_too_small_to_matter_is_not():
    assert set(races([1, 0.995], 0.0001)) == {0}


def test_a_layout_too_slow_for_the_budget_is_not_tried(recordings, replay):
    device = replay(recordings["pocl"]["strided_columns 2003x1999"])
    once = device.truth("auto")
    device.tune(deadline=12 * once)
    assert max(map(device.truth, device.timed)) < 12 * once
