"""What `tune` returns, as values, as a table and as a chart."""

from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from clsize.model import Error, Plan, Shape, format_shape

CHOSEN = "chosen"
DIFFERS = "output differs"

_MOST_BARS = 30


class MissingExtraError(Error, ImportError):
    """An optional dependency is not installed."""


class Timing(NamedTuple):
    """One candidate."""

    origin: str
    """The strategies that ask for it, or "row", "zyx", "divisor", "tiling" or "stored"."""
    plan: Plan
    samples: tuple[float, ...]
    """The seconds of a launch, each time it was measured. Empty if it never was."""
    verdict: str

    @property
    def seconds(self) -> float | None:
        return median(self.samples) if self.samples else None

    @property
    def label(self) -> str:
        bulk, *edges = self.plan.launches
        size = format_shape(bulk.local_size) if bulk.local_size else "null"
        return size + (f" + {len(edges)} edge{'s' * (len(edges) > 1)}" if edges else "")


@dataclass(frozen=True, repr=False)
class TuneResult:
    """What `tune` found. Printing it gives a table of the candidates.

    Attributes:
        kernel, global_size: The kernel's name and the range that was tuned.
        plan: How this launch runs from now on.
        speedup: The default's time over the chosen plan's; 1 if the default was kept.
        default: The timing of the plan that was in force before.
        timings: The candidates that were timed or ruled out, fastest first. Each has `origin`,
            `plan`, `samples`, `seconds` (their median) and `verdict`.
        untried: How many other candidates there were.
        seconds: How long tuning took.
        stored: Whether the result was written to the tuning store.
        notes: Remarks, such as that the budget ran out.
    """

    kernel: str
    global_size: Shape
    plan: Plan
    speedup: float
    default: Timing
    timings: tuple[Timing, ...]
    untried: int
    seconds: float
    stored: bool
    notes: tuple[str, ...]

    @property
    def mismatches(self) -> tuple[Timing, ...]:
        """The candidates that were rejected because their output differed from the default's."""
        return tuple(timing for timing in self.timings if timing.verdict == DIFFERS)

    def __repr__(self) -> str:
        base = self.default.seconds
        rows = [("Local size", "From", "Time", "Speed-up", "Samples", "")]
        for timing in self.timings:
            seconds = timing.seconds
            rows.append(
                (
                    timing.label,
                    timing.origin,
                    format_seconds(seconds) if seconds else "-",
                    f"{base / seconds:.2f}" if base and seconds else "-",
                    str(len(timing.samples)),
                    timing.verdict,
                )
            )
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        template = "{:<%d}  {:<%d}  {:>%d}  {:>%d}  {:>%d}  {:<%d}" % tuple(widths)  # noqa: UP031
        tried = sum(bool(timing.samples) for timing in self.timings)
        heading = (
            f"{self.kernel} over {format_shape(self.global_size)}: timed {tried} of "
            f"{len(self.timings) + self.untried} plans in {format_seconds(self.seconds)}"
        )
        table = [template.format(*row).rstrip() for row in rows]
        return "\n".join([heading, "", *table, "", str(self.plan), *self.notes])

    def plot(self, axes: Any = None) -> Any:
        """Draw a bar for each of the fastest candidates, and a dot for each sample.

        Args:
            axes: The matplotlib axes to draw on. By default, those of a new figure.

        Returns:
            The axes.

        Raises:
            ImportError: No axes were given and matplotlib is not installed.
        """
        if axes is None:
            try:
                from matplotlib import pyplot
            except ImportError:
                raise MissingExtraError(
                    "plotting needs matplotlib: pip install matplotlib"
                ) from None
        timed = [timing for timing in self.timings if timing.samples]
        shown = [t for place, t in enumerate(timed) if place < _MOST_BARS or t is self.default]
        if axes is None:
            size = (8, 1.5 + 0.28 * len(shown))
            axes = pyplot.figure(figsize=size, layout="constrained").subplots()
        for row, timing in enumerate(shown):
            microseconds = [sample * 1e6 for sample in timing.samples]
            colour = {CHOSEN: "tab:green", DIFFERS: "tab:red"}.get(timing.verdict, "lightgray")
            axes.barh(row, median(microseconds), color=colour)
            axes.plot(microseconds, [row] * len(microseconds), "k.", markersize=3)
        labels = [", ".join(filter(None, (t.label, t.origin, t.verdict))) for t in shown]
        axes.set_yticks(range(len(shown)), labels)
        axes.invert_yaxis()
        axes.set_xlabel("microseconds a launch")
        axes.set_title(f"{self.kernel} over {format_shape(self.global_size)}", parse_math=False)
        return axes


def format_seconds(seconds: float) -> str:
    for unit, scale in (("us", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.2f} s"
