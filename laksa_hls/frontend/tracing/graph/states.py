"""Where a pass keeps a total, or a scan's state: one for each position on the other axes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import SSAValue

from laksa_hls.errors import InputError
from laksa_hls.frontend.tracing.graph.axes import Axis
from laksa_hls.frontend.tracing.graph.code import Code, named
from laksa_hls.frontend.tracing.graph.elements import type_of
from laksa_hls.frontend.tracing.graph.nest import Nest
from laksa_hls.frontend.tracing.graph.places import Element, Reach
from laksa_hls.frontend.tracing.graph.process import Process


class State(NamedTuple):
    now: SSAValue
    update: Callable[[SSAValue], None]
    final: Callable[[], SSAValue]
    """After the pass, if there is just one."""


def carry(
    nest: Nest,
    axes: Sequence[Axis],
    reach: Reach,
    element: Element,
    initial: Callable[[bool], SSAValue],
    name: str,
    *,
    varies: bool,
) -> State:
    """`initial` is told whether it is asked in a trip, as it must be if it `varies`."""
    own = {at.length for at in element.alongs}
    summed = [axis for axis in axes if axis.length in reach and axis.length not in own]
    inner = [axis for axis in axes[summed[0].length.rank :] if axis.length in own]
    if not inner and not varies:
        level = max((length.rank + 1 for length in own), default=0)
        variable = nest.variable(initial(False), name, level)
        return State(
            variable.now, lambda new: setattr(variable, "next", new), lambda: variable.next
        )
    code, start = nest.trip, initial(True)
    buffer = nest.top.alloc(start.type, [int(axis.trips.most) for axis in inner], f"{name}_line")
    state = _stored(nest, buffer, [axis.index for axis in inner], name)
    has_begun = code.any_of(*(axis.reached(1) for axis in summed))
    return state._replace(now=code.choose(has_begun, state.now, start))


def keep(
    process: Process,
    nest: Nest,
    axes: Sequence[Axis],
    element: Element,
    start: NDArray[Any],
    name: str,
) -> State:
    """One that lasts from frame to frame. `start` has its values after a reset."""
    own = [axes[at.length.rank] for at in element.alongs]
    values = np.broadcast_to(start, element.node.shape)
    values = values.reshape(-1, *values.shape[len(own) :]).T[element.fixed[::-1]]
    if (values != values.flat[0]).any() and own:
        raise InputError(
            "a long row of states that is kept must start from one value", element.node.location
        )
    shape, type = [int(axis.trips.most) for axis in own], type_of(element.node)
    buffer = process.lasting(np.full(shape, values.flat[0]), type, f"{name}_kept")
    return _stored(nest, buffer, [axis.index for axis in own], name)


def _stored(nest: Nest, buffer: SSAValue, indices: Sequence[SSAValue], name: str) -> State:
    code: Code = nest.trip
    now = named(code.load(buffer, indices), name)
    return State(now, lambda new: code.store(new, buffer, indices), lambda: nest.top.load(buffer))
