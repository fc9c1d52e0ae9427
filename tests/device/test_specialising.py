"""Specialised twins as users meet them: when they come, what they assume, and what is shown."""

import json
import subprocess
import sys
import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.cli.main import main
from clsize.device import driver, events, timing, waiting
from clsize.device.routes import GivenRoute
from clsize.launch.measuring import twin_trials
from clsize.launch.twins import builder, building, schedule
from clsize.tuning import budget, figures, location

SIZE = (192, 160)
SOURCE = """
kernel void smooth(global int *out, global const int *in, int width, int radius, int step)
{
    int x = get_global_id(0), i = get_global_id(1) * width + x;
    out[i] = step;
    for (int d = -radius; d <= radius; ++d)
        out[i] += in[i - x + clamp(x + d, 0, width - 1)];
}
kernel void strided(global int *out, global const int *in, int step_x, int step_y)
{
    size_t i = get_global_id(0) * step_x + get_global_id(1) * step_y;
    out[i] = 2 * in[i];
}
kernel void talks(global int *out) { if (out[get_global_id(0)] < 0) printf("negative"); }
kernel void group_size(global int *out) { out[get_global_id(0)] = get_local_size(0); }
kernel void offset_rows(global int *out, global const int *in, int width, int step)
{
    int i = get_global_id(1) * width + get_global_id(0);
    out[i] = in[i] + step;
}
kernel void count(global int *out) { out[get_global_id(0)] += 1; }
"""
ASK = builder.Builder.ask
VALUES = np.random.default_rng(0).integers(0, 100, SIZE[::-1], np.int32)


@pytest.fixture(autouse=True)
def twins_on(monkeypatch, empty_store):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "auto")


@pytest.fixture(scope="module")
def program(queue):
    return cl.Program(queue.context, SOURCE).build()


@pytest.fixture
def ran(queue, monkeypatch):
    """For each launch on `queue`: whether it was a twin's, and its local size."""
    calls, native = [], driver.enqueue

    def spy(on, kernel, *rest):
        if on == queue:
            calls.append((kernel.function_name.endswith("_twin"), rest[1]))
        return native(on, kernel, *rest)

    monkeypatch.setattr(driver, "enqueue", spy)
    return calls


@pytest.fixture
def clock(queue, monkeypatch):
    """Makes the device's clock say that a launch takes 30 ms, and a twin's `clock.twin` seconds."""
    seconds, native = {}, driver.enqueue

    def enqueue(on, kernel, *rest):
        event = native(on, kernel, *rest)
        is_twin = kernel.function_name.endswith("_twin")
        seconds[event.int_ptr] = enqueue.latest = enqueue.twin if is_twin else enqueue.kernel
        return event

    def read_from(self, *held, native=timing.Timing.read_from):
        self.made_up = enqueue.latest
        native(self, *held)

    def read(self, *held):
        self.seconds = vars(self).get("made_up")

    enqueue.kernel, enqueue.twin = 0.03, 0.01
    monkeypatch.setattr(driver, "enqueue", enqueue)
    monkeypatch.setattr(events, "busy_seconds", lambda event: seconds[event.int_ptr])
    monkeypatch.setattr(timing.Timing, "_read", read)
    monkeypatch.setattr(timing.Timing, "read_from", read_from)
    return enqueue


@pytest.fixture
def trials(monkeypatch):
    held, sandbox = [], twin_trials.Sandbox
    monkeypatch.setattr(twin_trials, "Sandbox", lambda *a, **k: held.append(1) or sandbox(*a, **k))
    return held


class Smooth:
    """Launches `smooth` as `program.name(...)` does, and checks each result."""

    def __init__(self, queue, program):
        self.queue, self.program = queue, program
        self.out, self.data = cla.empty(queue, VALUES.shape, np.int32), cla.to_device(queue, VALUES)

    def args(self, radius=1, step=0):
        return [self.out.data, self.data.data, *map(np.int32, (SIZE[0], radius, step))]

    def __call__(self, radius=1, step=0, size=None):
        self.program.smooth(self.queue, SIZE, size, *self.args(radius, step))
        padded = np.pad(VALUES, ((0, 0), (radius, radius)), "edge")
        expected = step + sum(padded[:, d : d + SIZE[0]] for d in range(2 * radius + 1))
        assert np.array_equal(self.out.get(), expected)

    def plan(self, **arguments):
        return clsize.plan(self.queue, self.program.smooth, SIZE, args=self.args(**arguments))


