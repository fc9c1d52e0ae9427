"""`adaptive` on recorded timings, in a program that waits for each launch."""

import pytest

from clsize.tuning import figures
from clsize.tuning.learner import Account, Learner, Purse


def run(device, launches, *, age=0.0, may_borrow=False, compile_seconds=0.0):
    """The learner, and the run's time over that under `auto` after each launch."""
    usual = device.space.with_overheads(device.truth("auto"), "auto")
    spent, ratios, compiled = age, [], {part.local_size for part in device.space.auto.launches}
    account = Account(Purse(lambda: spent))
    account.default_seconds = account.leader_seconds = usual
    account.hope = 0.5 * may_borrow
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
