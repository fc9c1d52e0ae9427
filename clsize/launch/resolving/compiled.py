"""What is known about one kernel's code on one device."""

import threading
from dataclasses import replace

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.analysis.parameters import Use
from clsize.device.description import limits_of
from clsize.device.routes import Substitutes
from clsize.launch.capture.sources import ProgramText
from clsize.launch.resolving.inspection import inspect, with_local_memory
from clsize.launch.resolving.parameters import uses_of
from clsize.launch.resolving.stored import StoredTunings
from clsize.model import KernelTraits


class CompiledKernel:
    """It holds no program, context or buffer, so its methods take a Kernel of that code."""

    def __init__(
        self, kernel: cl.Kernel, device: cl.Device, declared: KernelTraits, text: ProgramText | None
    ) -> None:
        self.name, self.device, self.text = kernel.function_name, device, text
        self.limits = limits_of(device, kernel)
        self.declared = declared
        """The traits that its attributes state."""
        self.analysed: KernelTraits | None = None
        """The traits, once `traits` has been called."""
        self.includes = Snapshot()
        """Its included files, as they were when it was analysed."""
        self.substitutes: Substitutes = {}
        self.stored = StoredTunings(device, self.name, text)
        self._uses: list[Use] | None = None
        self._lock = threading.RLock()

    def traits(self, kernel: cl.Kernel) -> KernelTraits:
        with self._lock:
            if self.analysed is None:
                traits, self.includes = inspect(kernel, self.device, self.text) or (
                    KernelTraits(),
                    Snapshot(),
                )
                traits = with_local_memory(traits, kernel, self.device)
                self.analysed = replace(traits, size_hint=self.declared.size_hint)
            return self.analysed

    def is_outdated(self) -> bool:
        """Whether an included file has changed since the analysis."""
        if self.text is None or self.analysed is None:
            return False
        return self.includes != self.text.includes_now()

    def uses(self, kernel: cl.Kernel) -> list[Use]:
        with self._lock:
            if self._uses is None:
                self._uses = uses_of(kernel, self.device, self.text)
            return self._uses
