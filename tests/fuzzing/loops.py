"""Random functions on memrefs, whose loads and stores collide in every way."""

from tests.fuzzing.scalars import Value, Writer, listed, shaped

_SHAPES = [(1,), (3,), (8,), (12,), (20,), (37,), (2, 3), (4, 6), (5, 7)]
_CONDITIONS = ["d0 - 1 >= 0", "2 - d0 - d1 >= 0", "(d0 + d1) mod 2 == 0", "d0 mod 3 == 1"]
_REQUESTS = ["", "", "", " {laksa.unroll = 2}", " {laksa.unroll = 3}", " {laksa.unroll}"]


class LoopWriter(Writer):
    """`values` and `indices` are those in scope. All values and memrefs have the type `scalar`."""

    def __init__(self, choices, portable=False):
        super().__init__(choices, portable)
        self.scalar, self.memrefs = self.element(), {}

    def memref(self, name):
        return f"memref<{shaped(self.memrefs[name], self.scalar)}>"

    def block(self, values, indices, depth, moves=()):
        """`moves` are further kinds of statement, which may not stand under a branch on data."""
        for _ in self.choices.repeat(1, 4):
            kinds = ["mix"] + ["load", "store"] * (1 + depth) + ["if"] * (depth < 3)
            match self.choices.pick([*kinds, *["loop"] * (4 - 3 * depth), *moves]):
                case "mix":
                    values.append(self.mix(values))
                case "load":
                    values.append(self.load(self.choices.pick([*self.memrefs]), values, indices))
                case "store":
                    self.store(self.choices.pick([*self.memrefs]), values, indices)
                case "loop":
                    values.append(self.loop(values, indices, depth, moves))
                case "if":
                    values.append(self.branch(values, indices, depth, moves))
                case move:
                    move(values)

    def mix(self, values):
        other = self.constant(self.scalar) if self.choices.chance(20) else self.choices.pick(values)
        return self.arithmetic(values[-1], other)

    def _element(self, name, values, indices):
        subscripts = listed(self._index(size, values, indices) for size in self.memrefs[name])
        return f"{name}[{subscripts}] : {self.memref(name)}"

    def _index(self, size, values, indices):
        if values and self.choices.chance(20):
            return self.index_below(
                self.choices.pick(values), self.choices.pick([size, min(size, 2)])
            )
        dims = [f"d{dim}" for dim in range(len(indices))]
        terms = [f"{dim} * {self.choices.pick([1, 1, 0, 2, -1])}" for dim in dims]
        total = " + ".join([*terms, str(self.choices.pick([0, 0, 1, 2]))])
        address = f"affine_map<({listed(dims)}) -> (({total}) mod {size})>"
        return self.define(f"affine.apply {address}({listed(indices)})")

    def load(self, name, values, indices):
        return Value(
            self.define(f"memref.load {self._element(name, values, indices)}"), self.scalar
        )

    def store(self, name, values, indices):
        value = self.mix(values)
        self.lines.append(f"memref.store {value.name}, {self._element(name, values, indices)}")

    def sweep(self, name, visit):
        """Calls `visit` in loops over a memref, with the text that names its element."""
        indices = [self.name("i") for _ in self.memrefs[name]]
        for index, size in zip(indices, self.memrefs[name], strict=True):
            self.lines.append(f"affine.for {index} = 0 to {size} {{")
        visit(f"{name}[{listed(indices)}] : {self.memref(name)}")
        self.lines += ["}" + self.choices.pick(_REQUESTS[:5])] + ["}"] * (len(indices) - 1)

    def loop(self, values, indices, depth, moves):
        start = self.choices.pick([0, 0, 0, 1, -1])
        stop = self.choices.pick([2, 3, 4, 1, 0, 7, 8, 12, 19][: 5 if depth or moves else 9])
        if indices and self.choices.chance(30):
            stop = f"min affine_map<(d0) -> (d0 + 1, {stop + 2})>({indices[-1]})"
        elif indices and self.choices.chance(25):
            lower = f"affine_map<(d0) -> (d0 * {self.choices.pick([1, -1])} + {start})>"
            start = f"{lower}({self.choices.pick(indices)})"
        index, carried = self.name("i"), Value(self.name(), self.scalar)
        result = self.define(
            f"affine.for {index} = {start} to {stop} step {self.choices.pick([1, 1, 1, 2, 3])} "
            f"iter_args({carried.name} = {self.choices.pick(values).name}) -> {self.scalar} {{"
        )
        inner = [*values, carried]
        style = self.choices.pick(["mix", "mix", "recurrence", "pure"])
        if style != "pure":
            self.block(inner, [*indices, index], depth + 1, moves)
        last = self.mix([carried, inner[-1]]) if style == "mix" else self.recurrence(carried, inner)
        self.lines.append(f"affine.yield {last.name} : {self.scalar}")
        self.lines.append("}" + self.choices.pick(_REQUESTS[: 6 if depth else 5]))
        return Value(result, self.scalar)

    def branch(self, values, indices, depth, moves):
        if indices and self.choices.chance(50):
            operands = listed(self.choices.pick(indices) for _ in range(2))
            condition = f"affine_set<(d0, d1) : ({self.choices.pick(_CONDITIONS)})>({operands})"
            dialect = "affine"
        else:
            dialect, moves = "scf", ()
            condition = self.compare(values[-1], self.choices.pick(values)).name
        result = self.define(f"{dialect}.if {condition} -> ({self.scalar}) {{")
        for closing in ("} else {", "}"):
            inner = list(values)
            for _ in self.choices.repeat(0, 1):
                self.block(inner, indices, depth + 2, moves)
            self.lines += [
                f"{dialect}.yield {self.choices.pick(inner[::-1]).name} : {self.scalar}",
                closing,
            ]
        return Value(result, self.scalar)


class Loops(LoopWriter):
    def text(self):
        self.memrefs = {name: self.choices.pick(_SHAPES) for name in ("%a", "%b", "%c")}
        arguments = listed(f"{name}: {self.memref(name)}" for name in self.memrefs)
        head = [f"func.func @kernel({arguments}) {{"]
        if self.choices.chance(50):
            shape = self.memrefs["%kept"] = self.choices.pick(_SHAPES)
            kept, initial = self.memref("%kept"), self.literals(shape, self.scalar)
            head.insert(0, f'memref.global "private" @kept : {kept} = dense<{initial}>')
            self.lines.append(f"%kept = memref.get_global @kept : {kept}")
        values = [self.load("%a", [], [])]
        self.block(values, [], depth=0)
        self.store("%b", values, [])
        return "\n".join([*head, *self.lines, "return", "}\n"])
