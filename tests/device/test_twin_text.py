"""Twins of every wrapper, built on a real device, leave the same bits as the user's kernel."""

import functools
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clsize.analysis.parsing import parse
from clsize.analysis.twins import Facts, general_twin, parsed_kernel, twin_programs, twin_variants
from clsize.device import driver
from clsize.device.description import describe, limits_of
from clsize.launch.resolving.inspection import ask_device
from clsize.model import Quirk

HEADER = """#pragma once
#include "inner/place.h"
inline float weight(int k, int r) { return exp(-0.3f * k * k / r); }
"""
INNER = """#ifndef PLACE
#define PLACE
#include "../filter.h"
size_t place(void) { return (get_global_id(1) - get_global_offset(1)) * get_global_size(0) + X; }
#endif
"""
FILTER = """\ufeff#define X (get_global_id(0) - get_global_offset(0)) // é
#include "filter.h"
#include "inner/place.h"
typedef struct { float gain; int bias; } settings;
float at(global const float *in, int dx, int w);
kernel void other(global float *out) { out[place()] = 0; }
#define KERNEL(name) kernel void name(global float *out) { out[place()] = 1; }
KERNEL(made)
kernel void k(global float *out, global const float *in, int w, short r, settings s) {
    constant float signs[] = {1, -1};
    int x = X, count = 0;
    if (x >= w) return;
    float sum = 0;
    for (int d = -r; d <= r; d++) {
        if (x + d < 0 || x + d >= w) continue;
        sum += weight(d, r) * at(in, d, w) * signs[d & 1];
        count++;
    }
    w += s.bias;
    out += place();
    *out += s.gain * sum / count + __LINE__ + 1.0f / w;
}
float at(global const float *in, int dx, int w) { return in[place() + dx]; }
"""
IDS = """
#define KERNEL(name, type) __kernel __attribute__((vec_type_hint(type))) void name( \\
    __global type *out, __global const type *in, long stride, uchar axis) { \\
    size_t at = 0; \\
    for (int a = 3; a >= 0; a--) \\
        at = at * get_global_size(a) + get_global_id(a) - get_global_offset(a); \\
    out[at] += get_global_id(axis) * stride + get_work_dim(); \\
    out[at] += get_global_id(0) > 9 ? in[at] : 1; }
KERNEL(k, float)
"""
TRANSPOSE = """kernel void k(global float *out, global const float *in, int w, int h) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h) out[x * h + y] += in[max(y - 1, 0) * w + x];
}"""

IMAGE = """kernel void k(global float *out, global const float *in, read_only image2d_t image,
                       sampler_t sampler, float2 step, uint shift) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 pixel = read_imagef(image, sampler, (float2)(x + shift, y) * step);
    out[y * get_global_size(0) + x] = min(pixel, 0.5f).y + max(x, 2) + max(in[x], pixel.x);
}"""


class Program:
    def __init__(self, queue, source, options=""):
        self.queue, self.options = queue, options
        ask = functools.partial(ask_device, queue.context, queue.device, options)
        self.parsed = parsed_kernel(parse(source, options, "k", ask, queue.device.address_bits))
        assert not self.parsed.outline.refusal
        self.kernel = self.build(source.removeprefix("\ufeff"), "k")

    def build(self, source, name):
        queue = self.queue
        return driver.build_quietly(
            queue.context, queue.device, source.encode(), self.options, name
        )

    def run(self, kernel, arguments, size, local_size, offset):
        data = np.random.default_rng(0).random((2, 2**17), np.float32)
        flags = cl.mem_flags.COPY_HOST_PTR
        buffers = [cl.Buffer(self.queue.context, flags, hostbuf=each) for each in data]
        kernel.set_args(*buffers, *arguments)
        driver.enqueue(self.queue, kernel, size, local_size, offset)
        cl.enqueue_copy(self.queue, data[0], buffers[0])
        return data[0].view(np.uint32)

    def check(self, text, arguments, *ranges, twin=None):
        twin = twin or self.build(text.source, text.name)
        for extents, offset in ranges:
            launch = text.launch(extents, offset, limits_of(self.queue.device, twin))
            found = self.run(twin, (*arguments, *text.extra_arguments(extents, offset)), *launch)
            np.testing.assert_array_equal(
                found, self.run(self.kernel, arguments, extents, None, offset)
            )

    def check_specialised(self, device, arguments, extents, offset):
        constants = tuple(
            (index, int(arguments[index - 2])) for index in self.parsed.outline.integers
        )
        first = twin_variants(self.parsed, Facts(extents, offset, constants, True), device)[0]
        assert first.constants == constants
        self.check(first, arguments, (extents, offset))


@pytest.fixture(params=["pocl", "other cpu", "gpu"])
def device(request, queue):
    """Each kind's wrappers run on whatever device there is."""
    real = describe(queue.device)
    limits = replace(
        real.limits, device_type="gpu" if request.param == "gpu" else "cpu", compute_units=2
    )
    quirks = real.quirks & {Quirk.ENDS_LONG_LOOPS}
    if request.param == "pocl" and not quirks:
        quirks = {Quirk.COMPILES_EACH_LOCAL_SIZE, *real.quirks & {Quirk.ROUNDS_AS_WRITTEN}}
    return replace(real, limits=limits, quirks=frozenset(quirks))


