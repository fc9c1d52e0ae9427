"""`adaptive` on recorded timings, in a program that waits for each launch."""

import math
import random

import pytest

from clsize.tuning.budget import ProcessBudget, RangeBudget
from clsize.tuning.learner import Learner

# What the simulated machines take, in seconds, for a launch, for timing one and for compiling a new
# local size. The learner is not told, and none is a figure that it assumes.
MACHINES = {
    "gpu": ("h100", 4e-6, 30e-6, 0),
    "gpu on a slow host": ("h100", 12e-6, 170e-6, 0),
    "cpu": ("pocl", 7e-6, 60e-6, 0.015),
    "cpu with a slow compiler": ("pocl", 20e-6, 170e-6, 0.045),
}


def run(device, machine, launches, *, age=0.0, suspects_layout=False):
    """The learner, and the run's time over that under `auto` after each launch."""
    _, per_launch, per_timing, per_compile = MACHINES[machine]

    def elapsed(choice, seconds):
        return seconds + per_launch * len(device.space.plan(choice).launches)

    usual = elapsed("auto", device.truth("auto"))
    spent, ratios, compiled = age, [], {part.local_size for part in device.space.auto.launches}
    budget = RangeBudget(ProcessBudget(lambda: spent))
    budget.default_seconds = budget.leader_seconds = usual
    budget.expected_gain = 0.5 * suspects_layout
    learner = Learner(device.space, budget)
    for count in range(1, launches + 1):
        budget.add_launches(1)
        trial = learner.next_trial()
        seconds = device.time(trial or learner.leader)
        spent += elapsed(trial or learner.leader, seconds)
        if trial:
            new = {part.local_size for part in device.space.plan(trial).launches} - compiled
            compiled |= new
            budget.spend(per_timing)
            spent += per_timing + per_compile * len(new)
            learner.report(trial, seconds, per_compile * len(new))
        ratios.append(spent / (age + count * usual))
    return learner, ratios


@pytest.mark.parametrize("hide_layout", [False, True])
@pytest.mark.parametrize("machine", MACHINES)
def test_no_run_of_any_length_is_much_slower(recordings, replay, machine, hide_layout):
    for case, recording in recordings[MACHINES[machine][0]].items():
        device = replay(recording, hide_layout=hide_layout)
        _, ratios = run(device, machine, 800, age=0.3, suspects_layout=hide_layout)
        assert max(ratios) < 1.06, case


@pytest.mark.parametrize(
    ("machine", "case", "age"),
    [("gpu", "blend_rows 2003x1999", 0.5), ("cpu", "strided_rows 509x512", 0.9)],
)
def test_a_hidden_layout_is_learnt_within_fifty_launches(recordings, replay, machine, case, age):
    device = replay(recordings[MACHINES[machine][0]][case], 0.005, hide_layout=True)
    assert device.truth("auto") > 2 * device.best
    learner, ratios = run(device, machine, 50, age=age, suspects_layout=True)
    assert device.truth(learner.leader) <= 1.1 * device.best
    assert ratios[-1] < 1


def test_a_long_run_settles_and_gains(recordings, replay):
    device = replay(recordings["pocl"]["blend_rows 1920x1080"], 0.03, hide_layout=True)
    learner, ratios = run(device, "cpu with a slow compiler", 5000, suspects_layout=True)
    assert ratios[-1] < 0.5
    assert learner.next_trial() is None


def test_a_short_kernel_that_the_rules_suit_costs_no_compile(recordings, replay):
    device = replay(recordings["pocl"]["laplace 509x512"])
    run(device, "cpu", 1000, age=100)
    assert set(device.timed) == {"auto"}


def settled(device, work):
    """`work` gives the factor on the time of the launch with this number, by this plan."""
    budget = RangeBudget(ProcessBudget(lambda: 1e9))
    budget.default_seconds = budget.leader_seconds = device.truth("auto")
    budget.balance = 1e9
    learner = Learner(device.space, budget)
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
