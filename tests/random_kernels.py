"""Seeded random functions on memrefs, whose loads and stores collide in every way."""

import random

_SIZES = (3, 8, 12, 20)


def random_kernel(seed):
    return _Kernel(random.Random(seed)).text()


class _Kernel:
    def __init__(self, generator):
        self.random, self.lines, self.count = generator, [], 0
        self.sizes = {name: generator.choice(_SIZES) for name in ("%a", "%b", "%c", "%kept")}

    def text(self):
        types = {name: f"memref<{size}xi16>" for name, size in self.sizes.items()}
        kept = types.pop("%kept")
        self.lines.append(f"%kept = memref.get_global @kept : {kept}")
        values = [self.load("%a", [], [])]
        self.block(values, [], depth=0)
        self.store("%b", values, [])
        arguments = ", ".join(f"{name}: {type}" for name, type in types.items())
        return "\n".join(
            [
                f'memref.global "private" @kept : {kept} = dense<5>',
                f"func.func @kernel({arguments}) {{",
                *self.lines,
                "return\n}",
            ]
        )

    def define(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def block(self, values, indices, depth):
        choose = self.random.choice
        for _ in range(self.random.randint(2, 4)):
            kinds = ["load", "store", "arith"] + ["loop"] * (3 - 2 * depth) + ["if"] * (depth < 3)
            match choose(kinds + ["load", "store"] * depth):
                case "load":
                    values.append(self.load(choose(list(self.sizes)), values, indices))
                case "store":
                    self.store(choose(list(self.sizes)), values, indices)
                case "arith":
                    values.append(self.mix(values))
                case "loop":
                    values.append(self.loop(values, indices, depth))
                case "if":
                    self.branch(values, indices, depth)

    def mix(self, values):
        operation = self.random.choice(["addi", "addi", "subi", "xori", "muli", "maxsi"])
        return self.define(f"arith.{operation} {values[-1]}, {self.random.choice(values)} : i16")

    def index(self, name, values, indices):
        size, choose = self.sizes[name], self.random.choice
        if values and self.random.random() < 0.25:
            bound = self.define(f"arith.constant {choose([2, size])} : i16")
            place = self.define(f"arith.remui {choose(values)}, {bound} : i16")
            return self.define(f"arith.index_castui {place} : i16 to index")
        terms = [f"d{dim} * {choose([0, 1, 1, 2])}" for dim in range(len(indices))]
        dims = ", ".join(f"d{dim}" for dim in range(len(indices)))
        total = " + ".join([*terms, str(choose([0, 0, 1, 2]))])
        return self.define(
            f"affine.apply affine_map<({dims}) -> (({total}) mod {size})>({', '.join(indices)})"
        )

    def load(self, name, values, indices):
        index = self.index(name, values, indices)
        return self.define(f"memref.load {name}[{index}] : memref<{self.sizes[name]}xi16>")

    def store(self, name, values, indices):
        value, index = self.mix(values), self.index(name, values, indices)
        self.lines.append(f"memref.store {value}, {name}[{index}] : memref<{self.sizes[name]}xi16>")

    def loop(self, values, indices, depth):
        choose = self.random.choice
        start, stop = choose([0, 0, 1]), choose([2, 4, 7, 8, 12][: 5 - 2 * depth])
        if indices and self.random.random() < 0.4:
            stop = f"min affine_map<(d0) -> (d0 + 1, {stop + 2})>({indices[-1]})"
        index, carried = f"%i{self.count}", f"%carried{self.count}"
        result = self.define(
            f"affine.for {index} = {start} to {stop} step {choose([1, 1, 2])} "
            f"iter_args({carried} = {choose(values)}) -> i16 {{"
        )
        inner = [*values, carried]
        self.block(inner, [*indices, index], depth + 1)
        self.lines.append(f"affine.yield {self.mix([carried, inner[-1]])} : i16")
        self.lines.append("}" + choose(["", "", " {laksa.unroll = 2}", " {laksa.unroll = 3}"]))
        return result

    def branch(self, values, indices, depth):
        if indices and self.random.random() < 0.5:
            self.lines.append(f"affine.if affine_set<(d0) : (d0 mod 3 == 1)>({indices[-1]}) {{")
        else:
            test = self.define(f"arith.cmpi slt, {values[-1]}, {self.random.choice(values)} : i16")
            self.lines.append(f"scf.if {test} {{")
        self.block(list(values), indices, depth + 2)
        if self.random.random() < 0.5:
            self.lines.append("} else {")
            self.block(list(values), indices, depth + 2)
        self.lines.append("}")
