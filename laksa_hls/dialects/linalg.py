"""The linalg dialect: xDSL's `generic`, and one class for all the named operations."""

from collections.abc import Iterable, Sequence
from typing import Self

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    StringAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, IndexOp, YieldOp
from xdsl.ir import Attribute, Block, Dialect, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from laksa_hls.dialects.composites import SoftmaxOp
from laksa_hls.dialects.linalg_table import NAMED_OPS, Body, Row
from laksa_hls.dialects.syntax import (
    ParseFunction,
    named_subclass,
    parse_arrow_types,
    parse_attribute_of,
    parse_operand_group,
    print_arrow_types,
    print_operand_group,
)
from laksa_hls.dialects.traversal import captured_values, children

ORIGIN = "laksa.origin"
"""The attribute in which a `linalg.generic` holds the name of the operation that it came from."""
LAYER = "laksa.layer"
"""Of an operation or a process: the layer of a model that it is a part of."""

# Properties that the custom syntax spells `name = value`, before or after the operands.
_LEADING_PROPERTIES = ("kind", "indexing_maps")
_TRAILING_PROPERTIES = ("permutation", "dimensions")
_IMPLY_RESULT_TYPES = ("linalg.map", "linalg.reduce", "linalg.transpose", "linalg.broadcast")


def origin_of(op: Operation) -> str:
    """The name under which the user knows `op`."""
    origin = op.attributes.get(ORIGIN)
    return origin.data if isinstance(origin, StringAttr) else op.name


def values_behind(block: Block, roots: Iterable[SSAValue]) -> set[SSAValue]:
    """`roots`, and every value that `block` uses to compute them."""
    needed = set(roots)
    for op in reversed(block.ops):
        if not needed.isdisjoint(op.results):
            needed.update(op.operands)
    return needed


def values_read(op: Operation) -> list[SSAValue]:
    """Its operands and what its body captures, without the operands that a generic ignores."""
    if not isinstance(op, GenericOp):
        return captured_values(op)
    pairs = zip(op.operands, op.body.block.args, strict=True)
    inner = (value for child in children(op) for value in captured_values(child))
    captured = [value for value in inner if not op.is_ancestor(value.owner)]
    return [operand for operand, argument in pairs if argument.first_use] + captured


def generic_op(
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    maps: Sequence[AffineMap],
    body: Block,
    origin: str,
) -> GenericOp:
    """The loops that the last output lacks become reductions."""
    kept = maps[-1].used_dims()
    iterators = [
        IteratorTypeAttr.parallel() if loop in kept else IteratorTypeAttr.reduction()
        for loop in range(maps[-1].num_dims)
    ]
    attributes = [AffineMapAttr(map) for map in maps]
    op = GenericOp(inputs, outputs, Region(body), attributes, iterators, _tensor_types(outputs))
    op.attributes[ORIGIN] = StringAttr(origin)
    return op


def loop_extents(op: GenericOp) -> tuple[int, ...]:
    """The trip count of each loop, outermost first."""
    return op.get_static_loop_ranges()


class NamedOp(Operation):
    """A named operation as the file spells it. Its row in `NAMED_OPS` says what it means.

    It has a region only if the file gave one. The short forms of `map` and `reduce` keep their
    operation's name and attributes in the properties `payload` and `payload_attributes`.
    """

    traits = traits_def()

    @property
    def row(self) -> Row:
        return NAMED_OPS[self.name]

    @property
    def inputs(self) -> Sequence[SSAValue]:
        count = len(self.operands)
        return self.operands[: count // 2 if self.name == "linalg.reduce" else count - 1]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.operands[len(self.inputs) :]

    def verify_(self) -> None:
        if not self.outputs:
            raise VerifyException("expected an output")
        if list(self.result_types) != _tensor_types(self.outputs):
            raise VerifyException("the results must have the types of the tensors in 'outs'")
        if len(self.regions) > 1 or any(len(region.blocks) != 1 for region in self.regions):
            raise VerifyException("expected one region with one block")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        takes_payload = NAMED_OPS[cls.name].body is Body.PAYLOAD
        properties = _parse_payload(parser) if takes_payload else {}
        properties |= _parse_keyword_properties(parser)
        attributes = parser.parse_optional_properties_dict() | parser.parse_optional_attr_dict()
        inputs = parse_operand_group(parser, "ins")
        outputs = parse_operand_group(parser, "outs")
        expected_outputs = len(inputs) if cls.name == "linalg.reduce" else 1
        if len(outputs) != expected_outputs:
            parser.raise_error(f"expected 'outs' with {expected_outputs} operand(s)", start)
        result_types = parse_arrow_types(parser)
        if cls.name in _IMPLY_RESULT_TYPES:
            result_types = _tensor_types(outputs)
        properties |= _parse_keyword_properties(parser)
        attributes |= parser.parse_optional_attr_dict()
        has_region = takes_payload and "payload" not in properties
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=result_types,
            properties=properties,
            attributes=attributes,
            regions=[_parse_payload_region(parser)] if has_region else [],
        )

    @property
    def has_custom_syntax(self) -> bool:
        """False if a region was given in generic form that the custom syntax has no place for."""
        return not self.regions or self.row.body is Body.PAYLOAD

    def print(self, printer: Printer) -> None:
        if isinstance(payload := self.properties.get("payload"), StringAttr):
            payload_attributes = self.properties["payload_attributes"]
            assert isinstance(payload_attributes, DictionaryAttr)
            printer.print_string(f" {{ {payload.data}")
            printer.print_op_attributes(payload_attributes.data)
            printer.print_string(" }")
        for name in _LEADING_PROPERTIES:
            if name in self.properties:
                printer.print_string(f" {name} = ")
                printer.print_attribute(self.properties[name])
        if self.name not in _IMPLY_RESULT_TYPES:
            printer.print_op_attributes(self.attributes)
        print_operand_group(printer, "ins", self.inputs)
        print_operand_group(printer, "outs", self.outputs)
        if self.name not in _IMPLY_RESULT_TYPES:
            print_arrow_types(printer, self.result_types)
            return
        for name in _TRAILING_PROPERTIES:
            if isinstance(values := self.properties.get(name), DenseArrayBase):
                printer.print_string(f" {name} = {list(values.get_values())}")
        printer.print_op_attributes(self.attributes)
        for region in self.regions:
            printer.print_string(" (")
            printer.print_list(region.block.args, printer.print_block_argument)
            printer.print_string(") ")
            printer.print_region(region, print_entry_block_args=False)


