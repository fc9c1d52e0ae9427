"""Who gets the process's budget."""

from clsize.tuning import figures
from clsize.tuning.budget import ProcessBudget


def test_a_cheap_step_waits_for_one_that_gains_more():
    budget = ProcessBudget(lambda: 0)
    assert not budget.claim("hot", price=0.7, priority=9)
    assert not budget.claim("warm", price=0.1, priority=1)
    budget.saved += 0.5
    assert budget.claim("hot", price=0.7, priority=9)
    budget.withdraw("hot")
    assert budget.claim("warm", price=0.1, priority=1)


def test_a_claim_that_is_not_repeated_lapses(monkeypatch):
    budget = ProcessBudget(lambda: 0)
    monkeypatch.setattr(figures, "CLAIM_SECONDS", -1)
    budget.claim("over", price=0.7, priority=9)
    monkeypatch.undo()
    assert budget.claim("warm", price=0.1, priority=1)
