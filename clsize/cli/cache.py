"""List, export, import or clear the stored tunings.

The store is in your cache folder, or in CLSIZE_CACHE_DIR if that is set.

examples:
  clsize cache
  clsize cache export tunings.json
  clsize cache import tunings.json
  clsize cache clear --kernel blur
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from clsize.cli.table import format_table, printable
from clsize.device.devices import all_devices
from clsize.device.store_keys import built_in_key
from clsize.model import ArgumentError, format_shape
from clsize.tuning import analyses, location
from clsize.tuning.entries import BUILT_IN, Entry, Program, from_export, is_shape, to_export
from clsize.tuning.knobs import describe
from clsize.tuning.result import format_seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", dest="action")
    listing = actions.add_parser("list", help="show the entries (the default)")
    exporting = actions.add_parser("export", help="write them as JSON")
    exporting.add_argument("file", nargs="?", default="-", help="default: standard output")
    importing = actions.add_parser("import", help="add those of an exported file")
    importing.add_argument("file", help="- for standard input")
    clearing = actions.add_parser("clear", help="remove them")
    for each in (parser, listing, exporting, importing, clearing):
        # An action's own default would overwrite a name that was given before it.
        default = None if each is parser else argparse.SUPPRESS
        each.add_argument(
            "--kernel", metavar="NAME", default=default, help="only those of this kernel"
        )


def run(options: argparse.Namespace) -> int:
    def is_selected(entry: Entry) -> bool:
        return options.kernel in (None, entry.kernel)

    store = location.user_store()
    if options.action == "import":
        entries = list(filter(is_selected, _read_file(options.file)))
        added = store.write(entries, keep_later=True)
        held = f"; {len(entries) - added} had the same or a later one" * (added < len(entries))
        print(f"Imported {_count(added)} into {store.path}{held}")
        _note_other_devices(entries)
    elif options.action == "clear":
        print(f"Removed {_count(store.remove(is_selected))} from {store.path}")
        if options.kernel is None:
            analyses.clear()
    elif options.action == "export":
        _write_file(options.file, list(filter(is_selected, store.read())), store.path)
    else:
        _show(list(filter(is_selected, store.read())), store.path)
    location.invalidate()
    return 0


def _read_file(name: str) -> list[Entry]:
    if name == "-":
        return from_export(sys.stdin.buffer.read(), "the input")
    try:
        data = Path(name).read_bytes()
    except OSError as error:
        raise ArgumentError(f"cannot read {name}: {error.strerror}") from None
    return from_export(data, name)


def _note_other_devices(entries: list[Entry]) -> None:
    """A new driver, or an edit of the file, could otherwise silently leave tunings unused."""
    here = {_device_of(built_in_key(device)) for _, device in all_devices()}
    for device, count in Counter(_device_of(entry.program) for entry in entries).items():
        if device not in here:
            print(f"Not used here, as no device and driver match: {_count(count)} for {device}")


def _write_file(name: str, entries: list[Entry], store_path: Path) -> None:
    if name == "-":
        sys.stdout.write(to_export(entries))
        return
    if Path(name).resolve() == store_path.resolve():
        raise ArgumentError(f"{name} is the store itself; name another file")
    try:
        Path(name).write_text(to_export(entries), encoding="ascii")
    except OSError as error:
        raise ArgumentError(f"cannot write {name}: {error.strerror}") from None
    print(f"Exported {_count(len(entries))} to {name}")


def _show(entries: list[Entry], path: Path) -> None:
    print(f"{_count(len(entries))} in {path}")
    header = ("Kernel", "Source", "Range", "Choice", "Time", "Speed-up", "By", "On")
    by_device: dict[str, list[tuple[str, ...]]] = {}
    for entry in entries:
        source = entry.program.source
        row = (
            entry.kernel,
            "built in" if source == BUILT_IN else source[:8],
            format_shape(entry.extents),
            _choice_of(entry),
            format_seconds(entry.seconds),
            f"{entry.default_seconds / entry.seconds:.2f}",
            entry.method,
            entry.measured_at.date().isoformat(),
        )
        by_device.setdefault(_device_of(entry.program), []).append(row)
    for device, rows in by_device.items():
        print(f"\n{device}\n{format_table(header, rows)}")


def _device_of(program: Program) -> str:
    return printable(f"{program.device}; {program.driver}")


def _choice_of(entry: Entry) -> str:
    if "twin" in entry.choice:
        return f"twin {entry.choice['twin']}" + " (differs)" * (not entry.choice.get("same_bits"))
    if "seconds_at_stake" in entry.choice:
        return f"{entry.choice['seconds_at_stake']} s at stake"
    size = entry.choice.get("local_size")
    if size is None:
        return describe(entry.choice)
    layout = entry.size_class.partition(" ")[2]
    return f"{format_shape(size) if is_shape(size) else size} {layout}".strip()


def _count(entries: int) -> str:
    return f"{entries} {'entry' if entries == 1 else 'entries'}"
