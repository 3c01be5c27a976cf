"""Makes up frames for a kernel with a shell: of changing sizes, with parameters, and damaged."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from laksa_hls.backends.shell.stimulus import row_shape
from laksa_hls.backends.vectors import Damage, Vectors, port_values
from laksa_hls.errors import InputError
from laksa_hls.ports import Port, arguments_of, marks_of, size_bounds, streams_of
from laksa_hls.reference.frames import OnDemand, ragged, stacked
from laksa_hls.simulation.vectors import random_elements

_FEW, _SMALL, _SHORT_PACKET = 3, 12, 64
_LARGEST_FRAME = 50_000
"""In elements, of one that is as wide or as tall as it may be. The reference takes a second."""
_MOST_DRAWN = 1 << 14
"""Elements of a frame from which the graph takes as many as it likes."""
_STEADY_FRAMES = 3
_SIZES = ("small", "least", "wide", "tall", "small")
_LENGTHS = ("small", "empty", "one", "under", "beat", "over", "most")
_FAULTS: Sequence[Collection[str]] = (
    *({"strays"}, {"short"}, {"long"}, {"broken"}, ()),
    *({"missing"}, {"extra"}, {"long at the end"}, ()),
)
_FAULTS_AT_ONCE: Sequence[Collection[str]] = ({"strays", "short", "long", "broken"}, ())


class _EndlessError(Exception):
    pass


class RandomFrames:
    def __init__(
        self,
        ports: Sequence[Port],
        seed: int,
        evaluate: Callable[[Vectors], Sequence[NDArray[Any]]],
        *,
        edge_floats: bool,
    ) -> None:
        self._ports, self._evaluate, self._edge_floats = ports, evaluate, edge_floats
        self._inputs, self._bounds = streams_of(ports, "in"), size_bounds(ports)
        self._generator = np.random.default_rng(seed % 2**64)

    def sound(self, frames: int, *, is_asked: bool) -> Vectors:
        """Unless that number `is_asked` for, there are enough more to try each kind of size."""
        has_packets = any(port.packet and port.fault for port in self._inputs)
        kinds = max(len(_SIZES) * bool(self._bounds), len(_LENGTHS) * has_packets)
        count = frames if is_asked else max(frames, kinds)
        sizes, lengths = ([*first, *["small"] * count][:count] for first in (_SIZES, _LENGTHS))
        changes = max(0, count - max(_STEADY_FRAMES, count // 2)) if is_asked else count
        return self._completed(self._frames(sizes, lengths, changes))

    def faulty(self, *, is_large: bool) -> Vectors:
        """Each damaged frame is followed by others, which must be right."""
        has_video = any(port.video for port in self._inputs)
        faults = _FAULTS_AT_ONCE if is_large else _FAULTS if has_video else [()] * 4
        cuts = {0: 1} if is_large else {0: 1, 2: 2 * max(port.lanes for port in self._inputs) + 1}
        lengths = ["most" if number in cuts else "small" for number in range(len(faults))]
        given, damage = self._frames(["small"] * len(faults), lengths, len(faults)), {}
        for port, frames in zip(self._inputs, given.inputs, strict=True):
            for number, frame in enumerate(frames if port.fault else ()):
                if port.packet and number in cuts:
                    damage[port.name, number] = Damage((port.elements + cuts[number],))
                elif port.video and faults[number]:
                    damage[port.name, number] = _damaged(port, frame, faults[number])
        return self._completed(replace(given, damage=damage))

    def _frames(self, sizes: Sequence[str], lengths: Sequence[str], changes: int) -> Vectors:
        """The parameters stay as they are from frame number `changes` on."""
        shapes = list(map(self._shapes, sizes, lengths))
        inputs = [
            stacked(port, [self._draw(port, one[port.name], n) for n, one in enumerate(shapes)])
            for port in self._inputs
        ]
        parameters = {}
        for port in (port for port in arguments_of(self._ports) if port.parameter):
            values = np.stack([self._draw(port, port.shape, n) for n in range(len(shapes))])
            parameters[port.name] = values[np.minimum(np.arange(len(shapes)), changes)]
        return Vectors(inputs, parameters=parameters)

    def _draw(self, port: Port, shape: tuple[int, ...], frame: int) -> NDArray[Any]:
        kind = frame if self._edge_floats or not port.is_float else 0
        return random_elements(port, math.prod(shape), kind, self._generator).reshape(shape)

    def _shapes(self, size: str, length: str) -> dict[str, tuple[int, ...]]:
        values, small = self._sizes(size), int(self._generator.integers(2, _SHORT_PACKET))
        shapes = {port.name: port.shape_for(values) for port in self._inputs}
        # Packets are equally long, since a graph may pair their elements.
        lanes = max((port.lanes for port in self._inputs if port.packet), default=1)
        counts = {"small": small, "empty": 0, "one": 1, "under": lanes - 1, "beat": lanes}
        for port in (port for port in self._inputs if port.packet):
            count = (counts | {"over": lanes + 1, "most": port.elements})[length]
            shapes[port.name] = (min(count, port.elements) if port.fault else 0,)
        return shapes

    def _sizes(self, kind: str) -> dict[str, int]:
        least = dict.fromkeys(self._bounds, 1)
        for size in (size for port in self._ports for size in port.sizes or () if not size.least):
            least[size.parameter] = max(least[size.parameter], size.step - size.offset)
        low, high = {"least": (0, 1), "small": (_FEW, _SMALL)}.get(kind, (1, _FEW))
        values = {
            name: min(most, least[name] + int(self._generator.integers(low, high)))
            for name, most in self._bounds.items()
        }
        for port in (port for port in self._inputs if port.sizes and kind in ("wide", "tall")):
            assert port.sizes
            size = (max if kind == "wide" else min)(port.sizes, key=lambda size: size.axis)
            name = size.parameter
            others = math.prod(port.shape_for(values)) // values[name]
            values[name] = min(self._bounds[name], max(values[name], _LARGEST_FRAME // others))
        return values

    def _completed(self, given: Vectors) -> Vectors:
        """With the inputs of which only the graph knows how much it takes."""
        is_open = [bool(port.packet) and not marks_of(port, self._ports) for port in self._inputs]
        if not any(is_open):
            return given
        for is_tame in (False, True):
            inputs = [
                ragged([self._on_demand(port, n, is_tame) for n in range(given.frames)])
                if draws
                else frames
                for port, frames, draws in zip(self._inputs, given.inputs, is_open, strict=True)
            ]
            try:
                outputs = self._evaluate(replace(given, inputs=inputs))
            except _EndlessError:
                continue
            for at in np.flatnonzero(is_open).tolist():
                empty = given.inputs[at][0]
                inputs[at] = ragged([np.concatenate([empty, *one.drawn]) for one in inputs[at]])
            return replace(given, inputs=inputs, outputs=outputs)
        message = f"on random numbers, a frame takes more than {_MOST_DRAWN:,} elements of an input"
        raise InputError(message, hint="give frames with `--data`")

    def _on_demand(self, port: Port, frame: int, is_tame: bool) -> OnDemand:
        """A tame one has only small numbers, in case some say how many follow."""

        def draw(count: int) -> NDArray[Any]:
            if count * len(source.drawn) > _MOST_DRAWN:
                raise _EndlessError
            if is_tame:
                return port_values(port, self._generator.integers(0, _SMALL, count))
            return self._draw(port, (count,), frame)

        source = OnDemand(port, draw)
        return source


def _damaged(port: Port, frame: NDArray[Any], faults: Collection[str]) -> Damage:
    """Also changes `frame` to what the kernel must make of it."""
    rows = frame.reshape(row_shape(port, frame))
    beats = rows.shape[1] // port.lanes
    lines, half = [beats] * len(rows), max(1, beats // 2)
    if "short" in faults:
        lines[len(lines) // 2] = half
    if "long" in faults:
        lines[0] += 2
    if "long at the end" in faults:
        lines[-1] += 1
    if "broken" in faults:
        lines[-1] = half
    if "missing" in faults:
        lines = lines[:-1] or lines
    if "extra" in faults:
        lines.append(beats)
    for row, sent in zip(rows, [*lines, 0], strict=False):
        row[sent * port.lanes :] = 0
    return Damage(tuple(lines), 3 * ("strays" in faults), "broken" in faults)
