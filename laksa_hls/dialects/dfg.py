"""The dfg dialect: processes, the channels between them, and the graphs that they form."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FlatSymbolRefAttrConstr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Block, BlockArgument, Dialect, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    lazy_traits_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.rewriter import Rewriter
from xdsl.traits import (
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    NoTerminator,
    SingleBlockImplicitTerminator,
    SymbolOpInterface,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from laksa_hls.dialects.dfg_streams import AnyPullOp as AnyPullOp
from laksa_hls.dialects.dfg_streams import AnyPushOp as AnyPushOp
from laksa_hls.dialects.dfg_streams import PullAsMemRefOp as PullAsMemRefOp
from laksa_hls.dialects.dfg_streams import PullAsTensorOp as PullAsTensorOp
from laksa_hls.dialects.dfg_streams import PullFrameOp as PullFrameOp
from laksa_hls.dialects.dfg_streams import PullOp as PullOp
from laksa_hls.dialects.dfg_streams import PushFrameOp as PushFrameOp
from laksa_hls.dialects.dfg_streams import PushMemRefOp as PushMemRefOp
from laksa_hls.dialects.dfg_streams import PushOp as PushOp
from laksa_hls.dialects.dfg_streams import PushTensorOp as PushTensorOp
from laksa_hls.dialects.dfg_streams import transfers_of as transfers_of
from laksa_hls.dialects.dfg_types import ElementType, parse_port_type, parse_token
from laksa_hls.dialects.dfg_types import InputType as InputType
from laksa_hls.dialects.dfg_types import OutputType as OutputType
from laksa_hls.dialects.dfg_types import PortType as PortType
from laksa_hls.dialects.dfg_types import port_type as port_type
from laksa_hls.dialects.syntax import (
    parse_argument,
    parse_attributes,
    parse_list,
    print_body,
    print_list,
)

# xDSL drops a numeric suffix from a value's name. Ports that need one keep it in this attribute.
_PORT_NAMES = "port_names"
_FRAME_SHAPE = "laksa.frame_of_port_{}"
_INITIAL_TOKENS = "laksa.first_tokens_of_port_{}"
IN_A_CYCLE = "laksa.in_a_cycle"
"""Marks a process whose pushes may come back to it."""


class DefinitionOp(IRDLOperation):
    """A named process, operator or graph. Its block's arguments are its inputs, then outputs."""

    sym_name = prop_def(StringAttr)
    function_type = prop_def(FunctionType)
    body = region_def("single_block")

    def __init__(
        self,
        name: str,
        inputs: Sequence[Attribute],
        outputs: Sequence[Attribute],
        body: Region | None = None,
    ) -> None:
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "function_type": FunctionType.from_lists(inputs, outputs),
            },
            regions=[Region(Block(arg_types=[*inputs, *outputs])) if body is None else body],
        )

    @property
    def symbol(self) -> str:
        return self.sym_name.data

    @property
    def input_ports(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[: len(self.function_type.inputs)]

    @property
    def output_ports(self) -> tuple[BlockArgument, ...]:
        return self.body.block.args[len(self.function_type.inputs) :]

    @property
    def port_names(self) -> list[str]:
        """A different name for each port, inputs first, as the source spells it if it does."""
        if isinstance(spelled := self.attributes.get(_PORT_NAMES), ArrayAttr):
            names = [name.data for name in spelled if isinstance(name, StringAttr)]
            if len(set(names)) == len(self.body.block.args):
                return names
        hints = [port.name_hint or f"in{i}" for i, port in enumerate(self.input_ports)]
        hints += [port.name_hint or f"out{i}" for i, port in enumerate(self.output_ports)]
        names, seen = [], Counter[str]()
        for hint in hints:
            names.append(f"{hint}_{seen[hint]}" if seen[hint] else hint)
            seen[hint] += 1
        return names

    def add_port(self, type: PortType, after: BlockArgument | None = None) -> BlockArgument:
        """By default, after the others of its direction."""
        block, inputs = self.body.block, len(self.input_ports)
        is_input = isinstance(type, OutputType)
        place = after.index + 1 if after else inputs if is_input else len(block.args)
        port, inputs = block.insert_arg(type, place), inputs + is_input
        self.function_type = FunctionType.from_lists(
            block.arg_types[:inputs], block.arg_types[inputs:]
        )
        return port

    def retype_port(self, position: int, type: PortType) -> SSAValue:
        block, count = self.body.block, len(self.input_ports)
        port = Rewriter.replace_value_with_new_type(block.args[position], type)
        self.function_type = FunctionType.from_lists(
            block.arg_types[:count], block.arg_types[count:]
        )
        return port

    def name_ports(self, names: Sequence[str]) -> None:
        self.attributes.pop(_PORT_NAMES, None)
        for port, name in zip(self.body.block.args, names, strict=True):
            port.name_hint = name if SSAValue.is_valid_name(name) else None
        if self.port_names != list(names):
            self.attributes[_PORT_NAMES] = ArrayAttr(StringAttr(name) for name in names)

    def verify_(self) -> None:
        if self.body.block.arg_types != (*self.function_type.inputs, *self.function_type.outputs):
            raise VerifyException(f"the block of @{self.symbol} must take its inputs and outputs")

    def _verify_channel_ends(self) -> None:
        for ports, kind, side in (
            (self.input_ports, OutputType, "input"),
            (self.output_ports, InputType, "output"),
        ):
            for port in ports:
                if not isinstance(port.type, kind):
                    raise VerifyException(
                        f"an {side} of @{self.symbol} must be a !{kind.name}, not {port.type}"
                    )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name().data
        inputs = parse_list(parser, "inputs", lambda: parse_argument(parser))
        outputs = parse_list(parser, "outputs", lambda: parse_argument(parser))
        attributes = parse_attributes(parser)
        body = parser.parse_region([*inputs, *outputs])
        op = cls(name, [port.type for port in inputs], [port.type for port in outputs], body)
        spelled = [port.name.text[1:] for port in (*inputs, *outputs)]
        if all(SSAValue.is_valid_name(name) for name in spelled):
            op.name_ports(spelled)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        print_list(printer, "inputs", self.input_ports, typed=True)
        print_list(printer, "outputs", self.output_ports, typed=True)
        print_body(printer, self)


@irdl_op_definition
class ProcessOp(DefinitionOp):
    """A node that pulls and pushes as its body says."""

    name = "dfg.process"
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), NoTerminator())

    def frame_shape(self, port: BlockArgument) -> tuple[int, ...] | None:
        """The shape of the frames that stream through `port`, where the source has given it."""
        shape = self.attributes.get(_FRAME_SHAPE.format(port.index))
        return tuple(shape.get_values()) if isa(shape, DenseArrayBase[IntegerType]) else None

    def initial_tokens(self, port: SSAValue) -> NDArray[np.int64]:
        """Tokens x lanes: what it pushes ahead of its first firing, once that code has been run."""
        given = self.attributes.get(_INITIAL_TOKENS.format(self.body.block.args.index(port)))
        values = given.get_values() if isa(given, DenseArrayBase[IntegerType]) else ()
        lanes = port_type(port).lanes
        return np.array(values[: len(values) // lanes * lanes], np.int64).reshape(-1, lanes)

    def set_initial_tokens(self, port: SSAValue, elements: Sequence[int]) -> None:
        name = _INITIAL_TOKENS.format(self.body.block.args.index(port))
        self.attributes[name] = DenseArrayBase.from_list(i64, elements)

    def set_frame_shape(self, port: BlockArgument, shape: Sequence[int]) -> None:
        self.attributes[_FRAME_SHAPE.format(port.index)] = DenseArrayBase.from_list(i64, shape)

    def verify_(self) -> None:
        super().verify_()
        self._verify_channel_ends()
        if sum(isinstance(op, LoopOp) for op in self.body.block.ops) > 1:
            raise VerifyException(f"@{self.symbol} has more than one dfg.loop")


@irdl_op_definition
class RegionOp(DefinitionOp):
    """A graph of channels and nodes."""

    name = "dfg.region"
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), NoTerminator())

    def verify_(self) -> None:
        super().verify_()
        self._verify_channel_ends()
        for op in self.body.block.ops:
            if not isinstance(op, ChannelOp | NodeOp):
                raise VerifyException(f"a dfg.region holds channels and nodes, not {op.name}")


