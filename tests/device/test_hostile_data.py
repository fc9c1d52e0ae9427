"""A twin that was adopted on a blank frame gives the kernel's own bits on hostile data.

Kernels are drawn from the places where a compiler has freedom. CLSIZE_FUZZ_SEEDS=FIRST:END runs
other seeds than the usual few.
"""

import os
import random

import numpy as np
import pyopencl as cl
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

SEEDS = range(*map(int, os.environ.get("CLSIZE_FUZZ_SEEDS", "0:6").split(":")))
WIDTH, HEIGHT = 256, 67
FLOATS = [np.nan, np.inf, -np.inf, 0, -0.0, 1e-40, -1e-44, 3e38, 255.5, 300, -5, 7e4, 3e9, -3e9]
INTEGERS = [0, 0, -1, 1, 2**31 - 1, 2**31 - 2, -(2**31), 1 - 2**31, 2**30, 46341]

# {k} is an integer that only the twin knows, {c} a float that the kernel's own compiler may know
# too, {f} and {g} are floats from memory, and {n} an integer from there.
KNOWN = [
    "r",
    "r",
    "w",
    "LESS(LESS(r))",
    "(1 - r)",
    "(int)get_global_size(1)",
    "(x > 0)",
    "y",
    "x",
    "LESS(w)",
]
CONSTANTS = ["0.1f", "0.3f", "1.7f", "1e9f", "M_PI_F", "table[1]", "table[r]", "scaled(3)", "gain"]
DATA = ["a[i]", "a[y * w + clamp(x + r, 0, w - 1)]", "AT(x - 1)", "(x < w - 1 ? a[i + 1] : 0.7f)"]
WINDOW = "for (int d = -r; d <= r; d++)"
FLOAT_FORMS = [
    "f = {k} * {c} + {f};",
    "f = gain * {c} + {f}; f = f * {g} + {g} * {f};",
    f"float t = gain * {{f}}; {WINDOW} f += t + AT(x + d) * table[d + r];",
    "f = {f} - {c} * (float){k} * {c};",
    "f = {f} / {k} + {g} / ({k} + {c});",
    "f = {f} * {g} * {k} + {f};",
    "f = {f} * {g}; f = {k} > 1 ? f : 0; f += {g};",
    "f = {f} * {g}; if (x > 0) f += {g};",
    "f = scaled({k}) * {c} + {f} * scaled(7);",
    "f = fused({k}, {f}) + fused(7, {g});",
    "f = exp({k} * {c}) * {f} + native_exp(-{c} * {k}) + pow({c}, (float){k});",
    "f = exp({f}) * rsqrt({g}) + sqrt({f} * {k});",
    "f = fmin({f}, {k}) + max({g}, (float){k}) + clamp({f}, -0.0f, (float){k});",
    "f = mix({c}, (float){k}, {f}) + mad((float){k}, {c}, {g}) + fma((float){k}, {c}, {f});",
    "f = dot((float2)({f}, {k}), (float2)({c}, {c})) + length((float2)({k}, {g}));",
    "float4 v = (float4)({f}, {k}, {c}, 1) * {c} + {g}; f = v.x + v.y * v.z;",
    "f = floor({f}) + round({g} * {k}) + fmod({f}, {k});",
    f"float t = 0, h; {WINDOW} h = exp(-d * d / {{c}}), f += h * AT(x + d), t += h; f /= t;",
    f"f = {{c}}; {WINDOW} f = f * {{c}} + AT(x + d);",
    f"{WINDOW} f += (d * {{c}} + {{f}}) * table[d + r];",
    f"f = {{f}}; {WINDOW} f = fmax(f, AT(x + d));",
    "for (int d = 0; d < 3; d++) f += (d * {c} + {f}) * {k};",
    "for (int d = 0; d < 40; d++) f += d * {c} + AT(x + d) * AT(x - d);",
    "kept[i] = {c}; out[i] = 1; f = kept[i] * {c} + {f};",
    "kept[i] = {k}; out[i] = 1; f = kept[i] * {c} + {f};",
    "kept[i] = {f} * {g}; out[i] = 1; f = kept[i] + {f};",
    "struct {{ float old, new; }} s = {{{c}, {k}}}; f = s.old * 0.3f + {f} + s.new;",
    "f = {f} - (int){f} + (float)(uint){g};",
    "f = a[y] * b[y] + {f}; f -= {c} * a[x];",
    f"{WINDOW} f += {{c}} * a[clamp(y + d, 0, 66) * w + x];",
    f"{WINDOW} {{{{ float t = AT(x + d) - {{f}}; f += t * t; }}}}",
    f"{WINDOW} f += a[d + r] * (x + d < 0 ? 0 : AT(x + d));",
    f"{WINDOW} for (int e = 0; e < 3; e++) f += a[d + r + e] * AT(x + d + e);",
    "f = {f} + {c} * ({g} - 4 * a[i]);",
]
INTEGER_FORMS = [
    "n = ({t}){f};",
    "out[i] = {f} > 100 ? 100 : ({t}){g}; return;",
    "out[i] = ({t})({f} * {k}); return;",
    "out[i] = convert_{t}_rte({f}); return;",
    "{t} v = {f} * {k}; n = v;",
    "{t} v = {n}; v += {f}; n = v;",
    "n = convert_{t}({f}) + convert_{t}_rte({g});",
    "n = convert_{t}_sat({f}) + 3 * convert_{t}_sat_rte({g});",
    "n = convert_{t}2((float2)({f}, {g})).y + convert_{t}4_sat((float4)({f})).x;",
    "n = ({t})({k} * {c} * {c}) + {n};",
    "n = clamp((int){f}, 0, 255) + min(max((int){g}, 0), 65535);",
    "n = clamp((int){f}, -w / 2, w / 2 - 1) + clamp((int){g}, 0, w - 1);",
    "int v = {f}; n = v < -32768 ? -32768 : v > 32767 ? 32767 : v;",
    f"{WINDOW} f += AT(x + d); out[i] = 300 * f - 400 * f * f; return;",
    "n = {n} * {k} / {k};",
    "n = ({n} + {k} > 5) + ({n} * w >> 8) + ({n} * {k} > 0);",
    "n = x * 1664525 * w + y; n = (n * (n * n * 15731 + 789221) & 0x7fffffff) + (n >> 9) % 7;",
    "n = (long)(x * 19349663 + {k} * 83492791) >> 20;",
    "n = {n} / {k} + {n} % {k};",
    "n = b[y * w + (x + r + w) % w] + (uint)(x - 1 + w) % w + (x - r) % w + (y + 66) % 67;",
    "n = {k} / ({n} & 3);",
    "n = ({n} << {k}) + ({k} >> {n}) + ({n} >> w + 3) + abs({n}) + abs({k} - x);",
    "int2 p = clamp((int2)(x, {n}) + {k} * (int2)(1, -1), 0, w - 1); n = p.x + max(p, r).y;",
    "n = mul24({n}, {k}) / 2 + mad24(x, {k}, {n});",
]
TYPES = ["uchar", "uchar", "char", "ushort", "short", "int", "uint", "long"]
PROGRAM = """
#define LESS(v) (v - 1)
#define AT(column) a[y * w + clamp(column, 0, LESS(w))]
constant float table[] = {{0.1f, 0.7f, 1.0f, 0.3f, 1e-3f}};
float scaled(int k) {{ return k * 0.37f; }}
float fused(int k, float z) {{ return k * 0.1f + z; }}
kernel void k(global {stored} *out, global float *kept, global const float *a, global const int *b,
              int w, int r, float gain)
{{
    int x = get_global_id(0), y = get_global_id(1), i = y * w + x, n = 0;
    if (x >= w) return;
    float f = 0;
    {{ {statements} }}
    out[i] = {result};
}}"""


