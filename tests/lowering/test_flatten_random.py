"""Random processes must give the same tokens as written and as one flat loop."""

import itertools
import random

import pytest

from tests.lowering.graph_text import compile_graph, process

MEMREFS = {"%small": 3, "%large": 20}


class Writer:
    """`values` and `indices` are those in scope. Under a branch on data, no token may move."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())
        self.lines = []

    def define(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def program(self):
        values = [self.define("dfg.pull %a")]
        for memref, size in MEMREFS.items():
            self.lines += [
                f"{memref} = memref.alloc() : memref<{size}xi8>",
                f"affine.for %i = 0 to {size} {{",
                f"affine.store {values[0]}, {memref}[%i] : memref<{size}xi8>\n}}",
            ]
        self.pull_lanes(values)
        self.block(values, [], depth=0, moves=True)
        self.push_lanes(values)
        self.lines.append(f"dfg.push {values[-1]} to %b")
        return process("random", "a: i8, v: 2xi8", "b: i8, w: 2xi8", "\n".join(self.lines))

    def block(self, values, indices, depth, moves):
        choices = [self.arithmetic, self.arithmetic, self.load, self.store]
        choices += [self.pull, self.push, self.push, self.lanes] if moves else []
        choices += [self.loop, self.loop, self.branch] if depth < 3 else []
        for _ in range(self.random.randint(1, 7 - depth)):
            self.random.choice(choices)(values, indices, depth, moves)

    def arithmetic(self, values, indices, *_):
        if indices and self.random.random() < 0.3:
            values.append(self.define(f"arith.index_cast {self.pick(indices)} : index to i8"))
        kind = self.random.choice(["addi", "subi", "xori", "muli", "maxui"])
        values.append(self.define(f"arith.{kind} {self.pick(values)}, {self.pick(values)} : i8"))

    def pick(self, values):
        return self.random.choice(values if self.random.random() < 0.6 else values[-2:])

    def element(self, values, indices):
        memref, size = self.random.choice(list(MEMREFS.items()))
        if indices and self.random.random() < 0.7:
            index = self.pick(indices)
        else:
            index = self.define(f"arith.index_castui {self.pick(values)} : i8 to index")
        place = self.define(f"affine.apply affine_map<(d0) -> (d0 mod {size})>({index})")
        return f"{memref}[{place}] : memref<{size}xi8>"

    def load(self, values, indices, *_):
        values.append(self.define(f"memref.load {self.element(values, indices)}"))

    def store(self, values, indices, *_):
        self.lines.append(f"memref.store {self.pick(values)}, {self.element(values, indices)}")

    def pull(self, values, *_):
        values.append(self.define("dfg.pull %a"))

    def push(self, values, *_):
        self.lines.append(f"dfg.push {self.pick(values)} to %b")

    def lanes(self, values, *_):
        self.random.choice([self.pull_lanes, self.push_lanes])(values)

    def pull_lanes(self, values):
        for lane in (0, 1):
            values.append(
                self.define(f"dfg.pull %v[{self.define(f'arith.constant {lane} : index')}]")
            )
            if self.random.random() < 0.3:
                self.pull(values)

    def push_lanes(self, values):
        for lane in (1, 0):
            index = self.define(f"arith.constant {lane} : index")
            self.lines.append(f"dfg.push {self.pick(values)} to %w[{index}]")
            if self.random.random() < 0.3:
                self.push(values)

    def nested(self, values, indices, depth, moves, dialect):
        values = list(values)
        self.block(values, indices, depth + 1, moves)
        self.lines.append(f"{dialect}.yield {self.pick(values)} : i8")

    def loop(self, values, indices, depth, moves):
        index, carried = next(self.names), next(self.names)
        start, step = self.random.randint(-1, 2), self.random.randint(1, 2)
        stop = start + step * self.random.choice([0, 1, 2, 2, 3, 3, 4])
        result = self.define(
            f"affine.for {index} = {start} to {stop} step {step} "
            f"iter_args({carried} = {self.pick(values)}) -> (i8) {{"
        )
        self.nested([*values, carried], [*indices, index], depth, moves, "affine")
        self.lines.append("}")
        values.append(result)

    def branch(self, values, indices, depth, moves):
        if indices and self.random.random() < 0.7:
            bound = self.random.choice(["d0 - 1 >= 0", "2 - d0 - d1 >= 0", "(d0 + d1) mod 2 == 0"])
            operands = f"{self.pick(indices)}, {self.pick(indices)}"
            dialect, head = "affine", f"affine_set<(d0, d1) : ({bound})>({operands}) -> i8"
        else:
            test = self.define(f"arith.cmpi slt, {self.pick(values)}, {self.pick(values)} : i8")
            dialect, head, moves = "scf", f"{test} -> (i8)", False
        result = self.define(f"{dialect}.if {head} {{")
        for closing in ("} else {", "}"):
            self.nested(values, indices, depth, moves, dialect)
            self.lines.append(closing)
        values.append(result)


@pytest.mark.parametrize("seed", range(60))
def test_random_process(seed):
    compiled = compile_graph(Writer(seed).program())
    results = compiled.results(compiled.random_inputs(seed))
    assert [result.shape for result in results] == [port.shape for port in compiled.ports[2:]]
