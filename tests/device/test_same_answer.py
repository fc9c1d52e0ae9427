"""Kernels give the same bits through clsize as through a plain queue, however they were built."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize

PRIME = 1_000_003

BODY = "kernel void k(global int *o) { o[get_global_id(0)] = VALUE; }"
ID = "get_global_id(0)"
ID_BY_GROUP = "(get_group_id(0) * get_local_size(0) + get_local_id(0))"


def parts_when_run(queue, kernel, expected=None):
    out = cla.to_device(queue, np.zeros(PRIME, np.int32))
    plan = clsize.plan(queue, kernel, (PRIME,))
    kernel(queue, (PRIME,), None, out.data)
    assert np.array_equal(out.get(), np.arange(PRIME) if expected is None else expected)
    return len(plan.launches)


def test_the_devices_own_macros_decide(queue):
    for macro, present in (("cl_khr_byte_addressable_store", True), ("cl_no_such_thing", False)):
        for taken, other in ((ID, ID_BY_GROUP), (ID_BY_GROUP, ID)):
            first, second = (taken, other) if present else (other, taken)
            source = (
                f"#ifdef {macro}\n#define VALUE {first}\n#else\n#define VALUE {second}\n#endif\n"
            )
            kernel = cl.Program(queue.context, source + BODY).build().k
            assert parts_when_run(queue, kernel) == (2 if taken == ID else 1)


def test_builds_that_hit_the_binary_cache(queue, tmp_path, monkeypatch):
    monkeypatch.setattr(cl.characterize, "has_src_build_cache", lambda device: False)
    for value, parts in (("get_global_id(0)", 2), ("PLACE", 1)) * 2:
        program = cl.Program(queue.context, f"#define PLACE {ID_BY_GROUP}\n{BODY}")
        program.build([f"-DVALUE={value}"], cache_dir=str(tmp_path))
        assert parts_when_run(queue, program.k) == parts


def test_hidden_options_are_never_guessed_wrong(queue, monkeypatch):
    monkeypatch.setattr(clsize.launch.capture.sources, "_reported_options", lambda *_: None)
    source = f"#ifdef G\n#define VALUE {ID_BY_GROUP}\n#else\n#define VALUE {ID}\n#endif\n{BODY}"
    for options, parts in (("-DG", 1), ("", 2)):
        kernel = cl.Program(queue.context, source).build(options).k
        clsize.launch.capture.sources.forget_builds()
        assert parts_when_run(queue, kernel) == parts


@pytest.mark.filterwarnings("ignore:Pre-build")
def test_programs_from_binaries_and_from_linking(queue):
    context, source = queue.context, f"#define VALUE {ID_BY_GROUP}\n{BODY}"
    binaries = cl.Program(context, source).build().binaries
    assert parts_when_run(queue, cl.Program(context, context.devices, binaries).build().k) == 1
    helper = cl.Program(context, f"int place(void) {{ return {ID_BY_GROUP}; }}").compile()
    main = cl.Program(context, f"int place(void);\n#define VALUE place()\n{BODY}").compile()
    assert parts_when_run(queue, cl.link_program(context, [helper, main]).k) == 1


def test_a_header_that_changes_after_the_build(queue, tmp_path):
    def built_with(value):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        return cl.Program(queue.context, f'#include "value.h"\n{BODY}').build(["-I", str(tmp_path)])

    by_group = built_with(ID_BY_GROUP)
    assert parts_when_run(queue, built_with(ID).k) == 2
    assert parts_when_run(queue, by_group.k) == 1
    assert parts_when_run(queue, built_with(ID_BY_GROUP).k) == 1


def test_pyopencls_own_headers(queue):
    value = f"as_int(cfloat_real(cfloat_new(as_float((int){ID}), 0)))"
    source = f"#include <pyopencl-complex.h>\n#define VALUE {value}\n{BODY}"
    assert parts_when_run(queue, cl.Program(queue.context, source).build().k) == 2


def test_a_twin_keeps_line_numbers_and_odd_encodings(queue):
    source = f"// größe\r\n#define VALUE get_global_size(0) + __LINE__\r\n{BODY}".encode("latin-1")
    kernel = cl.Program(queue.context, source).build("-Dsize=1 -Daxis=2 -Did=3").k
    assert parts_when_run(queue, kernel, np.full(PRIME, PRIME + 3)) == 2


def test_a_twin_reads_images(queue):
    if not queue.device.image_support:
        pytest.skip("the device has no images")
    source = """kernel void k(read_only image2d_t image, sampler_t sampler, global float4 *o)
    {
        int x = get_global_id(0), y = get_global_id(1);
        o[y * get_global_size(0) + x] = read_imagef(image, sampler, (int2)(x, y));
    }"""
    pixels = np.random.default_rng(0).random((131, 4099, 4), np.float32)
    image = cl.image_from_array(queue.context, pixels, 4)
    sampler = cl.Sampler(queue.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    kernel, out = cl.Program(queue.context, source).build().k, cla.empty(queue, pixels.shape, "f")
    assert clsize.plan(queue, kernel, (4099, 131)).needs_twin
    kernel(queue, (4099, 131), None, image, sampler, out.data)
    assert np.array_equal(out.get(), pixels)


def test_ids_past_two_to_the_31(queue):
    if clsize.limits_of(queue.device).max_global_offset >= 2**31:
        pytest.skip("only NVIDIA limits offsets")
    size = 2**32 + 15
    source = "kernel void k(global uchar *o) { o[get_global_id(0)] += 1; }"
    kernel, out = cl.Program(queue.context, source).build().k, cla.zeros(queue, size, np.uint8)
    assert len(clsize.plan(queue, kernel, (size,)).launches) == 2
    kernel(queue, (size,), None, out.data)
    assert clsize.ops.min(out).get() == clsize.ops.max(out).get() == 1
