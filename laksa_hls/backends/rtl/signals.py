"""The signals of one process: which holds a value in which stage, and what drives it."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from laksa_hls.backends.rtl.expressions import (
    expression,
    number,
    packed_type,
    scalar_type,
    sized,
)
from laksa_hls.backends.rtl.handshake import Handshake
from laksa_hls.backends.rtl.views import Drive, Item, Registers, Section, Signal
from laksa_hls.backends.segments import Lane, Pick, resolve, segments
from laksa_hls.backends.values import COMPARISONS, Term, ValueNames, shifted_operands
from laksa_hls.dialects import laksa
from laksa_hls.dialects.lanes import Lanes, lanes_of
from laksa_hls.scheduling.loops import Pipeline


@dataclass(eq=False)
class Net:
    name: str
    lanes: Lanes
    packed: bool = False

    def lane(self, index: str) -> str:
        return self.name if self.lanes.width == 1 else f"{self.name}[{index}]"


class Signals:
    def __init__(self, pipeline: Pipeline, names: ValueNames, handshake: Handshake) -> None:
        self._handshake = handshake
        self.state = Section("State")
        self.stages = [Section(f"Stage {stage}") for stage in range(pipeline.stages)]
        self._pipeline, self._names = pipeline, names
        self._nets: dict[tuple[SSAValue, int], Net] = {}
        self._constants: dict[SSAValue, Net] = {}
        self._registers: list[dict[str, Registers]] = [{} for _ in self.stages]
        self._unread: dict[Net, set[int]] = {}

    @property
    def unused(self) -> list[str]:
        """Lint tracks an unpacked array as a whole, and anything else bit by bit."""
        return [
            net.name if net.packed else net.lane("0")
            for net, lanes in self._unread.items()
            if (lanes if net.packed else len(lanes) == net.lanes.width)
        ]

    def track(self, net: Net) -> Net:
        self._unread[net] = set(range(net.lanes.width))
        return net

    def declare(
        self,
        section: Section,
        name: str,
        lanes: Lanes,
        *,
        packed: bool = False,
        clocked: bool = False,
        is_product: bool = False,
    ) -> Net:
        if packed:
            section.items.append(Signal(packed_type(lanes), name))
        else:
            section.items.append(
                Signal(scalar_type(lanes), name, lanes.width, clocked, is_product=is_product)
            )
        return Net(name, lanes, packed)

    def name(self, value: SSAValue, stage: int) -> str:
        """For the signal from which `stage` reads `value`."""
        return self._names.namer.claim(f"s{stage}_{self._names[value]}")

    def bind(self, value: SSAValue, stage: int, net: Net) -> None:
        self._nets[value, stage] = net

    def compute(self, op: laksa.ComputeOp, *, registered: bool) -> None:
        """If `registered`, the result goes straight into the next stage's register."""
        stage, (values, shifts) = self._pipeline.cycles[op], zip(*shifted_operands(op), strict=True)
        name = self.name(op.result, stage + registered)
        section, lanes, is_product = self.stages[stage], lanes_of(op.result), op.kind.data == "mul"
        net = self.declare(section, name, lanes, clocked=registered, is_product=is_product)
        operands = [self.lanes(value, stage) for value in values]
        enable = self._enable(stage) if registered else None
        self.drive(net, op.kind.data, operands, stage, enable, shifts)
        self.bind(op.result, stage + registered, self.track(net))

    def carry(self, op: Operation, stage: int) -> None:
        """Keeps the result of `op` from `stage` to the next, unless it is there already."""
        value = op.results[0]
        if (value, stage + 1) not in self._nets:
            name = self.name(value, stage + 1)
            net = self.declare(self.stages[stage], name, lanes_of(value), clocked=True)
            self.drive(net, "cast", [self.lanes(value, stage)], stage, self._enable(stage))
            self.bind(value, stage + 1, self.track(net))

    def unpack(self, value: SSAValue, stage: int) -> None:
        """Gives the lanes of a token or word their sign, which a packed array cannot hold."""
        net = self.declare(self.stages[stage], self.name(value, stage), lanes_of(value))
        self.drive(net, "cast", [self.lanes(value, stage)], stage)
        self.bind(value, stage, self.track(net))

    def close(self, stage: int) -> None:
        self.stages[stage].items += self._registers[stage].values()

    def _enable(self, stage: int) -> str:
        return self._handshake.advance(stage) if stage < self._pipeline.issue else ""

    def lanes(self, value: SSAValue, stage: int) -> list[Lane]:
        return resolve(value, lambda shuffle: self._pipeline.cycles[shuffle] == stage)

    def drive(
        self,
        net: Net,
        kind: str,
        operands: Sequence[list[Lane]],
        stage: int,
        enable: str | None = None,
        shifts: Sequence[int] = (),
    ) -> None:
        """With an `enable`, even an empty one, `net` is a register."""
        bits = None if kind in COMPARISONS else net.lanes.bits
        items: list[Item] = self.stages[stage].items
        for length, index, picks in segments(net.lanes.width, operands):
            terms = [self.term(pick, stage, bits) for pick in picks]
            for position, shift in enumerate(shifts):
                terms[position] = terms[position]._replace(shift=shift)
            value = expression(kind, terms, net.lanes)
            label = self.label(net.name, length)
            last = items[-1] if items else None
            if isinstance(last, Signal) and last.name == net.lane(index) and enable is None:
                last.value = value
            elif length == 1 and enable is not None:
                block = self._registers[stage].setdefault(enable, Registers(enable))
                block.assignments.append((net.lane(index), value))
            else:
                items.append(
                    Drive(net.lane(index), value, length, label, enable is not None, enable or "")
                )

    def label(self, name: str, length: int) -> str:
        return self._names.namer.claim(f"g_{name}") if length > 1 else ""

    def word(self, name: str, lanes: list[Lane], bits: int, stage: int) -> str:
        """`lanes` side by side, each in `bits` bits."""
        if len(lanes) == 1:
            return sized(self.term(Pick.of(lanes[0]), stage, bits), bits)
        name, word = self._names.namer.claim(name), Lanes(len(lanes), bits, signed=False)
        self.drive(
            self.declare(self.stages[stage], name, word, packed=True), "cast", [lanes], stage
        )
        return name

    def term(self, pick: Pick, stage: int, bits: int | None = None) -> Term:
        """`bits` is how many of its bits the user reads, if not all."""
        if (literal := pick.literal) is not None:
            lanes = Lanes.holding(literal, literal)
            return Term(
                str(literal) if literal < 1 << 31 else number(literal, lanes.bits), lanes, literal
            )
        constant = pick.source.owner
        is_table = isinstance(constant, laksa.ConstantOp)
        net = self._constant(pick.source) if is_table else self._nets[pick.source, stage]
        lanes = lanes_of(pick.source)._replace(width=1)
        if bits is None or lanes.bits <= bits or not (net.packed or net.lanes.width == 1):
            self._unread[net].difference_update(pick.lanes)
        text = net.lane(pick.subscript)
        return Term(f"$signed({text})" if net.packed and lanes.signed else text, lanes)

    def _constant(self, value: SSAValue) -> Net:
        if value not in self._constants:
            assert isinstance(value.owner, laksa.ConstantOp)
            lanes = lanes_of(value)
            numbers = [number(int(lane), lanes.bits) for lane in value.owner.values[::-1]]
            listed = "{" + ", ".join(numbers) + "}"
            self.state.items.append(Signal(packed_type(lanes), self._names[value], value=listed))
            self._constants[value] = self.track(Net(self._names[value], lanes, packed=True))
        return self._constants[value]
