"""The launch report of `clsize run`, as text and as JSON."""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

from clsize.cli.table import format_table
from clsize.harness.advice import counted
from clsize.model import ArgumentError, Shape

_ROWS = 30
_WIDTH = 100


def checked_destination(name: str) -> Path | None:
    """None is standard output. A file is tried now, so that no run is wasted on a bad path."""
    if name == "-":
        return None
    path = Path(name).absolute()
    if path.suffix == ".py":
        raise ArgumentError(f"the report would overwrite {name}; write --report-json FILE.json")
    try:
        path.open("a").close()
    except OSError as error:
        raise ArgumentError(f"cannot write the report to {name}: {error.strerror}") from None
    return path


def write_json(document: dict[str, Any], path: Path | None) -> None:
    text = json.dumps(document, indent=2) + "\n"
    if path is None:
        sys.stdout.write(text)
    else:
        path.write_text(text, encoding="utf-8")


def as_text(document: dict[str, Any]) -> str:
    sites = document["sites"]
    if not sites:
        return "clsize: no kernel was launched"
    rows = []
    numbers: dict[tuple[str, str | None], list[str]] = {}
    for number, site in enumerate(sites[:_ROWS], 1):
        main = site["ranges"][0]
        rows.append(
            (
                number,
                site["kernel"],
                f"{site['file']}:{site['line']}",
                f"{site['launches']:,}",
                _time(site),
                _ranges([entry["range"] for entry in site["ranges"]]),
                _groups(main["plan"]),
            )
        )
        numbers.setdefault((main["reason"], site["advice"]), []).append(str(number))
    notes = []
    for (reason, advice), alike in numbers.items():
        notes.append(_wrapped(f"{', '.join(alike)}: {reason}"))
        if advice:
            notes.append(_wrapped(f"   To go faster: {advice}"))
    header = ("#", "kernel", "call site", "launches", "device time", "range", "groups")
    launches = f"{document['launches']:,} launch{'es' * (document['launches'] != 1)}"
    total = f", {_time(document)} on the device" if document["timed"] else ""
    lines = [f"clsize: {launches}{total}", "", format_table(header, rows), "", *notes]
    if len(sites) > _ROWS:
        lines.append(f"\n{len(sites) - _ROWS:,} cheaper call sites are in --report-json only.")
    if 0 < document["timed"] < document["launches"]:
        lines.append("\n~ marks a time estimated from a sample of the launches.")
    return "\n".join(lines)


def _time(entry: dict[str, Any]) -> str:
    if entry["device_seconds"] is None:
        return "-"
    return f"{'~' * (entry['timed'] < entry['launches'])}{entry['device_seconds'] * 1e3:,.2f} ms"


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
    return textwrap.fill(text, _WIDTH, subsequent_indent="   ")
