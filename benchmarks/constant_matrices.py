"""Multiplies a vector a cycle by constant matrices, here and with alkaid, and counts the cells.

Needs the `benchmarks` extra. Our counts include the AXI-Stream ports and their FIFOs.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArray, HWConfig, trace
from figures import ROOT, row, table

import laksa_hls
from laksa_hls.driver.synthesis import synthesise
from laksa_hls.ops import i8, i32

# Inputs, results, and the bits of a weight.
MATRICES = [(8, 8, 8), (16, 16, 4), (16, 16, 8), (16, 32, 6), (32, 32, 8)]
ALKAID_STAGE = 3.4
"""In its own nanoseconds of logic: what our scheduler allows at 250 MHz."""


def ours(weights, folder):
    inputs, results = weights.shape

    def matrix(x: i8[inputs]) -> i32[results]:
        return x @ weights

    design = laksa_hls.compile(matrix, port_bits=1024, dsp=0, minimize="latency")
    design.write(folder)
    return design.report


def alkaids(weights, folder):
    """Its files and cycles. Its three-input adders are off, as Yosys makes more LUTs of them."""
    signs = np.ones(len(weights), int)
    x = FVArray.from_kif(signs, 7 * signs, 0 * signs, hwconf=HWConfig(1, -1, -1))
    model = RTLModel(
        trace(x, x @ weights), folder, "matrix", latency_cutoff=ALKAID_STAGE, ternary_fuse=False
    )
    model.write()
    sources = [path for path in (folder / "src").rglob("*.v") if "wrapper" not in path.name]
    (folder / "rtl").mkdir(exist_ok=True)
    files = [str(shutil.copy(path, folder / "rtl")) for path in sources]
    return files, json.loads((folder / "metadata.json").read_text())["latency"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "build/benchmarks/matrices")
    output, rows = parser.parse_args().output, []
    for inputs, results, bits in MATRICES:
        half, name = 1 << bits - 1, f"{inputs}x{results} of {bits} bits"
        weights = np.random.default_rng(0).integers(-half, half, (inputs, results))
        own, other = (output / f"{inputs}x{results}x{bits}" / tool for tool in ("ours", "alkaid"))
        report = ours(weights, own)
        cells = synthesise(own, report).resources
        files, latency = alkaids(weights, other)
        theirs = synthesise(other, report.model_copy(update={"rtl": files})).resources
        rows.append(row(name, cells.lut, cells.ff, report.latency, theirs.lut, theirs.ff, latency))
    print(table(["Matrix", "LUT", "FF", "Latency", "alkaid's LUT", "FF", "Latency"], rows))


if __name__ == "__main__":
    main()
