import sys
from pathlib import Path

import pytest

# Test files are imported by path, so the modules that they share are not found by themselves.
sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture
def double_queue(queue):
    if "cl_khr_fp64" not in queue.device.extensions:
        pytest.skip("the device has no float64")
    return queue
