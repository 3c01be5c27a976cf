"""What the importers of models share to make an image larger or smaller."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from laksa_hls.frontend.tracing.tensor import Tensor
from laksa_hls.frontend.tracing.windows import Window
from laksa_hls.quantizers import Array


def picked(x: Any, axis: int, sources: Array) -> Any:
    """`take` for a tensor or an array, which needs no table where it only repeats."""
    repeats = max(1, len(sources) // x.shape[axis])
    if np.array_equal(sources, np.repeat(np.arange(x.shape[axis]), repeats)):
        return np.repeat(x, repeats, axis)
    return np.take(x, sources, axis)


def weighed(x: Tensor, axis: int, weights: Array) -> Tensor:
    product: Tensor = x * weights.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return product


def blended(x: Tensor, axis: int, below: Array, above: Array, shares: Array, one: int) -> Tensor:
    """At each place along `axis`, `shares` of the element `above` and the rest of that `below`."""
    first, second = (picked(x, axis, sources) for sources in (below, above))
    mixed: Tensor = weighed(first, axis, one - shares) + weighed(second, axis, shares)
    return mixed


class Phases(NamedTuple):
    """A transposed convolution as a plain one that gives all phases of the stride as channels, so
    that no product is by a gap."""

    weights: Array
    """Outputs by phases, then the inputs of a group, then taps."""
    widths: list[tuple[int, int]]
    """What to pad each spatial axis with."""
    kept: list[slice]
    """The part of each spatial axis that is wanted, once the phases are woven into it."""

    @staticmethod
    def of(
        given: Array, groups: int, window: Window, sizes: Sequence[int], starts: Array, stops: Array
    ) -> "Phases":
        """`given` has inputs, the outputs of a group, and taps. `sizes` are the operand's, and
        `starts` and `stops` count from where its first element's first tap lands."""
        rank, strides = len(sizes), np.array(window.strides)
        taps = -(-np.array(window.reaches) // strides)
        spread = np.zeros((*given.shape[:2], *(taps * strides)), given.dtype)
        spread[:, :, *map(slice, [0] * rank, window.reaches, window.dilations)] = given
        # (group, input, output, tap, phase, ...) to (group, output, phases, input, taps)
        split = spread.reshape(groups, -1, given.shape[1], *np.stack([taps, strides], 1).flat)
        split = split.transpose(0, 2, *range(4, 3 + 2 * rank, 2), 1, *range(3, 3 + 2 * rank, 2))
        weights = np.flip(split.reshape(-1, len(given) // groups, *taps), tuple(range(2, 2 + rank)))

        first, last = np.minimum(starts // strides, taps - 1), (stops - 1) // strides
        ahead, behind = taps - 1 - first, np.maximum(last + 1 - sizes, 0)
        kept = map(slice, *(np.stack([starts, stops]) - first * strides).tolist())
        return Phases(weights, list(zip(ahead.tolist(), behind.tolist(), strict=True)), list(kept))
