"""Snapshots of the files that a build can include, taken without a parser.

Equal snapshots before and after a build, and again before and after a second one, show that
both read the same text. Only a change that is made and undone during a build escapes them.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from clsize.analysis.lexing import spliced, without_comments
from clsize.analysis.options import read_options
from clsize.model import raise_if_from_signal

MOST_TEXT_BYTES = 2 * 2**20
"""For a source and all that it may include."""

_MOST_CANDIDATES = 10_000
_DIRECTIVE = re.compile(
    r"^[^\S\n]*(?:#|%:)[^\S\n]*(?:include(?:_next)?|import|embed)\b[^\S\n]*"
    r'(?:"([^"\n]+)"|<([^>\n]+)>)?',
    re.MULTILINE,
)
_TOO_LARGE = f"its text passes the budget of {MOST_TEXT_BYTES >> 20} MB"


class IncludedFile(NamedTuple):
    path: str
    """As the compiler forms it, so it may be relative to the working folder."""
    digest: str


@dataclass(frozen=True)
class Snapshot:
    """Each file that an include directive, in any branch, could find. Others were absent."""

    files: tuple[IncludedFile, ...] = ()
    doubt: str = ""
    """Why the files cannot be known, as a clause. Such a snapshot proves nothing."""
    digests_read: tuple[str, ...] = field(default=(), compare=False)
    """Those of the files in the branches taken, which only an analysis can tell."""

    def proves(self, other: "Snapshot | None") -> bool:
        """Whether builds of one source at the times of the two snapshots read the same text."""
        return not self.doubt and self == other

    def mark(self, source: str | bytes) -> bytes:
        """`source` with a comment that names these contents.

        Compilers' caches may go by the source alone, and so return a build of other headers.
        """
        text = source.encode() if isinstance(source, str) else source
        digest = digest_of(repr(self.files).encode())
        return text + f"\n\n// {digest}\n".encode() if self.files else text


class _Unknown(Exception):
    pass


def snapshot_includes(source: str | bytes, options: str, folder: str | None = None) -> Snapshot:
    """The files that building `source` now could read.

    Args:
        source: The program's text.
        options: Its build options, for their -I and -include.
        folder: The working folder of the build; by default the present one.

    Returns:
        A hashable value. It has a `doubt` after a computed include, an unreadable file, a header
        that drivers would find in different places, or more than 2 MB of text.
    """
    return read_includes(source, options, folder)[0]


def read_includes(
    source: str | bytes, options: str, folder: str | None = None
) -> tuple[Snapshot, list[str]]:
    """A snapshot, and the text of its files."""
    text = source if isinstance(source, str) else source.decode(errors="replace")
    if not may_include(text, options):
        return Snapshot(), []
    found: dict[str, bytes] = {}
    doubt = ""
    try:
        _search(text, options, folder or "", found)
    except _Unknown as unknown:
        doubt = str(unknown)
    files = tuple(IncludedFile(path, digest_of(found[path])) for path in sorted(found))
    texts = [contents.decode(errors="replace") for contents in dict.fromkeys(found.values())]
    return Snapshot(files, doubt), texts


def digest_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def may_include(text: str, options: str = "") -> bool:
    if any(word.startswith("-i") for word in options.replace('"', "").split()):
        return True
    joined = spliced(text) if "\\" in text else text
    return any(word in joined for word in ("include", "import", "embed", "??/"))


def _search(source: str, options: str, folder: str, found: dict[str, bytes]) -> None:
    room = MOST_TEXT_BYTES - len(source)
    if room < 0:
        raise _Unknown(_TOO_LARGE)
    parsed = read_options(options)
    if parsed.doubt:
        raise _Unknown(parsed.doubt)
    search_path = parsed.values("-I")
    pending = [("", name) for name in (*_names_in(source), *parsed.values("-include"))]
    tried: set[str] = set()
    scanned: set[tuple[str, str]] = set()
    looks = 0
    while pending:
        beside, name = pending.pop()
        elsewhere = [os.path.join(each, name) for each in (beside, *search_path) if each]
        looks += len(elsewhere) + 1
        if looks > _MOST_CANDIDATES:
            raise _Unknown("its includes pass the budget of analysis")
        for path in (*elsewhere, name):
            if path in tried:
                continue
            tried.add(path)
            contents = _read(os.path.join(folder, path), room)
            if contents is None:
                continue
            found[path] = contents
            # Headers that include each other through ".." have ever longer paths.
            where = os.path.dirname(path)
            identity = (os.path.realpath(os.path.join(folder, where)), os.path.basename(path))
            if identity not in scanned:
                scanned.add(identity)
                room -= len(contents)
                pending += [(where, each) for each in _names_in(contents.decode(errors="replace"))]
        # Drivers differ on whether the working folder is searched, and on when.
        if name in found:
            places = {
                os.path.realpath(os.path.join(folder, path))
                for path in (*elsewhere, name)
                if path in found
            }
            if len(places) > 1:
                raise _Unknown(f"{name} is both in the working folder and on the include path")


def _names_in(text: str) -> tuple[str, ...]:
    # Programs tend to share their headers.
    return _remembered_names(text) if len(text) < 2**17 else tuple(_named_files(text))


@lru_cache(maxsize=64)
def _remembered_names(text: str) -> tuple[str, ...]:
    return tuple(_named_files(text))


def _named_files(text: str) -> Iterator[str]:
    if not may_include(text):
        return
    if "??/" in text or "??=" in text:
        raise _Unknown("its program has trigraphs")
    for quoted, bracketed in dict.fromkeys(_DIRECTIVE.findall(without_comments(text))):
        if not quoted and not bracketed:
            raise _Unknown("a macro names a file that its program includes")
        yield quoted or bracketed


def _read(path: str, room: int) -> bytes | None:
    """None if there is no such file."""
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            return None
        if not stat.S_ISREG(mode):
            raise _Unknown(f"its program includes {path}, which is not a regular file")
        with open(path, "rb") as file:
            contents = file.read(min(os.fstat(file.fileno()).st_size, room) + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise_if_from_signal(error)
        raise _Unknown(f"a file that its program may include is unreadable ({error})") from None
    if len(contents) > room:
        raise _Unknown(_TOO_LARGE)
    return contents
