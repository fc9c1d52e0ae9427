"""The launch report of `clsize run`, as text."""

import textwrap
from collections.abc import Iterator
from typing import Any

from clsize.cli.table import format_table, printable
from clsize.diagnostics.advice import counted
from clsize.model import Shape
from clsize.tuning.result import format_seconds

_HEADER = ("#", "kernel", "call site", "launches", "device time", "range", "groups")
_ROWS = 30
_WIDTH = 100


def as_text(document: dict[str, Any]) -> str:
    sites = document["sites"]
    if not sites:
        return "clsize: no kernel was launched"
    rows = [(number, *_cells(site)) for number, site in enumerate(sites[:_ROWS], 1)]
    launches = f"{document['launches']:,} launch{'es' * (document['launches'] != 1)}"
    total = f", {_time(document)} on the device" if document["timed"] else ""
    lines = [
        f"clsize: {launches}{total}",
        "",
        format_table(_HEADER, rows),
        "",
        *_notes(sites[:_ROWS]),
    ]
    if len(sites) > _ROWS:
        lines.append(f"\n{len(sites) - _ROWS:,} cheaper call sites are in --report-json only.")
    if 0 < document["timed"] < document["launches"]:
        lines.append("\n~ marks a time estimated from a sample of the launches.")
    return "\n".join(lines)


def _cells(site: dict[str, Any]) -> tuple[str, ...]:
    return (
        site["kernel"],
        f"{site['file']}:{site['line']}",
        f"{site['launches']:,}",
        _time(site),
        _ranges([entry["range"] for entry in site["ranges"]]),
        _groups(site["ranges"][0]["plan"]),
    )


def _notes(sites: list[dict[str, Any]]) -> Iterator[str]:
    """Rows with the same reason and advice share a note."""
    numbers: dict[tuple[str, str | None], list[str]] = {}
    for number, site in enumerate(sites, 1):
        numbers.setdefault((site["ranges"][0]["reason"], site["advice"]), []).append(str(number))
    for (reason, advice), alike in numbers.items():
        yield _wrapped(f"{', '.join(alike)}: {reason}")
        if advice:
            yield _wrapped(f"   To go faster: {advice}")


def _time(entry: dict[str, Any]) -> str:
    if entry["device_seconds"] is None:
        return "-"
    mark = "~" if entry["timed"] < entry["launches"] else ""
    return mark + format_seconds(entry["device_seconds"])


def _ranges(ranges: list[Shape | None]) -> str:
    if ranges[0] is None:
        return "various"
    return counted(ranges[0]) + (" and others" if len(set(ranges)) > 1 else "")


def _groups(plan: list[dict[str, Any]]) -> str:
    if not plan:
        return "-"
    size, edges = plan[0]["local_size"], len(plan) - 1
    bulk = counted(size) if size else "the driver's"
    return f"{bulk} + {edges} edge{'s' * (edges > 1)}" if edges else bulk


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, subsequent_indent="   ")
