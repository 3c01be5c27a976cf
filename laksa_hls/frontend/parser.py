"""Reads MLIR text, as upstream prints it, into verified xDSL IR."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import TypeVar, cast

from xdsl.dialects.builtin import (
    FileLineColLoc,
    IntegerType,
    LocationAttr,
    ModuleOp,
    Signedness,
    StringAttr,
    UnitAttr,
    UnknownLoc,
    UnregisteredAttr,
)
from xdsl.ir import Attribute, BlockArgument, Dialect, Operation, SSAValue, TypeAttribute
from xdsl.parser import Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRTokenKind

from laksa_hls.dialects import affine, arith, linalg, memref, releases, tensor
from laksa_hls.dialects.context import make_context
from laksa_hls.dialects.literals import LiteralParser
from laksa_hls.dialects.locations import location_attribute
from laksa_hls.dialects.syntax import AttributeT
from laksa_hls.dialects.verification import describe, verify
from laksa_hls.errors import InputError, LaksaError, Location, Note
from laksa_hls.files import read_file
from laksa_hls.frontend.composites import expand_composites
from laksa_hls.frontend.sizes import check_expansion, check_terms, is_node
from laksa_hls.limits import MAX_LINES, MAX_NESTING, MAX_NODES, MAX_OPERATIONS, past_limit

_T = TypeVar("_T")

_PARSERS = affine.PARSERS | arith.PARSERS | linalg.PARSERS | memref.PARSERS | tensor.PARSERS
_PARSERS |= releases.PARSERS

_HINTS = {
    "tosa": "lower TOSA to linalg with mlir-opt first",
    "torch": "export with torch-mlir's output type 'linalg-on-tensors'",
}

_METADATA = re.compile(r"^[ \t]*+(\{-#)", re.MULTILINE)
_BINDING = re.compile(r"%[\w$.:-]++ *+= *+[\"a-z]")
_MOST_NOTES = 20
_STORAGE = re.compile(r"\s*([iu])(\d\d?)\b")
_OPERATION_NAME = re.compile(r'^[ \t]*+(?:%[^=\n]*+= *+)?"?(\w++\.[\w.]++)(?! *=)', re.MULTILINE)


def parse_file(path: Path) -> ModuleOp:
    text = TextIOWrapper(BytesIO(read_file(path)), encoding="utf-8", errors="replace").read()
    return parse_text(text, str(path))


def parse_text(text: str, name: str = "<text>") -> ModuleOp:
    """Each operation's location is its place in `text`, whatever its `loc(...)` says.

    Composite operations, and TOSA, come back as the plain ones that they stand for.
    """
    if "\0" in text:
        raise InputError(
            "this is not MLIR text in UTF-8",
            Location(name),
            hint="mlir-opt prints MLIR bytecode as text",
        )
    if (lines := text.count("\n")) > MAX_LINES:
        raise past_limit(lines, MAX_LINES, "the file has {} lines", Location(name))
    module = _Parser(text.removeprefix("\ufeff"), name).parse_file()
    check_expansion(module)  # first, as verifying a call searches the whole module
    verify(module)
    if has_tosa := any(op.dialect_name() == "tosa" for op in module.walk()):
        from laksa_hls.frontend.tosa.importer import translate_tosa

        translate_tosa(module)
    if expand_composites(module) or has_tosa:
        verify(module)
    return module


def _tosa_dialect() -> Dialect:
    """It brings the tracer with it, which is slow to import."""
    from laksa_hls.frontend.tosa.operators import TOSA

    return TOSA


class _Lexer(MLIRLexer):
    # xDSL's pattern takes exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"')


class _Parser(LiteralParser):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(make_context(), "", name)
        self.ctx.register_dialect("tosa", _tosa_dialect)
        self._source = Input(text, name)
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
        self._operations = self._nodes = 0
        self.resources = {}

    def parse_file(self) -> ModuleOp:
        try:
            self._resume_from(ParserState(_Lexer(self._source)))
            if self._current_token.kind == MLIRTokenKind.EOF:
                raise InputError("the file holds no operations", self._location(0))
            # Parsing so many takes a minute, and counting those with results a moment.
            for surplus in islice(_BINDING.finditer(self._source.content), MAX_OPERATIONS, None):
                raise self._too_many("operations", MAX_OPERATIONS, surplus.start())
            with self._blaming(0):
                self._read_resources()
                module = self.parse_module()
        except ParseError as error:
            raise InputError(self._explain(error), self._location(error.span.start)) from error
        # Implicit operations, such as terminators, stand where their parents do.
        for op in module.walk():
            if not isinstance(op.location, FileLineColLoc):
                parent = op.parent_op()
                op.location = parent.location if parent else location_attribute(self._location(0))
        return module

    # Positions and errors

    def _location(self, position: int) -> Location:
        line = bisect_right(self._line_starts, position)
        return Location(self._source.name, line, position - self._line_starts[line - 1] + 1)

    def _explain(self, error: ParseError) -> str:
        if error.span.start >= self._source.len:
            return "the file ends too early"
        if unsupported := re.match(r"Operation (\S+) does not have a custom format", error.msg):
            return f"'{unsupported[1]}' is not supported"
        if error.msg == "Could not parse entire input!":
            return f"expected an operation, not '{error.span.text}'"
        return re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), error.msg).rstrip(".!")

    @contextmanager
    def _blaming(self, position: int) -> Iterator[None]:
        """Gives a position to the errors that xDSL raises without one."""
        try:
            yield
        except (ParseError, LaksaError):
            raise
        except RecursionError:
            self.raise_error("this is nested too deeply", position)
        except Exception as error:
            self.raise_error(describe(error), position)

    def _unknown_operation(self, name: str, position: int) -> InputError:
        """Parsing cannot go on without the syntax, so other such names are found by a search."""
        others: dict[str, Note] = {}
        for match in _OPERATION_NAME.finditer(self._source.content, position):
            if match[1] != name and self.ctx.get_optional_op(match[1]) is None:
                note = Note(f"'{match[1]}' is not supported either", self._location(match.start(1)))
                others.setdefault(match[1], note)
        return InputError(
            f"unknown or unsupported operation '{name}'",
            self._location(position),
            notes=list(others.values())[:_MOST_NOTES],
            hint=_HINTS.get(name.partition(".")[0]),
        )

    def _count(self, op: Operation, position: int) -> None:
        self._operations += 1
        self._nodes += is_node(op)
        if self._operations > MAX_OPERATIONS:
            raise self._too_many("operations", MAX_OPERATIONS, position)
        if self._nodes > MAX_NODES:
            raise self._too_many("nodes", MAX_NODES, position)

    def _too_many(self, things: str, limit: int, position: int) -> InputError:
        message = f"the file has too many {things}; the limit is {limit:,}"
        return InputError(message, self._location(position))

    # Operations and values

    def parse_operation(self) -> Operation:
        bindings = self._parse_op_result_list()
        start = self.pos
        is_generic = self._current_token.kind == MLIRTokenKind.STRING_LIT
        name = self.parse_identifier_or_str_literal()
        dialects = self._parser_state.dialect_stack
        op_class = self.ctx.get_optional_op(name, dialect_stack=dialects)
        if op_class is None:
            raise self._unknown_operation(name, start)

        if (depth := len(dialects) - 1) > MAX_NESTING:
            raise past_limit(depth, MAX_NESTING, "this is nested {} deep", self._location(start))

        dialects.append(op_class.dialect_name())
        with self._blaming(start):
            if is_generic:
                op = self._parse_generic_operation(op_class)
                releases.update_generic_form(op)
            else:
                op = _PARSERS.get(op_class.name, op_class.parse)(self)
                self.parse_optional_location()
        dialects.pop()

        op = arith.admit_shaped_operands(op)
        op.location = location_attribute(self._location(start))
        check_terms(op)
        self._count(op, start)
        self._bind_results(op, bindings, start)
        return op

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _T], context_msg: str = ""
    ) -> list[_T]:
        """xDSL's `scf` wants parentheses round a lone result type, and round no arguments."""
        is_bare = delimiter == self.Delimiter.PAREN and self._current_token.text != "("
        if is_bare and self._source.content[: self.pos].rstrip().endswith("->"):
            return [parse()]
        if is_bare and self._source.content[: self.pos].rstrip().endswith("scf.while"):
            return []
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def _bind_results(
        self, op: Operation, bindings: Sequence[tuple[Span, int]], position: int
    ) -> None:
        bound = sum(count for _, count in bindings)
        if bindings and bound != len(op.results):
            self.raise_error(f"'{op.name}' has {len(op.results)} results, not {bound}", position)
        results = list(op.results)
        for name, count in bindings:
            self._register_ssa_definition(name.text[1:], results[:count], name)
            del results[:count]

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        super()._register_ssa_definition(name, values, span)
        for value in values:
            if isinstance(value, BlockArgument) and value.name_hint is not None:
                # Arguments name ports. xDSL strips one numeric suffix, so give it a spare.
                value.name_hint = f"{name}_0"

    def resolve_operand(self, operand: UnresolvedOperand, type: AttributeT) -> SSAValue[AttributeT]:
        # xDSL would wait for a later definition, and never checks dominance.
        if operand.operand_name not in self.ssa_values:
            self.raise_error(f"{operand.span.text} is not defined here", operand.span)
        return super().resolve_operand(operand, type)

    # Attributes

    def parse_optional_location(self) -> LocationAttr | None:
        """Skips a location, which may use aliases that are defined only later."""
        if not self.parse_optional_keyword("loc"):
            return None
        self.parse_punctuation("(")
        depth = 1
        while depth:
            token = self._consume_token()
            if token.kind == MLIRTokenKind.EOF:
                self.raise_error("expected ')'")
            depth += (token.kind == MLIRTokenKind.L_PAREN) - (token.kind == MLIRTokenKind.R_PAREN)
        return UnknownLoc()

    def _parse_alias_def(self) -> None:
        with self._blaming(self.pos):
            super()._parse_alias_def()  # type: ignore[no-untyped-call]

    def parse_optional_str_literal(self) -> str | None:
        """Printers escape all that is not ASCII, and xDSL would take such a name for bytes."""
        if self._current_token.kind == MLIRTokenKind.BYTES_LIT:
            return self.parse_bytes_literal().decode(errors="replace")
        return super().parse_optional_str_literal()

    def parse_optional_attribute(self) -> Attribute | None:
        """Also reads the forms that only foreign attributes take."""
        token = self._current_token
        if self.parse_optional_keyword("distinct"):
            with self.in_square_brackets():
                self.parse_integer()
            with self.in_angle_brackets():
                return self.parse_optional_attribute() or UnitAttr()
        if token.kind == MLIRTokenKind.HASH_IDENT and self._opens_opaque_body(token.span):
            self._consume_token()
            name = f"{token.text[1:]}."
            attribute: Attribute | None = UnregisteredAttr.with_name_and_type(name, False)(
                name, False, True, self._parse_dialect_symbol_body()
            )
        else:
            attribute = super().parse_optional_attribute()
        is_foreign = isinstance(attribute, StringAttr | UnregisteredAttr)
        if is_foreign and not isinstance(attribute, TypeAttribute):
            self._skip_attribute_type()
        return attribute

    def parse_optional_type(self) -> TypeAttribute | None:
        """A quantized type is read as the integers that store it."""
        type = super().parse_optional_type()
        is_quantized = isinstance(type, UnregisteredAttr) and type.attr_name.data == "quant.uniform"
        if is_quantized and (stored := _STORAGE.match(cast(UnregisteredAttr, type).value.data)):
            sign = Signedness.UNSIGNED if stored[1] == "u" else Signedness.SIGNLESS
            return IntegerType(int(stored[2]), sign)
        return type

    def _opens_opaque_body(self, name: Span) -> bool:
        """Whether this starts `#dialect<anything>`, for a dialect that we do not know."""
        return (
            "." not in name.text
            and self._source.content.startswith("<", name.end)
            and name.text[1:] not in self.ctx.registered_dialect_names
        )

    def _skip_attribute_type(self) -> None:
        """Skips the type in `{name = "text" : type}`, but not a colon of an operation's syntax."""
        start = self.pos
        if self.parse_optional_punctuation(":"):
            is_type = self.parse_optional_type() is not None
            if not is_type or self._current_token.text not in (",", "}", "]"):
                self._resume_from(start)

    # The dictionary at the end of a file

    def _read_resources(self) -> None:
        """Reads ahead, so that a resource's data is at hand wherever it is used."""
        if match := _METADATA.search(self._source.content):
            self._resume_from(match.start(1))
            self._parse_file_metadata_dictionary()
            self._resume_from(0)

    def _parse_file_metadata_dictionary(self) -> None:
        self.parse_comma_separated_list(
            self.Delimiter.METADATA_TOKEN, lambda: self._parse_metadata_entry(())
        )

    def _parse_metadata_entry(self, parents: tuple[str, ...]) -> None:
        key = self.parse_identifier_or_str_literal()
        self.parse_punctuation(":")
        if self._current_token.kind == MLIRTokenKind.L_BRACE:
            self.parse_comma_separated_list(
                self.Delimiter.BRACES, lambda: self._parse_metadata_entry((*parents, key))
            )
        elif parents == ("dialect_resources", "builtin"):
            self.resources[key] = self.parse_str_literal()
        else:
            self._consume_token()
