"""The options that the pytest plugin and `clsize run` share, as one observer of launches."""

from contextlib import ExitStack

import pyopencl as cl

from clsize.device.driver import IllegalLaunchError
from clsize.device.observing import Submission
from clsize.diagnostics import refusals
from clsize.diagnostics.emulation import emulating
from clsize.diagnostics.profiles import find_profile
from clsize.diagnostics.recording import Recorder
from clsize.diagnostics.shuffling import Shuffler
from clsize.launch.hook import install, observed_by
from clsize.planning.strategies import checked_strategy


class Session(ExitStack):
    """In force for the whole process from its creation until `close`. It makes no OpenCL call."""

    def __init__(
        self,
        strategy: str | None = None,
        device: str | None = None,
        seed: int | None = None,
        report: bool = False,
        override_local: bool = False,
    ) -> None:
        super().__init__()
        self.strategy = None if strategy is None else checked_strategy(strategy)
        self.profile = None if device is None else find_profile(device)
        self.shuffler = None if seed is None else Shuffler(seed)
        self.recorder = Recorder() if report else None
        if self.strategy:
            self.enter_context(install(self.strategy, override_local=override_local))
        if self.profile:
            self.enter_context(emulating(self.profile))
        if self.profile or self.shuffler:
            self.enter_context(observed_by(self._observe))
        elif self.recorder:
            self.enter_context(observed_by(self.recorder.enqueue))

    def _observe(self, launch: Submission) -> cl.Event:
        __tracebackhide__ = True
        queue, kernel = launch.queue, launch.kernel
        try:
            # Bad input goes on as it came, to get its usual error.
            if isinstance(queue, cl.CommandQueue) and isinstance(kernel, cl.Kernel):
                if self.shuffler:
                    self.shuffler.shuffle(launch)
                if self.profile:
                    refusals.hold_to(self.profile, launch)
            if self.recorder:
                return self.recorder.enqueue(launch)
            return launch.route.enqueue(queue, kernel, launch.wait_for)
        except IllegalLaunchError as error:
            if self.profile is None:
                raise
            # The planner sees the emulated limits, so its refusals are that device's too.
            raise refusals.located(self.profile, error) from None
