import threading

import pyopencl as cl
import pytest

from clsize.launch.capture import sources
from clsize.launch.resolving import resolver
from clsize.launch.twins import time_spent
from clsize.tuning import location


@pytest.fixture
def restart():
    """Forget all that a new process would not know."""

    def forget():
        for thread in threading.enumerate():
            if thread.name in ("clsize-store", "clsize-build"):
                thread.join()
        time_spent.save_all()
        resolver._resolvers.clear()
        sources._shared.clear()
        location.invalidate()

    return forget


@pytest.fixture
def empty_store(tmp_path, monkeypatch, restart):
    monkeypatch.setenv("CLSIZE_CACHE_DIR", str(tmp_path / "store"))
    restart()
    yield
    restart()


@pytest.fixture(scope="session")
def plain(queue):
    return cl.CommandQueue(queue.context, queue.device)
