"""`ir/2_dataflow.mlir` shows loop nests, means what the source does, and builds again."""

import pytest

from tests.compiling import (
    EXAMPLES,
    KERNELS,
    assert_dataflow_builds_again,
    compile_example,
    compile_text,
    long_if,
)
from tests.lowering.loop_cases import CASES as LOOPS
from tests.lowering.mixed_cases import CASES as MIXED

SOURCES = sorted(
    {*KERNELS.glob("*/*.mlir"), *EXAMPLES.glob("python/*.py")} - {*KERNELS.glob("large/*")}
)
QUICK = {"sobel", "strided_conv", "row_normalize", "float_ops", "two_speeds", "triangular", "blur"}


@pytest.mark.parametrize(
    "source",
    [long_if(source.stem not in QUICK, source) for source in SOURCES],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_an_example_builds_again(source):
    compilation = compile_example(source)
    rebuilt = assert_dataflow_builds_again(compilation)
    assert rebuilt.report.resources.dsp == compilation.report.resources.dsp


@pytest.mark.sweep(every=10)
@pytest.mark.parametrize("name", [*LOOPS, *MIXED])
def test_written_loops_build_again(name):
    assert_dataflow_builds_again(compile_text((LOOPS | MIXED)[name].text))


def test_a_tensor_graph_has_its_nests_and_none_of_their_hardware():
    text = compile_example(KERNELS / "integer/strided_conv.mlir").files["ir/2_dataflow.mlir"]
    assert all(name in text for name in ("affine.for", "kernel.window", "kernel.dot"))
    assert "laksa.compute" not in text