@pytest.fixture
def smooth(queue, program):
    return Smooth(queue, program)


def until(condition, launch):
    step = 0
    while not step or not condition():
        assert step < 15_000
        launch(step)
        step += 1
        time.sleep(0.002)


def test_a_hot_loop_gets_a_twin_and_its_counter_stays_a_variable(smooth, clock, ran, trials):
    until(lambda: ran[-1][0], lambda step: smooth(step=step))
    ran.clear()
    for step in range(100_000, 100_020):
        smooth(step=step)
    smooth(radius=2)
    assert [is_twin for is_twin, _ in ran] == [True] * 20 + [False]
    assert len(trials) == 1


def test_the_time_of_a_live_launch_is_not_made_up(queue):
    source = """kernel void spin(global uint *x) {
        for (uint i = 0; i < 300000; i++) x[get_global_id(0)] ^= x[get_global_id(0)] / (i + 3) + i;
    }"""
    kernel, data = cl.Program(queue.context, source).build().spin, cla.zeros(queue, 8, np.uint32)
    kernel.set_args(data.data)
    for _ in range(4):
        timed = timing.Timing()
        timing.TimedRoute(GivenRoute((8,), None, None), timed).enqueue(queue, kernel, None).wait()
        until(timed.is_over, lambda _: None)
        assert timed.seconds is None or 1e-5 < timed.seconds < 3600


def test_arguments_that_take_turns_each_get_a_twin(smooth, clock, ran):
    until(lambda: all(is_twin for is_twin, _ in ran[-4:]), lambda step: smooth(radius=step % 2))
    assert "radius = 0" in smooth.plan(radius=0).reason
    assert "radius = 1" in smooth.plan(radius=1).reason


def test_a_short_launch_is_watched_although_its_steps_are_far_apart(
    queue, program, clock, ran, monkeypatch
):
    monkeypatch.setattr(figures, "TWIN_HORIZON", 100)
    clock.kernel, clock.twin = 1e-4, 2e-5
    data, kernel = cla.zeros(queue, 4096, np.int32), program.count

    def launch(_):
        for _ in range(50):
            kernel(queue, data.shape, None, data.data)
        queue.finish()

    until(lambda: ran[-1][0], launch)


def test_a_twin_that_is_long_to_compile_waits_for_the_budget(smooth, clock, ran, monkeypatch):
    monkeypatch.setattr(building.Twin, "build_price", 1e9)
    for _ in range(60):
        smooth()
        time.sleep(0.01)
    assert not any(is_twin for is_twin, _ in ran)
    monkeypatch.setattr(building.Twin, "build_price", 0.1)
    until(lambda: ran[-1][0], lambda _: smooth())


