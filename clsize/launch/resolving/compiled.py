"""What is known about one kernel's code on one device."""

import atexit
import threading
import weakref
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.analysis.parameters import Use
from clsize.analysis.preprocessor import may_need_much_stack
from clsize.device.description import compiler_of, describe, has_non_uniform_groups, limits_of
from clsize.device.routes import DirectRoute, Substitutes
from clsize.launch.capture.sources import ProgramText, is_what_was_built
from clsize.launch.resolving.inspection import ask_device, inspect, with_local_memory
from clsize.launch.resolving.stored import StoredTunings
from clsize.model import DeviceDescription, KernelTraits, Plan, Shape
from clsize.tuning import analyses

if TYPE_CHECKING:
    from clsize.analysis.findings import Findings
    from clsize.analysis.parsing import AskDevice
    from clsize.analysis.twins import Outline

_all_findings: weakref.WeakSet["Findings"] = weakref.WeakSet()


class Details(NamedTuple):
    uses: list[Use]
    """One for each parameter; where nothing is proven, one that is right for any."""
    outline: "Outline | None" = None
    """None unless it is of the very text that was compiled."""


class CompiledKernel:
    """It holds no program, context or buffer, so its methods take a Kernel of that code."""

    def __init__(
        self, kernel: cl.Kernel, device: cl.Device, declared: KernelTraits, text: ProgramText | None
    ) -> None:
        self.name, self.device, self.text = kernel.function_name, device, text
        is_uneven = text is not None and has_non_uniform_groups(device, text.options)
        self.limits = replace(limits_of(device, kernel), non_uniform_groups=is_uneven)
        self.argument_count = kernel.num_args
        self.declared = declared
        """The traits that its attributes state."""
        self.analysed: KernelTraits | None = None
        """The traits, once `traits` has been called."""
        self.includes = Snapshot()
        """Its included files, as they were when it was analysed."""
        self.substitutes: Substitutes = {}
        self.compiled_sizes: set[Shape | None] = set()
        """The local sizes that a driver which compiles for each has been asked for."""
        self.stored = StoredTunings(device, self.name, text)
        self._details: Details | None = None
        self._lock = threading.RLock()

    @cached_property
    def findings(self) -> "Findings":
        """Only for a kernel that has a `text`."""
        # Most small scripts never need the analysis, so they do not import it.
        from clsize.analysis.findings import Findings

        assert self.text is not None
        text, compiler = self.text, compiler_of(self.device)
        findings = Findings(text.text, text.options, self.name, self.description, compiler)
        if stored := analyses.read(findings.key):
            findings.load(stored)
        _all_findings.add(findings)
        return findings

    def macros(self, kernel: cl.Kernel) -> "AskDevice":
        """What each question to `findings` takes."""
        assert self.text is not None
        return partial(ask_device, kernel.context, self.device, self.text.options)

    def traits(self, kernel: cl.Kernel) -> KernelTraits:
        with self._lock:
            if self.analysed is None:
                traits = KernelTraits()
                if self.text is not None:
                    analysis = self.findings.analysis(self.macros(kernel))
                    traits, self.includes = inspect(kernel, self.device, self.text, analysis)
                traits = with_local_memory(traits, kernel, self.device)
                self.analysed = replace(traits, size_hint=self.declared.size_hint)
            return self.analysed

    @cached_property
    def may_overflow_stack(self) -> bool:
        """Whether it must be analysed before it runs in large groups on a CPU."""
        text = self.text
        is_cpu = self.limits.device_type == "cpu"
        return (
            is_cpu and text is not None and may_need_much_stack(text.text, text.options, self.name)
        )

    def is_outdated(self) -> bool:
        """Whether an included file has changed since the analysis."""
        if self.text is None or self.analysed is None:
            return False
        return self.includes != self.text.includes_now()

    def details(self, kernel: cl.Kernel) -> Details:
        with self._lock:
            if self._details is None:
                self._details = self._proven_details(kernel) or Details([Use()] * kernel.num_args)
            return self._details

    @property
    def uses(self) -> list[Use]:
        """Those of `details`; before that is called, ones that are right for any parameter."""
        return self._details.uses if self._details else [Use()] * self.argument_count

    def direct_route(self, plan: Plan) -> DirectRoute:
        route = DirectRoute(plan, None if self.declared.required_size else self.substitutes)
        route.must_compile = self.limits.compiles_each_local_size
        return route

    def _proven_details(self, kernel: cl.Kernel) -> Details | None:
        if self.text is None:
            return None
        outline, includes = self.findings.outline(self.macros(kernel))
        if outline is None or len(outline.uses) != kernel.num_args:
            return None
        is_proven = is_what_was_built(kernel, self.text, includes)
        return Details(outline.uses, outline) if is_proven else None

    @cached_property
    def description(self) -> DeviceDescription:
        return describe(self.device)


@atexit.register
def save_findings() -> None:
    for findings in list(_all_findings):
        if findings.has_news:
            analyses.write(findings.key, findings.dump())
