"""What to compute, with every type settled, and the macros that tell a kernel so."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from clsize.model import Shape
from clsize.ops import functions
from clsize.ops.dtypes import DType, c_kind, c_name, part_of, worst_value
from clsize.ops.user_source import UserSource

Family = Literal["map", "reduce", "scan"]


class Operation(NamedTuple):
    """Inputs are converted to `value`, an expression makes a `term` of them, and a reducer, if
    there is one, makes a `result` of many terms."""

    expression: str
    value: DType
    term: DType
    result: DType
    reducer: str | None = None
    greatest: bool = False
    position: DType = np.dtype(np.int64)
    custom: UserSource | None = None

    @property
    def field_sizes(self) -> Shape:
        """Those of FIELDS in kernels/ops/reducers."""
        size = self.term.itemsize
        if self.reducer == "position":
            return size, self.position.itemsize
        if self.reducer == "product" and self.term.kind in "fc":
            return size, 4
        if self.reducer in ("variance", "deviation"):
            return size, size, size, part_of(self.term).itemsize
        return (size,)

    @property
    def state(self) -> DType:
        """Opaque elements of a state's size. Each field is padded to the widest."""
        return np.dtype(f"V{len(self.field_sizes) * max(self.field_sizes)}")

    @property
    def computed(self) -> DType:
        """The type of a result before it is converted to be stored."""
        if self.reducer in ("variance", "deviation"):
            return part_of(self.term)
        return self.result if self.reducer else self.term

    @property
    def pads_state(self) -> bool:
        return len(set(self.field_sizes)) > 1

    @property
    def divisor(self) -> DType:
        if self.term.kind in "fc":
            return part_of(self.term)
        return np.dtype(np.int64 if self.term.kind == "i" else np.uint64)

    def lane_bytes(self, operands: Sequence[DType]) -> int:
        computed = [self.value, self.term, *([self.position] if self.reducer == "position" else [])]
        if (
            any(dtype.kind in "cV" for dtype in (*computed, *operands[:-1]))
            or operands[-1].kind == "c"
        ):
            return 0
        return max(dtype.itemsize for dtype in computed)

    def defines(
        self, operands: Sequence[DType], constants: Sequence[bool], steps: Sequence[int | None]
    ) -> dict[str, object]:
        """`operands` and `steps` list the inputs, then the output."""
        *inputs, out = operands
        known = ["ANY" if step is None else step for step in steps]
        defines: dict[str, object] = {
            "INPUT_COUNT": len(inputs),
            "INPUTS(F)": " ".join(
                f"F({k}, {c_name(dtype)}, {c_kind(dtype)}, "
                f"{'CONSTANT' if constants[k] else 'ARRAY'}, {known[k]})"
                for k, dtype in enumerate(inputs)
            ),
            "OUT_STEP": known[len(inputs)],
            "READS_STATES": any(dtype.kind == "V" for dtype in inputs),
            "WRITES_STATES": out.kind == "V",
            f"EXPRESSION_{self.expression}": 1,
        }
        if self.expression in functions.NAMES - {"identity"}:
            defines["FUNCTION"] = functions.call_text(self.expression)
            defines["INPUT_NUMBER(k)"] = "x##k"
            defines["HAS_MATHS"] = functions.needs_maths(self.expression, self.value)
        types = {"VALUE": self.value, "TERM": self.term, "RESULT": self.computed, "OUT": out}
        for role, dtype in types.items():
            defines |= {role: c_name(dtype), f"{role}_KIND": c_kind(dtype)}
        if self.reducer:
            defines[f"REDUCER_{self.reducer}"] = 1
            defines |= {"POSITION_TYPE": c_name(self.position), "DIVISOR": c_name(self.divisor)}
        if self.reducer in ("extreme", "position"):
            defines |= {"GREATEST": self.greatest, "WORST": worst_value(self.term, self.greatest)}
        return defines


class Job(NamedTuple):
    """One checked call, short of its arrays."""

    family: Family
    operation: Operation
    shape: Shape
    """What the inputs broadcast to."""
    axes: Shape
    """Those of `shape` that are reduced or scanned."""
    result_shape: Shape
    position_strides: Shape
    """All 0 unless the operation looks at positions."""
    term_count: int = 1
    """How many elements a reduction makes one result of."""
    ddof: float | None = None
    """What an average subtracts from that count to make its divisor."""
    order: str = "K"
    """Of a new result: "C", "F", or "K" to follow the inputs."""
    first_position: int = 0
    """That of the first element, in a piece of a larger job."""

    def divisor(self, term_count: int) -> float:
        if self.ddof is None:
            return 1
        return max(term_count - self.ddof, self.operation.value.kind not in "fc")


def copy_job(dtype: DType, shape: Shape) -> Job:
    """A conversion to `dtype` whose new result is in C order."""
    operation = Operation("identity", dtype, dtype, dtype)
    return Job("map", operation, shape, (), shape, (0,) * len(shape), order="C")