def test_a_loop_that_never_waits_gets_one_in_its_second_run(queue, program, clock, ran, restart):
    data, kernel = cla.zeros(queue, 2**20, np.int32), program.count
    gate = cl.UserEvent(queue.context)
    for _ in range(100):  # None of these ends before all are enqueued.
        kernel(queue, data.shape, None, data.data, wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    time.sleep(0.05)
    restart()
    ran.clear()
    kernel = cl.Kernel(program, "count")
    for _ in range(100):
        kernel(queue, data.shape, None, data.data)
    assert all(is_twin for is_twin, _ in ran[-50:])
    assert set(data.get()) == {200}


def test_a_launch_behind_a_user_event_holds_no_trial(queue, smooth, clock, ran, monkeypatch):
    for _ in range(3):
        smooth(radius=0)
    monkeypatch.setattr(budget, "process", budget.ProcessBudget(lambda: 20))
    waits, sleep = [], time.sleep
    monkeypatch.setattr(waiting.time, "sleep", lambda s: waits.append(s) or sleep(s))
    gate = cl.UserEvent(queue.context)
    for _ in range(150):
        smooth.program.smooth(queue, SIZE, None, *smooth.args(), wait_for=[gate])
        sleep(0.002)
    assert not [each for each in waits if each != events._SWEEP_SECONDS]
    gate.set_status(cl.command_execution_status.COMPLETE)


@pytest.mark.parametrize("mode", ["auto", "always"])
def test_a_queue_that_waits_for_the_host_is_not_waited_for(
    queue, program, clock, monkeypatch, mode
):
    monkeypatch.setenv("CLSIZE_SPECIALISE", mode)
    data, kernel = cla.zeros(queue, 4096, np.int32), program.count
    gate = cl.UserEvent(queue.context)
    held = [kernel(queue, data.shape, None, data.data, wait_for=[gate]) for _ in range(200)]
    assert held[-1].command_execution_status > 0
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert set(data.get()) == {200}


def test_plan_with_arguments_specialises_at_once_and_changes_nothing(smooth, clock, ran):
    smooth.out.fill(-1)
    plan = smooth.plan()
    assert set(smooth.out.get().flat) == {-1}
    assert plan.needs_twin and "3.00 times as fast" in plan.reason and "width = 192" in plan.reason
    assert sum(np.prod(launch.global_size) for launch in plan.launches) == np.prod(SIZE)
    ran.clear()
    smooth()
    assert ran[0][0]


def test_a_slower_twin_is_not_used(smooth, clock, ran):
    clock.twin = 0.06
    assert "not specialised, as a twin ran at 0.50 times" in smooth.plan().reason
    smooth()
    assert not ran[-1][0]


def test_a_twin_with_other_bits_is_not_used(smooth, clock, ran, monkeypatch):
    build = driver.build_program

    def miscompile(context, device, source, *rest):
        return build(context, device, source.replace(b"out[i] = step", b"out[i] = 9"), *rest)

    monkeypatch.setattr(driver, "build_program", miscompile)
    assert "output differed" in smooth.plan().reason
    smooth()
    assert not ran[-1][0]


@pytest.mark.parametrize(("name", "why"), [("talks", "printf"), ("group_size", "get_local_size")])
def test_the_plan_says_why_a_kernel_is_left_alone(queue, program, trials, name, why):
    data = cla.zeros(queue, 4096, np.int32)
    plan = clsize.plan(queue, cl.Kernel(program, name), data.shape, args=[data.data])
    assert f"not specialised, as it calls {why}" in plan.reason
    assert not trials


def test_copies_that_would_not_fit_are_not_made(smooth, trials, monkeypatch):
    monkeypatch.setattr(figures, "COPIES_SHARE", 1e-9)
    assert "would not fit" in smooth.plan().reason
    assert not trials


def test_only_the_overlapping_parts_of_a_large_buffer_are_copied(queue, smooth, clock, monkeypatch):
    arena = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 2**26)
    out, data = (arena.get_sub_region(start, VALUES.nbytes) for start in (0, 2**25))
    cl.enqueue_copy(queue, data, VALUES)
    sizes, new = [], cl.Buffer
    monkeypatch.setattr(cl, "Buffer", lambda *a, **k: sizes.append(a[2:]) or new(*a, **k))
    args = [out, data, *smooth.args()[2:]]
    assert "do not overlap" in clsize.plan(queue, smooth.program.smooth, SIZE, args=args).reason
    assert max(sizes) == (VALUES.nbytes,)


