"""The options that the pytest plugin and `clsize run` share, put into effect in the right order."""

from contextlib import ExitStack

from clsize.diagnostics.emulation import emulating
from clsize.diagnostics.profiles import find_profile
from clsize.diagnostics.recording import Recorder
from clsize.diagnostics.shuffling import Shuffler
from clsize.launch.hook import install
from clsize.planning.strategies import checked_strategy


class Session(ExitStack):
    """In force for the whole process from its creation until `close`. It makes no OpenCL call."""

    def __init__(
        self,
        strategy: str | None = None,
        device: str | None = None,
        seed: int | None = None,
        report: bool = False,
    ) -> None:
        super().__init__()
        self.strategy = None if strategy is None else checked_strategy(strategy)
        self.profile = None if device is None else find_profile(device)
        self.shuffler = None if seed is None else Shuffler(seed)
        self.recorder = Recorder(is_shuffled=seed is not None) if report else None
        if self.strategy:
            self.enter_context(install(self.strategy))
        if self.recorder:
            self.enter_context(self.recorder.timing())
        if self.profile:
            self.enter_context(emulating(self.profile))
        if self.shuffler:
            self.enter_context(self.shuffler.shuffling())
        if self.recorder:
            self.enter_context(self.recorder.counting())
