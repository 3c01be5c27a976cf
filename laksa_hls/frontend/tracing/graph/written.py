"""The written processes: what each kind does around its pass, and what it hands on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import cast

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from laksa_hls.dialects.builtin import is_float
from laksa_hls.dialects.counts import Count
from laksa_hls.dialects.emitter import INDEX, Condition
from laksa_hls.frontend.tracing.graph.code import Code, named
from laksa_hls.frontend.tracing.graph.elements import Elements, type_of
from laksa_hls.frontend.tracing.graph.kinds import Domain, lengths_of
from laksa_hls.frontend.tracing.graph.network import Request, is_packet
from laksa_hls.frontend.tracing.graph.process import End, Process
from laksa_hls.frontend.tracing.graph.raster import Raster, Sink, Trip
from laksa_hls.frontend.tracing.nodes import Gathered, Histogram, Join, Node, Repeat, Select

_Values = list[list[SSAValue]]


class _Packets:
    """The readers of one packet."""

    def __init__(self, process: Process, requests: Sequence[Request]) -> None:
        self._ends = [(process.writer(request), request.is_output) for request in requests]

    def push(
        self, code: Code, node: Node, value: SSAValue, has_element: Condition, is_last: Condition
    ) -> None:
        """A port drops tokens without an element, and its timing then depends on no data."""
        for end, is_output in self._ends:
            push = partial(end.push, elements=[value], node=node, marks=(has_element, is_last))
            code.when(is_output or code.any_of(has_element, is_last), push)

    def sink(self, node: Node, mask: Node | None = None, *, ends: bool = True) -> Sink:
        def write(trip: Trip, values: _Values) -> None:
            code, has_position = trip.code, trip.has_position
            for place, value in enumerate(values[0]):
                has_element = code.all_of(has_position, values[1][place] if mask else True)
                is_last = ends and place == len(values[0]) - 1 and trip.is_last
                self.push(code, node, trip.defined(value), has_element, is_last)

        return Sink([node, mask] if mask else [node], write)


def write_pass(process: Process, requests: Sequence[Request]) -> None:
    network, elements = process.network, Elements(process)
    by_node: dict[Node, list[Request]] = defaultdict(list)
    for request in requests:
        by_node[request.node].append(request)
    sinks, afterwards, histograms = list[Sink](), list[Request](), dict[Node, SSAValue]()
    for node, own in by_node.items():
        match node.definition:
            case Select(source, mask):
                sinks.append(_Packets(process, own).sink(source, mask))
            case Gathered(source):
                sinks += [_stream_sink(process.writer(request), source) for request in own]
            case Histogram():
                histograms[node] = _cleared(process.top, node)
                sinks.append(_histogram_sink(node, histograms[node]))
            case _ if is_packet(node):
                sinks.append(_Packets(process, own).sink(node))
            case _ if node.sizes:
                sinks += [_stream_sink(process.writer(request), node) for request in own]
            case _:
                afterwards += own
    leaves = dict.fromkeys(leaf for request in afterwards for leaf in network.leaves(request.node))
    results = [leaf for leaf in leaves if network.home(leaf) == process.home]
    Raster(elements, cast(Domain, process.home.key)).write(sinks, results)
    write_by_hand(process, afterwards, elements)
    for node, bins in histograms.items():
        ends = list(map(process.writer, by_node[node]))

        def hand_on(
            code: Code,
            at: list[SSAValue],
            node: Node = node,
            bins: SSAValue = bins,
            ends: list[End] = ends,
        ) -> None:
            count = code.load(bins, at)
            for end in ends:
                end.push(code, [count], node)

        process.top.for_each(node.shape, hand_on)


def write_by_hand(
    process: Process, requests: Sequence[Request], elements: Elements | None = None
) -> None:
    elements = elements or Elements(process)
    for request in requests:
        process.writer(request).push(process.top, elements.all_of(request.node), request.node)


def write_copy(process: Process, node: Node, requests: Sequence[Request]) -> None:
    """Hands an input on to several readers, whose tokens are alike, or to none."""
    if node.sizes:
        sinks = (
            [_Packets(process, requests).sink(node)]
            if is_packet(node)
            else [_stream_sink(process.writer(request), node) for request in requests]
        )
        Raster(Elements(process), lengths_of(node)).write(sinks or [Sink([node], lambda *_: None)])
        return
    source = process.reader(node, requests[0].lanes if requests else None)
    ends, lanes = list(map(process.writer, requests)), source.lanes

    def hand_on(code: Code, _: object) -> None:
        values = source.pull(code, lanes, node.name)
        for end in ends:
            end.push(code, values, node)

    process.top.for_each([node.size // lanes] * (node.size > lanes), hand_on)


def write_repeat(process: Process, requests: Sequence[Request]) -> None:
    """One loop takes the next element in the trip that gives its first copy."""
    node, packets = requests[0].node, _Packets(process, requests)
    repeat, top = cast(Repeat, node.definition), process.top
    raster = Raster(Elements(process), process.network.kinds.domain(repeat.counts), is_gated=True)
    nest, code = raster.nest, raster.nest.body
    held = nest.variable(top.constant(0, type_of(repeat.source)), "held")
    left = nest.variable(top.constant(0, type_of(repeat.counts)), "copies_left")
    ended, is_free = nest.flag(False, "is_last_run"), nest.flag(True, "needs_element")

    def take(trip: Trip, values: _Values) -> None:
        (value,), (count,) = values
        held.next = trip.defined(value)
        left.next = trip.code.choose(trip.has_position, count, trip.code.constant(0, count.type))
        ended.next = trip.code.truth(trip.is_last)

    raster.write_trip([Sink([repeat.source, repeat.counts], take)])
    nest.gate(is_free.now)
    has_element = named(code.test("ne", left.next, 0), "has_copy")
    is_free.next = named(code.test("ule", left.next, 1), "ends_run")
    is_last = named(code.apply(arith.AndIOp, ended.next, is_free.next), "is_last")
    left.next = code.plus(left.next, -1)
    packets.push(code, repeat.source, held.next, has_element, is_last)
    trips = raster.axes[0].trips
    most = trips.most + node.size - repeat.source.size
    nest.close_while(code.negated(is_last), Count(trips.fewest, most))


def write_join(process: Process, requests: Sequence[Request]) -> None:
    node, packets, code = requests[0].node, _Packets(process, requests), process.top
    parts, elements = cast(Join, node.definition).parts, Elements(process)
    for place, part in enumerate(parts, 1):
        is_last = place == len(parts)
        if part.sizes:
            domain = process.network.kinds.domain(part)
            Raster(elements, domain).write([packets.sink(part, ends=is_last)])
            continue
        for count, value in enumerate(elements.all_of(part), 1):
            packets.push(code, part, value, True, is_last and count == part.size)


def _stream_sink(end: End, node: Node) -> Sink:
    def write(trip: Trip, values: _Values) -> None:
        code = trip.code
        marks: tuple[Condition, Condition] = False, False
        if end.marks:
            ends_rows, *others = map(trip.ends, lengths_of(node))
            ends_row = named(code.all_of(*others), "ends_row")
            marks = ends_row, named(code.all_of(ends_rows, ends_row), "ends_frame")
        code.when(trip.has_position, partial(end.push, elements=values[0], node=node, marks=marks))

    return Sink([node], write)


def _cleared(code: Code, node: Node) -> SSAValue:
    bins = code.alloc(type := type_of(node), node.shape, node.name or "histogram")
    code.for_each(node.shape, lambda inner, at: inner.store(inner.constant(0, type), bins, at))
    return bins


def _histogram_sink(node: Node, bins: SSAValue) -> Sink:
    type, weights = type_of(node), cast(Histogram, node.definition).weights

    def write(trip: Trip, values: _Values) -> None:
        def count(code: Code) -> None:
            at = [named(code.convert(values[0][0], False, INDEX), "bin")]
            amount = (
                code.convert(values[1][0], weights.storage.kind == "i", type)
                if weights
                else code.constant(1, type)
            )
            add = arith.AddfOp if is_float(type) else arith.AddiOp
            code.store(code.apply(add, code.load(bins, at), amount), bins, at)

        trip.code.when(trip.has_position, count)

    return Sink(node.sources, write)
