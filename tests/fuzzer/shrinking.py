"""Cuts a failing case down to the steps that it needs."""

from . import checking
from .programs import Program
from .variants import forget_plans


def shrunk(failure, traits, first_failure=checking.first_failure):
    """The same kind of failure with no step to spare, or None if it needs earlier cases too."""

    def attempt(case):
        forget_plans()
        found = first_failure([program for program in case if program], traits)
        return found if found and found.kind == failure.kind else None

    best = attempt(failure.case)
    while best and (smaller := _one_pass(best, attempt)).case != best.case:
        best = smaller
    return best


def _one_pass(best, attempt):
    for number in reversed(range(len(best.case) - 1)):
        best = attempt(best.case[:number] + best.case[number + 1 :]) or best
    for step in reversed([step for program in best.case for step in program]):
        without = [Program(each for each in program if each is not step) for program in best.case]
        best = attempt(without) or best
    return best
