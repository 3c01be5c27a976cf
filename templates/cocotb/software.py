"""Plays the processor beside a streaming kernel: its own driver, on cocotbext-axi's master."""

import logging
import runpy
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from cocotb.task import bridge, resume
from cocotbext.axi import AxiLiteBus, AxiLiteMaster
from kernel import BUILD, Kernel


class Software:
    """Each method returns what is wrong, if anything is."""

    def __init__(self, dut: Any, kernel: Kernel, pauses: Iterator[bool]) -> None:
        logging.getLogger(f"cocotb.{dut._name}.s_axi_control").setLevel(logging.WARNING)
        master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi_control"), dut.clk)
        reads, writes = master.read_if, master.write_if
        for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.r_channel):
            channel.set_pause_generator(pauses)
        registers = SimpleNamespace(
            read=resume(master.read_dword), write=resume(master.write_dword)
        )
        self._driver = runpy.run_path(str(BUILD / str(kernel.driver)))["Kernel"](registers)
        self._kernel = kernel

    async def prepare(self, frame: int) -> str | None:
        values = self._kernel.values(frame)
        await bridge(self._driver.set)(**values)
        for name, value in values.items():
            if (read := await bridge(self._driver.get)(name)).tobytes() != value.tobytes():
                return f"parameter {name}, frame {frame}: wrote {value}, but read back {read}"
        return None

    async def check_status(self, *, faulty: bool) -> str | None:
        """Reading it through the driver also clears it."""
        for due in ([port.name for port in self._kernel.inputs if port.fault and faulty], []):
            if (flagged := await bridge(self._driver.faults)()) != due:
                return f"the status register flags {flagged}, not {due}"
        return None
