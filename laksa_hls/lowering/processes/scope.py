"""What the source's values have become in the flat loop, and for how long each stays valid."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.values import Value, number
from laksa_hls.dialects.builtin import bit_width
from laksa_hls.lowering.processes.buffers import element_count
from laksa_hls.lowering.scalars import settle


class _Binding(NamedTuple):
    value: Value
    only_in: Value | None


class Scope:
    """A value is either valid until its operation runs again, or fleeting: valid in one step only.

    Indices, constants and a port's last token are of the first kind, and so is whatever is computed
    from only such values. A fleeting value gets a register when another step asks for it.
    In a loop that varies, no two steps share an iteration, so that register alone has the value.
    """

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._bindings: dict[SSAValue, _Binding] = {}
        self._held: dict[tuple[Value, Value], Value] = {}

    def bind(self, source: SSAValue, value: Value, only_in: Value | None = None) -> None:
        builder = self._builder
        value = builder.splat(settle(builder, value, bit_width(source.type)), element_count(source))
        lasts = only_in is None or number(only_in) == 1 or number(value) is not None
        builder.named(value, source.name_hint)
        self._bindings[source] = _Binding(value, None if lasts else only_in)

    def value(self, source: SSAValue, step: Value | None) -> Value:
        """`source` as it is needed in `step`, or from now on if that is None."""
        value, only_in = self._bindings[source]
        if only_in is not None and only_in is not step:
            value = self._hold(f"{source.name_hint or 'value'}_held", value, only_in)
            if not self._builder.loop.varies:
                self._bindings[source] = _Binding(value, None)
        return value

    def derived(
        self, name: str, derive: Callable[..., Value], sources: Sequence[SSAValue]
    ) -> Value:
        """From now on. If it can, it is computed just once, in the step of its `sources`."""
        bindings = [self._bindings[source] for source in sources]
        steps = {only_in for value, only_in in bindings if number(value) is None}
        if len(steps) != 1 or (step := steps.pop()) is None:
            return derive(*(self.value(source, None) for source in sources))
        value = derive(*(value for value, _ in bindings))
        return self._hold(name, value, step) if number(value) is None else value

    def _hold(self, name: str, value: Value, only_in: Value) -> Value:
        builder = self._builder
        if (value, only_in) not in self._held:
            marks, builder.marks = builder.marks, {}  # waiting is no part of the user's work
            register = builder.register(name, value.width, value.range)
            held = builder.named(builder.get(register), name)
            builder.set(register, value, only_in)
            lasting = held if builder.loop.varies else builder.select(only_in, value, held)
            self._held[value, only_in], builder.marks = lasting, marks
        return self._held[value, only_in]

    def is_fleeting(self, source: SSAValue) -> bool:
        return source in self._bindings and self._bindings[source].only_in is not None