def _tensor_types(values: Sequence[SSAValue]) -> list[Attribute]:
    return [value.type for value in values if isinstance(value.type, TensorType)]


def _parse_keyword_properties(parser: Parser) -> dict[str, Attribute]:
    properties: dict[str, Attribute] = {}
    while name := parser.parse_optional_keyword_in({*_LEADING_PROPERTIES, *_TRAILING_PROPERTIES}):
        parser.parse_punctuation("=")
        if name in _LEADING_PROPERTIES:
            properties[name] = parser.parse_attribute()
        else:
            values = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_integer
            )
            properties[name] = DenseArrayBase.from_list(i64, values)
    return properties


def _parse_payload(parser: Parser) -> dict[str, Attribute]:
    """Parses a short form such as `{ arith.addi }`, or nothing."""
    if not parser.parse_optional_punctuation("{"):
        return {}
    name = StringAttr(parser.parse_identifier())
    attributes = DictionaryAttr(parser.parse_optional_attr_dict())
    parser.parse_punctuation("}")
    return {"payload": name, "payload_attributes": attributes}


def _parse_payload_region(parser: Parser) -> Region:
    def parse_argument() -> Parser.Argument:
        argument = parser.parse_argument()
        parser.parse_optional_attr_dict()
        parser.parse_optional_location()
        return argument

    return parser.parse_region(
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
    )


def _parse_generic(parser: Parser) -> GenericOp:
    """Unlike xDSL's parser, reads several results and keeps unknown attributes."""
    start = parser.pos
    attributes = dict(parse_attribute_of(parser, DictionaryAttr, "a dictionary").data)
    properties: dict[str, Attribute] = {
        name: attributes.pop(name)
        for name in ("indexing_maps", "iterator_types", "doc", "library_call")
        if name in attributes
    }
    if isinstance(iterators := properties.get("iterator_types"), ArrayAttr):
        try:
            properties["iterator_types"] = ArrayAttr(
                IteratorTypeAttr(IteratorType(kind.data)) for kind in iterators
            )
        except ValueError:
            parser.raise_error('each iterator type must be "parallel" or "reduction"', start)
    inputs = parse_operand_group(parser, "ins")
    outputs = parse_operand_group(parser, "outs")
    properties["operandSegmentSizes"] = DenseArrayBase.from_list(i32, [len(inputs), len(outputs)])
    if parser.parse_optional_keyword("attrs"):
        parser.parse_punctuation("=")
        attributes |= parser.parse_optional_attr_dict()
    body = parser.parse_region()
    return GenericOp.create(
        operands=[*inputs, *outputs],
        result_types=parse_arrow_types(parser),
        properties=properties,
        attributes=attributes,
        regions=[body],
    )


PARSERS: dict[str, ParseFunction] = {GenericOp.name: _parse_generic}

LINALG = Dialect(
    "linalg",
    [
        GenericOp,
        IndexOp,
        SoftmaxOp,
        YieldOp,
        *(named_subclass(NamedOp, name) for name in NAMED_OPS),
    ],
    [IteratorTypeAttr],
)
