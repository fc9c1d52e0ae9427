import io
import os
import subprocess
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.analysis.parameters import Use
from clsize.device import driver
from clsize.launch.measuring.progress import Progress
from clsize.launch.measuring.sandbox import Sandbox
from clsize.launch.resolving.resolver import resolver_of
from clsize.tuning import location

N = 4096


def numbers(queue, count=N):
    return cla.to_device(queue, np.arange(count, dtype=np.int32))


def bulk_size(queue, kernel, extents):
    return clsize.plan(queue, kernel, extents).launches[0].local_size


def rewrite_entries(**choice):
    store = location.user_store()
    store.write([entry._replace(choice=entry.choice | choice) for entry in store.read()])


def test_strides_given_as_arguments_are_tuned_by_the_real_clock(queue, kernel_named):
    kernel, shape = kernel_named("strided"), (512, 256)
    host = np.random.default_rng(0).random(512 * 256, np.float32)
    a, out = cla.to_device(queue, host), cla.zeros(queue, host.size, np.float32)
    args = (out.data, a.data, np.int32(256), np.int32(1))
    result = clsize.tune(queue, kernel, shape, args, budget=3)
    assert not out.get().any()
    assert result.plan == clsize.plan(queue, kernel, shape)
    assert [timing.verdict for timing in result.timings].count("chosen") == 1
    assert result.default.seconds > 0 and not result.mismatches
    assert all(word in str(result) for word in ("strided over 512 x 256", "driver", "rusticl"))
    cl.enqueue_nd_range_kernel(queue, kernel, shape, None)
    assert np.array_equal(out.get(), 2 * host)


def test_the_winner_is_used_now_later_and_nearby(queue, kernel_named, favour, restart):
    favour((16,))
    data = numbers(queue, 5000)
    name, args = "count", [data.data]
    kernel = kernel_named(name)
    kernel(queue, (4099,), None, *args)
    before = data.get()
    result = clsize.tune(queue, kernel, (4099,), args)
    assert np.array_equal(data.get(), before)
    assert result.stored and result.speedup == pytest.approx(5, 0.01)
    assert [launch.local_size for launch in result.plan.launches][:1] == [(16,)]

    restart()
    kernel = kernel_named(name)
    assert clsize.plan(queue, kernel, (4099,)) == result.plan
    assert bulk_size(queue, kernel, (9000,)) != (16,)
    kernel(queue, (4099,), None, *args)
    before[:4099] += 1
    assert np.array_equal(data.get(), before)
    assert bulk_size(queue, kernel, (4111,)) == (16,)


def test_the_first_launch_of_a_later_process_follows_the_store(
    queue, kernel_named, favour, restart, launches
):
    favour((16,))
    data = numbers(queue)
    clsize.tune(queue, kernel_named("count"), (N,), [data.data])
    restart()
    kernel_named("count")(queue, (N,), None, data.data)
    assert launches[-1][1] == (16,)


def test_other_options_sources_and_headers_have_other_entries(queue, favour, restart, tmp_path):
    favour((16,))
    (tmp_path / "step.h").write_text("#define STEP 1\n")
    text = '#include "step.h"\nkernel void k(global int *o) { o[get_global_id(0)] += STEP; }'

    def build(source=text, *options):
        restart()
        return cl.Program(queue.context, source).build(["-I", str(tmp_path), *options]).k

    clsize.tune(queue, build(), (N,), [numbers(queue).data])
    assert "measured" in clsize.plan(queue, build(), (N,)).reason
    assert "measured" not in clsize.plan(queue, build(text + " "), (N,)).reason
    assert "measured" not in clsize.plan(queue, build(text, "-DOTHER"), (N,)).reason
    (tmp_path / "step.h").write_text("#define STEP 2\n")
    assert "measured" not in clsize.plan(queue, build(), (N,)).reason


def test_without_store_only_this_process_knows(queue, kernel_named, favour):
    favour((16,))
    result = clsize.tune(queue, kernel_named("count"), (N,), [numbers(queue).data], store=False)
    assert result.plan.launches[0].local_size == (16,)
    assert not result.stored and not os.path.exists(location.store_path())


