"""The cocotb tests. simulate.py starts one at a time, with its settings as plusargs."""

import json
import logging
import os
import random
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import First, ReadOnly, RisingEdge
from kernel import KEPT_SHIFT, LAST, USER, Kernel, Port

IS_FAULTY = "faults" in cocotb.plusargs
KERNEL = Kernel.load(faulty=IS_FAULTY)


class Fault(IntEnum):
    """In the order of `fault_t` in laksa_tb_sink.sv."""

    NONE, DATA, WITHDRAWN, CHANGED, EARLY_LAST, MISSING_LAST, KEEP, STROBE, SURPLUS = range(9)
    USER = 9


BROKEN_RULES = {
    Fault.WITHDRAWN: "TVALID fell before TREADY",
    Fault.CHANGED: "the beat changed while it waited for TREADY",
    Fault.EARLY_LAST: "TLAST is high before the end of the frame",
    Fault.MISSING_LAST: "TLAST is low on the last beat",
    Fault.KEEP: "TKEEP is not all ones",
    Fault.STROBE: "TSTRB is not all ones",
    Fault.SURPLUS: "surplus output after the last frame",
    Fault.USER: "TUSER is not high on just the first beat of the frame",
}
BROKEN_VIDEO_RULES = {
    Fault.EARLY_LAST: "TLAST is high before the end of the row",
    Fault.MISSING_LAST: "TLAST is low on the last beat of the row",
}


@cocotb.test()
async def from_files(dut: Any) -> None:
    """The SystemVerilog harness drives the ports, and Python sleeps until it has finished."""
    start_clock(dut)
    await run_to_end(dut)
    sources = [dut[port.key] for port in KERNEL.inputs]
    sinks = [dut[port.key] for port in KERNEL.outputs]
    start = min((int(source.first_cycle.value) for source in sources), default=0)
    first = max(int(sink.first_end.value) for sink in sinks)
    previous, last = (
        max(int(port[end].value) for port in sources + sinks)
        for end in ("previous_end", "last_end")
    )
    interval = last - previous
    if not KERNEL.is_exact:
        ends = max(int(sink.last_end.value) for sink in sinks)
        interval = round((ends - first) / max(1, int(cocotb.plusargs["frames"]) - 1))
    record(latency=first - start + 1, interval=interval)


@cocotb.test()
async def from_python(dut: Any) -> None:
    """cocotbext-axi drives the ports, as a second opinion on the protocol."""
    # Imported here because it takes longer than many a simulation.
    from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

    def connect(driver: Any, port: Port) -> Any:
        logging.getLogger(f"cocotb.{port.key}").setLevel(logging.WARNING)
        end = driver(AxiStreamBus.from_entity(dut[port.key]), dut.clk)
        end.set_pause_generator(pauses(int(cocotb.plusargs["stall"])))
        return end

    def send(port: Port, frame: int) -> None:
        for data, keep, user in transfers(port, frame):
            sources[port.key].send_nowait(AxiStreamFrame(data, tkeep=keep, tuser=user))

    async def lead(port: Port) -> None:
        """Sets each frame's parameters as soon as the frame before it has started."""
        for frame in frames:
            while int(dut[port.key].started.value) < frame:
                await dut[port.key].started.value_change
            if mistake := await software.prepare(frame):
                fail(dut, mistake)
            send(port, frame)

    frames = range(int(cocotb.plusargs["frames"]))
    start_clock(dut)
    await RisingEdge(dut.rst_n)
    sources = {port.key: connect(AxiStreamSource, port) for port in KERNEL.inputs}
    sinks = [connect(AxiStreamSink, port) for port in KERNEL.outputs]
    for port in KERNEL.inputs[bool(KERNEL.parameters) :]:
        for frame in frames:
            send(port, frame)
    if KERNEL.parameters:
        from software import Software

        software = Software(dut, KERNEL, pauses(int(cocotb.plusargs["stall"])))
        leader = cocotb.start_soon(lead(KERNEL.inputs[0]))
        await First(leader.complete, RisingEdge(dut.finished))
    await run_to_end(dut)
    for port, sink in zip(KERNEL.outputs, sinks, strict=True):
        for frame in frames:
            data = b""
            for due, keep, user in transfers(port, frame):
                got = None if sink.empty() else sink.recv_nowait(compact=False)
                if got is None or (len(got.tdata), got.tkeep, got.tuser) != (len(due), keep, user):
                    place = f"port {port.name}, frame {frame}"
                    fail(dut, f"{place}: cocotbext-axi did not receive it whole")
                data += got.tdata
            for mismatch in port.mismatches(frame, data, 0, KERNEL.tolerance):
                fail(dut, f"port {port.name}, frame {frame}, {mismatch}")
    if KERNEL.parameters and not int(cocotb.plusargs["foreign"]):
        await RisingEdge(dut.clk)
        if mistake := await software.check_status(faulty=IS_FAULTY):
            fail(dut, mistake)
    record()


