"""A differential fuzzer: generated kernels give the same bits under clsize as on a plain queue.

Every kernel is right under any local size, and hides what it reads of its launch behind macros,
helpers, odd types and includes. CLSIZE_FUZZ_SEEDS=FIRST:END runs other seeds than the usual few.
"""

import os
import random
from math import prod

import numpy as np
import pyopencl as cl
import pytest

import clsize
from clsize.device.description import has_non_uniform_groups

pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

SEEDS = range(*map(int, os.environ.get("CLSIZE_FUZZ_SEEDS", "0:16").split(":")))
RANGES = [(100_003,), (65_536,), (331, 307), (320, 200), (5, 20_011), (3, 181, 179), (48, 40, 36)]
MODES = [("always", ""), ("always", "alone"), ("auto", "with args"), ("never", "alone")]

BY_ID = ["get_global_id({0})", "get_work_dim()", "(size_t)salt", "get_global_id(salt % 3u)"]
BY_RANGE = ["get_global_size({0})", "get_global_offset({0})", "get_global_size(salt & 1)"]
BY_GROUP = [
    "(get_group_id({0}) * get_local_size({0}) + get_local_id({0}))",
    "(get_num_groups({0}) * get_local_size({0}))",
]
# Each defines TERM{n}, which may use `salt`.
DISGUISES = [
    "#define TERM{n} ({term})",
    "size_t f{n}(int salt) {{ return {term}; }}\n#define TERM{n} f{n}(salt)",
    "static inline size_t g{n}(int);\nsize_t f{n}(int s) {{ return g{n}(s); }}\n"
    "static inline size_t g{n}(int salt) {{ return {term}; }}\n#define TERM{n} f{n}(salt)",
    "#ifdef ON\n#define TERM{n} ({term})\n#else\n#define TERM{n} get_local_id(0)\n#endif",
    "#if __OPENCL_VERSION__ < 100\n#define TERM{n} 0\n#else\n#define TERM{n} ({term})\n#endif",
    "#if defined(cl_khr_byte_addressable_store) && __ENDIAN_LITTLE__\n#define TERM{n} ({term})\n"
    "#else\n#define TERM{n} 1\n#endif",
    "#define JOIN{n}(a, b) a##b\n#define TERM{n} ({pasted})",
    "#define TERM{n} ({spliced})",
    "typedef struct {{ ulong2 local_part; }} image_{n};\n"
    "image_{n} f{n}(int salt) {{ image_{n} r; r.local_part = (ulong2)(0, {term}); return r; }}\n"
    "#define TERM{n} f{n}(salt).local_part.y",
    "typedef size_t row{n}[2];\nvoid f{n}(row{n} r, int salt) <% r<:1:> = {term}; %>\n"
    "size_t g{n}(int salt) {{ row{n} r; f{n}(r, salt); return r[1]; }}\n#define TERM{n} g{n}(salt)",
    "__attribute__((overloadable)) size_t f{n}(float salt) {{ return 3; }}\n"
    "__attribute__((overloadable)) size_t f{n}(int salt) {{ return {term}; }}\n"
    "#define TERM{n} f{n}(salt)",
    "#define MAKE{n}(name) size_t name(int salt) {{ return {term}; }}\nMAKE{n}(f{n})\n"
    "#define TERM{n} f{n}(salt)",
    "enum e{n} {{ A{n} = -7 }};\n"
    "size_t g{n}(int salt) {{ switch (salt) {{ case A{n}: return 0; default: return {term}; }} }}\n"
    "#define TERM{n} g{n}(salt)",
    "size_t f{n}(int salt) {{ /* get_local_id(0) */ size_t get_group = {term}; return get_group; }}"
    '\n#define TERM{n} (sizeof("barrier") - 8 + f{n}(salt))',
    "#define TERM{n} ({{ size_t inner = {term}; inner; }})",
]
# Each may be folded once its integer is a constant.
MATHS = [
    "f += exp((float)({0}) * 1e-5f);",
    "f = f / (3.0f + ({0})) + sqrt((float)({0}));",
    "f += native_sin((float)({0}));",
    "f += pow(1.0f + f * 1e-9f, (float)(({0}) % 5));",
    "f = f * (0.1f * ({0})) + 0.3f;",
    "f += pown(1.1f, (int)(({0}) % 7)) + log(2.0f + ({0}));",
    "{{ float r = 1.0f / (({0}) + 1); f = mad(f, r, cos(r)); }}",
    "for (int j = 0; j <= radius; ++j) f += exp(-0.3f * j * j) * table[(({0}) + j) % 251];",
]
STATEMENTS = [
    "h = h * 31 + ({0});",
    "h ^= h / ((uint)({0}) + 1u) + h % (radius + 2);",
    "for (int d = -radius; d <= radius; ++d) h += as_int(table[clamp(x + d, 0, width - 1) % 251]);",
    "if (x < radius || x >= width - radius) h += 5; else h ^= as_uint(table[(x - radius) % 251]);",
    "h += min(y + 1, height - 1) * 3 + max(x - 2, 0);",
    "if (x == width - 2 && y > 0) {{ out[i] += h; return; }}",
    "radius = radius > 1 ? radius - 1 : radius; h += radius;",
    "{{ int d = 0; while (d < radius) {{ if (x + ++d >= width) break; h += d; }} }}",
    "h += (uint)(x - 1) < (uint)(width - 2) ? (char)step : (ushort)((uint)x * width);",
    "{{ int w[4] = {{x, y, step, radius}}; h += w[h & 3]; }}",
    "out[i] += 1; h += same[i];",
]