def test_a_store_that_cannot_be_written_is_a_note(queue, kernel_named, favour, tmp_path):
    favour((16,))
    (tmp_path / "store").write_text("a file")
    result = clsize.tune(queue, kernel_named("count"), (N,), [numbers(queue).data])
    assert result.plan.launches[0].local_size == (16,)
    assert not result.stored and "Only this process" in str(result)


def test_a_store_of_rubbish_fails_no_launch(queue, kernel_named, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "tunings.sqlite3").write_bytes(b"rubbish" * 999)
    data = numbers(queue)
    kernel_named("count")(queue, (N,), None, data.data)
    assert np.array_equal(data.get(), np.arange(N) + 1)


def test_a_process_with_no_store_pays_one_stat(queue, kernel_named, monkeypatch, tmp_path):
    looks, stat = [], os.stat
    monkeypatch.setattr(os, "stat", lambda path, **rest: looks.append(path) or stat(path, **rest))
    for name in ("count", "group_size"):
        for size in (64, N):
            kernel_named(name)(queue, (size,), None, numbers(queue).data)
    assert [path for path in looks if str(tmp_path) in str(path)] == [location.store_path()]


def test_sqlite_is_not_loaded_for_nothing():
    script = "import sys, clsize; clsize.tune; assert 'clsize.tuning.store' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("after", [0, 3])
def test_an_interruption_leaves_data_and_arguments(
    queue, kernel_named, monkeypatch, failure, after
):
    kernel, data, native = kernel_named("count"), numbers(queue), driver.enqueue
    clsize.plan(queue, kernel, (N,))
    remaining = iter(range(after))

    def fail_soon(*args):
        event = native(*args)
        if next(remaining, None) is None:
            raise failure
        return event

    with monkeypatch.context() as patch, pytest.raises(failure):
        patch.setattr(driver, "enqueue", fail_soon)
        clsize.tune(queue, kernel, (N,), [data.data])
    assert np.array_equal(data.get(), np.arange(N))
    cl.enqueue_nd_range_kernel(queue, kernel, (N,), None)
    assert np.array_equal(data.get(), np.arange(N) + 1)
    assert not os.path.exists(location.store_path())


def test_a_kernel_never_sees_its_own_output(queue, kernel_named, favour):
    """A second run on the same counter would write far past the list."""
    favour((16,))
    items, length = cla.zeros(queue, N, np.int32), cla.zeros(queue, 1, np.int32)
    result = clsize.tune(queue, kernel_named("append"), (N,), [items.data, length.data])
    assert result.speedup > 4 and not result.mismatches
    assert length.get()[0] == 0


def test_arguments_that_overlap_still_do(queue, kernel_named):
    data = numbers(queue, 3 * N)
    middle, tail = (data.data.get_sub_region(4 * N * i, 4 * N * (3 - i)) for i in (1, 2))
    sandbox = Sandbox(queue, [tail, middle], [Use(False, True), Use(True, False)])
    assert sandbox.feeds_back
    kernel_named("copy")(queue, (N,), (64,), *sandbox.args)
    output = np.empty(2 * N, np.int32)
    cl.enqueue_copy(queue, output, sandbox.args[1])
    assert np.array_equal(output, np.r_[N : 2 * N, N + 1 : 2 * N + 1])
    assert np.array_equal(data.get(), np.arange(3 * N))


def test_images_are_copied_and_compared(queue, favour):
    if not queue.device.image_support:
        pytest.skip("the device has no images")
    favour((4, 4))
    text = """kernel void k(write_only image2d_t out, read_only image2d_t in) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, at, read_imagef(in, at) + (float)get_local_size(0));
    }"""
    pixels = np.random.default_rng(0).random((16, 32, 4), np.float32)
    out, source = (cl.image_from_array(queue.context, pixels, 4, mode) for mode in "wr")
    kernel = cl.Program(queue.context, text).build().k
    result = clsize.tune(queue, kernel, (32, 16), [out, source], exhaustive=True)
    assert result.speedup == 1
    after = np.empty_like(pixels)
    cl.enqueue_copy(queue, after, out, origin=(0, 0), region=(32, 16))
    assert np.array_equal(after, pixels)
    assert any(t.verdict.startswith(("output", "not run: might")) for t in result.timings)