def test_a_trial_on_buffers_too_large_to_copy_runs_on_a_slab(queue, smooth, clock, monkeypatch):
    if not queue.device.type & cl.device_type.CPU:
        pytest.skip("only a CPU takes memory as it is written")
    out, data = cla.zeros(queue, (2048, 512), np.int32), cla.zeros(queue, (2048, 512), np.int32)
    monkeypatch.setattr(twin_trials, "_room", lambda *_: out.nbytes / 2)
    sums, checksums = [], twin_trials.Sandbox.checksums

    def note_what_is_written(sandbox):
        copy = np.empty(out.shape, np.int32)
        cl.enqueue_copy(queue, copy, sandbox.args[0])
        sums.append(np.mean(copy == 12345))
        return checksums(sandbox)

    monkeypatch.setattr(twin_trials.Sandbox, "checksums", note_what_is_written)
    args = [out.data, data.data, np.int32(512), np.int32(12345)]
    clock.twin = 0.001
    assert clsize.plan(queue, smooth.program.offset_rows, (512, 2048), args=args).needs_twin
    assert len(sums) == 2 and 0 < sums[0] == sums[1] <= 0.25
    # This one reads what it writes, so a copy would need all its contents.
    args = [out.data, data.data, *map(np.int32, (512, 1, 0))]
    assert (
        "would not fit" in clsize.plan(queue, smooth.program.smooth, (512, 2048), args=args).reason
    )


def test_a_twin_is_dropped_when_new_data_make_it_lose(smooth, clock, ran):
    smooth.plan()
    for _ in range(250):
        smooth()
    assert 1 <= [is_twin for is_twin, _ in ran[-250:]].count(False) <= 3
    clock.kernel = 0.002
    until(lambda: not any(is_twin for is_twin, _ in ran[-10:]), lambda _: smooth())
    assert "on later data its twin ran at 0.20 times" in smooth.plan().reason


def test_only_arguments_given_with_the_launch_reach_a_twin(queue, smooth, clock, ran):
    kernel = smooth.program.smooth
    clsize.plan(queue, kernel, SIZE, args=smooth.args(radius=0))
    unseen = cl.Kernel.from_int_ptr(kernel.int_ptr)
    launches = (
        lambda: cl.enqueue_nd_range_kernel(queue, kernel, SIZE, None),
        lambda: cl._cl.enqueue_nd_range_kernel(queue, kernel, SIZE, None),
        lambda: clsize.enqueue_auto(queue, kernel, SIZE),
    )
    for step, launch in enumerate(launches, 1):
        kernel(queue, SIZE, None, *smooth.args(radius=0))
        clsize.enqueue_auto(queue, kernel, SIZE, args=smooth.args(radius=0))
        unseen.set_arg(4, np.int32(step))
        launch()
        assert [is_twin for is_twin, _ in ran[-3:]] == [True, True, False]
        assert np.array_equal(smooth.out.get(), VALUES + step)


def test_a_twin_serves_only_its_own_offset(queue, program, clock, ran):
    data, kernel, offsets = cla.zeros(queue, 2**20 + 9, np.int32), program.count, []

    def launch(start):
        offsets.append(start)
        kernel(queue, (2**20,), None, data.data, global_offset=(start,)).wait()

    until(lambda: ran[-1][0], lambda _: launch(5))
    launch(9)
    launch(0)
    assert not ran[-1][0] and not ran[-2][0]
    expected = np.zeros(data.size, np.int32)
    for start in set(offsets):
        expected[start : start + 2**20] += offsets.count(start)
    assert np.array_equal(data.get(), expected)


def test_a_queue_that_is_wrapped_anew_each_time_keeps_its_twins(queue, program, clock, ran):
    own = cl.CommandQueue.from_int_ptr(queue.int_ptr)
    until(lambda: ran[-1][0], lambda _: Smooth(clsize.wrap(own), program)())


def same_buffer(context, values):
    return [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)] * 2


def sub_buffers(context, values):
    root = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    return root.get_sub_region(0, root.size), root


def second_wrapper(context, values):
    first = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    return first, cl.Buffer.from_int_ptr(first.int_ptr)


def one_host_array(context, values):
    return [cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=values) for _ in range(2)]


@pytest.mark.parametrize("overlapping", [same_buffer, sub_buffers, second_wrapper, one_host_array])
def test_buffers_that_overlap_run_the_kernel_itself(queue, smooth, clock, ran, overlapping):
    assert "do not overlap" in smooth.plan(radius=0).reason
    buffers = overlapping(queue.context, VALUES.copy())
    smooth.program.smooth(queue, SIZE, None, *buffers, *smooth.args(radius=0)[2:]).wait()
    smooth(radius=0)
    assert [is_twin for is_twin, _ in ran[-2:]] == [False, True]