@irdl_op_definition
class OutputOp(AbstractYieldOperation[Attribute]):
    name = "dfg.output"
    traits = lazy_traits_def(lambda: (IsTerminator(), HasParent(OperatorOp)))

    def verify_(self) -> None:
        operator = self.parent_op()
        if isinstance(operator, OperatorOp):
            expected = operator.function_type.outputs.data
            if self.arguments.types != expected:
                raise VerifyException(
                    f"@{operator.symbol} outputs ({_listed(expected)}), "
                    f"but this gives ({_listed(self.arguments.types)})"
                )


@irdl_op_definition
class OperatorOp(DefinitionOp):
    """A node that takes one token from each input and gives one to each output."""

    name = "dfg.operator"
    traits = traits_def(
        IsolatedFromAbove(), SymbolOpInterface(), SingleBlockImplicitTerminator(OutputOp)
    )


class ConnectedOp(IRDLOperation):
    """An operation that lists the channel ends which it reads and writes."""

    inputs = var_operand_def(OutputType)
    outputs = var_operand_def(InputType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)


@irdl_op_definition
class LoopOp(ConnectedOp):
    """The part of a process that repeats. One pass through it is a firing."""

    name = "dfg.loop"
    body = region_def("single_block")
    traits = traits_def(HasParent(ProcessOp), NoTerminator())

    def __init__(
        self, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], body: Region | None = None
    ) -> None:
        super().__init__(
            operands=[inputs, outputs], regions=[Region(Block()) if body is None else body]
        )

    def verify_(self) -> None:
        if self.body.block.args:
            raise VerifyException("the block of a dfg.loop takes no arguments")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def port(kind: type[PortType]) -> SSAValue:
            operand = parser.parse_unresolved_operand()
            parser.parse_punctuation(":")
            return parser.resolve_operand(operand, parse_port_type(parser, kind))

        inputs = parse_list(parser, "inputs", lambda: port(OutputType))
        outputs = parse_list(parser, "outputs", lambda: port(InputType))
        if parser.parse_optional_keyword("iter_args"):
            parser.raise_error("a dfg.loop cannot keep state between firings")
        attributes = parse_attributes(parser)
        op = cls(inputs, outputs, parser.parse_region(()))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        print_list(printer, "inputs", self.inputs, typed=True)
        print_list(printer, "outputs", self.outputs, typed=True)
        print_body(printer, self)


