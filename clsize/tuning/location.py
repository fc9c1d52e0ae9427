"""Where the store is, and what this process has read from it. SQLite loads only if there is one."""

import functools
import logging
import os
import threading
from typing import TYPE_CHECKING

import platformdirs

from clsize.tuning.entries import AUTOMATIC, Entry, Program, StoreError
from clsize.tuning.threads import start_thread

if TYPE_CHECKING:
    from clsize.tuning.store import Store

# Neither a launch nor the exit waits longer than this for another process's commit.
_LAUNCH_TIMEOUT_SECONDS = 0.1

logger = logging.getLogger("clsize")

_is_usable: dict[str, bool] = {}
_writing = threading.Lock()


def store_path() -> str:
    return _path_for(os.environ.get("CLSIZE_CACHE_DIR"))


def user_store() -> "Store":
    from clsize.tuning.store import Store

    return Store(store_path())


def has_store() -> bool:
    """Whether a usable store exists. The file is looked for once in a process."""
    path = store_path()
    if path not in _is_usable:
        _is_usable[path] = os.path.isfile(path)
    return _is_usable[path]


def load(program: Program) -> tuple[Entry, ...]:
    """The program's entries. A store that cannot be read has none, and is not tried again."""
    if not has_store():
        return ()
    try:
        return _read(store_path(), program)
    except StoreError as error:
        _warn_once(str(error))
        _is_usable[store_path()] = False
        return ()


def save(entries: list[Entry], is_brief: bool = False) -> str | None:
    """Write to the store. Returns None, or the reason why that failed.

    If `is_brief`, it gives up soon while another process holds the store.
    """
    try:
        with _writing:
            user_store().write(entries, wait=_LAUNCH_TIMEOUT_SECONDS if is_brief else None)
    except StoreError as error:
        if all(entry.method == AUTOMATIC for entry in entries):  # Nobody asked for them.
            logger.info("%s", error)
        else:
            _warn_once(str(error))
        return str(error)
    invalidate()
    return None


def invalidate() -> None:
    """Forget what was read. Call after changing the store."""
    _is_usable.clear()
    _read.cache_clear()


@functools.lru_cache(16)
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


@functools.cache
def _path_for(folder: str | None) -> str:
    folder = folder or platformdirs.user_cache_dir("clsize", appauthor=False)
    return os.path.abspath(os.path.join(os.path.expanduser(folder), "tunings.sqlite3"))


@functools.lru_cache(256)
def _read(path: str, program: Program) -> tuple[Entry, ...]:
    from clsize.tuning.store import Store

    return tuple(Store(path).read(program, _LAUNCH_TIMEOUT_SECONDS))


def save_in_background(entries: list[Entry]) -> None:
    """For a launch, which must not wait for the disk."""
    start_thread("clsize-store", functools.partial(save, entries, True), daemon=False)
