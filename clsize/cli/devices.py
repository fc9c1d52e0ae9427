"""List the OpenCL devices and their limits.

Set PYOPENCL_CTX to a device's id to use that device.

examples:
  clsize devices
  clsize devices --json > laptop.json    then, elsewhere: pytest --clsize-device=laptop.json
  clsize devices --profiles
"""

import argparse
import json
import sys
from contextlib import suppress
from dataclasses import asdict

import pyopencl as cl

from clsize.cli.table import format_table
from clsize.device.description import device_type
from clsize.device.devices import INSTALL_ADVICE, all_devices, candidate_devices, known_fault
from clsize.diagnostics.profiles import DeviceProfile, shipped_json, shipped_profiles
from clsize.model import DeviceError, format_shape

_LIMITS = ("type", "units", "group", "axes", "local")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print device profiles, as JSON")
    parser.add_argument(
        "--profiles",
        action="store_true",
        help="list the published devices that can be emulated, not this machine's",
    )


def run(options: argparse.Namespace) -> int:
    if options.profiles:
        rows = [(p.id, p.name, *_limit_cells(p)) for p in shipped_profiles()]
        table = format_table(("id", "device", *_LIMITS), rows)
        print(shipped_json().rstrip() if options.json else table)
        return 0

    found = all_devices()
    if not found:
        raise DeviceError(f"No OpenCL device was found. {INSTALL_ADVICE}")
    try:
        default = next((device for device in candidate_devices() if not known_fault(device)), None)
    except DeviceError as error:  # The list helps to correct a wrong PYOPENCL_CTX.
        print(f"clsize devices: {error}", file=sys.stderr)
        default = None
    described = [
        (_profile_of(choice, device, device == default), _driver_of(device))
        for choice, device in found
    ]
    if options.json:
        print(json.dumps([asdict(p) | {"driver": driver} for p, driver in described], indent=2))
        return 0
    rows = [(p.id + " *" * p.default, p.name, driver, *_limit_cells(p)) for p, driver in described]
    print(format_table(("id", "device", "driver", *_LIMITS), rows))
    print("\n* is the one that clsize uses. PYOPENCL_CTX=<id> selects another.")
    return 0


def _profile_of(choice: str, device: cl.Device, is_default: bool) -> DeviceProfile:
    multiple = None
    with suppress(cl.Error, AttributeError):  # Before OpenCL 3.0, only a built kernel tells.
        multiple = device.preferred_work_group_size_multiple
    return DeviceProfile(
        id=choice,
        name=device.name.strip(),
        type=device_type(device),
        max_work_group_size=device.max_work_group_size,
        max_work_item_sizes=(*device.max_work_item_sizes, 1, 1)[:3],
        compute_units=device.max_compute_units,
        preferred_multiple=multiple or None,
        local_mem_size=device.local_mem_size or None,
        address_bits=device.address_bits,
        default=is_default,
    )


def _driver_of(device: cl.Device) -> str:
    return f"{device.platform.name} {device.driver_version}"


def _limit_cells(profile: DeviceProfile) -> tuple[object, ...]:
    return (
        profile.type,
        profile.compute_units,
        profile.max_work_group_size,
        format_shape(profile.max_work_item_sizes),
        f"{profile.local_mem_size // 1024} KB" if profile.local_mem_size else "-",
    )
