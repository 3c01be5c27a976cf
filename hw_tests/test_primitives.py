"""What synthesis sees of the adder and the DSP, on Yosys's models of AMD's cells."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from laksa_hls.backends.rendering import render
from laksa_hls.targets import TARGETS

BENCH = Path(__file__).parent / "primitives" / "bench.sv"
CELLS = ("LUT6_2", "CARRY4", "CARRY8", "DSP48E1")


@pytest.fixture
def cell_models():
    yosys = shutil.which("yosys")
    library = yosys and Path(yosys).resolve().parent.parent / "share/yosys/xilinx/cells_sim.v"
    if not library or not library.is_file():
        pytest.skip("needs Yosys's cell library")
    text = library.read_text()
    return "\n".join(
        re.search(rf"^module {cell}\b.*?^endmodule", text, re.S | re.M)[0] for cell in CELLS
    )


@pytest.mark.long
@pytest.mark.parametrize("target", ["pynq-z2", "kv260", "ecp5-85k"])
def test_the_primitives_add_and_multiply(target, cell_models, tmp_path):
    family = TARGETS[target].family
    cores = [render(f"rtl/laksa_{core}.sv.j2", family=family) for core in ("adder", "dsp")]
    (tmp_path / "cores.sv").write_text("\n".join([*cores, cell_models]))
    # Yosys has no model of the DSP48E2.
    has_model = family is None or family.dsp in CELLS
    flags = [
        "--binary",
        "-DSYNTHESIS",
        "-DYOSYS",
        "-Wno-fatal",
        "-Wno-lint",
        f"-GWITH_DSPS={has_model:d}",
    ]
    command = ["verilator", *flags, "--top-module", "bench", BENCH, "cores.sv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    said = subprocess.run([tmp_path / "obj_dir" / "Vbench"], capture_output=True, text=True).stdout
    wrong, checked = map(int, re.search(r"(\d+) wrong of (\d+)", said).groups())
    assert checked > 100_000
    assert wrong == 0
