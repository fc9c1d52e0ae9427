"""Options for pytest that make a plain CI runner find other devices' launch bugs.

Every pytest run loads this module, so until an option or the fixture is used it imports nothing
else of clsize, and so neither NumPy nor PyOpenCL.
"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Generator, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import pyopencl as cl

    from clsize.diagnostics.session import Session
    from clsize.diagnostics.shuffling import Shuffler

_ACTIVE = "clsize-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clsize", "OpenCL work-group sizes (clsize)")
    group.addoption(
        "--clsize",
        nargs="?",
        const="auto",
        metavar="STRATEGY",
        help="resolve every null local size, by auto (the default), adaptive, rusticl, batchlas, "
        "vkml or driver",
    )
    group.addoption(
        "--clsize-device",
        metavar="ID",
        help="hold launches to the limits of a device: one from `clsize devices --profiles`, or a "
        "file written by `clsize devices --json`",
    )
    group.addoption(
        "--clsize-shuffle",
        type=int,
        metavar="SEED",
        help="give null launches varied legal sizes, the same for the same seed",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    """Start this early, as a conftest.py may read limits or launch kernels when it is imported."""
    options = early_config.known_args_namespace
    if "--clsize" in args:
        _give_back_path(args, options)
    _start(early_config, options)


def pytest_configure(config: pytest.Config) -> None:
    """For where a conftest.py loads the plugin, too late for the hook above."""
    _start(config, config.option)


@pytest.fixture(scope="session")
def clsize_queue(pytestconfig: pytest.Config) -> Iterator[cl.CommandQueue]:
    """A queue on the best device, or PYOPENCL_CTX's, that resolves null local sizes."""
    from clsize import create_queue

    queue = create_queue(strategy=pytestconfig.getoption("clsize") or "auto")
    yield queue
    queue.finish()


def _give_back_path(args: list[str], options: Namespace) -> None:
    """In `pytest --clsize tests/`, the parser has taken the path for a strategy."""
    from clsize.planning.strategies import STRATEGIES

    for index, (argument, following) in enumerate(list(pairwise(args))):
        if argument == "--clsize" and following not in STRATEGIES:
            args[index] = "--clsize=auto"
            if options.clsize == following:
                options.clsize = "auto"
                options.file_or_dir.append(following)


def _start(config: pytest.Config, options: Namespace) -> None:
    wanted = options.clsize, options.clsize_device, options.clsize_shuffle
    if wanted == (None, None, None) or config.pluginmanager.has_plugin(_ACTIVE):
        return
    from clsize.diagnostics.session import Session
    from clsize.model import Error

    try:
        session = Session(*wanted)
    except Error as error:
        raise pytest.UsageError(f"clsize: {error}") from None
    config.add_cleanup(session.close)
    config.pluginmanager.register(_Active(session), _ACTIVE)
    if session.shuffler:
        config.pluginmanager.register(_Shuffling(session.shuffler))


class _Active:
    """The hooks that exist only while an option is in use."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def pytest_report_header(self) -> str:
        session = self._session
        facts = [
            session.strategy and f"strategy {session.strategy}",
            session.profile and f"the limits of {session.profile}",
            session.shuffler and f"shuffled by seed {session.shuffler.seed}",
        ]
        return "clsize: " + ", ".join(fact for fact in facts if fact)

    def pytest_runtest_logstart(self) -> None:
        from clsize.device import state
        from clsize.launch import hook

        session = self._session
        # An earlier test may have called clsize.uninstall().
        if session.strategy and state.installed_strategy is None:
            hook.install(session.strategy)


class _Shuffling:
    """Ties sizes to the test, fixture or file that launches, whatever else has run."""

    def __init__(self, shuffler: Shuffler) -> None:
        self._shuffler = shuffler

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._shuffler.begin(collector.nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._shuffler.begin(nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, request: Any) -> Iterator[None]:
        # The node is the test, module or session that the fixture is made for.
        scope = f"{request.node.nodeid} {request.fixturename} {request.param_index}"
        with self._shuffler.within(scope):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        self._show_sizes((yield).get_result())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        self._show_sizes((yield).get_result())

    def _show_sizes(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        sizes = self._shuffler.sizes_used() if report.failed else []
        if sizes:
            report.sections.append((f"--clsize-shuffle={self._shuffler.seed}", "\n".join(sizes)))
