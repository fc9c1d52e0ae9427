"""The child process of `clsize doctor`.

With no argument it lists the devices. Given an id it tests that device, given "selected" it checks
PYOPENCL_CTX, and given "analysis" it checks that kernels can be read.
"""

import json
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

import clsize
from clsize.analysis.traits import self_check
from clsize.device.devices import all_devices, candidate_devices
from clsize.device.driver import build_quietly, shipped_source
from clsize.device.pocl_wheel import is_affected


def check(device: cl.Device) -> str:
    queue = clsize.create_queue(device)
    triad = build_quietly(queue.context, device, shipped_source("demo.cl"), "", "triad")
    values = np.arange(1009, dtype=np.float32)
    x, out = cla.to_device(queue, values), cla.to_device(queue, -values)
    clsize.enqueue_auto(queue, triad, values.shape, args=[out.data, x.data, x.data])
    if not np.array_equal(out.get(), 3 * values):
        sys.exit("the kernel ran but gave a wrong result")
    return "(clsize names the CPU for this old LLVM)" if is_affected(device) else ""


def main() -> None:
    if sys.argv[1:] == ["analysis"]:
        print("checked")
        sys.exit(self_check())
    devices = dict(all_devices())
    if len(sys.argv) == 1:
        names = [(id, f"{d.name.strip()} [{d.driver_version}]") for id, d in devices.items()]
        print(json.dumps(names))
        return
    try:
        print(candidate_devices() if sys.argv[1] == "selected" else check(devices[sys.argv[1]]))
    except (cl.Error, clsize.Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
