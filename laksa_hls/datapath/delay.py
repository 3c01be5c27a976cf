"""A value as it was a fixed number of steps ago."""

import numpy as np

from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import FALSE, TRUE, Value
from laksa_hls.dialects import laksa

REGISTER_DISTANCE = 4
"""Up to this distance a delay is made of registers. A RAM takes as long to write and read back."""
ROOMY_DISTANCE = 16
"""From this distance, an accumulator spends a cycle to start from a constant at no LUT."""


class Delay:
    """`output` is what was fed `distance` steps ago. A frame has `steps` steps."""

    def __init__(
        self,
        builder: Builder,
        name: str,
        width: int,
        span: Range,
        *,
        distance: int,
        steps: int,
        enable: Value = TRUE,
        is_reset: bool = False,
    ) -> None:
        """If it `is_reset`, registers start as 0."""
        self._builder, self._enable = builder, enable
        self._place: Value | None = None
        if distance <= REGISTER_DISTANCE:
            zeros = np.zeros(width, np.int64) if is_reset else None
            self._cells = [builder.register(name, width, span, zeros) for _ in range(distance)]
            self._held = [builder.named(builder.get(cell), f"{name}_held") for cell in self._cells]
            self.output = self._held[-1]
        else:
            self._cells = [builder.ram(name, distance, width, span)]
            clear = builder.last_iteration if steps % distance else FALSE
            self._place = builder.counter(f"{name}_place", distance, enable, clear)
            self.output = builder.load(self._cells[0], self._place)

    @property
    def memory(self) -> laksa.MemoryOp | None:
        op = self._cells[0].op
        return op if isinstance(op, laksa.MemoryOp) else None

    def feed(self, value: Value) -> None:
        if self._place is not None:
            self._builder.store(self._cells[0], self._place, value, self._enable)
        else:
            for cell, entering in zip(self._cells, [value, *self._held], strict=False):
                self._builder.set(cell, entering, self._enable)
