"""The contiguous axes of a kernel whose strides are arguments, read from those arguments."""

import struct
from collections.abc import Callable

import pyopencl as cl

from clsize.device.routes import Offset, Route, WaitList
from clsize.launch.capture.arguments import last_arguments
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.model import Observes
from clsize.planning.request import Request
from clsize.tuning import budget

SmallValues = tuple[int | None, ...]
"""For each argument that may be a stride: its value if that is small, as only then it matters."""

_SMALL = range(-4, 5)
_VALUES = {struct.pack(code, value): value for code in "bhiq" for value in _SMALL}
_MOST_COMBINATIONS = 32


class Strides:
    def __init__(self, code: CompiledKernel) -> None:
        self._code = code
        self._indices: tuple[int, ...] | None = None

    def depend_on_arguments(self, kernel: cl.Kernel, request: Request) -> bool:
        """False until the kernel has been analysed. Plans that a kernel can see must not vary."""
        traits = self._code.analysed
        if traits is None or traits.writes_along or traits.observes >= Observes.GROUPS:
            return False
        if sum(extent > 1 for extent in request.extents) < 2:
            return False
        if self._indices is None:
            outline = self._code.details(kernel).outline
            integers = outline.integers if outline else ()
            self._indices = tuple(
                i for i in integers if self._given(kernel, request, {i: 1}).layout
            )
        return bool(self._indices)

    def small_values(self, kernel: cl.Kernel) -> SmallValues:
        known = last_arguments(kernel)
        return tuple([_VALUES.get(known.get(index, b"")) for index in self._indices or ()])

    def revealed(self, kernel: cl.Kernel, request: Request) -> Request:
        """`request` with the layout that the kernel's present arguments show, if any."""
        if not self.depend_on_arguments(kernel, request):
            return request
        pairs = zip(self._indices or (), self.small_values(kernel), strict=True)
        return self._given(kernel, request, {i: value for i, value in pairs if value is not None})

    def _given(self, kernel: cl.Kernel, request: Request, values: dict[int, int]) -> Request:
        code = self._code
        reads, writes = code.findings.contiguous_axes(code.macros(kernel), tuple(values.items()))
        return request._replace(layout=(reads, writes)) if writes else request


class StrideSelector(Route):
    """Selects the route for the layout of each launch. Any of them is right for every layout."""

    def __init__(
        self,
        strides: Strides,
        request: Request,
        default: Route,
        route_for: Callable[[cl.Kernel, Request], Route],
    ) -> None:
        self.plan, self._default = default.plan, default
        self._strides, self._request, self._route_for = strides, request, route_for
        self._routes: dict[SmallValues, Route] = {}

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        values = self._strides.small_values(kernel)
        route = self._routes.get(values)
        if route is None and len(self._routes) < _MOST_COMBINATIONS:
            with budget.process.charging():
                route = self._route_for(kernel, self._strides.revealed(kernel, self._request))
            self._routes[values] = route
        return (route or self._default).select(queue, kernel, wait_for, offset)
