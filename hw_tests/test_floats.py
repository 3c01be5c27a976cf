"""Programs on floats, run as C++ and as RTL. test_kernels.py runs the examples."""

import pytest

from tests.compiling import compile_text
from tests.float_cores import compile_core
from tests.lowering.float_cases import CASES
from tests.lowering.test_wide_sums import CASES as SUMS
from tests.lowering.test_wide_sums import compile_dots


@pytest.mark.sweep(every=4)
@pytest.mark.parametrize(
    "name",
    [
        "addf",
        "mulf",
        "divf",
        "sqrt",
        "minnumf",
        "fptosi",
        "uitofp",
        "fma",
        "addf-flush-dsp",
        "mulf-flush",
        "cmpf-flush",
        "fma-flush",
    ],
)
def test_core(name, verify):
    verify(*compile_core(name, frames=2, elements=4096), stall=0)


@pytest.mark.parametrize("name", ["saxpy", "carried_sum", "state", "channel", "pad_tokens"])
def test_written_program(name, verify):
    verify(compile_text(CASES[name]), stall=0)


@pytest.mark.sweep(every=10)
@pytest.mark.parametrize("name", ["saxpy", "carried_sum", "branch"])
def test_written_program_that_flushes(name, verify):
    verify(compile_text(CASES[name], flush_subnormals=True), stall=0)


@pytest.mark.sweep(every=10)
@pytest.mark.parametrize("case", SUMS, ids=str)
def test_wide_sum(case, verify):
    verify(compile_dots(*case)[0])
