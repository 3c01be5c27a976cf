"""Runs the cocotb testbench in a build folder's `tb/`."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from laksa_hls.errors import InputError, Note, ToolError, VerificationError
from laksa_hls.report import Report


@dataclass(frozen=True)
class Measurement:
    """In cycles, at full rate."""

    latency: int
    interval: int


def run_rtl(
    folder: Path,
    report: Report,
    frames: int | None = None,
    stall: int = 30,
    seed: int = 0,
    waves: bool = False,
    *,
    progress: Callable[[str], None] | None = None,
) -> Measurement:
    """Checks the RTL at full rate and then, unless `stall` is 0, with that percentage of stalls.

    The vectors repeat to make up `frames`, by default enough for the interval to settle.
    With `waves`, each run leaves a VCD file in the folder's `waves/`.
    """
    if not 0 <= stall < 100:
        raise InputError(f"the stall percentage must be from 0 to 99, not {stall}")
    if frames is not None and frames < 1:
        raise InputError(f"the number of frames must be at least 1, not {frames}")
    script = folder / "tb" / "simulate.py"
    for path in (script, *(folder / name for name in report.rtl)):
        if not path.is_file():
            raise InputError(f"the build folder has no {path}")
    for module in ("cocotb_tools", "cocotbext"):
        if not find_spec(module):
            raise ToolError(
                "simulating the RTL needs cocotb 2 and cocotbext-axi",
                hint="run `pip install '.[sim]'` in a clone of laksa-hls",
            )

    options = [f"--stall={stall}", f"--seed={seed}"]
    options += [f"--frames={frames}"] * (frames is not None) + ["--waves"] * waves

    def step(name: str, verb: str, subject: str) -> dict[str, Any]:
        if progress:
            progress(f"{verb} the {subject}")
        return _outcome([sys.executable, str(script), name, *options], subject)

    skipped = step("compile", "Compiling", "RTL")["will_skip"]
    measured = step("full_rate", "Simulating", "RTL at full rate")
    if stall:
        step("stalls", "Simulating", f"RTL with {stall}% stalls")
    if stall and "protocol" not in skipped:
        step("protocol", "Simulating", "RTL driven by cocotbext-axi")
    return Measurement(measured["latency"], measured["interval"])


def _outcome(command: list[str], subject: str) -> dict[str, Any]:
    # A process of its own, because cocotb's runner changes the environment and may exit.
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    try:
        outcome: dict[str, Any] = json.loads(done.stdout)
    except json.JSONDecodeError:
        notes = [Note(line) for line in done.stderr.splitlines()[-5:]]
        raise ToolError("the testbench cannot run", notes=notes) from None
    if "error" not in outcome:
        return outcome
    notes = [Note(note) for note in outcome["notes"]]
    if done.returncode == ToolError.exit_status:
        raise ToolError(outcome["error"], notes=notes)
    if "waves" in outcome:
        notes.append(Note(f"the waveforms are in {outcome['waves']}"))
    raise VerificationError(f"{subject}: {outcome['error']}", notes=notes)
