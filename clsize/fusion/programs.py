"""A function's calls, and the sections that they fall into once repeated ones are dropped."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from clsize.fusion.loops import sections_of
from clsize.fusion.sections import with_operands
from clsize.graph.nodes import Node, View


class Call(NamedTuple):
    """One of the user's calls, with the graph's own slots and positions in its nodes."""

    site: Hashable
    nodes: tuple[Node, ...]


class Program(NamedTuple):
    calls: Sequence[Call]
    sizes: Sequence[int | None]
    """The bytes of each slot; None for one that existed before."""
    escaping: Collection[int]
    """The new slots that the caller can still reach."""


def sections_in(program: Program) -> Iterator[list[Call]]:
    """What all trips of a loop repeat goes before it, so that the first is like the rest."""
    calls, last_repeats = _without_repeats(program)
    sizes = [len(call.nodes) for call in program.calls]
    for places in sections_of([x.site for x in calls], sizes, _live_bytes(calls, program.sizes)):
        early: list[Call] = []
        rest: list[Call] = []
        written: set[int] = set()
        for k in places:
            reads = {view.slot for node in calls[k].nodes for view in node.views}
            if last_repeats.get(k, k) >= places.stop and written.isdisjoint(reads):
                early.append(calls[k])
            elif calls[k].nodes:
                rest.append(calls[k])
                written.update(_written_by(calls[k].nodes))
        yield from filter(None, (early, rest))


def _live_bytes(calls: Sequence[Call], sizes: Sequence[int | None]) -> list[int]:
    """Before each call: those of the new slots that are used both earlier, and then or later."""
    uses: defaultdict[int, list[int]] = defaultdict(list)
    for k, call in enumerate(calls):
        for view in (x for node in call.nodes for x in node.views):
            uses[view.slot].append(k)
    changes = [0] * (len(calls) + 1)
    for slot, places in uses.items():
        changes[places[0] + 1] += sizes[slot] or 0
        changes[places[-1] + 1] -= sizes[slot] or 0
    return [*accumulate(changes)]


def _without_repeats(program: Program) -> tuple[list[Call], dict[int, int]]:
    """A call that computes again what an earlier one did loses its nodes, and that result is read.

    Also returns, for the place of such an earlier call, that of the last to repeat it.
    """
    writers: defaultdict[int, int] = defaultdict(int)
    for call in program.calls:
        for slot in _written_by(call.nodes):
            writers[slot] += 1
    versions: dict[int, int] = {}
    same: dict[int, int] = {}
    known: dict[Hashable, tuple[int, list[int]]] = {}
    calls, last_repeats = [], {}

    def redirected(x: Any) -> Any:
        return x._replace(slot=same[x.slot]) if isinstance(x, View) and x.slot in same else x

    def anonymous(x: Any) -> Any:
        if not isinstance(x, View):
            return x
        return (written.index(x.slot), *x[1:]) if x.slot in written else (x, versions.get(x.slot))

    for k, (site, nodes) in enumerate(program.calls):
        nodes = tuple([with_operands(node, redirected) for node in nodes]) if same else nodes
        written = _written_by(nodes)
        sizes = tuple(program.sizes[slot] for slot in written)
        if None not in sizes and all(writers[slot] == 1 for slot in written):
            key = sizes, *(with_operands(node, anonymous) for node in nodes)
            first, its_slots = known.setdefault(key, (k, written))
            if first != k and not any(slot in program.escaping for slot in written):
                same |= zip(written, its_slots, strict=True)
                last_repeats[first], nodes = k, ()
        versions |= dict.fromkeys(written, k)
        calls.append(Call(site, nodes))
    return calls, last_repeats


def _written_by(nodes: Sequence[Node]) -> list[int]:
    return [*{view.slot: None for node in nodes for view in node.outputs}]
