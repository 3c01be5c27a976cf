"""The top module, with the ports that Vitis gives the C++ top function, and all the RTL's files."""

from typing import NamedTuple

from laksa_hls.backends.rendering import fixed_source, render
from laksa_hls.backends.rtl.expressions import packed_type
from laksa_hls.backends.rtl.memories import RAM_STYLES
from laksa_hls.backends.rtl.process import READ_PINS, WRITE_PINS, ProcessModule
from laksa_hls.backends.rtl.views import Drive, Instance, Module, Pin, Section, Signal
from laksa_hls.backends.segments import LANE
from laksa_hls.backends.testbench import Probe
from laksa_hls.dialects.lanes import Lanes
from laksa_hls.planning.design import Channel, Design, Process
from laksa_hls.ports import Port

CLOCK = {"clk_i": "ap_clk", "rst_ni": "ap_rst_n"}
_WITH_PRIMITIVES = ("laksa_adder", "laksa_dsp")


class Rtl(NamedTuple):
    files: dict[str, str]
    """By name within the `rtl` folder."""
    probes: list[Probe]


def emit_rtl(design: Design, top: str | None = None) -> Rtl:
    """`top` names the top module, if a shell is to have the design's name."""
    files: dict[str, str] = {}
    modules, probes = [], []
    sections = [_fifo(channel) for channel in design.channels]
    pins = [Pin("input", "logic", name) for name in CLOCK.values()]
    unused = []
    for port, channel in zip(design.ports, design.channels, strict=False):
        pins += _axis_pins(port)
        sections.append((_receiver if port.direction == "in" else _sender)(port, channel))
        if port.direction == "in":
            spare = ["TDATA"] * (port.lanes * port.bits < port.data_bits)
            unused += [f"{port.name}_{pin}" for pin in (*spare, "TLAST", "TKEEP", "TSTRB")]
    for process in design.processes:
        built = ProcessModule(f"{design.top}_{process.name}", process, design.target)
        modules.append(built.module)
        files |= built.files
        sections.append(_process_instance(process, built))
        for end, channel in process.channels.items():
            path = f"u_{process.name}.{built.stems[end]}_blocks"
            reads = end in process.pipeline.process.input_ports
            probes.append(Probe(path, process.name, channel.name, "empty" if reads else "full"))
    comments = [f"Kernel {design.top}: AXI-Stream ports, and processes joined by FIFOs."]
    modules.append(Module(top or design.top, comments, pins, sections, unused))

    items = (item for module in modules for section in module.sections for item in section.items)
    cores = {item.module for item in items if isinstance(item, Instance)}
    cores |= {"laksa_ram"} if "laksa_state_ram" in cores else set()
    for core in sorted(cores - {module.name for module in modules}):
        name = f"rtl/{core}.sv"
        files[f"{core}.sv"] = (
            render(f"{name}.j2", family=design.target.family)
            if core in _WITH_PRIMITIVES
            else fixed_source(name)
        )
    for module in modules:
        files[f"{module.name}.sv"] = render("rtl/module.sv.j2", module=module, lane=LANE)
    return Rtl(files, probes)


def _wire(channel: Channel, role: str, side: str) -> str:
    """`side` is that of the process's pin."""
    return f"{channel.name}_{role if role != 'data' else 'head' if side == 'i' else 'tail'}"


def _fifo(channel: Channel) -> Section:
    section = Section(f"Channel {channel.name}: {channel.writer.name} to {channel.reader.name}")
    wires = dict(CLOCK)
    for roles in (WRITE_PINS, READ_PINS):
        *flags, data = (_wire(channel, role, side) for role, side in roles.items())
        section.items += [
            Signal("logic", ", ".join(flags)),
            Signal(packed_type(channel.token), data),
        ]
        for role, side in roles.items():
            wires[f"{role}_{'o' if side == 'i' else 'i'}"] = _wire(channel, role, side)
    parameters: dict[str, int | str] = {
        "WIDTH": channel.token.total_bits,
        "DEPTH": channel.depth,
        "STYLE": RAM_STYLES[channel.storage],
    }
    if channel.falls_through:
        parameters["FALLS_THROUGH"] = "1'b1"
    section.items.append(Instance("laksa_fifo", f"u_{channel.name}", parameters, wires))
    return section


def _process_instance(process: Process, built: ProcessModule) -> Section:
    wires = dict(CLOCK)
    for port, channel in process.channels.items():
        roles = READ_PINS if port in process.pipeline.process.input_ports else WRITE_PINS
        for role, side in roles.items():
            wires[f"{built.stems[port]}_{role}_{side}"] = _wire(channel, role, side)
    instance = Instance(built.module.name, f"u_{process.name}", {}, wires)
    return Section(f"From {process.origin}", [instance])


def _axis_pins(port: Port) -> list[Pin]:
    along, against = ("input", "output") if port.direction == "in" else ("output", "input")
    data_bytes = port.data_bits // 8
    widths = {"TDATA": port.data_bits, "TVALID": 0, "TREADY": 0, "TLAST": 0}
    widths |= {"TKEEP": data_bytes, "TSTRB": data_bytes}
    return [
        Pin(
            against if pin == "TREADY" else along,
            packed_type(Lanes(1, max(1, bits), signed=False)),
            f"{port.name}_{pin}",
        )
        for pin, bits in widths.items()
    ]


def _receiver(port: Port, channel: Channel) -> Section:
    name, fifo = port.name, channel.name
    payload = f"[{port.payload_bits - 1}:0]" if port.padding_bits else ""
    data = Drive(f"{fifo}_tail", f"{name}_TDATA{payload}")
    if port.bits < port.slot_bits:
        token, slot = _element(port, f"{fifo}_tail", port.bits)
        data = Drive(token, slot, port.lanes, f"g_{name}")
    return Section(
        f"Input {name}",
        [
            data,
            Drive(f"{name}_TREADY", f"{fifo}_room"),
            Drive(f"{fifo}_reserve", f"{name}_TVALID && {name}_TREADY"),
            Drive(f"{fifo}_push", f"{fifo}_reserve"),
        ],
    )


def _sender(port: Port, channel: Channel) -> Section:
    name, fifo = port.name, channel.name
    padded = f"{{{port.padding_bits}'d0, {fifo}_head}}"
    data = Drive(f"{name}_TDATA", padded if port.padding_bits else f"{fifo}_head")
    if port.bits < port.slot_bits:
        token, slot = _element(port, f"{fifo}_head", port.slot_bits)
        token = f"$signed({token})" if port.signed else token
        data = Drive(slot, f"{port.slot_bits}'({token})", port.lanes, f"g_{name}")
    wires = CLOCK | {"available_i": f"{fifo}_available", "take_o": f"{fifo}_claim"}
    wires |= {"valid_o": f"{name}_TVALID", "ready_i": f"{name}_TREADY", "last_o": f"{name}_TLAST"}
    return Section(
        f"Output {name}",
        [
            Instance("laksa_axis_out", f"u_{name}", {"BEATS": port.beats}, wires),
            Drive(f"{fifo}_pop", f"{fifo}_claim"),
            data,
            Drive(f"{name}_TKEEP", "'1"),
            Drive(f"{name}_TSTRB", "'1"),
        ],
    )


def _element(port: Port, token: str, bits: int) -> tuple[str, str]:
    """A lane of `token`, and the low `bits` of its slot in TDATA."""
    if port.lanes == 1:
        return token, f"{port.name}_TDATA[{bits - 1}:0]"
    return f"{token}[{LANE}]", f"{port.name}_TDATA[{LANE} * {port.slot_bits} +: {bits}]"
