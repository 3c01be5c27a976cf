"""Programs on floats, run as C++ and as RTL. test_kernels.py runs the examples."""

import pytest

from laksa_hls.simulation import run_cpp, run_rtl
from tests.compiling import compile_text
from tests.float_cores import compile_core
from tests.lowering.float_cases import CASES


def run_both(compilation, vectors, folder):
    compilation.write(folder, vectors)
    report = compilation.report
    run_cpp(folder, report)
    measured = run_rtl(folder, report, stall=0)
    assert (measured.latency, measured.interval) == (report.latency, report.interval)


@pytest.mark.parametrize("name", ["addf", "mulf", "divf", "sqrt", "minnumf", "fptosi", "uitofp"])
def test_core(name, tmp_path):
    run_both(*compile_core(name, frames=2, elements=4096), tmp_path)


@pytest.mark.parametrize("name", ["saxpy", "carried_sum", "state", "channel", "pad_tokens"])
def test_written_program(name, tmp_path):
    compilation = compile_text(CASES[name])
    run_both(compilation, compilation.vectors(), tmp_path)
