import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import laksa_hls
from laksa_hls import InputError
from laksa_hls.ops import i8, u8
from tests.compiling import kernel_path
from tests.manual import ROOT, blocks

DOUBLE = """func.func @double(%x: tensor<2x4xi8> {laksa.name = "samples"})
    -> (tensor<2x4xi8> {laksa.name = "twice", laksa.scale = 0.25, laksa.zero_point = -3}) {
  %y = arith.addi %x, %x : tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}"""


def difference(left: i8[2, 4], right: u8[4]):
    return left - right


def test_the_public_names_are_these():
    assert laksa_hls.__all__ == [
        "Config",
        "Design",
        "Exploration",
        "InputError",
        "LaksaError",
        "Point",
        "Report",
        "Strategy",
        "ToolError",
        "VerificationError",
        "__version__",
        "compile",
        "explore",
        "layer_ranges",
        "ops",
        "parse_text",
        "pipeline_loops",
        "print_module",
    ]
    assert all(getattr(laksa_hls, name) and name in dir(laksa_hls) for name in laksa_hls.__all__)
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in laksa_hls.__all__ if f"`{name}`" not in page] == []


def test_other_names_are_missing():
    with pytest.raises(AttributeError, match="no attribute 'expand'"):
        _ = laksa_hls.expand


def test_importing_the_package_loads_no_large_library():
    script = "import sys, laksa_hls; print({'islpy', 'numpy', 'xdsl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_manuals_example_needs_no_tool_and_writes_no_file(tmp_path):
    command = [sys.executable, "-c", blocks("api.md", "python")[0]]
    bare = {"PATH": "", "HOME": str(tmp_path)}
    printed = subprocess.check_output(command, text=True, cwd=tmp_path, env=bare)
    assert [printed] == blocks("api.md", "text")
    assert not list(tmp_path.iterdir())


def test_every_kind_of_source_gives_the_same_design(tmp_path):
    (path := tmp_path / "double.mlir").write_text(DOUBLE)
    module = laksa_hls.parse_text(DOUBLE)
    before = laksa_hls.print_module(module)
    sources = [DOUBLE, " ".join(DOUBLE.split()), path, str(path), module]
    assert len({repr(laksa_hls.compile(source)) for source in sources}) == 1
    assert laksa_hls.print_module(module) == before


def test_keywords_win_over_every_kind_of_configuration(tmp_path):
    (path := tmp_path / "options.toml").write_text("dsp = 5\nport-bits = 16\n")
    values = {"dsp": 5, "port_bits": 16}
    for config in (path, str(path), values, laksa_hls.Config(**values)):
        report = laksa_hls.compile(DOUBLE, config, dsp=7).report
        assert (report.budget.dsp, report.port_bits) == (7, 16)


def test_the_folder_holds_the_report(tmp_path):
    design = laksa_hls.compile(DOUBLE)
    text = (design.write(tmp_path / "double") / "report.json").read_text()
    assert laksa_hls.Report.model_validate_json(text) == design.report
    samples, twice = json.loads(text)["ports"]
    assert (samples["name"], "scale" in samples) == ("samples", False)
    assert (twice["name"], twice["scale"], twice["zero_point"]) == ("twice", 0.25, -3)


def test_threads_compile_what_one_would():
    def report(name):
        return laksa_hls.compile(kernel_path(name)).report

    names = ["fir", "histogram", "pad_image", "seidel"]
    with ThreadPoolExecutor(len(names)) as pool:
        assert list(pool.map(report, names)) == list(map(report, names))


def test_mlir_ports_take_either_reading_of_their_bits():
    twice = laksa_hls.compile(DOUBLE).run(np.full((2, 4), 200, np.uint8))
    np.testing.assert_array_equal(twice, np.full((2, 4), -112, np.int8), strict=True)


LEFT, RIGHT = np.zeros((2, 4), int), np.zeros(4, int)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([LEFT], "an array for each of left, right, but there are 1"),
        ([LEFT.T, RIGHT], r"left has the shape \[4, 2\], not \[2, 4\]"),
        ([[LEFT], RIGHT], r"right has the shape \[4\], not \[frames, 4\]"),
        ([[LEFT], [RIGHT] * 2], "differ in their number of frames: 1, 2"),
        ([LEFT + 0.5, RIGHT], "left holds float64"),
        ([LEFT.astype(np.uint8) + 200, RIGHT], "left holds 200, which does not fit"),
        ([LEFT, RIGHT - 1], "right holds -1, which does not fit"),
    ],
)
def test_run_refuses_what_would_give_a_wrong_answer(arrays, message):
    with pytest.raises(InputError, match=message):
        laksa_hls.compile(difference).run(*arrays)


def test_a_wrong_engine_or_source_is_named():
    with pytest.raises(InputError, match="no engine `fpga`"):
        laksa_hls.compile(difference).run(LEFT, RIGHT, engine="fpga")
    with pytest.raises(InputError, match="a function, a path or MLIR text, not int"):
        laksa_hls.compile(3)
