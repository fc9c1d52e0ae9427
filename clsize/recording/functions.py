"""A function under `jit`."""

from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import pyopencl as cl

from clsize.compute.memory import Memory
from clsize.compute.targets import target_of
from clsize.compute.transfers import before_read
from clsize.device.bounded import BoundedDict
from clsize.graph.tracing import active
from clsize.graph.values import Value, assemble
from clsize.recording.arguments import Arguments, arguments_of, with_leaves
from clsize.recording.explanation import Explainer, Explanation
from clsize.recording.scripts import Script, ScriptWriter
from clsize.recording.tape import Tape

_CACHED_SCRIPTS = 64

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Jitted(Generic[Parameters, Returned]):
    """What `clsize.array.jit` returns. Call it as the function itself."""

    def __init__(self, function: Callable[Parameters, Returned], is_pure: bool) -> None:
        update_wrapper(self, function)
        self._function, self._is_pure = function, is_pure
        self._scripts: BoundedDict[Any, Script | None] = BoundedDict(_CACHED_SCRIPTS)
        """By signature. None says that the function must be recorded at each call."""

    def __call__(self, *args: Parameters.args, **options: Parameters.kwargs) -> Returned:
        if active.tape is not None:  # its calls are part of the caller's graph
            return self._function(*args, **options)
        results: Returned
        arguments = arguments_of(args, options) if self._is_pure else None
        if arguments and (script := self._scripts.get(arguments.signature)):
            if script.serves(arguments):
                results = script.run(arguments)
                return results
        elif arguments and arguments.signature not in self._scripts:
            return self._write_script(arguments, args, options)
        results = Tape().call(self._function, args, options)
        return results

    def explain(self, *args: Parameters.args, **options: Parameters.kwargs) -> Explanation:
        """Call the function on copies of the arrays among its arguments, and say how it ran."""
        copies: dict[Memory, Memory] = {}

        def copied(x: Any) -> Any:
            if not (isinstance(x, Value) and x.size):
                return x
            if x._memory not in copies:
                copies[x._memory] = _copy_of(x._memory, x._queue)
            return assemble(type(x), x._queue, copies[x._memory], x._layout, x._offset, x._access)

        explainer = Explainer()
        Tape(explainer).call(self._function, *with_leaves((args, options), copied))
        return explainer.explanation()

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        # A method takes its attributes from its function, and `explain` needs the instance too.
        function = object.__new__(Jitted)
        vars(function).update(vars(self), explain=partial(self.explain, instance))
        return MethodType(function, instance)

    def __eq__(self, other: object) -> bool:
        """A method's copy equals its original, so that two methods compare as ever."""
        return isinstance(other, Jitted) and other._scripts is self._scripts

    def __hash__(self) -> int:
        return id(self._scripts)

    def __reduce__(self) -> str:
        return self._function.__qualname__  # as a decorated function is pickled

    def _write_script(self, arguments: Arguments, args: Any, options: Any) -> Returned:
        writer = ScriptWriter(arguments)
        tape = Tape(writer)
        results: Returned = tape.call(self._function, *with_leaves((args, options), writer.passed))
        script = writer.finish(results)
        if not (script and tape.is_repeatable):
            self._scripts.put(arguments.signature, None)
        elif not writer.has_captured_argument:
            self._scripts.put(arguments.signature, script)
        return results


def _copy_of(memory: Memory, queue: Any) -> Memory:
    waits, size = before_read(queue, memory), memory.buffer.size
    copy = target_of(queue).take_result(size)
    cl.enqueue_copy(queue, copy.buffer, memory.buffer, byte_count=size, wait_for=waits).wait()
    return copy
