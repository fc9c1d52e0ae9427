"""What `adaptive` may spend on trials, for one range and for the whole process.

A launch adds a share of the default's time to its range's budget, plus half of what the leader
saves. Each step of the search is paid before it is taken. So a run may stop at any launch, and has
then lost no more than that share. A trial that is likely to save much may exceed the range's
budget, but nothing exceeds the process's.
"""

from collections.abc import Callable
from math import ceil

from clsize.tuning import figures


class ProcessBudget:
    """A share of the process's age, less its net losses."""

    def __init__(self, age: Callable[[], float]) -> None:
        self._age = age
        self.lost = 0.0

    @property
    def balance(self) -> float:
        return figures.PROCESS_SHARE * self._age() - self.lost


class RangeBudget:
    def __init__(self, process: ProcessBudget) -> None:
        self._process = process
        self._spent_in_kernel = 0.0
        self.expected_gain = 0.0
        """The share of the time that the next trial may save. A large one raises the budget."""
        self.balance = 0.0
        self.default_seconds = 0.0
        self.leader_seconds = 0.0

    def add_launches(self, launches: int) -> None:
        self._spent_in_kernel += launches * self.leader_seconds
        self.balance += launches * self._share
        self.spend(-launches * self._saving)

    def spend(self, seconds: float) -> None:
        self.balance -= seconds
        self._process.lost += seconds

    def launches_until(self, cost: float) -> int:
        """0 when `cost` can be paid now."""
        extra = figures.PAYBACK_HORIZON * self.expected_gain
        own = cost - self.balance - extra * self._spent_in_kernel
        income = self._share + self._saving
        shared = (cost - self._process.balance) / income
        return max(ceil(max(own / (income + extra * self.leader_seconds), shared)), 0)

    @property
    def _share(self) -> float:
        share = figures.KERNEL_SHARE * self.default_seconds
        return max(share - figures.COUNTING_SECONDS, share / 8)

    @property
    def _saving(self) -> float:
        # Half of it, so that one which is partly noise cannot cause overspending.
        return max(self.default_seconds - self.leader_seconds, 0) / 2
