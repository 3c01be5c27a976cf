"""What software needs to set a kernel's parameters: a C header of the registers, and a driver."""

from laksa_hls.backends.memory_mapped.host import driver_path
from laksa_hls.backends.rendering import render
from laksa_hls.backends.shell.layout import HOLD, STATUS, first_input, flagged, named_registers
from laksa_hls.planning.design import Design


def emit_stream_host(design: Design) -> dict[str, str]:
    """By path in the build folder. A kernel without parameters has none."""
    if not (registers := named_registers(design.ports)):
        return {}
    view = {
        "top": design.top,
        "first": first_input(design.ports).name,
        "registers": registers,
        "faulty": flagged(design.ports),
        "hold": HOLD,
        "status": STATUS,
    }
    return {
        f"host/{design.top}_registers.h": render("host/stream_registers.h.j2", **view),
        driver_path(design.top): render("host/stream_driver.py.j2", **view),
    }
