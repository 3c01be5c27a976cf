"""Counts a build's cells with Yosys, and times it where open tools can: 7-series and ECP5."""

import json
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from laksa_hls.backends.rendering import fixed_source
from laksa_hls.errors import Note, ToolError, VerificationError
from laksa_hls.report import Report, Resources
from laksa_hls.tools import find_tool

# For each resource: patterns of cell types, and how much of it one such cell takes.
_XILINX_LUTRAM = {
    "SRL.*|RAM(32|64)X1S": 1,
    "RAM(32|64)X1D|RAM128X1S": 2,
    "RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
    "RAM32M16|RAM64M8|RAM32X16DR8|RAM64X8SW|RAM256X1D|RAM512X1S": 8,
}
_XILINX_CELLS = {
    "dsp": {"DSP48.*": 1},
    "bram18": {"RAMB18.*": 1, "RAMB36.*": 2},
    "lut": {"LUT.|LUT6_2|INV": 1, **_XILINX_LUTRAM},
    "ff": {"FD.*": 1},
    "lutram": _XILINX_LUTRAM,
    "uram": {"URAM288.*": 1},
}
_ECP5_CELLS = {
    "dsp": {"MULT18X18D": 1},
    "bram18": {"P?DPW?16KD": 1},
    "lut": {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
    "ff": {"TRELLIS_FF": 1},
    "lutram": {"TRELLIS_DPR16X4": 6},
    "uram": {},
}
_STATIC_TIMING = (
    "setattr -unset keep_hierarchy; flatten; techmap -map timing_map.v; "
    "read_verilog -lib -specify -overwrite +/xilinx/cells_sim.v; tee -q -o timing.txt sta"
)
_ARRIVAL = re.compile(r"Latest arrival time in .* is (\d+)")
_OLDEST = {"yosys": (0, 23), "nextpnr-ecp5": (0, 4)}
"""Those of Debian 12."""
_VERSION = re.compile(r"(?:Yosys |Version (?:nextpnr-)?)(\d+)\.(\d+)")
"""A build from a repository may give none."""
_ECP5_PART = re.compile(r"LFE5U-(\d+)F-(\d)BG(\d+)\w")


class Synthesis(NamedTuple):
    resources: Resources
    clock_mhz: float | None = None
    """After routing."""
    logic_ns: float | None = None
    """Of the slowest path's cells, without its wires."""


def synthesise(
    folder: Path, report: Report, progress: Callable[[str], None] = lambda _: None
) -> Synthesis:
    ecp5 = _ECP5_PART.fullmatch(report.part)
    yosys, router = _tool("yosys"), _tool("nextpnr-ecp5") if ecp5 else ""
    family = "xc7" if report.part.startswith("xc7") else "xcup"
    flow = (
        "synth_ecp5 -json netlist.json"
        if ecp5
        else f"synth_xilinx -family {family} -flatten -noiopad -noclkbuf"
    )
    sources = " ".join(Path(file).name for file in report.rtl)
    script = (
        f"read_verilog -sv {sources}; {flow} -top {report.top}; tee -q -o cells.json stat -json"
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(shutil.copytree(folder / "rtl", Path(scratch, "rtl")))
        if is_timed := family == "xc7" and not ecp5:
            (work / "timing_map.v").write_text(fixed_source("rtl/timing_map.v"))
            script += f"; {_STATIC_TIMING}"
        progress("Synthesising with Yosys")
        _run([yosys, "-q", "-p", script], work)
        cells = json.loads((work / "cells.json").read_text())["design"]["num_cells_by_type"]
        resources = _count(cells, _ECP5_CELLS if ecp5 else _XILINX_CELLS)
        if is_timed and (slowest := _ARRIVAL.search((work / "timing.txt").read_text())):
            return Synthesis(resources, logic_ns=int(slowest[1]) / 1000)
        if not ecp5:
            return Synthesis(resources)
        progress("Placing and routing with nextpnr")
        size, speed, pins = ecp5.groups()
        chip = [f"--{size}k", "--speed", speed, "--package", f"CABGA{pins}", "--out-of-context"]
        goal = ["--freq", str(report.clock_mhz), "--timing-allow-fail", "--seed", "1"]
        _run([router, *chip, *goal, "--json", "netlist.json", "--report", "timing.json"], work)
        clocks = json.loads((work / "timing.json").read_text())["fmax"].values()
        return Synthesis(resources, min(clock["achieved"] for clock in clocks))


def _count(cells: Mapping[str, int], sizes: Mapping[str, Mapping[str, int]]) -> Resources:
    return Resources(
        **{
            resource: sum(
                size * count
                for pattern, size in patterns.items()
                for cell, count in cells.items()
                if re.fullmatch(pattern, cell)
            )
            for resource, patterns in sizes.items()
        }
    )


def _tool(name: str) -> str:
    """The WebAssembly build comes second, so installing it mends a system's old one."""
    problem, oldest = f"{name} is not on PATH", _OLDEST[name]
    for found in filter(None, map(find_tool, (name, f"yowasp-{name}"))):
        try:
            done = subprocess.run([found, "-V"], capture_output=True, text=True, errors="replace")
        except OSError as error:
            problem = f"{found} does not run: {error.strerror}"
            continue
        version = _VERSION.search(done.stdout + done.stderr)
        if done.returncode:
            problem = f"{found} does not run: {done.stderr.strip() or 'it says nothing'}"
        elif version and (int(version[1]), int(version[2])) < oldest:
            problem = f"{found} is {version[1]}.{version[2]}, older than {oldest[0]}.{oldest[1]}"
        else:
            return found
    raise ToolError(problem, hint=f"run `pip install --upgrade yowasp-{name}`")


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        notes = [Note(line) for line in (done.stdout + done.stderr).splitlines()[-5:]]
        code = done.returncode
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        raise VerificationError(f"{Path(command[0]).name} failed: {cause}", notes=notes)