def program_for(chance, folder, has_state, is_relaxed):
    pools = [BY_ID, BY_ID, BY_ID + BY_RANGE, BY_RANGE, BY_ID + BY_RANGE + BY_GROUP]
    pool, lines = chance.choice(pools), []
    operands = ["width", "radius", "step", "x", "(int)(i % 9)"]
    for n in range(chance.randint(1, 3)):
        term = chance.choice(pool).format(chance.randint(0, 2))
        pasted = term.replace("get_", f"JOIN{n}(get_, ", 1).replace("_id(", "_id)(", 1)
        is_whole = term.startswith("get_") and "_id(" in term
        text = chance.choice(DISGUISES).format(
            n=n, term=term, pasted=pasted if is_whole else term, spliced=term.replace("_", "\\\n_")
        )
        if chance.random() < 0.25:
            (folder / f"part{n}.h").write_text(f"#pragma once\n{text}\n")
            text = f'#include "part{n}.h"'
        lines.append(text)
        operands += [f"TERM{n}"] * 2
    if has_state:
        lines.append("typedef int constant_like;\nglobal constant_like kept;")
        lines.append("kernel void prepare(int value) { kept = value; }")
        operands += ["kept"] * 3
    # With relaxed maths, the driver's own results depend on the local size.
    forms = chance.choices(STATEMENTS + MATHS * (not is_relaxed), k=chance.randint(2, 7))
    body = "\n".join(form.format(chance.choice(operands)) for form in forms)
    place = chance.choice(["(z * height + y) * width + x", "(x * height + y) * depth + z"])
    guard = chance.choice(["", "if (x >= width || y >= height) return;"])
    lines.append(f"""
        kernel void neighbour(local int *a) {{ a[get_local_id(0)] = 1; barrier(1); }}
        kernel void k(global uint *out, global const uint *same, global const float *table,
            int width, int height, uchar small, long depth, int start, int radius, int step,
            int salt)
        {{
            int x = get_global_id(0) - start, y = get_work_dim() > 1 ? get_global_id(1) - start : 0;
            int z = get_work_dim() > 2 ? get_global_id(2) - start : 0, i = {place};
            {guard}
            uint h = small;
            float f = table[i % 251];
            {body}
            out[i] += h ^ (isnan(f) ? 1 : as_uint(f));
        }}""")
    return "\n".join(lines)


def run(queue, program, extents, start, launches, plans):
    """The output of each launch."""
    context, flags = queue.context, cl.mem_flags.COPY_HOST_PTR
    sizes, results, kernel = (*extents, 1, 1)[:3], [], program.k
    for number, (radius, step, overlap) in enumerate(launches):
        data = np.random.default_rng(number)
        values = data.integers(0, 2**32, (2, prod(extents)), np.uint32)
        out, other = (cl.Buffer(context, flags, hostbuf=each) for each in values)
        table = cl.Buffer(context, flags, hostbuf=data.random(251, np.float32))
        same = {"none": other, "whole": out, "part": out.get_sub_region(0, out.size)}[overlap]
        args = [out, same, table, *map(np.int32, sizes[:2]), np.uint8(200), np.int64(sizes[2])]
        args += map(np.int32, (start, radius, step, 9))
        if plans and not number:
            clsize.plan(queue, kernel, extents, args=args if plans == "with args" else None)
        kernel(queue, extents, None, *args, global_offset=(start,) * len(extents))
        cl.enqueue_copy(queue, values[0], out)
        results.append(values[0])
    return np.array(results)


@pytest.mark.parametrize("seed", SEEDS)
def test_same_bits(queue, plain, seed, tmp_path, monkeypatch, empty_store, caplog):
    chance = random.Random(seed)
    has_state = chance.random() < 0.2 and has_non_uniform_groups(queue.device, "-cl-std=CL2.0")
    options = ["-DON", f"-I{tmp_path}", *["-cl-std=CL2.0"] * has_state]
    options += chance.choice([[], [], [], [], [], ["-cl-mad-enable"], ["-cl-fast-relaxed-math"]])
    source = program_for(chance, tmp_path, has_state, "-cl-fast-relaxed-math" in options)
    program = cl.Program(queue.context, source).build(options)
    if has_state:
        program.prepare(plain, (1,), (1,), np.int32(7)).wait()

    extents, (mode, plans) = chance.choice(RANGES), chance.choice(MODES)
    start = 0 if plans == "with args" else chance.choice([0, 5])  # `plan` takes no offset.
    radius, counts = chance.randint(0, 3), chance.random() < 0.3
    launches = [(radius, 4 + counts * n, "none") for n in range(3)]
    launches += [(radius, 4, chance.choice(["whole", "part"])), (radius + 1, 4, "none")]
    monkeypatch.setenv("CLSIZE_SPECIALISE", mode)
    caplog.set_level("INFO", "clsize")

    expected = run(plain, program, extents, start, launches, None)
    differing = (run(queue, program, extents, start, launches, plans) != expected).sum(axis=1)
    assert not differing.any(), f"{mode}, {plans}, {extents}, {options}\n{source}"
    # The guards would hide these faults from the comparison above.
    for fault in ("clsize failed", "of no use", "output differed", "analysis failed"):
        assert fault not in caplog.text, source
