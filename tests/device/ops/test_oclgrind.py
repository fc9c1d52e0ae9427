"""The kernels under Oclgrind's race and bounds checks."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.oclgrind,
    pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed"),
]

RACE = """
import clsize, pyopencl as cl
queue = clsize.create_queue()
program = cl.Program(queue.context, "kernel void k(global int *x) { *x = get_global_id(0); }")
program.build().k(queue, (2,), (2,), cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)).wait()
"""


def findings(tmp_path, *arguments, options=()):
    log = tmp_path / "oclgrind.log"
    # The wheel's own loader finds Oclgrind as it finds any driver.
    library = (
        Path(shutil.which("oclgrind")).resolve().parents[1] / "lib/oclgrind/liboclgrind-rt-icd.so"
    )
    (tmp_path / "oclgrind.icd").write_text(f"{library}\n")
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "PYOPENCL_CTX": "oclgrind"}
    command = [
        "oclgrind",
        "--data-races",
        "--uniform-writes",
        *options,
        "--log",
        log,
        sys.executable,
    ]
    done = subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return log.read_text()


def test_a_race_would_be_found(tmp_path):
    assert "data race" in findings(tmp_path, "-c", RACE)


def test_every_kernel_is_clean(tmp_path):
    variants = Path(__file__).with_name("test_variants.py")
    assert findings(tmp_path, "-m", "pytest", "-qx", "-p", "no:cacheprovider", variants) == ""


def test_fused_kernels_are_clean(tmp_path):
    tests = Path(__file__).parents[1] / "array" / "test_fused_kernels.py"
    # Oclgrind cannot interpret some of what its optimiser and inliner make.
    options = "--build-options", "-cl-opt-disable -Dalways_inline=unused"
    arguments = "-m", "pytest", "-qx", "-p", "no:cacheprovider", tests
    assert findings(tmp_path, *arguments, options=options) == ""
