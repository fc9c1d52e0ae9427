"""What clsize may spend on being faster: in the whole process, and on one range's live trials.

A step is taken only if the process's balance covers its estimated price, and the balance is then
charged what the clock showed. So a script may stop at any launch, and has lost no more than its
allowance plus the error of one estimate.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil

from clsize.planning.payoff import launches_to_repay
from clsize.tuning import figures


class ProcessBudget:
    """An allowance that grows with the program's length, plus its savings, less its costs."""

    def __init__(self, age: Callable[[], float]) -> None:
        self.age = age
        self.saved = 0.0
        """Each launch adds to this without the lock, as a lost update errs on the safe side."""
        self._spent = self._reserved = self._reserved_until = 0.0
        self._lock = threading.RLock()
        self._thread = threading.local()
        self.earlier_seconds = 0.0
        """How long the last run took over the ranges that this one has launched."""
        self.foreseen = 0.0
        """What adopted twins will have saved by the end, if the last run's command is repeated."""
        self.advance = 0.0
        """What such a rerun may stake on its first twin."""

    @property
    def earned(self) -> float:
        length = max(self.age(), self.earlier_seconds)
        allowance = max(figures.LEAST_ALLOWANCE, figures.PROCESS_SHARE * length)
        return allowance + max(self.saved, self.foreseen, self.advance)

    @property
    def balance(self) -> float:
        return self.earned - self._spent

    @property
    def unreserved(self) -> float:
        is_standing = time.perf_counter() < self._reserved_until
        return self.balance - self._reserved * is_standing

    def reserve(self, seconds: float) -> None:
        """Saves up for twins, whose stakes are measured, ahead of steps whose stake is a guess.

        The largest of the recent requests stands.
        """
        now = time.perf_counter()
        if seconds >= self._reserved or now >= self._reserved_until:
            self._reserved, self._reserved_until = seconds, now + figures.ASKING_SECONDS

    def spend(self, seconds: float) -> None:
        with self._lock:
            self._spent += seconds

    @contextmanager
    def charging(self, share: float = 1.0) -> Iterator[None]:
        """Spends this share of the time that the block takes, unless an outer block does."""
        if getattr(self._thread, "is_charging", False):
            yield
            return
        started = time.perf_counter()
        try:
            self._thread.is_charging = True
            yield
        finally:
            self._thread.is_charging = False
            self.spend(share * (time.perf_counter() - started))


# The process is at least as old as this thread has been busy.
_born = time.perf_counter() - time.thread_time()
process = ProcessBudget(lambda: time.perf_counter() - _born)
process.spend(figures.IMPORT_SECONDS)


@dataclass(slots=True)
class Countdown:
    """To a costly step, which must be both worth its price and within the budget."""

    launches: int
    price: float = 0.0
    saving: float = 0.0
    """Of each launch, once the step has been taken."""
    _lost: float = 0.0

    @classmethod
    def to_repay(cls, price: float, saving: float) -> "Countdown":
        return cls(launches_to_repay(price, saving), price, saving)

    def is_due(self) -> bool:
        """Counts one launch."""
        self.launches -= 1
        if self.launches > 0:
            return False
        # It gives way to twins, but only until that has lost its price twice over.
        is_overdue = -self.launches * self.saving > 2 * self.price
        return self.price - self.saving <= max(
            process.balance if is_overdue else process.unreserved, 0
        )

    def is_worth_waiting(self) -> bool:
        """Counts one launch that would go without the step, which another thread is taking.

        A loop that never waits would otherwise enqueue all its launches before the step is over.
        """
        self._lost += self.saving
        return self._lost >= self.price


class RangeBudget:
    """A launch adds a share of the default's time, plus half of what the leader saves.

    A trial that is likely to save much may exceed that, by up to a share of the process's age.
    """

    def __init__(self, process: ProcessBudget) -> None:
        self._process = process
        self._spent_in_kernel = self._lost = 0.0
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
        self._lost += seconds
        self._process.spend(seconds)

    def launches_until(self, cost: float) -> int:
        """0 when `cost` can be paid now."""
        extra = figures.PAYBACK_HORIZON * self.expected_gain
        own = cost - self.balance - extra * self._spent_in_kernel
        income = self._share + self._saving
        most = figures.OVERSPENDING_SHARE * self._process.age() - self._lost
        shared = (cost - min(most, self._process.balance)) / income
        return max(ceil(max(own / (income + extra * self.leader_seconds), shared)), 0)

    @property
    def _share(self) -> float:
        share = figures.KERNEL_SHARE * self.default_seconds
        return max(share - figures.COUNTING_SECONDS, share / 8)

    @property
    def _saving(self) -> float:
        # Half of it, so that one which is partly noise cannot cause overspending.
        return max(self.default_seconds - self.leader_seconds, 0) / 2