def transfers(port: Port, frame: int) -> Iterator[tuple[bytes, list[int], list[int]]]:
    """Up to each TLAST: the bytes of TDATA, and TKEEP and TUSER for each."""
    data, marks, lanes = port.frame(frame), port.marks(frame), range(port.beat_bytes)
    stops = [at + 1 for at, mark in enumerate(marks[:-1]) if mark & LAST] + [len(marks)]
    for start, stop in zip([0, *stops], stops, strict=False):
        keep = [int(lane < mark >> KEPT_SHIFT) for mark in marks[start:stop] for lane in lanes]
        user = [int(mark & USER != 0) for mark in marks[start:stop] for _ in lanes]
        yield data[start * len(lanes) : stop * len(lanes)], keep, user


def start_clock(dut: Any) -> None:
    Clock(dut.clk, 10, "ns", impl="gpi").start(start_high=False)


def pauses(percent: int) -> Iterator[bool]:
    while True:
        yield random.randrange(100) < percent


async def run_to_end(dut: Any) -> None:
    if not dut.finished.value:
        await RisingEdge(dut.finished)
    await ReadOnly()
    reset = int(dut.last_reset.value)
    notes = [f"frames count from a reset in mid-run, in cycle {reset}"] if reset else []
    for port in KERNEL.outputs:
        if int(dut[port.key].fault.value):
            fail(dut, describe_fault(port, dut[port.key]), *notes)
    if dut.hung.value:
        fail_as_hung(dut, *describe_stops(dut), *notes)
    for bit, port in enumerate(port for port in KERNEL.inputs if port.fault):
        if int(dut.flags.value) >> bit & 1 != IS_FAULTY:
            state = "low after damaged frames" if IS_FAULTY else "high after sound frames"
            fail(dut, f"port {port.name}: {port.fault} is {state}", *notes)


def describe_fault(port: Port, sink: Any) -> str:
    fault = Fault(int(sink.fault.value))
    frame, beat = int(sink.frame.value), int(sink.beat.value)
    rules = BROKEN_RULES | (BROKEN_VIDEO_RULES if port.is_video else {})
    if port.is_packet:
        due, got = (1 << (port.marks(frame)[beat] >> KEPT_SHIFT)) - 1, int(sink.actual_keep.value)
        rules[Fault.KEEP] = f"TKEEP is {got:#x}, not {due:#x}"
        rules[Fault.STROBE] = "TSTRB differs from TKEEP"
    if fault != Fault.DATA:
        return f"port {port.name}, frame {frame}, beat {beat}: {rules[fault]}"
    data = int(sink.actual.value).to_bytes(port.beat_bytes, "little")
    mismatches = port.mismatches(frame, data, beat * port.lanes, KERNEL.tolerance)
    mismatch = next(mismatches, f"beat {beat}: the bits above the last element are not zero")
    return f"port {port.name}, frame {frame}, {mismatch}"


def fail_as_hung(dut: Any, *notes: str) -> NoReturn:
    blocked = [
        f"process {probe.process} is blocked: channel {probe.channel} is {probe.kind}"
        for bit, probe in enumerate(KERNEL.probes)
        if int(dut.blocked.value) >> bit & 1
    ]
    fail(dut, f"the kernel hangs: no beat has moved since cycle {last_move(dut)}", *blocked, *notes)


def describe_stops(dut: Any) -> Iterator[str]:
    for port in KERNEL.ports:
        frame, beat = int(dut[port.key].frame.value), int(dut[port.key].beat.value)
        if frame < int(cocotb.plusargs["frames"]):
            beats = len(port.span(frame))
            yield f"port {port.name} stopped at frame {frame}, beat {beat} of {beats}"


def last_move(dut: Any) -> int:
    """The cycle in which a beat last crossed a port."""
    return int(dut.cycle.value) - int(dut.idle.value)


def fail(dut: Any, message: str, *notes: str) -> NoReturn:
    record(error=message, notes=notes, cycle=last_move(dut))
    raise AssertionError("\n".join((message, *notes)))


def record(**outcome: object) -> None:
    Path(os.environ["LAKSA_TB_OUTCOME"]).write_text(json.dumps(outcome), encoding="utf-8")
