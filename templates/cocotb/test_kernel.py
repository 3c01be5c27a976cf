"""Checks the RTL against the vectors. Needs Verilator, cocotb, cocotbext-axi and pytest.

`python simulate.py --help` shows how to choose frames, stalls and seed, and to get waveforms.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest

KERNEL = json.loads(Path(__file__).with_name("kernel.json").read_text(encoding="utf-8"))
STEPS = ["full_rate", "stalls", "protocol", *["faults"] * bool(KERNEL["faulty_frames"])]


@pytest.mark.parametrize("step", STEPS)
def test_kernel(step: str) -> None:
    command = [sys.executable, str(Path(__file__).with_name("simulate.py")), step]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    outcome = json.loads(done.stdout or "{}")
    if "error" in outcome:
        pytest.fail("\n".join([outcome["error"], *outcome["notes"]]), pytrace=False)
    if "skipped" in outcome:
        pytest.skip(outcome["skipped"])
    assert done.returncode == 0
