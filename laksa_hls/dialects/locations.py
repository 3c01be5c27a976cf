"""Source positions of operations. xDSL's rewriter drops them, so every rewrite copies them."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Operation

from laksa_hls.errors import InputError, Location, Note

OpT = TypeVar("OpT", bound=Operation)


def location_of(op: Operation) -> Location | None:
    """Where `op`, or failing that the nearest operation around it, stands in the user's file."""
    current: Operation | None = op
    while current is not None:
        if isinstance(place := current.location, FileLineColLoc):
            return Location(place.filename.data, place.line.data, place.column.data)
        current = current.parent_op()
    return None


def located(new: OpT, origin: Operation) -> OpT:
    """Gives `origin`'s position to `new`, and to whatever inside it has none."""
    for op in new.walk():
        if not isinstance(op.location, FileLineColLoc):
            op.location = origin.location
    return new


def error_at(
    op: Operation, message: str, *, notes: Sequence[Note] = (), hint: str | None = None
) -> InputError:
    return InputError(message, location_of(op), notes=notes, hint=hint)
