"""Random dfg graphs that data steers: while loops, counted bursts, filters, and feedback."""

from tests.fuzzing.processes import Processes
from tests.fuzzing.scalars import Value


class Control(Processes):
    def steps_for(self, source):
        if source.lanes:
            return [self.map]
        if source.pace == "packet":
            return [self.scalar_map]
        first = [self.gather] * (source.name == "source")
        return [self.searching, self.filter, self.burst, self.feedback, self.scalar_map, self.fork,
                self.searching_beside, self.block_at_a_time, *first]  # fmt: skip

    def _few(self, value):
        return self.index_below(value, self.choices.pick([2, 4, 7]))

    def _counted(self, value):
        zero, one = (self.constant("index", number).name for number in (0, 1))
        self.lines.append(f"scf.for {self.name('i')} = {zero} to {self._few(value)} step {one} {{")

    def scalar_map(self, source):
        result = self._stream(source)
        self._push(result, self._pull(source))
        return self._node([source], [result])

    def searching(self, source):
        """A while loop, with anything in it."""
        result, before = self._stream(source), self._state("%kept", self.choices.pick([1, 3, 20]))
        [value], type = self._pull(source), self.scalar
        zero, one = (self.constant("index", number).name for number in (0, 1))
        count, left, held, end = self._few(value), self.name(), self.name(), self.name()
        self.lines += [
            f"{end}:2 = scf.while ({left} = {count}, {held} = {value.name})"
            f" : (index, {type}) -> (index, {type}) {{",
            f"{(more := self.name())} = arith.cmpi sgt, {left}, {zero} : index",
            f"scf.condition({more}) {left}, {held} : index, {type}",
            "} do {",
            f"^bb0({left}: index, {held}: {type}):",
        ]
        values = [value, Value(held, type)]
        self.block(values, [], depth=1)
        last, fewer = self.mix(values), self.define(f"arith.subi {left}, {one} : index")
        self.lines += [f"scf.yield {fewer}, {last.name} : index, {type}", "}"]
        self._push(result, [Value(f"{end}#1", type)])
        return self._node([source], [result], before)

    def searching_beside(self, source):
        near, far = self.fork(source)
        return self.map(near, *self.searching(far))

    def filter(self, source):
        result, values = self._stream(source, pace="packet"), self._pull(source)
        self.lines.append(f"scf.if {self.compare(values[0], self.mix(values)).name} {{")
        self._push(result, values)
        self.lines.append("}")
        return self._node([source], [result])

    def burst(self, source):
        result, values = self._stream(source, pace="packet"), self._pull(source)
        self._counted(values[0])
        self._push(result, values)
        self.lines.append("}")
        return self._node([source], [result])

    def gather(self, source):
        """It takes as many tokens as the first one says."""
        result, values = self._stream(source), self._pull(source)
        self.lines.append(self._state("%total", 1))
        cell = f"%total[0] : {self.memref('%total')}"
        self.lines.append(f"affine.store {values[0].name}, {cell}")
        self._counted(values[0])
        total = self.mix(
            [Value(self.define(f"affine.load {cell}"), self.scalar), *self._pull(source)]
        )
        self.lines += [f"affine.store {total.name}, {cell}", "}"]
        self._push(result, [Value(self.define(f"affine.load {cell}"), self.scalar)])
        return self._node([source], [result])

    def feedback(self, source):
        if self.is_steered:
            return self.scalar_map(source)
        result, again, back = (self._stream(source) for _ in range(3))
        values = [*self._pull(source), *self._pull(back)]
        for stream in (result, again):
            self._push(stream, values)
        self._node([source, back], [result, again])
        first = f"%first = arith.constant {self.literals((), self.scalar)} : {self.scalar}"
        pushes = [f"dfg.push %first to %{back.name}"] * self.choices.pick([1, 2, 9])
        self._push(back, self._pull(again))
        self._node([again], [back], "\n".join([first, *pushes]))
        return [result]

    @property
    def is_steered(self):
        return any("scf." in text for text in self.definitions)
