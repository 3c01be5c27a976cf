"""Random dfg graphs: written processes that fork, join, pad and change their rates."""

from typing import NamedTuple

from tests.fuzzing.loops import LoopWriter
from tests.fuzzing.scalars import Value, listed, shaped
from tests.lowering.graph_text import process, region


class Stream(NamedTuple):
    name: str
    lanes: int
    """0 for scalar tokens."""
    pace: str
    """Streams with the same one have as many tokens, and so can be joined."""


class Processes(LoopWriter):
    def text(self):
        self.definitions, self.nodes, self.channels = [], [], []
        self.open = [Stream("source", self.choices.pick([0, 0, 2, 3]), "source")]
        inputs = self._ports(self.open)
        for _ in self.choices.repeat(1, 3):
            source = self.open.pop(self.choices.below(len(self.open)))
            self.open += self.choices.pick(self.steps_for(source))(source)
        depths = [self.choices.pick(["", "", "", "", "(1)", "(40)"]) for _ in self.channels]
        channels = listed(
            f"{one.name}{depth}: {self._token(one)}"
            for one, depth in zip(self.channels, depths, strict=True)
            if one not in self.open
        )
        top = region("kernel", inputs, self._ports(self.open), channels, *self.nodes)
        return "".join([*self.definitions, top])

    def steps_for(self, source):
        steps = [self.map, self.fork, self.skip, self.skip, self.block_at_a_time, self.pad]
        # Each change of rate can multiply the frame.
        return steps + [self.with_linalg] * 2 + [self.free] * 4 * (source.pace == "source")

    def _token(self, stream):
        return shaped([stream.lanes] if stream.lanes else [], self.scalar)

    def _ports(self, streams):
        return listed(f"{one.name}: {self._token(one)}" for one in streams)

    def _stream(self, like, **changes):
        self.channels.append(like._replace(name=self.name("s")[1:], **changes))
        return self.channels[-1]

    def _node(self, inputs, outputs, before=""):
        """Makes a process of the lines so far."""
        name, body = self.name("p")[1:], "\n".join(self.lines)
        ports = self._ports(inputs), self._ports(outputs)
        self.definitions.append(process(name, *ports, body, before=before))
        names = (listed(one.name for one in side) for side in (inputs, outputs))
        self.nodes.append(f"{name}: {' -> '.join(names)}")
        self.lines, self.memrefs = [], {}
        return outputs

    def _lanes(self, stream):
        if not stream.lanes:
            return [f"%{stream.name}"]
        return [f"%{stream.name}[{self.constant('index', n).name}]" for n in range(stream.lanes)]

    def _pull(self, stream):
        return [Value(self.define(f"dfg.pull {lane}"), self.scalar) for lane in self._lanes(stream)]

    def _push(self, stream, values):
        for lane in self._lanes(stream):
            values = [*values, self.mix(values)]
            self.lines.append(f"dfg.push {values[-1].name} to {lane}")

    def _state(self, name, size):
        self.memrefs[name] = (size,)
        return f"{name} = memref.alloc() : {self.memref(name)}"

    def map(self, *sources):
        result = self._stream(sources[0], lanes=self.choices.pick([0, 0, 2, 5]))
        self._push(result, [value for source in sources for value in self._pull(source)])
        return self._node(sources, [result])

    def fork(self, source):
        values, results = self._pull(source), [self._stream(source) for _ in range(2)]
        for result in results:
            self._push(result, values)
        return self._node([source], results)

    def skip(self, source):
        near, far = self.fork(source)
        for _ in self.choices.repeat(1, 2):
            [far] = self.choices.pick([self.map, self.block_at_a_time])(far)
        return self.map(near, far)

    def with_linalg(self, source):
        """As `block_at_a_time`, with linalg operations among the loops."""
        return self.block_at_a_time(source, self._linalg_and_loops)

    def _linalg_and_loops(self):
        [size] = self.memrefs["%block"]
        self.lines.append(self._state("%other", size))
        self._generic("%block", "%other", overwrites=True)
        for _ in self.choices.repeat(0, 3):
            source, target = (self.choices.pick(["%block", "%other"]) for _ in range(2))
            if self.choices.chance(25):
                self.block([self.load(source, [], [])], [], depth=1)
            else:
                self._generic(source, target)
        self._generic("%other", "%block")

    def _generic(self, source, target, overwrites=False):
        [size], type = self.memrefs[source], self.memref(source)
        rank = 1 if overwrites else self.choices.between(1, 2)
        dims, last = listed(f"d{dim}" for dim in range(rank)), f"d{rank - 1}"
        read = self.choices.pick([last, f"{size - 1} - d0"] if rank == 1 else [last])
        maps = listed(f"affine_map<({dims}) -> ({index})>" for index in (read, "d0"))
        kinds = listed(['"parallel"', '"reduction"'][:rank])
        values = [Value(self.name(), self.scalar) for _ in range(2)]
        self.lines += [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"ins({source} : {type}) outs({target} : {type}) {{",
            f"^bb0({listed(f'{value.name}: {self.scalar}' for value in values)}):",
        ]
        result = self.mix(values[: 1 if overwrites else 2][::-1])
        self.lines += [f"linalg.yield {result.name} : {self.scalar}", "}"]

    def block_at_a_time(self, source, work=lambda: None):
        """Reads several tokens, works on them, and only then writes as many."""
        result = self._stream(source)
        self.lines.append(self._state("%block", self.choices.pick([2, 3, 6, 18])))

        def fill(element):
            self.lines.append(f"affine.store {self.mix(self._pull(source)).name}, {element}")

        def drain(element):
            self._push(result, [Value(self.define(f"affine.load {element}"), self.scalar)])

        self.sweep("%block", fill)
        work()
        for _ in self.choices.repeat(0, 1):
            self.block([self.load("%block", [], [])], [], depth=1)
        self.sweep("%block", drain)
        return self._node([source], [result])

    def free(self, source):
        """Pulls and pushes anywhere, and keeps state from one firing to the next."""
        result = self._stream(source, lanes=self.choices.pick([0, 0, 2]), pace=source.name + "'")
        before = self._state("%kept", self.choices.pick([1, 3, 20]))
        moves = [
            lambda values: values.extend(self._pull(source)),
            lambda values: self._push(result, values),
        ]
        values = self._pull(source)
        self.block(values, [], depth=0, moves=moves * 2)
        self._push(result, values)
        return self._node([source], [result], before)

    def pad(self, source):
        [source] = [source] if source.lanes else self.map(source)
        if not source.lanes:
            return [source]
        result, lanes = self._stream(source, pace=source.name + "'"), source.lanes
        low, rows, high = (
            self.choices.below(3),
            self.choices.between(2, 4),
            self.choices.between(1, 2),
        )
        token, frame, padded = (
            f"memref<{shaped([*tokens, lanes], self.scalar)}>"
            for tokens in ([], [rows], [low + rows + high])
        )
        window = f"{frame[:-1]}, strided<[{lanes}, 1], offset: {low * lanes}>>"
        fill = f"{self.literals((), self.scalar)} : {self.scalar}"
        self.lines += [
            f"%token = dfg.pull_as_memref %{source.name}",
            f"%frame = builtin.unrealized_conversion_cast %token : {token} to {frame}",
            f"%padded = memref.alloc() {{fill_with = {fill}}} : {padded}",
            f"%window = memref.subview %padded[{low}, 0] [{rows}, {lanes}] [1, 1]"
            f" : {padded} to {window}",
            f"memref.copy %frame, %window : {frame} to {window}",
            f"%result = builtin.unrealized_conversion_cast %padded : {padded} to {token}",
            f"dfg.push_memref %result to %{result.name}",
        ]
        return self._node([source], [result])
