"""Puts a million random and edge operands through the RTL of each float core.

Every result is compared, bit for bit, with NumPy's. Arguments, if any, name the cores to run.
"""

import sys
import tempfile
import time
from pathlib import Path

from laksa_hls.errors import VerificationError
from laksa_hls.simulation import run_rtl

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.float_cores import VARIANTS, compile_core

FRAMES, ELEMENTS = 16, 1 << 16


def main(names):
    print("| Core | Operands | Latency | Estimated LUTs | DSPs | Seconds | Wrong results |")
    print("|---|---|---|---|---|---|---|")
    status = 0
    for name in names:
        start, wrong = time.monotonic(), "None"
        compilation, vectors = compile_core(name, FRAMES, ELEMENTS)
        report = compilation.report
        with tempfile.TemporaryDirectory() as folder:
            compilation.write(Path(folder), vectors)
            try:
                run_rtl(Path(folder), report, FRAMES, stall=0)
            except VerificationError as error:
                status, wrong = 1, error.message
        print(
            f"| `{name}` | {FRAMES * ELEMENTS:,} | {report.latency - report.interval} "
            f"| {report.resources.lut:,} | {report.resources.dsp} "
            f"| {time.monotonic() - start:.0f} | {wrong} |",
            flush=True,
        )
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or VARIANTS))