def test_a_filter_with_helpers_in_headers(queue, device, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "filter.h").write_text(HEADER)
    (tmp_path / "inner/place.h").write_text(INNER)
    program = Program(queue, FILTER, f"-I {tmp_path}")
    arguments = (np.int32(395), np.int16(2), np.array((0.7, 3), "f4, i4"))
    program.check_specialised(device, arguments, (401, 203), (7, 11))


def test_a_transpose_on_a_padded_range(queue, device):
    arguments = (np.int32(301), np.int32(259))
    Program(queue, TRANSPOSE).check_specialised(device, arguments, (320, 264), (0, 0))


@pytest.mark.parametrize(
    "extents", [(70001,), pytest.param((131, 3, 173), marks=pytest.mark.exhaustive), (67, 35, 31)]
)
def test_each_work_item_runs_once_with_its_own_ids(queue, device, extents):
    arguments = (np.int64(-3), np.uint8(len(extents) - 1))
    Program(queue, IDS).check_specialised(device, arguments, extents, (2, 30, 400)[: len(extents)])


def test_one_general_twin_serves_every_range(queue, device):
    program = Program(queue, IDS)
    ranges = [((1, 1), (0, 0)), ((257, 509), (0, 0)), ((3, 1031), (2**30, 5)), ((40009, 2), (1, 0))]
    program.check(general_twin(program.parsed, 2, device), (np.int64(5), np.uint8(0)), *ranges)


def test_an_image_a_sampler_and_a_vector(queue):
    if not queue.device.image_support:
        pytest.skip("the device has no images")
    program = Program(queue, IMAGE)
    wrapper = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    pixels = np.random.default_rng(1).random((30, 40, 4), np.float32)
    flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
    image = cl.create_image(queue.context, flags, wrapper, (40, 30), hostbuf=pixels)
    sampler = cl.Sampler(queue.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.LINEAR)
    arguments = (image, sampler, np.array([0.3, 0.6], np.float32), np.uint32(1))
    program.check_specialised(describe(queue.device), arguments, (131, 97), (0, 0))


CLASHING = """#include "shared.h"
typedef struct pair { enum { FIRST = VALUE } tag; TYPE scale; } pair;
constant TYPE table[] = {VALUE, 2};
TYPE scaled(float v) { pair p = {FIRST, table[0]}; return v * p.scale + p.tag + SEEN; }
kernel void k(global float *out, global const float *in, int w) {
    int x = get_global_id(0);
    out[x] = scaled(in[min(x + 1, w - 1)]) + place();
}"""


def test_twins_of_clashing_programs_share_one_build(queue, device, tmp_path):
    (tmp_path / "shared.h").write_text(
        "#pragma once\nsize_t place(void) { return get_global_id(0); }\n"
        "#ifdef SEEN\n#undef SEEN\n#define SEEN 1000\n#else\n#define SEEN 0\n#endif\n"
    )
    facts, programs = Facts((5003,), (0,), ((2, 5003),), True), {}
    for options in ("-DVALUE=3 -DTYPE=float", "-D VALUE=7 -D TYPE=int"):
        program = Program(queue, CLASHING, f"{options} -I {tmp_path}")
        programs[twin_variants(program.parsed, facts, device)[0]] = program
    (shared,) = twin_programs(programs)
    built = cl.Program(queue.context, shared.source).build(shared.options)
    assert len(shared.kernels) == 2
    for text, name in shared.kernels:
        programs[text].check(text, (np.int32(5003),), facts[:2], twin=cl.Kernel(built, name))


BORDERS = [
    "in[clamp(i, 0, w - 1) + min(max(j, 0), h - 1) * w]",
    "(i >= 0 && i < w && j >= 0 && j < h ? in[j * w + i] : 0.3f * dx)",
    "in[(i + 9 * w) % w + (j + 9 * h) % h * w] / (r + 1)",
    "((uint)i < w && (uint)j < h ? in[j * w + i] * exp(-0.1f * (dx * dx + dy * dy)) : 1.0f / w)",
]
GUARDS = ["x >= w || y >= h", "x < 1 || y < 2 || x > w - 3 || y >= h", "x >= w || y >= h || x == y"]


@st.composite
def stencils(draw):
    """A source, its arguments, and a range with its offset."""
    x, y = draw(st.permutations([0, 1]))
    source = f"""kernel void k(global float *out, global const float *in, int w, int h, int r) {{
        {draw(st.sampled_from(["int", "long"]))} x = get_global_id({x}), y = get_global_id({y});
        if ({draw(st.sampled_from(GUARDS))}) return;
        float sum = 0;
        for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx < r + 1; dx += {draw(st.integers(1, 2))}) {{
                int i = x + dx, j = y + dy;
                sum += {draw(st.sampled_from(BORDERS))};
            }}
        out[{draw(st.sampled_from(["y * w + x", "x * h + y"]))}] += sum / get_global_size(0);
    }}"""
    shape = draw(st.sampled_from([(1, 1), (3, 70), (128, 64), (301, 200), (9001, 9), (2, 20011)]))
    extents = tuple(max(shape[axis] + draw(st.integers(-2, 5)), 1) for axis in (x, y))
    offset = draw(st.sampled_from([(0, 0), (3, 1)]))
    return source, tuple(map(np.int32, (*shape, draw(st.integers(0, 2))))), extents, offset


@pytest.mark.parametrize("examples", [2, pytest.param(50, marks=pytest.mark.exhaustive)])
def test_random_stencils(queue, device, examples):
    @settings(max_examples=examples)
    @given(stencils())
    def check(stencil):
        source, *launch = stencil
        Program(queue, source).check_specialised(device, *launch)

    check()
