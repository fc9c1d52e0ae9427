"""Build and run a kernel on each device, and say how to fix what fails.

Each device is tried in a child process, so a driver that crashes or hangs is reported too.
The exit code is 1 if any device fails, there is none, PYOPENCL_CTX names none, or libclang cannot
read a kernel.

examples:
  clsize doctor
  clsize doctor --timeout 10
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys

from clsize.device.devices import INSTALL_ADVICE
from clsize.model import ArgumentError

_FIXES = (
    (
        r"`ld`|linker|ld: |collect2",
        "Install a linker and put it on the PATH: `apt install binutils`.",
    ),
    (
        r"unknown target CPU",
        "This PoCL is older than the CPU: `conda install -c conda-forge pocl`.",
    ),
    (
        r"cache|Permission denied|Read-only|No space",
        "Point XDG_CACHE_HOME and POCL_CACHE_DIR at a folder that can be written and run from.",
    ),
    (r"OUT_OF_(HOST_MEMORY|RESOURCES)|ALLOCATION", "Free memory on the device and the host."),
    (
        r"NOT_AVAILABLE|unavailable",
        "Check that you may open the device, and that it is not in use.",
    ),
    (r"no answer", "Stop other programs on the device, or raise --timeout."),
)
_LONGEST_TIMEOUT = 1_000_000
_LISTING_FIX = "Remove the driver that fails from /etc/OpenCL/vendors, or reinstall it."
_DEVICE_FIX = "Update or remove this driver, or select another device with PYOPENCL_CTX."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=float, default=60, metavar="SECONDS", help="for each device (default 60)"
    )


def run(options: argparse.Namespace) -> int:
    if not 0 < options.timeout <= _LONGEST_TIMEOUT:
        raise ArgumentError(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds")
    listing, fault = _child([], options.timeout)
    if fault:
        print("FAILED  listing the devices")
        _advise(fault, _fix_for(fault, _LISTING_FIX))
        return 1
    found = json.loads(listing)
    if not found:
        print("FAILED  finding a device")
        _advise("no OpenCL driver lists a device", INSTALL_ADVICE)
        return 1
    faults = 0
    for choice, name in found:
        note, fault = _child([choice], options.timeout)
        print(f"{'FAILED' if fault else 'ok':6}  {choice}  {name}  {note}".rstrip())
        if fault:
            faults += 1
            _advise(fault, _fix_for(fault, _DEVICE_FIX))
    fault = _child(["analysis"], options.timeout)[1]
    print(f"{'FAILED' if fault else 'ok':6}  reading kernels, which tiling and twins need")
    if fault:
        faults += 1
        _advise(fault, "Reinstall libclang: `pip install --force-reinstall libclang`.")
    if os.environ.get("PYOPENCL_CTX") and (fault := _child(["selected"], options.timeout)[1]):
        faults += 1
        print("FAILED  selecting a device")
        _advise(fault, "Unset PYOPENCL_CTX, or set it to one of the ids above.")
    return 1 if faults else 0


def _fix_for(fault: str, otherwise: str) -> str:
    return next((fix for pattern, fix in _FIXES if re.search(pattern, fault)), otherwise)


def _advise(cause: str, fix: str) -> None:
    print("        cause:", "\n               ".join(cause.splitlines()[-8:]))
    print("        cure: ", fix)


def _child(arguments: list[str], timeout: float) -> tuple[str, str | None]:
    """The child's last line of output, and what went wrong."""
    command = [sys.executable, "-m", "clsize.cli.checkup", *arguments]
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return "", f"no answer within {timeout:g} s"
    if result.returncode == 0:
        return result.stdout.splitlines()[-1], None
    fault = result.stderr.strip()
    if result.returncode < 0:
        fault += f"\nthe driver ended the process ({signal.strsignal(-result.returncode)})"
    return "", fault.strip() or f"the check ended with code {result.returncode}"
