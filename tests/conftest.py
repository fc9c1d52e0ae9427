import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import clsize
from clsize.tuning import budget

# For `tests.fuzzer`. It goes last, so that an installed clsize is still the one that is tested.
sys.path.append(str(Path(__file__).parents[1]))

# No test may read or write the tunings of whoever runs it.
_tunings = tempfile.TemporaryDirectory(prefix="clsize-tests-")
os.environ["CLSIZE_CACHE_DIR"] = _tunings.name
# Most tests use small arrays to test kernels. Those of the host route turn it on.
os.environ.setdefault("CLSIZE_HOST", "never")

settings.register_profile(
    "clsize",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("clsize")


@pytest.fixture(autouse=True)
def long_run(monkeypatch):
    """What a test may spend must not depend on the tests before it."""
    monkeypatch.setattr(budget, "process", budget.ProcessBudget(lambda: 1e9))
    # Whether a kernel gets hot depends on the machine. The tests of twins turn them on.
    monkeypatch.setenv("CLSIZE_SPECIALISE", "never")


@pytest.fixture(scope="session")
def queue():
    """A wrapped queue on the best device, or on the one that PYOPENCL_CTX names."""
    return clsize.create_queue()
