"""Starting a thread from the user's own, at any point in the process's life."""

import threading
from collections.abc import Callable

from clsize.model import raise_if_from_signal


def start_thread(name: str, target: Callable[[], object], daemon: bool) -> threading.Thread:
    """While Python shuts down it starts no thread, and then this one never runs."""
    thread = threading.Thread(None, target, name, daemon=daemon)
    try:
        thread.start()
    except RuntimeError as error:
        raise_if_from_signal(error)
    return thread
