"""What is stored for a tuning, and its two written forms: a record and an exported file.

Users keep both, so every later release must read all of format 1. A release may add names inside
`choice`, kinds of `source`, and words after the `size_class`: those it does not know it keeps and
does not use. Any other change needs a new VERSION, with a reader for each older one.
"""

import json
import math
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, NamedTuple

from clsize.model import ArgumentError, Error, Shape

VERSION = 1
BUILT_IN = "clsize"
"""The `source` of the built-in operations."""
AUTOMATIC = "auto"
"""The `method` of what was stored unasked, and may be dropped to make room."""

_EXPORT_NAME = "clsize-tunings"


class StoreError(Error, OSError):
    """The tuning store cannot be read or changed."""


class NewerFormatError(StoreError):
    """A later release wrote this, so it is neither used nor changed."""


class Program(NamedTuple):
    """The part of a key that all kernels of one build share."""

    device: str
    driver: str
    source: str
    """The SHA-256 of the source, or BUILT_IN."""
    options: str


class Entry(NamedTuple):
    program: Program
    kernel: str
    size_class: str
    extents: Shape
    """The range that was measured. A class holds one entry for each."""
    choice: dict[str, Any]
    seconds: float
    default_seconds: float
    method: str
    measured_at: datetime

    @property
    def key(self) -> tuple[Program, str, str, Shape]:
        return self.program, self.kernel, self.size_class, self.extents


def size_class(extents: Shape) -> str:
    """The power of two at or below each extent: 1920 x 1080 is in "1024x1024"."""
    return "x".join(str(1 << extent.bit_length() >> 1) for extent in extents)


def now() -> datetime:
    return datetime.now(timezone.utc)


def to_record(entry: Entry) -> str:
    """One line of ASCII, `checksum:length:JSON`."""
    text = json.dumps(_to_fields(entry), separators=(",", ":"))
    return f"{zlib.crc32(text.encode()):08x}:{len(text)}:{text}"


def from_record(record: bytes) -> Entry | None:
    """None if it is damaged."""
    with suppress(ValueError):
        checksum, _, text = record.split(b":", 2)
        if zlib.crc32(text) == int(checksum, 16):
            return _from_fields(json.loads(text))
    return None


def to_export(entries: Iterable[Entry]) -> str:
    """JSON with an entry a line, which suits version control."""
    lines = ",\n".join(f"  {json.dumps(_to_fields(entry))}" for entry in entries)
    return f'{{"format": "{_EXPORT_NAME}", "version": {VERSION}, "entries": [\n{lines}\n]}}\n'


def from_export(data: bytes, name: str) -> list[Entry]:
    """All entries of an exported file, or an error that names the file as `name`."""
    if not data.strip():
        raise ArgumentError(f"{name} is empty; `clsize cache export` writes tunings")
    try:
        document = json.loads(data, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(
            f"{name} is not JSON as `clsize cache export` writes it, with no comments or "
            f"trailing commas: {error}"
        ) from None
    if not isinstance(document, dict) or document.get("format") != _EXPORT_NAME:
        raise ArgumentError(f'{name} holds no tunings: it lacks "format": "{_EXPORT_NAME}"')
    version, listed = document.get("version"), document.get("entries")
    if not _is_count(version):
        raise ArgumentError(f'{name}: "version" must be a whole number, not {version!r}')
    check_version(version, name)
    if not isinstance(listed, list):
        raise ArgumentError(f'{name}: "entries" must be a list')
    entries = []
    for number, fields in enumerate(listed, 1):
        try:
            entries.append(_from_fields(fields))
        except ValueError as error:
            raise ArgumentError(f"{name}, entry {number}: {error}") from None
    return entries


def check_version(version: Any, name: str) -> None:
    if version > VERSION:
        raise NewerFormatError(
            f"{name} has format {version}, and this release knows only up to {VERSION}; "
            "it was left as it is. Upgrade clsize to use it"
        )


def is_shape(value: Any) -> bool:
    return isinstance(value, list) and 1 <= len(value) <= 3 and all(map(_is_count, value))


def _number(text: str) -> float:
    """Some tools write 32 as 32.0."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _is_count(value: Any) -> bool:
    return type(value) is int and 1 <= value < 2**64


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_duration(value: Any) -> bool:
    return _is_count(value) or (type(value) is float and 0 < value < math.inf)


_FIELDS = {
    **dict.fromkeys(Program._fields, (_is_text, "text")),
    "kernel": (_is_text, "text"),
    "size_class": (_is_text, "text"),
    "range": (is_shape, "a list of one to three positive whole numbers"),
    "choice": (lambda value: isinstance(value, dict), "an object"),
    "seconds": (_is_duration, "a positive number"),
    "default_seconds": (_is_duration, "a positive number"),
    "method": (_is_text, "text"),
    "measured_at": (_is_text, "text"),
}


def _to_fields(entry: Entry) -> dict[str, Any]:
    program, *middle, measured_at = entry
    return dict(zip(_FIELDS, (*program, *middle, measured_at.isoformat()), strict=True))


def _from_fields(fields: Any) -> Entry:
    if not isinstance(fields, dict):
        raise ValueError("it must be an object")
    for name, (is_valid, wanted) in _FIELDS.items():
        if name not in fields:
            raise ValueError(f'"{name}" is missing')
        if not is_valid(fields[name]):
            raise ValueError(f'"{name}" must be {wanted}, not {fields[name]!r}')
    measured_at = None
    with suppress(ValueError):
        # Python reads the Z from 3.11 on.
        measured_at = datetime.fromisoformat(fields["measured_at"].replace("Z", "+00:00"))
    if measured_at is None or measured_at.tzinfo is None:
        raise ValueError(
            '"measured_at" must be a time such as 2026-01-31T12:00:00+00:00, '
            f"not {fields['measured_at']!r}"
        )
    return Entry(
        Program(*(fields[name] for name in Program._fields)),
        fields["kernel"],
        fields["size_class"],
        tuple(fields["range"]),
        fields["choice"],
        fields["seconds"],
        fields["default_seconds"],
        fields["method"],
        measured_at,
    )
