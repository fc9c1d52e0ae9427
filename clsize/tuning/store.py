"""The tuning store: one SQLite file, shared by all of a user's processes.

Format 1 is the table below, with `user_version` 1. Every later format keeps the file's name and
raises that number, so that an earlier release sees it and leaves the file alone.

The journal is SQLite's default one, as a write-ahead log cannot be read from a read-only folder.
"""

import hashlib
import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from clsize.model import raise_if_from_signal
from clsize.tuning.entries import (
    AUTOMATIC,
    VERSION,
    Entry,
    Program,
    StoreError,
    check_version,
    from_record,
    to_record,
)

_TABLE = """CREATE TABLE IF NOT EXISTS tunings (
    program TEXT NOT NULL, place TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (program, place)
)"""
_APPLICATION_ID = int.from_bytes(b"clsz", "big")
_TIMEOUT_SECONDS = 30.0
_MOST_AUTOMATIC_ENTRIES = 2000

logger = logging.getLogger("clsize")


class Store:
    """No connection outlives a call, so a Store may be shared by threads and across a fork."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def read(self, program: Program | None = None, wait: float = _TIMEOUT_SECONDS) -> list[Entry]:
        """The entries of one program, or all. `wait` is for another process's lock."""
        with self._errors("read"):
            if not self.path.exists():
                return []
            with self._open("rw", wait) as database:
                return sorted(self._select(database, program), key=lambda entry: entry.key)

    def write(
        self, entries: Iterable[Entry], *, keep_later: bool = False, wait: float | None = None
    ) -> int:
        """Add all or none. With `keep_later`, only those measured after the one they replace."""
        entries = list(entries)
        with self._changing(wait or _TIMEOUT_SECONDS) as database:
            if keep_later:
                held = {entry.key: entry for entry in self._select(database, None)}
                entries = [
                    entry
                    for entry in _latest(entries)
                    if entry.key not in held or entry.measured_at >= held[entry.key].measured_at
                    if entry != held.get(entry.key)
                ]
            _insert(database, entries)
            self._drop_oldest_automatic(database)
        return len(entries)

    def remove(self, is_unwanted: Callable[[Entry], bool]) -> int:
        """Returns how many entries were removed."""
        if not os.path.exists(self.path):
            return 0
        with self._changing(_TIMEOUT_SECONDS) as database:
            unwanted = list(filter(is_unwanted, self._select(database, None)))
            _delete(database, unwanted)
        return len(unwanted)

    def _drop_oldest_automatic(self, database: sqlite3.Connection) -> None:
        if database.execute("SELECT count(*) FROM tunings").fetchone()[0] > _MOST_AUTOMATIC_ENTRIES:
            automatic = [each for each in self._select(database, None) if each.method == AUTOMATIC]
            automatic.sort(key=lambda entry: entry.measured_at)
            # A quarter more than is needed, so that this is seldom done.
            _delete(database, automatic[: -_MOST_AUTOMATIC_ENTRIES * 3 // 4])

    def _select(self, database: sqlite3.Connection, program: Program | None) -> list[Entry]:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        check_version(version, str(self.path))
        if not version and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return []
        query = "SELECT CAST(record AS BLOB) FROM tunings"
        if program is None:
            rows = database.execute(query)
        else:
            rows = database.execute(f"{query} WHERE program = ?", [_digest(program)])
        return [entry for (record,) in rows.fetchall() if (entry := from_record(record or b""))]

    @contextmanager
    def _changing(self, wait: float) -> Iterator[sqlite3.Connection]:
        """One transaction, on a new file if the old one is damaged."""
        with self._errors("change"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite's lock on the store itself cannot guard that file's replacement.
            lock_path = self.path.with_suffix(".lock")
            with closing(sqlite3.connect(lock_path, timeout=wait)) as lock:
                _acquire(lock, lock_path)
                self._set_aside_if_damaged(wait)
                with self._open("rwc", wait) as database, _transaction(database):
                    yield database

    def _set_aside_if_damaged(self, wait: float) -> None:
        try:
            with self._open("rwc", wait) as database:
                # The digest of no program, so that this checks the version and the table.
                self._select(database, Program("", "", "", ""))
                (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
                if verdict != b"ok":
                    raise sqlite3.DatabaseError(verdict.decode(errors="replace"))
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            kept = self.path.rename(self.path.with_suffix(f".damaged-{time.time_ns()}"))
            logger.warning("%s was damaged (%s), and is now %s", self.path, error, kept)

    @contextmanager
    def _open(self, mode: str, wait: float) -> Iterator[sqlite3.Connection]:
        # Readers open for writing too, to roll back a killed writer's transaction. On a read-only
        # file SQLite falls back to reading.
        uri = f"{without_host(self.path.as_uri())}?mode={mode}"
        database = sqlite3.connect(uri, timeout=wait, isolation_level=None, uri=True)
        with closing(database):
            database.text_factory = bytes
            try:
                yield database
            except UnicodeDecodeError:
                # SQLite's message quotes the damaged bytes, and Python cannot decode it.
                raise sqlite3.DatabaseError("malformed database schema") from None

    @contextmanager
    def _errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except (OSError, sqlite3.Error) as error:
            raise_if_from_signal(error)
            raise StoreError(f"cannot {verb} the tuning store {self.path}: {error}") from None


def without_host(uri: str) -> str:
    """SQLite refuses a host in a URI, but takes a Windows network folder as part of the path."""
    return uri if uri.startswith("file:///") else uri.replace("file:", "file://", 1)


def _acquire(lock: sqlite3.Connection, path: Path) -> None:
    """The system drops this lock when its holder dies."""
    # SQLite would refuse to lock a file that something has written rubbish into.
    if path.stat().st_size:
        os.truncate(path, 0)
    lock.execute("BEGIN IMMEDIATE")


@contextmanager
def _transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN IMMEDIATE")
    database.execute(_TABLE)
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    yield
    database.execute("COMMIT")


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """As opposed to a file that is busy, forbidden or on a full disk."""
    if isinstance(error, sqlite3.OperationalError):
        return str(error).startswith(("no such", "unsupported file format"))
    return True


def _insert(database: sqlite3.Connection, entries: list[Entry]) -> None:
    database.executemany("INSERT OR REPLACE INTO tunings VALUES (?, ?, ?)", map(_row, entries))


def _delete(database: sqlite3.Connection, entries: list[Entry]) -> None:
    keys = [_row(entry)[:2] for entry in entries]
    database.executemany("DELETE FROM tunings WHERE program = ? AND place = ?", keys)


def _row(entry: Entry) -> tuple[str, str, str]:
    return _digest(entry.program), json.dumps(entry.key[1:]), to_record(entry)


def _digest(program: Program) -> str:
    return hashlib.sha256(json.dumps(program).encode()).hexdigest()


def _latest(entries: Iterable[Entry]) -> list[Entry]:
    by_age = sorted(entries, key=lambda entry: entry.measured_at)
    return list({entry.key: entry for entry in by_age}.values())
