"""What the process may spend, and when a costly step is due."""

import pytest

from clsize.tuning import budget
from clsize.tuning.budget import Countdown, ProcessBudget


def test_the_allowance_stays_within_the_promise_at_any_age():
    for age in (0, 1, 5, 20, 3600):
        assert 0 < ProcessBudget(lambda age=age: age).balance < max(0.5, age / 10)


def test_earlier_runs_stand_for_the_length_of_this_one():
    young, old = ProcessBudget(lambda: 1), ProcessBudget(lambda: 20)
    young.earlier_seconds = 20
    assert young.balance == old.balance


def test_nested_work_is_charged_once(monkeypatch):
    clock = iter([0, 3])
    process = ProcessBudget(lambda: 0)
    before = process.balance
    with monkeypatch.context() as patch:
        patch.setattr(budget.time, "perf_counter", lambda: next(clock))
        with process.charging(), process.charging():
            pass
    assert before - process.balance == pytest.approx(3)


def test_launches_wait_for_a_step_once_they_have_lost_its_price():
    countdown = Countdown.to_repay(price=1, saving=0.25)
    assert [countdown.is_worth_waiting() for _ in range(4)] == [False, False, False, True]


def test_a_step_gives_way_to_twins_until_it_has_lost_its_price_twice(monkeypatch):
    monkeypatch.setattr(budget, "process", ProcessBudget(lambda: 100))
    budget.process.reserve(100)
    budget.process.reserve(0)  # The larger request stands.
    countdown = Countdown(0, price=1, saving=0.25)
    assert [countdown.is_due() for _ in range(9)] == [False] * 8 + [True]
