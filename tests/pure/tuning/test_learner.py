"""`adaptive` on recorded timings, in a program that waits for each launch."""

import math
import random

import pytest

from clsize.tuning import figures
from clsize.tuning.learner import Account, Learner, Purse


def run(device, launches, *, age=0.0, may_borrow=False, compile_seconds=0.0):
    """The learner, and the run's time over that under `auto` after each launch."""
    usual = device.space.with_overheads(device.truth("auto"), "auto")
    spent, ratios, compiled = age, [], {part.local_size for part in device.space.auto.launches}
    account = Account(Purse(lambda: spent))
    account.default_seconds = account.leader_seconds = usual
    account.expected_gain = 0.5 * may_borrow
    learner = Learner(device.space, account)
    for count in range(1, launches + 1):
        account.earn(1)
        trial = learner.next_trial()
        choice = trial or learner.leader
        seconds = device.time(choice)
        spent += device.space.with_overheads(seconds, choice)
        if trial:
            new = {part.local_size for part in device.space.plan(trial).launches} - compiled
            compiled |= new
            account.pay(figures.TIMING_SECONDS)
            spent += figures.TIMING_SECONDS + compile_seconds * len(new)
            delay = compile_seconds * bool(new)
            learner.report(trial, seconds + compile_seconds * len(new) - delay, delay)
        ratios.append(spent / (age + count * usual))
    return learner, ratios


@pytest.mark.parametrize("hide_layout", [False, True])
@pytest.mark.parametrize(("name", "compile_seconds"), [("h100", 0), ("pocl", 0.04)])
def test_no_run_of_any_length_is_five_percent_slower(
    recordings, replay, name, compile_seconds, hide_layout
):
    for case, recording in recordings[name].items():
        device = replay(recording, hide_layout=hide_layout)
        _, ratios = run(device, 1500, may_borrow=hide_layout, compile_seconds=compile_seconds)
        assert max(ratios) < 1.05, case


def test_a_hidden_layout_is_learnt_within_fifty_launches(recordings, replay):
    device = replay(recordings["h100"]["blend_rows 2003x1999"], 0.005, hide_layout=True)
    assert device.truth("auto") > 2 * device.best
    learner, _ = run(device, 50, age=0.5, may_borrow=True)
    assert device.truth(learner.leader) <= 1.05 * device.best


def test_a_long_run_settles_and_gains(recordings, replay):
    device = replay(recordings["pocl"]["blend_rows 1920x1080"], 0.03, hide_layout=True)
    learner, ratios = run(device, 5000, may_borrow=True, compile_seconds=0.04)
    assert learner.ratio < 0.5 and ratios[-1] < 0.5
    assert learner.next_trial() is None


def test_a_compile_is_not_started_before_it_is_paid_for(recordings, replay):
    device = replay(recordings["pocl"]["laplace 509x512"])
    run(device, 1000, age=100, compile_seconds=0.04)
    assert set(device.timed) == {"auto"}


def rich_learner(device, seconds=None):
    account = Account(Purse(lambda: 1e9))
    account.default_seconds = account.leader_seconds = device.truth("auto")
    account.credit = 1e9
    return Learner(device.space, account, seconds)


def settled(device, work):
    """`work` gives the factor on the time of the launch with this number, by this plan."""
    learner = rich_learner(device)
    for launch in range(1000):
        trial = learner.next_trial()
        if trial is None:
            break
        learner.report(trial, device.time(trial) * work(launch, trial))
    assert learner.ratio
    return learner


WORK = {
    "alternating": lambda launch, _: (1, 5)[launch % 2],
    "in threes": lambda launch, _: (1, 3, 9)[launch % 3],
    "random": lambda launch, _: math.exp(random.Random(launch).gauss(0, 1)),
    "shrinking": lambda launch, _: 1 + 30 * 0.85**launch,
    "falling once": lambda launch, _: 5 if launch < 8 else 1,
}