@irdl_op_definition
class ChannelOp(IRDLOperation):
    """A FIFO. The compiler sizes one that has no depth."""

    name = "dfg.channel"
    capacity = opt_prop_def(IntegerAttr, prop_name="depth")
    write_end = result_def(InputType)
    read_end = result_def(OutputType)
    traits = traits_def(HasParent(RegionOp))

    def __init__(self, shape: Sequence[int], element: ElementType, depth: int | None = None):
        super().__init__(result_types=[InputType(shape, element), OutputType(shape, element)])
        self.depth = depth

    @property
    def depth(self) -> int | None:
        return None if self.capacity is None else self.capacity.value.data

    @depth.setter
    def depth(self, depth: int | None) -> None:
        self.capacity = None if depth is None else IntegerAttr(depth, i64)

    def verify_(self) -> None:
        if self.write_end.type.token != self.read_end.type.token:
            raise VerifyException("both ends of a channel must carry the same token")
        if self.depth is not None and self.depth < 1:
            raise VerifyException("a channel's depth must be at least 1")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            depth = parser.parse_optional_integer(allow_boolean=False, allow_negative=False)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(*parse_token(parser), depth)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string("()" if self.depth is None else f"({self.depth})")
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {self.read_end.type.token}")


class NodeOp(ConnectedOp):
    """A use of a definition in a graph."""

    callee = prop_def(FlatSymbolRefAttrConstr)
    offloaded = opt_prop_def(StringAttr)
    """Where LAKSA would place the node. It changes no result."""

    def __init__(
        self, callee: str, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]
    ) -> None:
        super().__init__(operands=[inputs, outputs], properties={"callee": SymbolRefAttr(callee)})

    @property
    def symbol(self) -> str:
        return self.callee.root_reference.data

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        placement = None
        if parser.parse_optional_keyword("offloaded"):
            parser.parse_punctuation("=")
            placement = StringAttr(parser.parse_identifier())
        callee = parser.parse_symbol_name().data
        inputs = parse_list(parser, "inputs", parser.parse_unresolved_operand)
        outputs = parse_list(parser, "outputs", parser.parse_unresolved_operand)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start = parser.pos
        signature = parser.parse_function_type()
        op = cls(
            callee,
            parser.resolve_operands(inputs, signature.inputs.data, start),
            parser.resolve_operands(outputs, signature.outputs.data, start),
        )
        op.offloaded = placement
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        if self.offloaded is not None:
            printer.print_string(f" offloaded={self.offloaded.data}")
        printer.print_string(" ")
        printer.print_symbol_name(self.symbol)
        print_list(printer, "inputs", self.inputs, typed=False)
        print_list(printer, "outputs", self.outputs, typed=False)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type(self.inputs.types, self.outputs.types)


@irdl_op_definition
class InstantiateOp(NodeOp):
    """An instance of a process or an operator."""

    name = "dfg.instantiate"
    traits = traits_def(HasParent(RegionOp))


@irdl_op_definition
class EmbedOp(NodeOp):
    """An instance of another graph."""

    name = "dfg.embed"
    traits = traits_def(HasParent(RegionOp))


def _listed(types: Iterable[Attribute]) -> str:
    return ", ".join(map(str, types))


DFG = Dialect(
    "dfg",
    [
        ChannelOp,
        EmbedOp,
        InstantiateOp,
        LoopOp,
        OperatorOp,
        OutputOp,
        ProcessOp,
        PullAsMemRefOp,
        PullAsTensorOp,
        PullFrameOp,
        PushFrameOp,
        PullOp,
        PushMemRefOp,
        PushOp,
        PushTensorOp,
        RegionOp,
    ],
    [InputType, OutputType],
)


def far_end(end: SSAValue) -> SSAValue | None:
    """The other end of its channel. A port of the graph has none."""
    if not isinstance(channel := end.owner, ChannelOp):
        return None
    return channel.read_end if end is channel.write_end else channel.write_end