@pytest.mark.parametrize("name", ["group_size", "per_group"])
def test_a_faster_candidate_with_another_output_is_reported(queue, kernel_named, favour, name):
    """All of per_group's results are zero, so only the spare room shows the difference."""
    kernel = kernel_named(name)
    default = clsize.plan(queue, kernel, (N,))
    (size,) = default.launches[0].local_size
    favour((size // 2,), (size // 8,))
    data = cla.zeros(queue, N if name == "group_size" else N // size, np.int32)
    result = clsize.tune(queue, kernel, (N,), [data.data])
    assert result.plan == default
    assert [timing.label for timing in result.mismatches] == [str(size // 2)]
    assert "depends on its groups" in str(result)
    assert not any(timing.samples for timing in result.timings if timing.label == str(size // 8))


def test_slots_that_larger_groups_leave_unwritten_are_seen(queue, kernel_named):
    """The buffer already holds per_group's results, which are zeros."""
    sandbox = Sandbox(queue, [cla.zeros(queue, N // 8, np.int32).data], [Use(False)], headroom=2)
    kernel_named("per_group")(queue, (N,), (8,), *sandbox.args)
    expected = sandbox.checksums()
    for size in (8, 16):
        sandbox.reset()
        kernel_named("per_group")(queue, (N,), (size,), *sandbox.args)
        assert (sandbox.checksums() == expected) == (size == 8)


def test_spare_room_leaves_a_constant_buffer_legal(queue):
    text = "kernel void k(global int *o, constant int *c) { o[0] = c[0]; }"
    kernel, most = cl.Program(queue.context, text).build().k, queue.device.max_constant_buffer_size
    if most > 2**26:
        pytest.skip("the device's limit is too large to reach")
    args = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size) for size in (64, most // 2)]
    uses = resolver_of(queue, kernel).code.details(kernel).uses
    assert [copy.size for copy in Sandbox(queue, args, uses, headroom=8).args] == [512, most]


def test_a_value_that_its_declared_type_cannot_hold_is_refused(queue, kernel_named):
    kernel = kernel_named("width")
    kernel.set_scalar_arg_dtypes([None, np.int32])
    with pytest.raises(clsize.Error, match="cannot set the arguments of 'width'"):
        clsize.tune(queue, kernel, (N,), [numbers(queue).data, "two"])


def test_local_memory_sized_by_plan_is_always_enough(
    queue, kernel_named, favour, launches, restart
):
    kernel, data = kernel_named("staged"), numbers(queue)
    (size,) = bulk_size(queue, kernel, (N,))
    favour((size // 2,), (size // 4,), (2 * size,), "driver")
    for expected in (size // 2, size // 2):
        launches.clear()
        result = clsize.tune(queue, kernel, (N,), [data.data, cl.LocalMemory(4 * size)])
        assert max(local[0] for _, local, _ in launches) == size
        assert result.plan.launches[0].local_size == (expected,)
        size = expected
    restart()
    assert bulk_size(queue, kernel_named("staged"), (N,)) == (size,)


@pytest.mark.parametrize(
    ("name", "unsafe"),
    [
        ("fixed_stage", [128]),
        ("fixed_stage", "driver"),
        ("group_size", [48]),
        ("big_private", [4096]),
        ("count", [2**20]),
        ("count", [8, 8]),
        ("count", {"from": "a later release"}),
    ],
)
def test_a_stored_plan_is_checked_again(queue, kernel_named, favour, restart, name, unsafe):
    favour((16,))
    args = [numbers(queue).data, np.int32(1)][: 1 + (name == "big_private")]
    by_rules = clsize.plan(queue, kernel_named(name), (N,))
    assert clsize.tune(queue, kernel_named(name), (N,), args).stored
    rewrite_entries(local_size=unsafe)
    restart()
    assert clsize.plan(queue, kernel_named(name), (N,)) == by_rules


def test_a_kernel_that_sees_groups_keeps_a_result_to_its_range(queue, kernel_named, favour):
    favour((16,))
    kernel = kernel_named("fixed_stage")
    by_rules = bulk_size(queue, kernel, (N,))
    assert clsize.tune(queue, kernel, (N,), [numbers(queue).data]).speedup > 4
    assert bulk_size(queue, kernel, (N + 64,)) == by_rules


def test_a_required_size_is_the_only_one_run(queue, kernel_named, launches):
    result = clsize.tune(queue, kernel_named("needs_64"), (N,), [numbers(queue).data])
    assert {local for _, local, _ in launches} == {(64,)}
    assert len(result.timings) == 1


def test_an_out_of_order_queue_is_tuned_too(queue, kernel_named, favour):
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not queue.device.queue_properties & unordered:
        pytest.skip("the device has no such queues")
    favour((16,))
    other = cl.CommandQueue(queue.context, properties=unordered)
    data = numbers(queue)
    assert clsize.tune(other, kernel_named("count"), (N,), [data.data]).speedup > 4


def test_progress_is_shown_on_a_terminal_only(queue, kernel_named, monkeypatch):
    for is_terminal in (False, True):
        stream = io.StringIO()
        stream.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", stream)
        clsize.tune(queue, kernel_named("needs_64"), (N,), [numbers(queue).data])
        assert ("tuning needs_64" in stream.getvalue()) == is_terminal
    assert not stream.getvalue().split("\r")[-2].strip()


def test_progress_fits_the_terminal_that_it_is_shown_on(monkeypatch):
    termios, fcntl = pytest.importorskip("termios"), pytest.importorskip("fcntl")
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, np.uint16([24, 30, 0, 0]).tobytes())
    with open(master, "rb", 0) as screen, open(slave, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        Progress().show("x" * 99)
        assert screen.read(999).count(b"x") == 29


def test_the_result_plots(queue, kernel_named, favour):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    favour((16,))
    result = clsize.tune(queue, kernel_named("count"), (N,), [numbers(queue).data])
    axes = result.plot(figure.subplots())
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([2e5, 1e6], 0.01)
    assert "chosen" in axes.get_yticklabels()[0].get_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"global_work_size": (0,)}, "empty"),
        ({"global_work_size": N}, "sequence of whole numbers"),
        ({"args": []}, "cannot set the arguments"),
        ({"args": None}, "list or tuple"),
        ({"args": [np.zeros(N, np.int32)]}, "cannot set the arguments"),
        ({"budget": float("nan")}, "more than 0"),
        ({"budget": "1 s"}, "number of seconds"),
        ({"kernel": "count"}, "expected a pyopencl.Kernel"),
    ],
)
def test_bad_input_is_refused_before_any_launch(queue, kernel_named, launches, change, message):
    given = {"kernel": kernel_named("count"), "global_work_size": (N,)}
    with pytest.raises(clsize.Error, match=message):
        clsize.tune(queue, **given | {"args": [numbers(queue).data]} | change)
    assert not launches


BODIES = {
    "o[0] = c[0] + v[0].x;": ("w", "r", "rw"),
    "o[0] += 1;": ("rw", "", ""),
    "o[o[1]] = 1;": ("rw", "", ""),
    "*(global int *)c = 1;": ("", "rw", ""),
    "*(global int *)&c[0] = 1;": ("", "rw", ""),
    "*(global int *)&(c[0]) = 1;": ("", "rw", ""),
    "global int *p = o; p[0] = p[1];": ("rw", "", ""),
    "v[0].x = 1;": ("", "", "rw"),
    "c = o; o[0] = c[1];": ("rw", "rw", ""),
}


def test_a_parameter_is_spared_only_when_its_use_is_plain(queue):
    head = "(global int *o, global const int *c, global int4 *v)"
    text = "\n".join(f"kernel void k{n}{head} {{ {body} }}" for n, body in enumerate(BODIES))
    program = cl.Program(queue.context, text).build()
    for number, (body, expected) in enumerate(BODIES.items()):
        kernel = cl.Kernel(program, f"k{number}")
        uses = resolver_of(queue, kernel).code.details(kernel).uses
        assert tuple("r" * use.may_read + "w" * use.may_write for use in uses) == expected, body
