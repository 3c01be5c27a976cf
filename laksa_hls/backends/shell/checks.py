"""Refuses ports that no shell can serve."""

from collections.abc import Iterator, Sequence

from laksa_hls.backends.shell.layout import flagged, registers_of
from laksa_hls.dialects.dfg import RegionOp, port_type
from laksa_hls.dialects.locations import error_at
from laksa_hls.limits import MAX_PARAMETER_BITS
from laksa_hls.ports import Port, marks_of, with_names

_STATUS_BITS = 32


def check_kinds(region: RegionOp, ports: Sequence[Port], interface: str) -> None:
    """What does not depend on the ports' lanes."""
    for port in ports:
        for mistake in _misplaced(port, ports):
            raise error_at(region, f"port {port.name} {mistake}")
    for port in ports if interface == "m_axi" else ():
        kinds = {"is a parameter": port.parameter, "is a packet": port.packet}
        kinds |= {"has a run-time size": bool(port.sizes), "is framed as video": port.video}
        for kind in (kind for kind, holds in kinds.items() if holds):
            message = f"{port.name} {kind}, but `m_axi` has only buffers of a fixed size"
            raise error_at(region, message, hint="use `--interface axis`")
    if any(port.parameter for port in ports):
        if not any(port.is_stream and port.direction == "in" for port in ports):
            hint = "frames start with a stream's first beat, so make one of them a plain input"
            raise error_at(region, "every input of this kernel is a parameter", hint=hint)
        if len(flagged(with_names(ports, str))) > _STATUS_BITS:
            raise error_at(region, f"the status register flags at most {_STATUS_BITS} inputs")
    bits = sum(one.port.elements * one.slot_bits for one in registers_of(ports))
    if bits > MAX_PARAMETER_BITS:
        message = f"the parameters take {bits:,} bits; the limit is {MAX_PARAMETER_BITS:,}"
        raise error_at(region, message, hint="send a large table through a stream")


def check_tokens(region: RegionOp, ports: Sequence[Port]) -> None:
    """That the graph's tokens are those that the shell gives and takes."""
    ends = zip(ports, region.body.block.args, strict=True)
    tokens = {port.name: port_type(end) for port, end in ends}
    for port in ports:
        lanes, marks = tokens[port.name].lanes, marks_of(port, ports)
        mistake = None
        if port.packet and lanes not in (port.lanes, 1 if marks else port.lanes):
            mistake = f"has {port.lanes} lanes, which tokens of {lanes} do not suit"
        elif not port.packet and port.lane_span % port.lanes:
            mistake = f"has {port.lanes} lanes, which do not divide {port.lane_span} elements"
        elif marks:
            token, bits = tokens[marks.name], lanes + 1 if port.packet else 2
            if (token.lanes, token.element.bitwidth) != (1, bits):
                mistake = f"needs marks of one number of {bits} bits"
        if mistake:
            raise error_at(region, f"port {port.name} {mistake}")


def _misplaced(port: Port, ports: Sequence[Port]) -> Iterator[str]:
    is_input, by_name = port.direction == "in", {other.name: other for other in ports}
    if sum(map(bool, (port.parameter, port.packet, port.sizes, port.marks_of))) > 1:
        yield "can be only one of a parameter, a packet, sized and marks"
    if port.parameter and not is_input:
        yield "is a result, and so cannot be a parameter"
    if port.packet and (len(port.shape) != 1 or port.packed):
        yield "is a packet, which has one axis and is not packed"
    if port.packet and port.lanes.bit_count() != 1:
        yield f"is a packet, so its lanes must be a power of two, not {port.lanes}"
    if port.parameter and port.lanes != port.elements:
        yield f"is a parameter, so a token must hold all its {port.elements} elements"
    if port.video and not port.can_be_video:
        yield "has no rows to be framed as video"
    takes_marks = port.packet or (port.sizes and not is_input)
    if marks_of(port, ports) and not takes_marks:
        yield "has marks, but is neither a packet nor an output with run-time sizes"
    if takes_marks and not is_input and not marks_of(port, ports):
        yield "needs marks that say where it ends"
    if port.marks_of and getattr(by_name.get(port.marks_of), "direction", "") != port.direction:
        yield f"marks {port.marks_of}, which is no such {port.direction}put"
    given = {
        size.parameter for other in ports if other.direction == "in" for size in other.sizes or ()
    }
    for size in port.sizes or ():
        register = by_name.get(size.parameter)
        if size.axis not in range(min(2, len(port.shape))) or size.step < 1:
            yield "can have run-time sizes only on its first two axes, in steps of 1 or more"
        elif not register or not register.parameter or register.shape or register.is_float:
            yield f"takes a size from {size.parameter}, which is no integer parameter"
        elif size.parameter not in given:
            yield f"takes a size from {size.parameter}, which is the size of no input"
        elif is_input and (size.offset, size.step, size.least) != (0, 1, 1):
            yield f"is an input, so its size must be just {size.parameter}"
        elif is_input and port.shape[size.axis] >> register.bits:
            yield f"has a bound of {port.shape[size.axis]}, which {size.parameter} cannot hold"