@pytest.mark.parametrize("name", ["h100", "pocl"])
@pytest.mark.parametrize("pattern", WORK)
def test_work_that_changes_makes_no_worse_plan_win(recordings, replay, name, pattern):
    for case, recording in recordings[name].items():
        device = replay(recording, 0.01, hide_layout=True)
        learner = settled(device, WORK[pattern])
        assert device.truth(learner.leader) < 1.03 * device.truth("auto"), case


@pytest.mark.parametrize("phase", [0, 1])
def test_a_plan_that_suits_every_second_launch_does_not_win(recordings, replay, phase):
    for case, recording in recordings["h100"].items():
        device = replay(recording, 0.01, hide_layout=True)

        def work(launch, plan, device=device):
            factor = 1 if plan == "auto" else (0.5, 6)[(launch + phase) % 2]
            return factor * device.truth("auto") / device.truth(plan)

        assert settled(device, work).leader == "auto", case


def test_a_large_gain_is_taken_though_the_work_changes(recordings, replay):
    device = replay(recordings["h100"]["blend_rows 2003x1999"], 0.01, hide_layout=True)
    learner = settled(device, WORK["alternating"])
    true_ratio = device.truth(learner.leader) / device.truth("auto")
    assert true_ratio < 0.6 and learner.ratio == pytest.approx(true_ratio, rel=0.1)


def test_a_known_first_timing_is_not_taken_again(recordings, replay):
    device = replay(recordings["h100"]["blend_rows 2003x1999"], hide_layout=True)
    unseeded, seeded = rich_learner(device), rich_learner(device, device.truth("auto"))
    assert [unseeded.next_trial(), unseeded.next_trial()] == ["auto", None]
    assert len({seeded.next_trial(), seeded.next_trial()} - {"auto", None}) == 1


def test_a_large_gain_is_used_after_one_pair_and_a_begun_round_is_finished(recordings, replay):
    device = replay(recordings["h100"]["blend_rows 2003x1999"], hide_layout=True)
    learner = rich_learner(device, device.truth("auto"))
    first = learner.next_trial()
    learner._account.credit = -1e9
    for trial in (first, learner.next_trial()):
        learner.report(trial, device.time(trial))
    assert device.truth(learner.leader) < 0.6 * device.truth("auto")
    assert learner.next_trial() is None and learner.launches_to_wait()


def test_only_a_wrong_guess_at_the_layout_warrants_a_loan(recordings, replay):
    for case, recording in recordings["h100"].items():
        device = replay(recording, hide_layout=True)
        expected_gain = rich_learner(device, device.truth("auto"))._account.expected_gain
        gain = device.truth("auto") / device.best
        assert bool(expected_gain) == (gain > 1.25) or 1.1 < gain < 1.25, case


def test_a_loan_follows_the_hope_and_stays_within_the_purse():
    def launches_until_paid(expected_gain, age):
        account = Account(Purse(lambda: age))
        account.default_seconds = account.leader_seconds = 0.001
        account.expected_gain = expected_gain
        return account.launches_until(0.04)

    none, some, much = (launches_until_paid(expected_gain, 100) for expected_gain in (0, 0.3, 0.9))
    assert none > 1000 and 50 > some > 2 * much
    assert launches_until_paid(0.9, 0) == none


def test_counting_launches_is_charged_to_a_short_kernel():
    account = Account(Purse(lambda: 100))
    account.default_seconds = account.leader_seconds = 20e-6
    account.earn(1000)
    gross = figures.KERNEL_SHARE * 0.02
    assert account.credit == pytest.approx(gross - 1000 * figures.COUNTING_SECONDS)


def test_a_process_a_second_old_affords_one_compile_for_a_likely_large_gain(recordings, replay):
    device = replay(recordings["pocl"]["strided_rows 509x512"], 0.03)
    assert device.truth("auto") > 10 * device.best
    learner, ratios = run(device, 50, age=0.9, may_borrow=True, compile_seconds=0.04)
    assert device.truth(learner.leader) <= 1.1 * device.best
    assert max(ratios) < 1.05 and ratios[-1] < 1
