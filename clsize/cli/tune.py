"""Tune the built-in operations for this device, and store the result.

Group sizes, vector widths and unroll factors are raced against the shipped ones, which stay unless
others are clearly faster. Each family is stored as it finishes, so Ctrl-C loses only one.

examples:
  clsize tune
  clsize tune sum cholesky
  clsize tune linalg --budget 60
"""

import argparse
import time
from collections.abc import Sequence
from math import ceil
from statistics import geometric_mean
from typing import Any

import numpy as np
import pyopencl as cl

import clsize
from clsize.cli.table import format_table
from clsize.compute.targets import target_of
from clsize.compute.tuned import with_figures
from clsize.device import description
from clsize.device.store_keys import built_in_key
from clsize.launch.measuring.progress import Progress
from clsize.launch.measuring.tuner import checked_budget
from clsize.model import ArgumentError, DeviceError
from clsize.tuning import location
from clsize.tuning.entries import Entry, now
from clsize.tuning.knobs import Setting, descend, describe
from clsize.tuning.result import format_seconds

_ELEMENTS_ON_A_CPU = 2**22
_ELEMENTS_ELSEWHERE = 2**24
_BATCH_SECONDS = 0.001
# Sums are rounded in another order when the vectors change.
_TOLERANCE = 1e-3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", help="operations, or ops or linalg (default: all)")
    parser.add_argument(
        "--budget", type=float, default=600, metavar="SECONDS", help="in all (default: 600)"
    )
    parser.add_argument(
        "--elements", type=int, metavar="N", help="floats a call (default: 4M on a CPU, else 16M)"
    )


def run(options: argparse.Namespace) -> int:
    from clsize.cli.workloads import subjects

    deadline = time.perf_counter() + checked_budget(options.budget)
    queue = clsize.create_queue()
    chosen = _named(list(subjects(queue, _elements(queue.device, options.elements))), options.names)
    store = location.user_store()
    # A store that cannot be written says so now, and not after minutes of work.
    store.write([])

    print(f"Tuning for {queue.device.name.strip()}", flush=True)
    rows, notes = [], []
    try:
        with Progress() as line:
            for number, subject in enumerate(chosen, 1):
                title = f"{subject.kernel}, {subject.size_class}"
                if time.perf_counter() > deadline:
                    notes.append(f"The budget ran out with {len(chosen) - number + 1} to go.")
                    break
                if not any(subject.options.values()):
                    notes.append(f"{title}: this device has no other settings")
                    continue
                try:
                    trial = _Trial(queue, subject, line, f"{number} of {len(chosen)}: {title}")
                except DeviceError as error:
                    notes.append(f"{title}: {error}")
                    continue
                entry = trial.run(deadline)
                notes += [f"{title}: {problem}" for problem in trial.problems]
                if entry is not None:
                    store.write([entry])
                    rows.append(_row(entry, subject.operations))
    finally:
        location.invalidate()
        header = ("Family", "Size", "Timed on", "Choice", "Time", "Speed-up")
        print("\n".join([format_table(header, rows), *notes]))
    print(f"Stored in {store.path}" if rows else "Nothing was stored.")
    return 0


class _Trial:
    """Times one family under each setting, through the look-up that stored results take."""

    def __init__(self, queue: cl.CommandQueue, subject: Any, line: Progress, title: str) -> None:
        self.problems: list[str] = []
        self._queue, self._subject, self._line, self._title = queue, subject, line, title
        self._calls = subject.make_calls()
        self._checked: set[Setting] = set()
        line.show(title)
        _apply(queue, ())
        self._expected = [call().get() for call in self._calls]
        self._usual = [self._seconds(call, 1) for call in self._calls]

    def run(self, deadline: float) -> Entry | None:
        """None if time ran out before anything was gained, so that an earlier result stays."""

        is_complete = True

        def has_time() -> bool:
            nonlocal is_complete
            is_complete = time.perf_counter() < deadline
            return is_complete

        best, ratio = descend(self._subject.options, self._time, has_time)
        if not best and not is_complete:
            self.problems.append("the budget ran out")
            return None
        usual = geometric_mean(self._usual)
        return self._entry(best, usual * ratio, usual)

    def _time(self, setting: Setting) -> Sequence[float] | None:
        self._line.show(f"{self._title}: {describe(dict(setting))}")
        _apply(self._queue, (self._entry(setting, 1, 1),))
        try:
            # This also builds and plans, which is not to be timed.
            results = [call() for call in self._calls]
            if setting not in self._checked:
                if not all(map(_agrees, results, self._expected)):
                    self.problems.append(f"{describe(dict(setting))} gave another result")
                    return None
                self._checked.add(setting)
            del results
            times = [
                self._seconds(call, ceil(_BATCH_SECONDS / usual))
                for call, usual in zip(self._calls, self._usual, strict=True)
            ]
        except (clsize.Error, cl.Error) as error:
            if not setting:
                raise
            cause = str(error).splitlines()[0]
            self.problems.append(f"{describe(dict(setting))} failed: {cause}")
            return None
        if not setting:
            self._usual = times
        return times

    def _seconds(self, call: Any, repeats: int) -> float:
        self._queue.finish()
        started = time.perf_counter()
        for _ in range(repeats):
            call()
        self._queue.finish()
        return (time.perf_counter() - started) / repeats

    def _entry(self, setting: Setting, seconds: float, default_seconds: float) -> Entry:
        subject, program = self._subject, built_in_key(self._queue.device)
        return Entry(
            *(program, subject.kernel, subject.size_class, subject.extents, dict(setting)),
            *(seconds, default_seconds, "tune", now()),
        )


def _elements(device: cl.Device, wanted: int | None) -> int:
    most = device.max_mem_alloc_size // 4
    if wanted is None:
        is_cpu = description.device_type(device) == "cpu"
        return min(_ELEMENTS_ON_A_CPU if is_cpu else _ELEMENTS_ELSEWHERE, most // 4)
    if not 1 <= wanted <= most:
        raise ArgumentError(f"--elements must be from 1 to {most} on this device, not {wanted}")
    return wanted


def _named(subjects: list[Any], names: list[str]) -> list[Any]:
    def answers_to(subject: Any) -> set[str]:
        return {subject.kernel, subject.kernel.partition(".")[0], *subject.operations}

    known = set().union(*map(answers_to, subjects))
    for name in names:
        if name not in known:
            choices = ", ".join(sorted(other for other in known if "." not in other))
            raise ArgumentError(f"nothing to tune is called {name!r}; choose from {choices}")
    return [subject for subject in subjects if not names or answers_to(subject) & set(names)]


def _apply(queue: cl.CommandQueue, entries: tuple[Entry, ...]) -> None:
    """Plan on this queue as if the store held only these entries."""
    target_of(queue).plan_for(with_figures(description.describe(queue.device), entries))


def _agrees(result: Any, expected: Any) -> bool:
    return bool(np.abs(result.get() - expected).max() <= _TOLERANCE * np.abs(expected).max())


def _row(entry: Entry, operations: Sequence[str]) -> tuple[str, ...]:
    gain = f"{entry.default_seconds / entry.seconds:.2f}"
    figures = describe(entry.choice), format_seconds(entry.seconds), gain
    return entry.kernel, entry.size_class, ", ".join(operations), *figures