def program_for(seed):
    """Seeds take the forms in turn."""
    chance, forms = random.Random(seed), FLOAT_FORMS + INTEGER_FORMS
    form, type_ = forms[seed * 11 % len(forms)], chance.choice(TYPES)

    class Blanks(dict):
        def __missing__(self, name):
            pools = {"k": KNOWN, "c": CONSTANTS, "n": ["b[i]", "b[i ^ 1]"], "t": [type_]}
            return chance.choice(pools.get(name, DATA))

    is_float = form in FLOAT_FORMS
    stored = "float" if is_float else chance.choice([type_, "int"])
    statements = form.format_map(Blanks())
    return PROGRAM.format(stored=stored, statements=statements, result="f" if is_float else "n")


def frames(seed):
    """A blank one, and then a hostile one."""
    random, shape = np.random.default_rng(seed), (HEIGHT, WIDTH)
    yield np.zeros(shape, "f4"), np.ones(shape, "i4")
    floats = random.standard_normal(shape) * 10.0 ** random.integers(-2, 4, shape)
    integers = random.integers(-(2**31), 2**31, shape) >> random.integers(0, 31, shape)
    yield tuple(
        np.where(random.random(shape) < 0.1, random.choice(odd, shape), usual).astype(dtype)
        for odd, usual, dtype in ((FLOATS, floats, "f4"), (INTEGERS, integers, "i4"))
    )


def output(queue, kernel, frame, is_float):
    """Any NaN counts as NaN."""
    words = np.zeros(WIDTH * HEIGHT * 2, "u4")
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=each) for each in (words, words, *frame)]
    kernel(queue, (WIDTH, HEIGHT), None, *buffers, np.int32(WIDTH), np.int32(2), np.float32(0.9))
    cl.enqueue_copy(queue, words, buffers[0])
    return np.where(is_float & np.isnan(words.view("f4")), 1, words)


def compare(queue, plain, source, seed=0):
    program, is_float = cl.Program(queue.context, source).build(), "out[i] = f;" in source
    for frame in frames(seed):
        ours, theirs = (output(each, program.k, frame, is_float) for each in (queue, plain))
        assert (ours != theirs).sum() == 0, source


@pytest.fixture(autouse=True)
def twins_at_once(monkeypatch, empty_store, caplog):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "always")
    caplog.set_level("INFO", "clsize")


@pytest.mark.parametrize("seed", SEEDS)
def test_same_bits(queue, plain, seed, caplog):
    source = program_for(seed)
    compare(queue, plain, source, seed)
    # The trial would hide these faults from the comparison.
    for fault in ("clsize failed", "of no use", "output differed", "analysis failed"):
        assert fault not in caplog.text, source
    assert "specialised" in caplog.text


@pytest.mark.parametrize(
    ("stored", "statements"),
    [
        ("uchar", f"{WINDOW} f += AT(x + d); out[i] = 300 * f - 400 * f * f; return;"),
        ("float", f"{WINDOW} f += exp(-d * d / gain) * AT(x + d) + (d * 0.1f + a[i]);"),
    ],
)
def test_these_keep_their_bits_on_a_twin(queue, plain, stored, statements, caplog, capfd):
    result = "f" if stored == "float" else "n"
    compare(queue, plain, PROGRAM.format(stored=stored, statements=statements, result=result))
    if queue.device.platform.name == "Intel(R) OpenCL":
        assert "may depend on the local size" in caplog.text
    elif queue.device.platform.name == "NVIDIA CUDA":
        assert "could change how it rounds" in caplog.text
    else:
        assert "a specialised twin" in caplog.text
    assert capfd.readouterr().err == ""
