"""How the importers of models say what they cannot compile."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from laksa_hls.errors import InputError, Note


def require(condition: bool | np.bool_ | NDArray[np.bool_], complaint: str) -> None:
    if not np.all(condition):
        raise InputError(complaint)


def checked_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"there is no axis {axis} among {rank}")
    return axis % rank


def raise_any(refusals: Sequence[Note], noun: str, hint: str, count: int = 0) -> None:
    """`count` is that of the nodes, where a note may be about several."""
    if count := count or len(refusals):
        nodes = f"{count} {noun}{'s' * (count > 1)}"
        raise InputError(f"{nodes} of the model cannot be compiled", notes=refusals, hint=hint)
