"""Device profiles: the published limits that ship with clsize, and users' own JSON files."""

import difflib
import json
import os
import re
from collections import Counter
from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path
from typing import Any

from clsize.model import ArgumentError, Limits, Shape

_COUNTS = ("compute_units", "preferred_multiple", "local_mem_size", "address_bits")


@dataclass(frozen=True, kw_only=True)
class DeviceProfile:
    """One device's limits. None is a figure that is not known, and so is not emulated."""

    id: str
    name: str
    type: str
    max_work_group_size: int
    max_work_item_sizes: Shape
    compute_units: int | None = None
    preferred_multiple: int | None = None
    local_mem_size: int | None = None
    address_bits: int | None = None
    default: bool = False
    """The one to use from a file of several."""

    def __str__(self) -> str:
        return f"{self.name} [{self.id}]" if self.name else self.id

    def limits(self) -> Limits:
        known: dict[str, Any] = {
            "subgroup_size": self.preferred_multiple,
            "compute_units": self.compute_units,
            "local_mem_size": self.local_mem_size,
            "address_bits": self.address_bits,
        }
        return Limits(
            max_work_group_size=self.max_work_group_size,
            max_work_item_sizes=self.max_work_item_sizes,
            device_type=self.type if self.type in ("gpu", "cpu", "accelerator") else "other",
            **{name: value for name, value in known.items() if value is not None},
        )


def shipped_json() -> str:
    return files("clsize.diagnostics").joinpath("profiles.json").read_text(encoding="utf-8")


def shipped_profiles() -> list[DeviceProfile]:
    return _parse(shipped_json(), "profiles.json")


def find_profile(choice: str) -> DeviceProfile:
    """`choice` is a shipped profile's id, a JSON file, or FILE#ID."""
    shipped = {profile.id: profile for profile in shipped_profiles()}
    if choice.lower() in shipped:
        return shipped[choice.lower()]
    if not any(mark in choice for mark in "./\\#") and not os.path.isfile(choice):
        close = difflib.get_close_matches(choice.lower(), shipped, n=1)
        guess = f" (did you mean {close[0]}?)" if close else ""
        raise ArgumentError(
            f"unknown device {choice!r}{guess}; give a file written by `clsize devices --json`, "
            f"or one of {', '.join(shipped)}"
        )
    path, wanted = choice, None
    if "#" in choice and not os.path.exists(os.path.expanduser(choice)):
        path, _, wanted = choice.rpartition("#")
    try:
        data = Path(os.path.expanduser(path)).read_bytes()
    except OSError as error:
        raise ArgumentError(f"cannot read the device profile {path}: {error.strerror}") from None
    return _choose(_parse(data, path), wanted, path)


def _choose(profiles: list[DeviceProfile], wanted: str | None, path: str) -> DeviceProfile:
    if wanted is None and len(profiles) == 1:
        return profiles[0]
    chosen = [p for p in profiles if (p.default if wanted is None else p.id == wanted)]
    if len(chosen) == 1:
        return chosen[0]
    fault = f"{len(profiles)} devices" if wanted is None else f"{len(chosen)} devices {wanted!r}"
    listing = f"; write {path}#ID with one of {', '.join(map(str, profiles))}" if profiles else ""
    raise ArgumentError(f"{path} has {fault}{listing}")


def _parse(data: str | bytes, path: str) -> list[DeviceProfile]:
    if not data.strip():
        raise ArgumentError(f"{path} is empty; `clsize devices --json` writes a device profile")
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ArgumentError(
            f"{path} is not a device profile in JSON ({error}); it must be plain JSON with no "
            "comments or trailing commas, as `clsize devices --json` writes"
        ) from None
    entries = document if isinstance(document, list) else [document]
    profiles = []
    for number, entry in enumerate(entries, 1):
        try:
            profiles.append(_profile(entry, Path(path).stem if len(entries) == 1 else str(number)))
        except ArgumentError as error:
            raise ArgumentError(f"{path}, device {number}: {error}") from None
    return profiles


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} is given {count} times")
    return dict(pairs)


def _profile(entry: Any, fallback_id: str) -> DeviceProfile:
    if not isinstance(entry, dict):
        raise ArgumentError(f"expected an object of limits, not {json.dumps(entry)[:40]}")
    _refuse_misspellings(entry)
    if entry.get("max_work_group_size") is None:
        raise ArgumentError("max_work_group_size is missing")
    group = _count(entry["max_work_group_size"], "max_work_group_size")
    axes = entry.get("max_work_item_sizes")
    if axes is None:
        axes = [group] * 3
    if not isinstance(axes, list) or len(axes) < 3:
        raise ArgumentError(
            f"max_work_item_sizes must list three axes, as [256, 256, 64], not {json.dumps(axes)}"
        )
    default = entry.get("default")
    if not isinstance(default, bool | None):
        raise ArgumentError(f"default must be true or false, not {json.dumps(default)}")
    return DeviceProfile(
        id=_label(entry.get("id")) or fallback_id,
        name=_label(entry.get("name")),
        type=_label(entry.get("type")).lower() or "other",
        max_work_group_size=group,
        max_work_item_sizes=tuple(_count(size, "each of max_work_item_sizes") for size in axes[:3]),
        default=bool(default),
        **{key: _count(entry[key], key) for key in _COUNTS if entry.get(key) is not None},
    )


def _refuse_misspellings(entry: dict[str, Any]) -> None:
    """Other keys are free, but a misspelt limit would silently go unchecked."""
    absent = [field.name for field in fields(DeviceProfile) if field.name not in entry]
    for key in sorted(entry.keys() - {"local_mem_type", "global_mem_size"}):
        close = difflib.get_close_matches(key.lower(), absent, n=1, cutoff=0.8)
        if close and key not in DeviceProfile.__annotations__:
            raise ArgumentError(f"unknown key {key!r}; did you mean {close[0]!r}?")


def _label(value: Any) -> str:
    """One printable line, as drivers pad names with spaces and NULs."""
    text = "" if value is None else str(value)
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _count(value: Any, key: str) -> int:
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,20}\s*", value):
        value = int(value)
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    if not is_whole or value < 1:
        raise ArgumentError(f"{key} must be a whole number above 0, not {json.dumps(value)}")
    return int(value)
