import importlib
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
# Each of the others builds several kernels of linalg's, at sizes that no other test has.
QUICK = ("kalman_filters", "k_means", "surface_normals")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=() if path.stem in QUICK else pytest.mark.exhaustive)
        for path in sorted(EXAMPLES.glob("*.py"))
        if path.stem != "comparison"
    ],
)
def test_example_agrees_with_numpy(name, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = importlib.import_module(name)
    example.compare(example.job, example.make_inputs(300, np.random.default_rng(0)))
    assert "agrees with NumPy" in capsys.readouterr().out
