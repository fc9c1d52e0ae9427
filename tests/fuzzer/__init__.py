"""A differential fuzzer of whole array programs: clsize.array against NumPy.

    python -m tests.fuzzer --seed 0 --minutes 5 --variant gpu

A seed stands for a *case*: one program and some repeats of it with other values, offsets, batch
sizes and aliasing, so that a stale argument or plan shows. `generation` writes a case with NumPy
alone, `checking` runs it in both libraries a step at a time, and `shrinking` cuts a failure down.
"""
