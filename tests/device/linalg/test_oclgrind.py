"""No races, and no access out of bounds. Run as a script, this file is the work that is watched."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from disguises import disguised
from residuals import CHECKS
from rig import Rig
from sweeps import sampled

import clsize
from clsize import linalg

# Oclgrind cannot interpret some of what its optimiser and inliner make.
AS_WRITTEN = "-cl-opt-disable -Dalways_inline=unused"
PLAIN = ["matmul", "matrix_transpose", "solve_tridiagonal", "sparse_matvec"]
ITERATIVE = ["svd", "lstsq", "pinv", "eig", "expm"]  # slow to interpret
DIRECT = [name for name in CHECKS if name not in (*ITERATIVE, "svdvals", "eigvals", "eigvalsh")]
# A device to plan for, its largest group, a type, and operations with their orders.
RUNS = {
    "lanes": (
        *(32, 256, np.float32),
        [(name, 9) for name in DIRECT] + [(name, 4) for name in ITERATIVE] + [("matmul", 19)],
    ),
    "complex lanes": (32, 256, np.complex64, [("solve", 5), ("matmul", 3), ("matmul", 19)]),
    "items": (
        *("gpu", 8, np.float32),
        [(name, 2) for name in ("solve", "eigh", "qr", *PLAIN)] + [(name, 3) for name in ITERATIVE],
    ),
    "teams": ("gpu", 16, np.float32, [(name, 9) for name in DIRECT]),
    "complex teams": ("gpu", 8, np.complex64, [(name, 9) for name in ITERATIVE]),
    "wide teams": (
        *("gpu", 32, np.float64),
        [("cholesky", 33), ("solve", 17), ("qr", 33), ("matmul", 28), ("sparse_matvec", 40)],
    ),
    "rows": (
        *("nvidia", 32, np.float32),
        [(name, 9) for name in ("cholesky", "solve", "inv", "lu_factor", "slogdet")],
    ),
    "large": ("nvidia", 128, np.float64, [("matmul", 35), ("cholesky", 68)]),
    "global teams": ("gpu", 16, np.float64, [("solve", 65)]),
}


@pytest.mark.oclgrind
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
@pytest.mark.parametrize("run", sampled(RUNS, "lanes", "complex lanes", "items", "teams", "rows"))
def test_clean(run, tmp_path):
    log = tmp_path / "oclgrind.log"
    command = ["oclgrind", "--data-races", "--build-options", AS_WRITTEN, "--log", log]
    prefix = Path(shutil.which("oclgrind")).resolve().parents[1]
    (tmp_path / "oclgrind.icd").write_text(f"{prefix}/lib/oclgrind/liboclgrind-rt-icd.so\n")
    environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "PYOPENCL_CTX": "oclgrind"}
    command += [sys.executable, __file__, run]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Oclgrind" in done.stdout
    assert log.read_text()[:3000] == ""


if __name__ == "__main__":
    kind, largest, dtype, cases = RUNS[sys.argv[1]]
    queue = clsize.create_queue()
    print(queue.device.name)
    with disguised(queue, kind, largest):
        for name, n in cases:
            CHECKS[name](Rig(queue, dtype, count=3 if n > 9 else 5), n)
        if sys.argv[1] in ("lanes", "items", "teams"):  # the launch that redoes doubtful matrices
            a = np.float32([np.eye(2), [[3, 1], [1, 1 / 3]]] * 3)
            assert np.allclose(linalg.inv(a, queue=queue), np.linalg.inv(a))
