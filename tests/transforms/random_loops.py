"""Random loops and schedules, with a brute-force judge of which schedules are legal."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

SIZE = 32
MEMREF = f"memref<{SIZE}xi32>"
BINARY = ("addi", "subi", "muli", "xori", "maxsi", "divsi")


@dataclass
class Touch:
    memref: str
    writes: bool
    places: Callable[[int], list[int]] | None
    """For each index of the loop; None if they depend on data."""


@dataclass
class Op:
    text: str
    """`@` stands for its markers, and `@@` for them after other attributes."""
    uses: list[str]
    results: list[str] = field(default_factory=list)
    touches: list[Touch] = field(default_factory=list)


class RandomLoop:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.is_affine = chance.random() < 0.5
        self.type = "index" if self.is_affine else chance.choice(["index", "index", "i8", "i32"])
        self.given_late = chance.choice([(), (), ("ub",), ("lb", "ub"), ("lb", "ub", "step")])
        if self.is_affine:
            self.given_late = self.given_late[:2]
        # Only where the bounds are constant may an index leave its dimension.
        self.lb = chance.randint(0 if self.given_late else -3, 3)
        self.step = chance.choice([1, 1, 2, 3])
        self.ub = self.lb + chance.randint(-1, 7 * self.step)

        self.carried = [f"%carried{k}" for k in range(chance.randint(0, 3))]
        self.values = ["%x", *self.carried]
        self.ops = []
        self.index = "%i"
        if self.type != "index":
            self.index = self._add(f"arith.index_cast %i @ : {self.type} to index", ["%i"])[0]
        makers = [self._binary, self._binary, self._load, self._load, self._store, self._store]
        makers += [self._count, self._pair, self._branch, self._inner, self._lookup]
        for _ in range(chance.randint(1, 7)):
            chance.choice(makers)()
        self.yields = [chance.choice(self.values) for _ in self.carried]

    def _add(self, text, uses, count=1, touches=()):
        results = [f"%v{len(self.ops)}{letter}" for letter in "ab"[:count]]
        prefix = f"{', '.join(results)} = " if results else ""
        self.ops.append(Op(prefix + text, uses, results, list(touches)))
        return results

    def _pick(self, count):
        return [self.random.choice(self.values[-5:]) for _ in range(count)]

    def _binary(self):
        a, b = self._pick(2)
        self.values += self._add(f"arith.{self.random.choice(BINARY)} {a}, {b} @ : i32", [a, b])

    def _pair(self):
        a, b = self._pick(2)
        self.values += self._add(f"arith.mului_extended {a}, {b} @ : i32", [a, b], 2)

    def _count(self):
        self.values += self._add(f"arith.index_cast {self.index} @ : index to i32", [self.index])

    def _address(self, writes):
        """The dialect, the subscripted memref, the values that it uses, and what it touches."""
        memref = self.random.choice(["%a", "%a", "%b"])
        scale, offset = self.random.choice([0, 1, 1, 1, 2]), self.random.randint(0, 3)
        touch = Touch(memref, writes, lambda i: [scale * i + offset])
        dialect = self.random.choice(["affine", "memref"]) if self.is_affine else "memref"
        if dialect == "affine" and self.random.random() < 0.6:
            return dialect, f"{memref}[%i * {scale} + {offset}]", [], touch
        if dialect == "memref" and scale == 1:
            text = f"arith.addi {self.index}, %c{offset} @ : index"
        else:
            text = f"affine.apply affine_map<(d0) -> (d0 * {scale} + {offset})>({self.index}) @"
        (place,) = self._add(text, [self.index])
        return dialect, f"{memref}[{place}]", [place], touch

    def _load(self):
        dialect, element, uses, touch = self._address(writes=False)
        self.values += self._add(f"{dialect}.load {element} @ : {MEMREF}", uses, 1, [touch])

    def _store(self):
        (value,), (dialect, element, uses, touch) = self._pick(1), self._address(writes=True)
        self._add(f"{dialect}.store {value}, {element} @ : {MEMREF}", [value, *uses], 0, [touch])

    def _lookup(self):
        (value,) = self._pick(1)
        if value == "%x":
            return
        (place,) = self._add(f"arith.index_cast {value} @ : i32 to index", [value])
        # The judge cannot tell a value that depends on data from one that only seems to.
        if self._is_data(value):
            touch = Touch("%b", False, None)
            self.values += self._add(f"memref.load %b[{place}] @ : {MEMREF}", [place], 1, [touch])

    def _is_data(self, value):
        return value in self.carried or any(value in op.results and op.touches for op in self.ops)

    def _branch(self):
        a, b, c = self._pick(3)
        dialect, element, uses, touch = self._address(writes=True)
        if self.is_affine and self.random.random() < 0.5:
            head, end = "affine.if affine_set<(d0) : (d0 mod 2 == 0)>(%i) -> i32", "affine.yield"
            places = touch.places
            touch.places = lambda i: places(i) if i % 2 == 0 else []
        else:
            (flag,) = self._add(f"memref.load %flags[{self.index}] @ : memref<32xi1>", [self.index])
            head, end, uses = f"scf.if {flag} -> (i32)", "scf.yield", [*uses, flag]
        text = f"""{head} {{
            {dialect}.store {a}, {element} : {MEMREF}
            {end} {b} : i32
        }} else {{
            {end} {c} : i32
        }} @"""
        self.values += self._add(text, [a, b, c, *uses], 1, [touch])

    def _inner(self):
        """A loop over the next few elements, which may be pipelined itself."""
        (a,) = self._pick(1)
        memref, stages = self.random.choice(["%a", "%b"]), self.random.randint(0, 3)
        first, second, attributes = "", "", "@"
        if stages:
            first, second, attributes = markers(0, 1), markers(stages, 0), "{laksa.pipeline, @@"
        uses, dialect, end = [a, self.index], "affine", "affine.yield"
        head = "affine.for %j = affine_map<(d0) -> (d0)>(%i) to affine_map<(d0) -> (d0 + 2)>(%i)"
        if not self.is_affine:
            uses += self._add(f"arith.addi {self.index}, %c2 @ : index", [self.index])
            head = f"scf.for %j = {self.index} to {uses[-1]} step %c1"
            dialect, end = "memref", "scf.yield"
        text = f"""{head} iter_args(%sum = {a}) -> (i32) {{
            %element = {dialect}.load {memref}[%j] {first} : {MEMREF}
            %next, %high = arith.mului_extended %sum, %element {second} : i32
            {end} %next : i32
        }} {attributes}"""
        self.values += self._add(text, uses, 1, [Touch(memref, False, lambda i: [i, i + 1])])

    # Text and data

    def text(self, schedule):
        """`schedule` lists pairs of a position in the body and a stage."""
        lines = [None] * len(self.ops)
        for order, (position, stage) in enumerate(schedule):
            given = markers(stage, order)
            lines[position] = self.ops[position].text.replace("@@", given[1:]).replace("@", given)
        count = len(self.carried)
        types, results = ", ".join(["i32"] * count), ", ".join(f"%r{k}" for k in range(count))
        bounds = {name: getattr(self, name) for name in ("lb", "ub", "step")}
        late = "".join(f", %{name}: {self.type}" for name in self.given_late)
        early = [
            f"%{name} = arith.constant {number} : {self.type}"
            for name, number in bounds.items()
            if name not in self.given_late
        ]
        early += [f"%c{k} = arith.constant {k} : index" for k in range(4)]
        early += [f"%first{k} = arith.constant {k + 5} : i32" for k in range(count)]
        if self.is_affine:
            lb, ub = (f"%{x}" if x in self.given_late else bounds[x] for x in ("lb", "ub"))
            head, end = f"affine.for %i = {lb} to {ub} step {self.step}", "affine.yield"
        else:
            head, end = "scf.for %i = %lb to %ub step %step", "scf.yield"
        if count:
            pairs = ", ".join(f"{name} = %first{k}" for k, name in enumerate(self.carried))
            head = f"{results} = {head} iter_args({pairs}) -> ({types})"
            lines.append(f"{end} {', '.join(self.yields)} : {types}")
        return "\n".join(
            [
                f"func.func @f(%a: {MEMREF}, %b: {MEMREF}, %flags: memref<32xi1>, %x: i32{late})",
                f"    -> ({types}) {{",
                *early,
                head + ("" if self.type == "index" else f" : {self.type}") + " {",
                *lines,
                "} {laksa.pipeline}",
                f"return {results} : {types}" if count else "return",
                "}",
            ]
        )

    def inputs(self, roles, frames=8):
        """Where the bounds are arguments, the frames have from 0 to 7 iterations or so."""
        data = np.random.default_rng(0)
        late = {"lb": data.integers(0, 3, frames), "step": data.integers(1, 4, frames)}
        late["ub"] = np.arange(frames) * 12 // frames
        arrays = [data.integers(-9, 40, (frames, SIZE)) for _ in "ab"]
        arrays += [data.integers(0, 2, (frames, SIZE)), data.integers(-9, 9, frames)]
        arrays += [late[name] for name in self.given_late]
        return [array for array, (loaded, _) in zip(arrays, roles, strict=True) if loaded]

    # Schedules

    def schedules(self, changes=25):
        """A legal schedule, and the illegal ones met on a random walk to it."""
        schedule, illegal = [(position, 0) for position in range(len(self.ops))], []
        for _ in range(changes if schedule else 0):
            changed = list(schedule)
            position, stage = changed.pop(at := self.random.randrange(len(changed)))
            if self.random.random() < 0.4:
                changed.insert(self.random.randint(0, len(changed)), (position, stage))
            elif self.random.random() < 0.5:
                changed.insert(at, (position, self.random.randint(0, 4)))
            else:
                changed = [(one, min(4, s + (one >= position))) for one, s in schedule]
            if fault := self.fault(changed):
                illegal.append((changed, fault))
            else:
                schedule = changed
        return schedule, illegal

    def fault(self, schedule):
        """Part of the error that `schedule` deserves, if any."""
        count = len(self.ops)
        cycles = {position: at + count * stage for at, (position, stage) in enumerate(schedule)}
        makers = {result: at for at, op in enumerate(self.ops) for result in op.results}
        for position, op in enumerate(self.ops):
            for value in op.uses:
                distance = 0
                while value in self.carried and distance < 9:
                    value, distance = self.yields[self.carried.index(value)], distance + 1
                if value in makers and cycles[position] + count * distance < cycles[makers[value]]:
                    return "before its operands"
        touches = [(at, touch) for at, op in enumerate(self.ops) for touch in op.touches]
        for (p, one), (q, other) in itertools.permutations(touches, 2):
            if one.memref == other.memref and (one.writes or other.writes):
                for distance in range(q <= p, 6):
                    is_swapped = cycles[q] + count * distance < cycles[p]
                    if is_swapped and self._meet(one, other, distance):
                        return "dependent memory accesses"
        return None

    def _meet(self, one, other, distance):
        def places(touch, i):
            if touch.places is None:
                return set(range(SIZE))
            unclamped = touch.places(i)
            return set(unclamped if self.given_late else np.clip(unclamped, 0, SIZE - 1))

        for step in range(1, 8) if "step" in self.given_late else [self.step]:
            indices = range(self.lb, 14 if self.given_late else self.ub - distance * step, step)
            for i in range(-14, 14) if "lb" in self.given_late else indices:
                if places(one, i) & places(other, i + distance * step):
                    return True
        return False


def markers(stage, order):
    return f"{{laksa.stage = {stage}, laksa.order = {order}}}"
