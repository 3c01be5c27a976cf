"""The C++ top function: burst readers and writers as dataflow processes around the kernel's own."""

import math
from dataclasses import dataclass, replace

from laksa_hls.backends.hls.streams import Stream
from laksa_hls.backends.hls.top import Boundary, kernel_view, render_kernel
from laksa_hls.backends.hls.views import Call
from laksa_hls.backends.memory_mapped.layout import SIMULATED_FRAMES, Bus, buses_of
from laksa_hls.names import Namer
from laksa_hls.planning.design import Design

_LINK_DEPTH = 2


@dataclass
class _Resizer:
    """The process that regroups one stream's bits into another's."""

    name: str
    taken: int
    given: int
    """The bits of an element of each stream."""
    trips: int

    @property
    def unit(self) -> int:
        return math.gcd(self.taken, self.given)

    @property
    def held_bits(self) -> int:
        return self.taken + self.given - self.unit

    @property
    def count_bits(self) -> int:
        return (self.held_bits // self.unit).bit_length()


@dataclass
class _Pointer:
    """A buffer and the processes between it and the kernel's channel."""

    name: str
    bus: Bus
    boundary: Boundary
    bits: int
    """Of a word."""
    words: int
    """In a frame."""
    mover: str
    resizer: _Resizer | None
    links: list[Stream]
    """The words, and then the beats if they differ."""

    @property
    def depth(self) -> int:
        return SIMULATED_FRAMES * self.words


def emit_mapped_hls(design: Design, *, flat: bool) -> dict[str, str]:
    """By name within the `hls` folder."""
    buses, view = buses_of(design.ports), kernel_view(design, flat=flat, takes_frames=True)
    taken = [design.top, *(one.name for one in (*view["functions"], *view["streams"]))]
    taken += [boundary.function for boundary in view["inputs"] + view["outputs"]]
    # Vitis renames a bundle that has an argument's name.
    namer = Namer([*taken, "control", *(bus.bundle for bus in buses)])
    frames = namer.claim("frames")
    names = [namer.claim(port.name) for port in design.ports]
    pointers = [
        _pointer(*parts, namer)
        for parts in zip(names, buses, view["inputs"] + view["outputs"], strict=True)
    ]
    readers = [one for one in pointers if one.bus.port.direction == "in"]
    writers = pointers[len(readers) :]
    steps = [step for one in readers for step in _steps(one)]
    steps += view["calls"]
    steps += [step for one in writers for step in _steps(one)]
    view |= {
        "frames": frames,
        "pointers": pointers,
        "readers": readers,
        "writers": writers,
        "streams": [*view["streams"], *(link for one in pointers for link in one.links)],
        "calls": [
            replace(step, arguments=[frames, *step.arguments]) if isinstance(step, Call) else step
            for step in steps
        ],
    }
    return render_kernel("hls/mapped", view)


def _pointer(name: str, bus: Bus, boundary: Boundary, namer: Namer) -> _Pointer:
    port, reads = bus.port, bus.port.direction == "in"
    bits, words = 8 * bus.alignment, bus.frame_words
    widths, resizer = {"words": bits}, None
    if bits != port.data_bits:
        widths["beats"] = port.data_bits
        taken, given = (bits, port.data_bits) if reads else (port.data_bits, bits)
        resizer = _Resizer(namer.claim(f"resize_{name}"), taken, given, max(words, port.beats))
    links = [
        Stream(namer.claim(f"{name}_{role}"), f"ap_uint<{width}>", _LINK_DEPTH, "srl")
        for role, width in widths.items()
    ]
    mover = namer.claim(f"{'read' if reads else 'write'}_{name}")
    return _Pointer(name, bus, boundary, bits, words, mover, resizer, links)


def _steps(pointer: _Pointer) -> list[Call]:
    """Producers first."""
    resizers = [pointer.resizer.name] if pointer.resizer else []
    functions = [pointer.mover, *resizers, pointer.boundary.function]
    ends = [pointer.name, *(link.name for link in pointer.links), pointer.boundary.stream.name]
    if pointer.bus.port.direction == "out":
        functions, ends = functions[::-1], ends[::-1]
    return [Call(function, ends[at : at + 2]) for at, function in enumerate(functions)]