def test_a_later_run_starts_on_its_twins_with_no_analysis_and_no_trial(
    queue, smooth, clock, ran, trials, restart, monkeypatch
):
    def launch(step):
        smooth(radius=step % 2)

    built, build = [], driver.build_program
    monkeypatch.setattr(driver, "build_program", lambda *a: built.append(a[2]) or build(*a))
    monkeypatch.setattr(builder.Builder, "ask", lambda *_: None)
    for step in range(80):
        launch(step)
    monkeypatch.setattr(builder.Builder, "ask", ASK)
    until(lambda: all(is_twin for is_twin, _ in ran[-4:]), launch)
    first_run = [source for source in built if b"_twin(" in source]
    assert len(first_run) == 1, "both twins share one program"
    restart()
    assert {entry.method for entry in location.user_store().read()} == {"auto"}

    monkeypatch.setattr("clsize.analysis.findings.parse", None)
    monkeypatch.setattr(schedule, "_LOAD_PATIENCE_SECONDS", 60)
    ran.clear()
    built.clear()
    for step in range(4):
        launch(step)
    assert [is_twin for is_twin, _ in ran] == [True] * 4
    assert len(trials) == 2 and built == first_run


def test_stored_facts_and_verdicts_grant_nothing(queue, smooth, clock, ran, restart):
    until(lambda: ran[-1][0], lambda _: smooth())
    restart()
    store = location.user_store()
    (entry,) = [each for each in store.read() if "cases" in each.choice]
    cases = [[[0, 0], [[3, 2]], True], [[0], [], True], [[0, 0], [[0, 1]], True], "text", [[]] * 3]
    store.write([entry._replace(choice={"seconds_at_stake": 9, "cases": cases})])
    location.invalidate()
    until(lambda: ran[-1][0], lambda _: smooth())
    smooth(radius=2)


@pytest.mark.parametrize("command", ["the same", "another"])
def test_only_a_rerun_may_spend_in_advance(smooth, clock, ran, restart, monkeypatch, command):
    smooth.plan()
    for _ in range(20):
        smooth()
    restart()
    monkeypatch.setattr(figures, "LONG_RUN_SECONDS", 0.5)
    monkeypatch.setattr(sys, "argv", sys.argv if command == "the same" else ["other.py"])
    until(lambda: ran[-1][0], lambda _: smooth())
    assert budget.process.earlier_seconds == pytest.approx(20 * 0.03, rel=0.01)
    assert (0 < budget.process.foreseen < 20 * 0.02) == (command == "the same")
    assert (budget.process.advance > 0) == (command == "the same")


def test_another_context_builds_the_same_twin(queue, smooth, clock, trials, monkeypatch):
    smooth.plan()
    other, names, native = clsize.create_queue(queue.device), [], driver.enqueue
    monkeypatch.setattr(
        driver, "enqueue", lambda *a: names.append(a[1].function_name) or native(*a)
    )
    there = Smooth(other, cl.Program(other.context, SOURCE).build())
    until(lambda: names[-1].endswith("_twin"), lambda _: there())
    assert len(trials) == 1


def test_always_and_never(queue, smooth, ran, restart, monkeypatch):
    for mode in ("always", "never"):
        restart()
        monkeypatch.setenv("CLSIZE_SPECIALISE", mode)
        ran.clear()
        for step in range(6):
            smooth(step=step)
        assert {is_twin for is_twin, _ in ran} == {mode == "always"}
        assert smooth.plan().needs_twin == (mode == "always")
    monkeypatch.setenv("CLSIZE_SPECIALISE", "sometimes")
    with pytest.raises(clsize.Error, match="CLSIZE_SPECIALISE is 'sometimes'"):
        clsize.wrap(queue)


