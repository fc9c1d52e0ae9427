"""Time contenders side by side, and print the figures as a Markdown table."""

import random
import statistics
import time


def interleaved(contenders, *, rounds=7, seconds=2.0, batch_seconds=0.003):
    """The median seconds a call of each contender, given as {name: (call, wait)} or {name: call}.

    `wait` returns when the device has finished. Each contender is warmed up, then all run in a
    new order each round, so that drift falls on all alike. Short calls are timed in batches.
    After three rounds, a contender that has used its share of `seconds` is not timed again.
    """
    pairs = {
        name: entry if isinstance(entry, tuple) else (entry, lambda: None)
        for name, entry in contenders.items()
    }
    repeats = {}
    for name, (call, wait) in pairs.items():
        # The first call compiles, and clsize profiles another: neither may set the batch's size.
        once = min(_time_batch(call, wait, 1) for _ in range(3))
        repeats[name] = max(1, round(batch_seconds / once))
    samples = {name: [] for name in pairs}
    shuffler = random.Random(0)
    for round_number in range(rounds):
        for name in shuffler.sample(list(pairs), len(pairs)):
            spent = sum(samples[name]) * repeats[name]
            if round_number < 3 or spent < seconds / len(pairs):
                samples[name].append(_time_batch(*pairs[name], repeats[name]))
    return {name: statistics.median(times) for name, times in samples.items()}


def _time_batch(call, wait, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats


def print_table(header, rows):
    """The first column is set left and the others right. None prints as a dash."""
    lines = [["-" if cell is None else str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in lines:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        print("| " + " | ".join([first.ljust(widths[0]), *cells]) + " |", flush=True)
    print()
