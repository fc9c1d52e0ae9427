"""A function under `jit`."""

from collections.abc import Callable
from functools import update_wrapper
from sys import _getframe
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import pyopencl as cl

from clsize.compute.memory import Memory
from clsize.compute.targets import target_of
from clsize.compute.transfers import before_read
from clsize.device.bounded import BoundedDict
from clsize.graph.tracing import active
from clsize.graph.values import Value, assemble
from clsize.recording.arguments import with_leaves
from clsize.recording.explanation import Explanation
from clsize.recording.scripts import Script, arguments_of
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

    def __call__(self, *args: Parameters.args, **options: Parameters.kwargs) -> Returned:
        if active.tape is not None:  # its calls are part of the caller's graph
            return self._function(*args, **options)
        arguments = arguments_of((args, options) if options else args) if self._is_pure else None
        if arguments is None:
            return self._recorded(args, options, Tape(_getframe()))
        script = self._scripts.get(arguments.signature)
        if script is not None:
            results: Returned = script.run(arguments)
            return results
        if arguments.signature in self._scripts:
            return self._recorded(args, options, Tape(_getframe()))
        script = Script(arguments)
        tape = Tape(_getframe(), script.observe)
        results = self._recorded(args, options, tape)
        is_whole = script.finish(results) and tape.is_repeatable
        self._scripts.put(arguments.signature, script if is_whole else None)
        return results

    def explain(self, *args: Parameters.args, **options: Parameters.kwargs) -> Explanation:
        """Call the function on copies of the arrays among its arguments, and say how it ran."""
        explanation = Explanation()
        copies: dict[Memory, Memory] = {}

        def copied(x: Any) -> Any:
            if not (isinstance(x, Value) and x.size):
                return x
            if x._memory not in copies:
                copies[x._memory] = _copy_of(x._memory, x._queue)
            return assemble(type(x), x._queue, copies[x._memory], x._layout, x._offset, x._access)

        tape = Tape(_getframe(), explanation._observe)
        self._recorded(with_leaves(args, copied), with_leaves(options, copied), tape)
        return explanation

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self._function.__qualname__  # as a decorated function is pickled

    def _recorded(self, args: Any, options: Any, tape: Tape) -> Returned:
        with tape:
            return self._function(*args, **options)


def _copy_of(memory: Memory, queue: Any) -> Memory:
    waits, size = before_read(queue, memory), memory.buffer.size
    copy = target_of(queue).take_result(size)
    cl.enqueue_copy(queue, copy.buffer, memory.buffer, byte_count=size, wait_for=waits).wait()
    return copy