def test_strides_reveal_the_axis_and_each_layout_is_stored(
    queue, program, ran, restart, monkeypatch
):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "never")
    out, data = cla.zeros(queue, 2**20, np.int32), cla.arange(queue, 2**20, dtype=np.int32)
    layouts = [[out.data, data.data, *map(np.int32, steps)] for steps in ((1, 1024), (1024, 1))]
    for axis, args in enumerate(layouts):
        size = clsize.plan(queue, program.strided, (1024, 1024), args=args).launches[0].local_size
        assert size[axis] > size[1 - axis]
    for axis, args in enumerate(layouts):
        program.strided(queue, (1024, 1024), None, *args)
        assert ran[-1][1][axis] > ran[-1][1][1 - axis]
    for args in layouts:
        clsize.tune(queue, program.strided, (1024, 1024), args, budget=3600)
    assert np.array_equal(out.get(), 2 * np.arange(2**20))
    restart()
    assert len({entry.size_class for entry in location.user_store().read()}) == 2


def test_explicit_sizes_are_replaced_only_on_request_and_when_unseen(queue, program, ran):
    data = cla.zeros(queue, 2**20, np.int32)
    overriding = clsize.wrap(queue, override_local=True)
    for on, name in (queue, "count"), (overriding, "count"), (overriding, "group_size"):
        clsize.plan(on, cl.Kernel(program, name), data.shape)
        cl.Kernel(program, name)(on, data.shape, (2,), data.data)
        assert (ran[-1][1] == (2,)) == (on is queue or name == "group_size")
    assert set(data.get()) == {2}
    with pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE"):
        program.count(overriding, (1000,), (3,), data.data)
    with clsize.install(override_local=True):
        program.count(cl.CommandQueue.from_int_ptr(queue.int_ptr), data.shape, (2,), data.data)
    assert ran[-1][1] != (2,)


def test_a_launch_with_an_explicit_size_gets_a_twin_on_request(queue, program, clock, ran):
    smooth = Smooth(clsize.wrap(queue, override_local=True), program)
    until(lambda: ran[-1][0], lambda _: smooth(size=(16, 16)))


SCRIPT = f"""
import numpy as np, pyopencl as cl, pyopencl.array as cla
context = cl.create_some_context(False)
queue, program = cl.CommandQueue(context), cl.Program(context, {SOURCE!r}).build()
data = cla.to_device(queue, np.zeros(2**20, np.int32))
program.count(queue, data.shape, None, data.data)
program.talks(queue, data.shape, None, data.data)
program.count(queue, data.shape, (1,), data.data).wait()
"""


@pytest.mark.parametrize("overrides", [False, True])
def test_the_report_says_what_was_done_and_what_would_help(tmp_path, monkeypatch, overrides):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "always")
    (tmp_path / "script.py").write_text(SCRIPT)
    options = ["--report-json", "-", *["--override-local"] * overrides, "script.py"]
    output = subprocess.check_output(
        [sys.executable, "-m", "clsize", "run", *options], cwd=tmp_path
    )
    null, talking, given = sorted(json.loads(output)["sites"], key=lambda site: site["line"])
    assert "a specialised twin" in null["ranges"][0]["reason"]
    assert "not specialised, as it calls printf" in talking["ranges"][0]["reason"]
    assert ("a specialised twin" in given["ranges"][0]["reason"]) == overrides
    assert ("--override-local" in (given["advice"] or "")) != overrides


def test_explain_prints_a_twin_that_builds(queue, tmp_path, capsys):
    path = tmp_path / "filters.cl"
    path.write_text(SOURCE)
    command = ["explain", "192x160", str(path), "smooth", "--arg", "radius=2"]
    assert main([*command, "--twin"]) == 0
    summary, source = capsys.readouterr().out.split("twin is tried: ")[1].split("\n\n", 1)
    assert "radius = 2" in summary
    assert "clsize_twin" in cl.Program(queue.context, source).build().kernel_names
    for bad, message in ("radios=2", "'radios'"), ("step=x", "WHOLE"), ("step=4294967296", "fit"):
        assert main([*command, "--arg", bad]) == 2
        assert message in capsys.readouterr().err
