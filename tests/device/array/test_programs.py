"""A seeded slice of the fuzzer, and proof that it sees the faults that it is meant to."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clsize.array as xp
from tests.fuzzer import arithmetic, structure
from tests.fuzzer.checking import first_failure, traits_of_default_device
from tests.fuzzer.drafts import Theme
from tests.fuzzer.generation import WRITERS, case_of
from tests.fuzzer.programs import script_of
from tests.fuzzer.shrinking import shrunk

# These build kernels for each shape, so they get fewer cases.
COSTLY = (arithmetic.product, arithmetic.factorise, arithmetic.norm)
CHEAP = {writer: weight for writer, weight in WRITERS.items() if writer not in COSTLY}


@pytest.fixture(scope="module")
def traits():
    return traits_of_default_device()


def failures(seeds, traits, writers, types=("float32", "int64", "bool")):
    theme = Theme(0, types, traits.has_subnormals)
    return filter(None, (first_failure(case_of(seed, theme, writers), traits) for seed in seeds))


@pytest.mark.parametrize(("writers", "count"), [(CHEAP, 24), (WRITERS, 4)], ids=["cheap", "all"])
def test_programs_give_numpys_answers(traits, writers, count):
    for failure in failures(range(count), traits, writers):
        failure = shrunk(failure, traits) or failure
        pytest.fail(f"{failure}\n\n{script_of(failure.case, 'default')}")


def test_programs_give_numpys_answers_with_small_calls_on_the_host(host_rig, traits):
    for failure in failures(range(40), traits, CHEAP):
        pytest.fail(f"{failure}\n\n{script_of(failure.case, 'default')}")


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__)
def test_every_writer_adds_steps_of_its_own(writer):
    program, *_ = case_of(0, Theme(0, ("float32", "int64"), True), {writer: 1})
    inputs = ("xp.asarray(np.array(", "xp.asarray(sample(")
    assert sum(not step.source.partition(" = ")[2].startswith(inputs) for step in program) >= 7


def stale(function):
    """It keeps the first number that it is given with each shape."""
    seen = {}

    def call(x, y):
        return function(x, seen.setdefault(x.shape, y) if type(y) is int else y)

    return call


FAULTS = {
    "a stale number": (structure.view, "__iadd__", stale),
    "a copy for a view": (structure.view, "__getitem__", lambda f: lambda *a: f(*a).copy()),
    "an update that is not in place": (arithmetic.update, "__imul__", lambda f: lambda x, y: x * y),
    "a small error": (arithmetic.binary, "__truediv__", lambda f: lambda *a: f(*a) * 1.00002),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_and_shrunk(traits, monkeypatch, fault):
    writer, method, spoil = FAULTS[fault]
    monkeypatch.setattr(xp.Array, method, spoil(getattr(xp.Array, method)))
    writers = {structure.view: 1, writer: 1}
    failure = shrunk(next(failures(range(30), traits, writers, ["float32"])), traits)
    assert sum(map(len, failure.case)) <= 6


def test_a_case_is_a_function_of_the_namespace_and_a_script():
    case = case_of(1, Theme(0, ("float32",), True), {structure.count_in_floats: 1})
    expected, found = (case[0].function()(namespace) for namespace in (np, xp))
    np.testing.assert_allclose(np.asarray(found["v3"]), expected["v3"], 1e-6)
    command = [sys.executable, "-c", script_of(case, "default")]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True)
    assert printed.startswith("numpy {'v0'") and "clsize.array {'v0'" in printed
