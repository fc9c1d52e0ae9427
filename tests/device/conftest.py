import threading

import pyopencl as cl
import pytest

from clsize.launch.capture import sources
from clsize.launch.resolving import compiled, resolver
from clsize.launch.twins import building, specialiser
from clsize.tuning import location


@pytest.fixture
def restart():
    """Forget all that a new process would not know."""

    def forget():
        for thread in threading.enumerate():
            if thread.name in ("clsize-store", "clsize-build"):
                thread.join()
        specialiser.save_times()
        compiled.save_findings()
        resolver._resolvers.clear()
        sources._shared.clear()
        location.invalidate()
        for twins in building._by_context.values():
            twins._programs.clear()

    return forget


@pytest.fixture
def empty_store(tmp_path, monkeypatch, restart):
    restart()  # First, as this saves what earlier tests timed.
    monkeypatch.setenv("CLSIZE_CACHE_DIR", str(tmp_path / "store"))
    yield
    restart()


@pytest.fixture(scope="session")
def plain(queue):
    return cl.CommandQueue(queue.context, queue.device)
