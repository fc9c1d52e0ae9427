"""Files beside the store that spare later runs an analysis, or the writing of a twin.

Each is named by a digest of all that its text was derived from, so none is ever out of date. They
hold proofs and code, so unlike tunings they are never exported or imported. Any may be missing.
"""

import logging
import os
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from clsize.model import raise_if_from_signal
from clsize.tuning.location import store_path

_MOST_FILES = 1000

logger = logging.getLogger("clsize")


def has(key: str) -> bool:
    return os.path.exists(_folder() / key)


def read(key: str) -> str | None:
    """None if there is no such file, or its checksum fails."""
    try:
        return zlib.decompress((_folder() / key).read_bytes()).decode()
    except (OSError, zlib.error) as error:
        raise_if_from_signal(error)
        return None


def write(key: str, text: str) -> None:
    """Readers see all of it or none. The oldest files make room."""
    folder = _folder()
    unfinished = folder / f"{key}.{os.getpid()}.{threading.get_ident()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(zlib.compress(text.encode(), 1))
        unfinished.replace(folder / key)
        if len(os.listdir(folder)) > _MOST_FILES:
            _remove(sorted(folder.iterdir(), key=os.path.getmtime)[: _MOST_FILES // 4])
    except OSError as error:
        raise_if_from_signal(error)
        logger.info("an analysis was not kept: %s", error)


def clear() -> None:
    _remove(list(_folder().glob("*")))


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _folder() -> Path:
    return Path(store_path()).with_name("analyses")
