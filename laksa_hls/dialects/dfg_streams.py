"""Pulls and pushes: the operations that move tokens through a process's ports."""

import math
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import IndexType, MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from laksa_hls.dialects.builtin import shape_of
from laksa_hls.dialects.dfg_types import InputType, OutputType, PortType, parse_port_type, port_type


class TransferOp(IRDLOperation):
    """A pull or a push. With `indices` it moves one lane of a shaped port, else a whole token."""

    CONTAINER: ClassVar[type[TensorType] | type[MemRefType] | None] = None

    @classmethod
    def value_type(cls, port: PortType) -> Attribute:
        """The type of what this kind of operation moves through `port`."""
        return cls.CONTAINER(port.element, port.shape) if cls.CONTAINER else port.element

    def _verify_transfer(
        self, port: SSAValue, indices: Sequence[SSAValue], value: SSAValue
    ) -> None:
        kind = port_type(port)
        expected = self.value_type(kind)
        if value.type != expected:
            raise VerifyException(f"{self.name} on {kind} moves {expected}, not {value.type}")
        rank = len(kind.shape) if expected == kind.element else 0
        if len(indices) != rank:
            raise VerifyException(f"{self.name} on {kind} takes {rank} indices, not {len(indices)}")

    def _print_port(self, printer: Printer, port: SSAValue, indices: Sequence[SSAValue]) -> None:
        printer.print_ssa_value(port)
        if indices:
            with printer.in_square_brackets():
                printer.print_list(indices, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {port.type}")

    @staticmethod
    def _parse_port(
        parser: Parser, kind: type[PortType]
    ) -> tuple[SSAValue, Sequence[SSAValue], dict[str, Attribute]]:
        port = parser.parse_unresolved_operand()
        indices = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        resolved = parser.resolve_operand(port, parse_port_type(parser, kind))
        return resolved, indices or [], attributes


class AnyPullOp(TransferOp):
    port = operand_def(OutputType)
    indices = var_operand_def(IndexType)
    result = result_def()

    def __init__(self, port: SSAValue, indices: Sequence[SSAValue] = ()) -> None:
        super().__init__(operands=[port, indices], result_types=[self.value_type(port_type(port))])

    def verify_(self) -> None:
        self._verify_transfer(self.port, self.indices, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        port, indices, attributes = cls._parse_port(parser, OutputType)
        op = cls(port, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self._print_port(printer, self.port, self.indices)


class AnyPushOp(TransferOp):
    value = operand_def()
    port = operand_def(InputType)
    indices = var_operand_def(IndexType)

    def __init__(self, value: SSAValue, port: SSAValue, indices: Sequence[SSAValue] = ()) -> None:
        super().__init__(operands=[value, port, indices])

    def verify_(self) -> None:
        self._verify_transfer(self.port, self.indices, self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_keyword("to")
        port, indices, attributes = cls._parse_port(parser, InputType)
        op = cls(parser.resolve_operand(value, cls.value_type(port_type(port))), port, indices)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.value)
        printer.print_string(" to ")
        self._print_port(printer, self.port, self.indices)


@irdl_op_definition
class PullOp(AnyPullOp):
    name = "dfg.pull"


@irdl_op_definition
class PushOp(AnyPushOp):
    name = "dfg.push"


@irdl_op_definition
class PullAsTensorOp(AnyPullOp):
    name = "dfg.pull_as_tensor"
    CONTAINER: ClassVar = TensorType


@irdl_op_definition
class PushTensorOp(AnyPushOp):
    name = "dfg.push_tensor"
    CONTAINER: ClassVar = TensorType


@irdl_op_definition
class PullAsMemRefOp(AnyPullOp):
    name = "dfg.pull_as_memref"
    CONTAINER: ClassVar = MemRefType


@irdl_op_definition
class PushMemRefOp(AnyPushOp):
    name = "dfg.push_memref"
    CONTAINER: ClassVar = MemRefType


@irdl_op_definition
class PullFrameOp(AnyPullOp):
    """Takes as many tokens as fill a tensor, which is for planned operations to stream through."""

    name = "dfg.pull_frame"

    @classmethod
    def of(cls, port: SSAValue, type: Attribute) -> Self:
        return cls.build(operands=[port, []], result_types=[type])

    def verify_(self) -> None:
        _verify_frame(self.port, self.indices, self.result)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        port, _, attributes = cls._parse_port(parser, OutputType)
        parser.parse_punctuation("->")
        op = cls.of(port, parser.parse_type())
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        super().print(printer)
        printer.print_string(f" -> {self.result.type}")


@irdl_op_definition
class PushFrameOp(AnyPushOp):
    name = "dfg.push_frame"

    def verify_(self) -> None:
        _verify_frame(self.port, self.indices, self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_operand()
        parser.parse_keyword("to")
        port, indices, attributes = cls._parse_port(parser, InputType)
        op = cls(value, port, indices)
        op.attributes |= attributes
        return op


def _verify_frame(port: SSAValue, indices: Sequence[SSAValue], frame: SSAValue) -> None:
    token, type = port_type(port), frame.type
    fits = isinstance(type, TensorType) and type.element_type == token.element
    if indices or not fits or math.prod(shape_of(type)) % token.lanes:
        raise VerifyException(f"a frame is a tensor of whole tokens of {token}, unlike {type}")


def transfers_of(kind: Attribute) -> tuple[type[AnyPullOp], type[AnyPushOp]]:
    """The operations that move a value of this type as one token."""
    if isinstance(kind, TensorType):
        return PullAsTensorOp, PushTensorOp
    if isinstance(kind, MemRefType):
        return PullAsMemRefOp, PushMemRefOp
    return PullOp, PushOp
