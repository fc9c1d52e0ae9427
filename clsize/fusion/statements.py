"""The OpenCL C of one stage's inner loops and operands, on a lane's windows."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from clsize.fusion.expressions import INDEX, Expression, Stage
from clsize.fusion.frames import Frame
from clsize.graph.layouts import c_strides
from clsize.graph.nodes import View
from clsize.model import Shape
from clsize.ops.dtypes import DType, c_name

_UNROLLED_SIZE = 48  # instructions, up to which a CPU's innermost loop is unrolled
_LARGEST_CONSTANT = 4096  # a larger stride may be a multiple of a batch size


class StageText:
    """Inner axis k has the index `jk`. Methods that return a string return a variable or a term."""

    def __init__(self, frame: Frame, stage: Stage) -> None:
        self.frame, self.stage, self.nest = frame, stage, stage.nest
        self._axes = frame.domain.axes[stage]
        inner = [k for k, n in enumerate(self.nest.shape) if n > 1 and k not in self._axes]
        self.reduced = [k for k in inner if k in self.nest.reduced]
        self.kept = [k for k in inner if k not in self.nest.reduced]
        self._known: dict[Expression, str] = {}

    @contextmanager
    def loops(
        self, axes: Sequence[int], unrolled: bool | None = None, shape: Shape | None = None
    ) -> Iterator[None]:
        """A GPU's are all unrolled, so that windows stay in registers.

        `unrolled` decides for a CPU's innermost one, which by default is if it is short.
        """
        frame, shape, known = self.frame, shape or self.nest.shape, dict(self._known)
        with ExitStack() as blocks:
            for axis in axes:
                is_short = shape[axis] * self.stage.cost <= _UNROLLED_SIZE
                unrolls = axis == axes[-1] and (is_short if unrolled is None else unrolled)
                how = (
                    "NEVER_UNROLL" if frame.limits.vector_bytes and not unrolls else "ALWAYS_UNROLL"
                )
                j = f"j{axis}"
                blocks.enter_context(
                    frame.block(f"{how} for (int {j} = 0; {j} < {shape[axis]}; {j}++)")
                )
            if not axes:
                blocks.enter_context(frame.block())
            yield
        self._known = known

    def value(self, expression: Expression) -> str:
        if expression not in self._known:
            self._known[expression] = self.bind(expression.dtype, self._text(expression))
        return self._known[expression]

    def bind(self, dtype: DType, text: str) -> str:
        return self.declare(f"v{len(self.frame.lines)}", dtype, text)

    def declare(self, name: str, dtype: DType, text: str) -> str:
        self.frame.emit(f"{self.frame.type_name(dtype)} {name} = {text};")
        return name

    def constant(self, dtype: DType, literal: object) -> str:
        return self.frame.call("types", "spread", dtype, f"({c_name(dtype)})({literal})")

    def apply(self, name: str, dtype: DType, *operands: str) -> str:
        return self.frame.call("functions", f"{name}_of", dtype, *operands)

    def cast(self, variable: str, source: DType, target: DType) -> str:
        if source == target:
            return variable
        return self.frame.library.cast(variable, *map(self.frame.scalar, (source, target)))

    def assign(self, variable: str, dtype: DType, view: View | None = None) -> None:
        """To the current element of a view, by default the stage's result."""
        view = view or self.nest.writes[0]
        self.frame.emit(f"{self._element(view)} = {self.cast(variable, dtype, view.dtype)};")

    def fail_if(self, condition: str, dtype: DType) -> None:
        self.frame.emit(f"has_failed |= {self.frame.call('types', 'any_lane', dtype, condition)};")

    def _text(self, expression: Expression) -> str:
        frame, dtype, detail = self.frame, expression.dtype, expression.detail
        operands = [self.value(each) for each in expression.operands]
        match expression.kind:
            case "load":
                return self._element(detail)
            case "number":
                return frame.call("types", "spread", dtype, frame.number(detail))
            case "apply":
                return self.apply(detail, dtype, *operands)
            case "cast":
                return self.cast(operands[0], expression.operands[0].dtype, dtype)
            case "part":
                return f"{operands[0]}.{'xy'[detail]}"
            case "count":
                point = frame.offset_of_point(self._strides(detail))
                start = f"{frame.integer(detail.offset)} + {point} + {self._inner_offset(detail)}"
                return f"{self._lane_offsets(detail)} + ({start})"
            case "wrap":
                bound, below, above = (self.constant(INDEX, frame.integer(x)) for x in detail)
                return f"{operands[0]} < {bound} ? {below} : {above}"
            case "gather":
                offsets = f"{operands[0]} + {self._lane_offsets(detail)}"
                return frame.call("moves", "load_at", dtype, self._pointer(detail), offsets)

    def _strides(self, view: View) -> Shape:
        return self.frame.domain.strides(self.stage, view)

    def _element(self, view: View) -> str:
        frame, key = self.frame, (view.slot, self._strides(view), view.dtype)
        if key not in frame.windows:
            return frame.call("types", "spread", view.dtype, f"*({self._pointer(view)})")
        name, places = (
            f"w{[*frame.windows].index(key)}",
            frame.windows[key].places(view, self._axes),
        )
        first, axes = int(places.flat[0]), [*enumerate(places.shape)]
        steps = [int(places.take(1, k).flat[0]) - first if n > 1 else 0 for k, n in axes]
        if np.array_equal(places, np.tensordot(steps, np.indices(places.shape), 1) + first):
            return f"{name}[{affine(first, steps)}]"
        table = f"places{len(frame.lines)}"
        frame.emit(f"const short {table}[] = {{{', '.join(map(str, places.flat))}}};")
        steps = [c_strides(places.shape)[k] * (steps[k] != 0) for k, _ in axes]
        return f"{name}[{table}[{affine(0, steps)}]]"

    def _pointer(self, view: View) -> str:
        start = self.frame.pointer(view.slot, view.offset, view.dtype, self._strides(view))
        return f"{start} + {self._inner_offset(view)}"

    def _inner_offset(self, view: View) -> str:
        terms = [
            f"j{k} * {step if abs(step) <= _LARGEST_CONSTANT else self.frame.integer(step)}"
            for k, (extent, step) in enumerate(zip(view.shape, view.strides, strict=True))
            if extent > 1 and step and k not in self._axes
        ]
        return " + ".join(terms) or "0"

    def _lane_offsets(self, view: View) -> str:
        frame, strides = self.frame, self._strides(view)
        if frame.geometry.lanes == 1 or not frame.steps_of(strides)[0]:
            return self.constant(INDEX, 0)
        return f"convert_long{frame.geometry.lanes}(lane_numbers) * {frame.stride(strides, 0)}"


def affine(first: int, steps: Sequence[int]) -> str:
    """A function of the inner indices."""
    terms = [f"j{k}" if step == 1 else f"{step:d} * j{k}" for k, step in enumerate(steps) if step]
    return " + ".join([str(first)] * bool(first) + terms) or "0"


def write_pointwise(text: StageText) -> None:
    (result,) = text.stage.operands
    with text.loops(text.kept):
        text.assign(text.value(result), result.dtype)


def write_locate(text: StageText) -> None:
    """An index that is out of range fails, and gives an offset that is safe to read."""
    frame, along, zero = text.frame, text.nest.node.operation, text.constant(INDEX, 0)
    extent, stride = frame.integer(along.extent), frame.integer(along.stride)
    with text.loops(text.kept):
        x, lowest = text.value(text.stage.operands[0]), zero if along.is_unsigned else f"-{extent}"
        is_outside = text.bind(INDEX, f"({x} < {lowest}) | ({x} >= {extent})")
        text.fail_if(is_outside, INDEX)
        offset = f"({x} < {zero} ? {x} + {extent} : {x}) * {stride}"
        text.assign(text.bind(INDEX, f"{is_outside} ? {zero} : {offset}"), INDEX)
