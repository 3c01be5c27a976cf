"""The AXI-Lite registers of a streaming kernel, which give each frame its parameters."""

from collections.abc import Mapping, Sequence

from laksa_hls.backends.memory_mapped.signals import CONTROL, lite_signals
from laksa_hls.backends.rtl.views import CLOCK, Drive, Instance, Pin, Section, Signal, vector
from laksa_hls.backends.shell.layout import Register, address_bits, flagged, registers_of
from laksa_hls.planning.design import Channel
from laksa_hls.ports import Port

START, BETWEEN, MAY_START = "laksa_start", "laksa_between", "laksa_may_start"
"""The wires between the registers and the first input."""


def control_pins(ports: Sequence[Port]) -> list[Pin]:
    signals = lite_signals(address_bits(ports))
    return [Pin("output" if s.is_output else "input", vector(s.bits), s.name) for s in signals]


def clear_wire(port: Port, ports: Sequence[Port]) -> str:
    """What lowers the fault pin of `port`."""
    if port.fault and registers_of(ports):
        return f"laksa_clear[{flagged(ports).index(port)}]"
    return "1'b0"


def register_sections(ports: Sequence[Port], channels: Mapping[str, Channel]) -> list[Section]:
    """`channels` go by their ports' names."""
    registers, index_bits = registers_of(ports), address_bits(ports) - 2
    faults = [port.fault or "" for port in reversed(flagged(ports))] or ["1'b0"]
    signals = (one for one in lite_signals(index_bits + 2) if "RESP" not in one.role)
    wires = CLOCK | {f"{s.role.lower()}_{'o' if s.is_output else 'i'}": s.name for s in signals}
    for name in ("write_index", "write", "read_index", "hold", "clear"):
        wires[f"{name}_o"] = f"laksa_{name}"
    words = [f"{channels[one.port.name].name}_word" for one in registers]
    wires |= {"word_i": "laksa_word", "faults_i": f"{{{', '.join(faults)}}}"}
    parameters: dict[str, int | str] = {"ADDRESS_BITS": index_bits + 2, "FAULTS": len(faults)}
    control = Section(
        "Control",
        [
            Signal("logic", f"{START}, {BETWEEN}, {MAY_START}, laksa_hold"),
            Signal(vector(index_bits), "laksa_write_index, laksa_read_index"),
            Signal(vector(4), "laksa_write"),
            Signal(f"logic [{len(faults) - 1}:0]", "laksa_clear"),
            *(Signal(vector(32), word) for word in words),
            Signal(vector(32), "laksa_word", value=" | ".join(words)),
            Signal("logic", "laksa_update", value=f"{BETWEEN} && !laksa_hold"),
            Instance("laksa_axi_lite", "laksa_control", parameters, wires),
            Drive(f"{CONTROL}_RRESP", "'0"),
            Drive(f"{CONTROL}_BRESP", "'0"),
        ],
    )
    return [control, *(_register(one, channels[one.port.name], index_bits) for one in registers)]


def _register(register: Register, channel: Channel, index_bits: int) -> Section:
    port, fifo = register.port, channel.name
    parameters: dict[str, int | str] = {"INDEX_BITS": index_bits, "FIRST": register.offset // 4}
    if register.most:
        parameters |= {"BITS": port.bits, "MOST": register.most}
    else:
        parameters |= {"ELEMENTS": port.elements, "BITS": port.bits, "SLOT": register.slot_bits}
    wires = CLOCK | {f"{name}_i": f"laksa_{name}" for name in ("write_index", "write")}
    wires |= {"wdata_i": f"{CONTROL}_WDATA", "read_index_i": "laksa_read_index"}
    wires |= {"word_o": f"{fifo}_word", "update_i": "laksa_update", "value_o": f"{fifo}_tail"}
    module = "laksa_size" if register.most else "laksa_parameter"
    return Section(
        f"Parameter {port.name}, at 0x{register.offset:02x}",
        [
            Instance(module, f"u_{port.name}", parameters, wires),
            Drive(f"{fifo}_reserve", START),
            Drive(f"{fifo}_push", START),
        ],
    )
