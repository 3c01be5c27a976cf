"""Gives nodes the lines that made them, and the names of the variables that hold them.

Each operation looks at the variables on the stack. A frame that is kept also keeps its variables
when it returns, so the last assignments are seen too, and no trace function is needed.
"""

from collections.abc import Iterator, Mapping
from itertools import takewhile
from types import CodeType, FrameType
from typing import cast

import numpy as np

from laksa_hls.frontend.tracing.calls import Selection
from laksa_hls.frontend.tracing.frames import callers, is_users, location_at
from laksa_hls.frontend.tracing.nodes import Constant, Node
from laksa_hls.frontend.tracing.tensor import Tensor


class Observer:
    def __init__(self, kernel: CodeType, caller: FrameType) -> None:
        """`caller` is the frame that calls the kernel."""
        self._kernel, self._caller = kernel, caller
        self._frames: list[FrameType] = []
        """The user's at the last operation, from the kernel's inwards."""

    def observe(self, node: Node) -> None:
        self.collect_names()
        stack = list(takewhile(lambda frame: frame is not self._caller, callers()))
        frames = list(filter(is_users, reversed(stack)))
        codes = [frame.f_code for frame in frames]
        self._frames = frames[codes.index(self._kernel) :] if self._kernel in codes else frames
        self.collect_names()
        node.operation = _operation(list(takewhile(lambda frame: not is_users(frame), stack)))
        node.origin = f"ops.{node.operation}"
        if frames:
            node.location = location_at(frames[-1].f_code, frames[-1].f_lasti)
        for source in node.sources:
            if isinstance(source.definition, Constant) and source.number is None:
                source.name = source.name or self._constant_name(source.definition.given)

    def collect_names(self) -> None:
        for depth, frame in enumerate(self._frames):
            for name, value in _variables(frame.f_locals):
                is_tensor = type(value) is Tensor or (type(value) is Selection and value.is_packet)
                node = cast(Tensor, value).last_node if is_tensor else None
                if node and node.trace and (node.name is None or depth < node.name_depth):
                    node.name, node.name_depth = name, depth

    def variable_of(self, result: object) -> str | None:
        """The last of the kernel's own variables that holds `result`."""
        variables = _variables(self._frames[0].f_locals if self._frames else {})
        names = [name for name, value in variables if value is result]
        return names[-1] if names else None

    def _constant_name(self, given: object) -> str | None:
        wanted = [given]
        if isinstance(given, np.ndarray) and getattr(given.base, "size", 0) == given.size:
            wanted.append(given.base)
        for frame in self._frames:
            for name, value in (*_variables(frame.f_locals), *_variables(frame.f_globals)):
                entries = _variables(value) if type(value) is dict else ()
                for label, candidate in ((name, value), *entries):
                    if any(candidate is array for array in wanted):
                        return label.lower()
        return None


def _operation(frames: list[FrameType]) -> str:
    """The outermost function of this package that is more than an operator's way in."""
    own = (frame for frame in reversed(frames) if frame.f_globals.get("__package__") == __package__)
    ways_in = Tensor.__module__, Selection.__module__
    functions = (frame for frame in own if frame.f_globals["__name__"] not in ways_in)
    names = (frame.f_code.co_name for frame in functions)
    return next(name for name in names if name.isidentifier()).strip("_")


def _variables(scope: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Without `_`, and what a notebook or a comprehension keeps for itself."""
    for name, value in list(scope.items()):
        if isinstance(name, str) and name.strip("_")[:1].isalpha():
            yield name, value
