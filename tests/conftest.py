import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

import clsize

# No test may read or write the tunings of whoever runs it.
_tunings = tempfile.TemporaryDirectory(prefix="clsize-tests-")
os.environ["CLSIZE_CACHE_DIR"] = _tunings.name

settings.register_profile(
    "clsize",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("clsize")


@pytest.fixture(scope="session")
def queue():
    """A wrapped queue on the best device, or on the one that PYOPENCL_CTX names."""
    return clsize.create_queue()
