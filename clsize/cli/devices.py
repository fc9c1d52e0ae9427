"""List the OpenCL devices and their limits.

Set PYOPENCL_CTX to a device's id to use that device:
  PYOPENCL_CTX=0:1 clsize demo
"""

import argparse

from clsize.cli.table import format_table
from clsize.model import DeviceError, format_shape
from clsize.runtime.devices import (
    INSTALL_ADVICE,
    all_devices,
    candidate_devices,
    known_fault,
    limits_of,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has none."""


def run(options: argparse.Namespace) -> int:
    found = all_devices()
    if not found:
        raise DeviceError(f"No OpenCL device was found. {INSTALL_ADVICE}")
    try:
        default = next((device for device in candidate_devices() if not known_fault(device)), None)
    except DeviceError:  # A wrong PYOPENCL_CTX is a reason to want this list.
        default = None
    rows = []
    for choice, device in found:
        limits = limits_of(device)
        rows.append(
            (
                choice + (" *" if device == default else ""),
                device.name.strip(),
                f"{device.platform.name} {device.driver_version}",
                limits.device_type,
                limits.compute_units,
                limits.max_work_group_size,
                format_shape(limits.max_work_item_sizes),
                f"{limits.local_mem_size // 1024} KB",
            )
        )
    print(format_table(("id", "device", "driver", "type", "units", "group", "axes", "local"), rows))
    print("\n* is the one that clsize uses. PYOPENCL_CTX=<id> selects another.")
    return 0
