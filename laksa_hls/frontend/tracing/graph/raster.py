"""One pass over the streams of a domain: a nest of loops that does all there is to do in a trip."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, cast

from xdsl.dialects import arith
from xdsl.ir import Attribute, SSAValue

from laksa_hls.dialects.emitter import INDEX, Condition
from laksa_hls.frontend.tracing.graph.axes import Axis, PacketAxis
from laksa_hls.frontend.tracing.graph.code import Code, named
from laksa_hls.frontend.tracing.graph.delays import Delay, Delays
from laksa_hls.frontend.tracing.graph.elements import (
    Elements,
    Scope,
    as_stored,
    elements_of,
    name_of,
    type_of,
)
from laksa_hls.frontend.tracing.graph.kinds import Domain, is_root
from laksa_hls.frontend.tracing.graph.lags import Unit, assign_lags
from laksa_hls.frontend.tracing.graph.nest import Nest
from laksa_hls.frontend.tracing.graph.places import (
    Along,
    Element,
    Test,
    Tree,
    reach_of,
    token_size,
)
from laksa_hls.frontend.tracing.graph.states import State, carry, keep
from laksa_hls.frontend.tracing.nodes import Compute, Final, Node, Recurrence, Steps
from laksa_hls.frontend.tracing.sizes import Length
from laksa_hls.names import axis_names


@dataclass(eq=False)
class Sink:
    """Does something with the elements of `nodes`, which have the same sizes, in every trip."""

    nodes: Sequence[Node]
    write: Callable[["Trip", list[list[SSAValue]]], None]


class Trip(NamedTuple):
    """A trip, as one unit sees it."""

    code: Code
    unit: Unit
    axes: Sequence[Axis]
    delays: Delays
    tap: Callable[[Unit, Element], tuple[Element, Delay]]

    @property
    def has_position(self) -> Condition:
        """An axis that is reduced away gives its result in its last trip."""
        reach, lags = self.unit.reach, self.unit.lags
        return self.code.all_of(
            *(
                axis.has(reach[axis.length], lags[axis.length])
                if axis.length in reach
                else axis.is_last
                for axis in self.axes
            )
        )

    @property
    def is_last(self) -> Condition:
        return self.code.all_of(*(axis.is_last for axis in self.axes))

    def ends(self, length: Length) -> Condition:
        """Whether its position is the last on an axis."""
        size = self.unit.reach[length]
        return self.code.negated(self.holds(Test(Along(length, size.step).moved(1), size)))

    def value(self, element: Element) -> SSAValue:
        return self.delays.get(*self.tap(self.unit, element))

    def defined(self, value: SSAValue) -> SSAValue:
        """For a token that is sent even without a position, when delays may hold anything."""
        if not self.delays.are_used:
            return value
        return self.code.choose(self.has_position, value, self.code.constant(0, value.type))

    def holds(self, test: Test) -> Condition:
        axis, lag = self.axes[test.at.length.rank], self.unit.lags[test.at.length] - test.at.shift
        return axis.is_before_end(test.size, lag) if test.size else axis.reached(lag)

    def index_of(self, at: Along) -> SSAValue:
        position = self.code.plus(
            self.axes[at.length.rank].index, at.shift - self.unit.lags[at.length]
        )
        return self.code.by(arith.DivUIOp, position, at.step) if at.step > 1 else position


class Raster:
    def __init__(self, elements: Elements, domain: Domain, *, is_gated: bool = False) -> None:
        self._elements, self._process, self._domain = elements, elements.process, domain
        is_counted = not is_gated and domain[0].kind != "packet"
        self.nest = Nest(self._process.top, len(domain), is_counted=is_counted, is_gated=is_gated)
        self.axes: list[Axis] = []
        self._units: dict[Hashable, Unit] = {}
        self._results: dict[Element, State] = {}

    def write(self, sinks: Sequence[Sink], results: Sequence[Node] = ()) -> None:
        """The whole pass. After it, the elements of the `results` are known."""
        self.write_trip(sinks, results)
        self._elements.top.code.pen.location = self._process.location
        if self.nest.indices:
            self.nest.close_counted([(axis.stop, axis.trips) for axis in self.axes])
        else:
            self.nest.close_while(self.nest.body.negated(self.axes[0].is_last), self.axes[0].trips)
        for element, state in self._results.items():
            self._elements.top.known[element] = as_stored(self.nest.top, state.final(), element)

    def write_trip(self, sinks: Sequence[Sink], results: Sequence[Node] = ()) -> None:
        finals = [element for node in results for element in elements_of(node)]
        lasts = [*map(self._unit_of, finals), *map(self._unit, sinks)]
        units = assign_lags(lasts, self._unit_of, lambda unit: isinstance(unit.key, Node))
        pulls = [unit for unit in units if isinstance(unit.key, Node)]
        self.axes = [self._axis(length, units, pulls) for length in self._domain]
        reads = [(unit, element) for unit in units for element in unit.reads]
        self._delays = Delays(self.nest, self.axes, (self._tap(*read) for read in reads))
        self._wanted = dict.fromkeys([*finals, *(element.unshifted for _, element in reads)])
        self.nest.trip.is_speculative = self._domain[0].kind == "packet" or any(
            any(unit.lags.values())
            or any(size != size.of(size.length) for size in unit.reach.values())
            or len(unit.reach) < len(self.axes)
            for unit in units
        )
        self._pull(pulls)
        for unit in units:
            trip = self._trip(unit)
            match unit.key:
                case Element() as element:
                    self._compute(trip, element)
                case Recurrence() as recurrence:
                    self._step(trip, recurrence)
                case Sink() as sink:
                    scope = Scope(trip.code, trip)
                    sink.write(trip, [self._elements.all_of(node, scope) for node in sink.nodes])

    def _trip(self, unit: Unit) -> Trip:
        return Trip(self.nest.trip, unit, self.axes, self._delays, self._tap)

    def _tap(self, reader: Unit, element: Element) -> tuple[Element, Delay]:
        lags = self._unit_of(element).lags
        own = {
            at.length: reader.lags[at.length] - at.shift - lags[at.length] for at in element.alongs
        }
        return element.unshifted, tuple(own.get(length, 0) for length in self._domain)

    def _unit_of(self, element: Element) -> Unit:
        if isinstance(own := element.node.definition, Steps | Final):
            return self._unit(own.recurrence)
        return self._unit(element.node if is_root(element.node) else element.unshifted)

    def _unit(self, key: Node | Element | Recurrence | Sink) -> Unit:
        if key in self._units:
            return self._units[key]
        resolver, trees = self._elements.resolver, list[Tree]()
        if isinstance(key, Element):
            reach, points, _ = resolver.terms(key)
            trees = [tree for point in points for tree in point]
            has_effects = len(reach) > len(key.alongs)
        else:
            nodes = (
                [key] if isinstance(key, Node) else key.nodes if isinstance(key, Sink) else key.xs
            )
            reach, has_effects = reach_of(nodes[0].sizes), True
            trees = [tree for node in nodes if node is not key for tree in resolver.all_of(node)]
        return self._units.setdefault(key, Unit(key, reach, trees, has_effects))

    def _axis(self, length: Length, units: Sequence[Unit], pulls: Sequence[Unit]) -> Axis:
        active = (unit for unit in units if unit.has_effects and length in unit.reach)
        readers = [(unit.reach[length], unit.lags[length]) for unit in active]
        if length.kind == "packet":
            return PacketAxis(self.nest, length, readers, pulls[0].lags[length])
        count = None
        if length.kind == "register":
            (size,) = self._elements.all_of(self._process.network.registers[length])
            count = self.nest.top.convert(size, False, INDEX)
        return Axis(self.nest, length, readers, axis_names(len(self._domain))[length.rank], count)

    def _pull(self, units: Sequence[Unit]) -> None:
        code, axis, marks = self.nest.trip, self.axes[0], list[list[SSAValue]]()
        for unit in units:
            node = cast(Node, unit.key)
            count = token_size(node)
            end = self._process.reader(node, count)
            if isinstance(axis, PacketAxis):
                ended = (
                    self.nest.flag(False, "has_ended") if axis.runs_on or len(units) > 1 else None
                )
                is_due = code.all_of(
                    axis.reached(unit.lags[axis.length]), not ended or code.negated(ended.now)
                )
                *values, has_element, is_end = code.when(
                    is_due, partial(end.pull_marked, name=node.name)
                )
                if ended:
                    is_end = ended.next = code.apply(arith.OrIOp, ended.now, is_end)
                marks.append([named(has_element, "has_element"), named(is_end, "is_last")])
            else:
                values = end.pull(code, count, node.name, self._trip(unit).has_position)
            for element, value in zip(elements_of(node), values, strict=True):
                self._delays.add(element, value)
        if isinstance(axis, PacketAxis):
            axis.note_token(*(code.all_of(*bits) for bits in zip(*marks, strict=True)))

    def _compute(self, trip: Trip, element: Element) -> None:
        scope, code, node = Scope(trip.code, trip), trip.code, element.node
        if not trip.unit.has_effects:
            self._delays.add(element, self._elements.compute(scope, element))
            return
        reduction = cast(Compute, node.definition).reduction
        assert reduction
        terms, combine = (
            self._elements.terms(scope, element),
            partial(code.apply, reduction.combiner),
        )
        start = cast(Tree, self._elements.resolver.terms(element).initial)
        state = self._state(
            trip, element, start, terms[0].type, cast(str, name_of(element, node.operation))
        )
        # Floats are rounded in their order. Other terms need not wait for the total.
        terms = [reduce(combine, terms)] if node.range else terms
        total = code.choose(trip.has_position, reduce(combine, terms, state.now), state.now)
        state.update(total)
        self._give(element, state, total)

    def _step(self, trip: Trip, recurrence: Recurrence) -> None:
        elements, code, states = self._elements, trip.code, dict[Element, State]()
        for initial, node in zip(recurrence.initial, recurrence.states, strict=True):
            for element in elements_of(node):
                start = elements.resolver.resolve(
                    initial, element.place if initial.shape else (), trip.unit.reach
                )
                name = cast(str, name_of(element, initial.name or "state"))
                if recurrence.keep and initial.values is not None:
                    states[element] = keep(
                        self._process, self.nest, self.axes, element, initial.values, name
                    )
                else:
                    states[element] = self._state(trip, element, start, type_of(node), name)
        pairs = zip(recurrence.xs, recurrence.items, strict=True)
        items = [
            value for x, item in pairs for value in elements.all_of(x, Scope(code, trip), item)
        ]
        own = [
            one
            for one in self._wanted
            if getattr(one.node.definition, "recurrence", None) is recurrence
        ]
        steps = [one for one in own if isinstance(one.node.definition, Steps)]
        axis = recurrence.axis
        inner = [
            Element(cast(Steps, node.definition).result, (*place[:axis], *place[axis + 1 :]))
            for node, place in steps
        ]

        def step(inside: Code) -> list[SSAValue]:
            given = [*(state.now for state in states.values()), *items]
            nexts, results = elements.step(recurrence, Scope(inside, trip), given, inner)
            return [*nexts, *results]

        # A loop might never end on values that stand for no element.
        has_loop = any(isinstance(node.definition, Final) for node in recurrence.inside)
        has_position = trip.has_position
        values = code.when(has_position if has_loop else True, step)
        nexts = {}
        for (element, state), value in zip(states.items(), values, strict=False):
            nexts[element] = code.choose(has_position, value, state.now)
            state.update(nexts[element])
        for element, value in zip(steps, values[len(states) :], strict=True):
            self._delays.add(element, value)
        for node, place in own:
            if isinstance(final := node.definition, Final):
                held = Element(recurrence.states[final.position], place)
                self._give(Element(node, place), states[held], nexts[held])

    def _state(
        self, trip: Trip, element: Element, start: Tree, type: Attribute, name: str
    ) -> State:
        def initial(is_in_trip: bool) -> SSAValue:
            scope = Scope(trip.code, trip) if is_in_trip else self._elements.top
            return self._elements.read(scope, start, type)

        varies = isinstance(start, Element) and bool(start.alongs)
        return carry(self.nest, self.axes, trip.unit.reach, element, initial, name, varies=varies)

    def _give(self, element: Element, state: State, value: SSAValue) -> None:
        if element.alongs:
            self._delays.add(element, as_stored(self.nest.trip, value, element))
        else:
            self._results[element] = state
