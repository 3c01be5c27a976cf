"""`laksa-hls vitis`, with shell scripts in place of Vitis."""

import configparser
import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import cache

import pytest

from laksa_hls.cli.vitis import compare_with_vitis
from laksa_hls.errors import InputError, ToolError, VerificationError
from tests.compiling import compile_kernel
from tests.manual import blocks
from tests.vitis.reports import csynth, module, pipelined, table

SYNTHESIS = "iir_project/solution/syn"
PORTS = [module(name, beats=pipelined(1)) for name in ("receive_x", "send_y")]
TCL_STUBS = """
foreach command {
  open_project set_top open_solution set_part create_clock csim_design csynth_design export_design
} {
  proc $command args "puts \\[concat $command \\$args]"
}
proc add_files args {
  if {![file exists [lindex $args end]]} {error "no file $args"}
  puts "add_files $args"
}
source run_hls.tcl
error "the script did not exit"
"""

STALLS = "Vitis did not honour style=flp in %s: a pipeline that stalls can deadlock"
compiled = cache(compile_kernel)


def build(folder, **options):
    compilation = compiled("iir", **options)
    compilation.write(folder, compilation.vectors())
    return folder


@pytest.fixture
def folder(tmp_path):
    return build(tmp_path / "build/iir")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves on PATH only the scripts that it is given, so that a real Vitis cannot run."""
    tools, path = tmp_path / "my tools", os.environ["PATH"]
    tools.mkdir()
    monkeypatch.setenv("PATH", str(tools))

    def install(script, name="vitis-run"):
        (tools / name).write_text(f"#!/bin/sh\nPATH={shlex.quote(path)}\n{script}\n")
        (tools / name).chmod(0o755)

    return install


def synthesis(report):
    return f"""
        echo "$(basename "$0") $*"
        case $(pwd -P) in *" "*) echo "ERROR: a space in the path"; exit 1;; esac
        test -f run_hls.tcl -a -f iir.cpp -a -f ../tb/vectors/in0.bin || exit 1
        mkdir -p {SYNTHESIS}/report {SYNTHESIS}/verilog
        touch {SYNTHESIS}/verilog/iir.v
        echo {shlex.quote(report)} > {SYNTHESIS}/report/csynth.xml"""


def laksa(*arguments, cwd=None):
    command = [sys.executable, "-m", "laksa_hls", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def warnings(folder, capsys):
    compare_with_vitis(folder)
    return [line for line in capsys.readouterr().out.splitlines() if line.startswith("warning")]


def test_the_manuals_command_prints_both_columns(folder, install, tmp_path):
    install(synthesis(csynth(module("iir_body", iir_body_loop=pipelined(5)), *PORTS)))
    done = laksa(*shlex.split(blocks("vitis.md", "text")[0])[2:], cwd=tmp_path)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    for row in "iir_body 2 5", "Clock period (ns) 4.00 2.90", "Interval 512 1,286", "DSP 4 4":
        assert row.split() in rows


@pytest.mark.parametrize(
    ("names", "command"),
    [
        (["vitis_hls", "vitis-run"], "vitis-run --mode hls --tcl run_hls.tcl"),
        (["vitis_hls"], "vitis_hls -f run_hls.tcl"),
    ],
)
def test_the_newer_launcher_comes_first(folder, install, names, command):
    for name in names:
        install(synthesis(csynth()), name)
    compare_with_vitis(folder)
    assert (folder / "hls/vitis.log").read_text() == command + "\n"


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (csynth(module("iir_body", iir_body_loop=pipelined(2)), *PORTS, period=2.92), []),
        ("<profile/>", []),
        (csynth(module("iir_body")), ["iir_body misses its II of 2: Vitis did not pipeline it"]),
        (
            csynth(module("send_y", beats=pipelined(2))),
            ["send_y misses its II of 1: Vitis reaches 2"],
        ),
        (
            csynth(period=3.65),
            ["the clock misses 250 MHz: Vitis estimates 200.0 after its 27% uncertainty"],
        ),
        (csynth(period=3.6, uncertainty="0.40"), []),
        (csynth(module("send_y", "loop auto-rewind stp", b=pipelined(1))), [STALLS % "send_y"]),
        (csynth(FF=234_241), ["Vitis's FF estimate is over the budget of 234,240"]),
        (csynth(URAM=65), ["Vitis's URAM estimate is over the budget of 64"]),
        (csynth(DSP=1249), ["Vitis's DSP estimate is over the budget of 1,248"]),
    ],
    ids=["met", "empty", "unpipelined", "port", "clock", "margin", "stp", "ff", "uram", "dsp"],
)
def test_what_vitis_misses_is_pointed_out(folder, install, capsys, report, expected):
    install(synthesis(report))
    assert warnings(folder, capsys) == [f"warning: {line}" for line in expected]


def test_a_pipeline_that_does_not_flush_is_pointed_out(folder, install, capsys):
    rows = table(
        ("+ iir*", "dataflow"),
        (" + receive_x", "yes"),
        (" + iir_body", "no"),
        ("  + iir_body_Pipeline_first", "no"),
        ("   o first", "yes(flp)"),
        ("  + helper", "yes(flp)"),
        ("  o outer", "no"),
        ("   o inner", "yes"),
        (" + send_y", "no"),
        ("  o beats", "yes(frp)"),
    )
    install(f"{synthesis(csynth())}\necho {shlex.quote(rows)} > {SYNTHESIS}/report/csynth.rpt")
    assert warnings(folder, capsys) == [
        f"warning: {STALLS % name}" for name in ("receive_x", "iir_body")
    ]


def test_an_older_report_has_no_budget_of_flip_flops(folder, install, capsys):
    report = json.loads((folder / "report.json").read_text())
    report["budget"] = {name: report["budget"][name] for name in ("dsp", "bram18", "lut")}
    del report["resources"]["lutram"], report["resources"]["uram"]
    (folder / "report.json").write_text(json.dumps(report))
    install(synthesis(csynth(FF=10**7, URAM=1000, DSP=1249)))
    assert warnings(folder, capsys) == ["warning: Vitis's DSP estimate is over the budget of 1,248"]


def test_a_folder_with_spaces_is_synthesised_elsewhere(tmp_path, install, capsys):
    folder = build(tmp_path / "my [new] build")
    install(synthesis(csynth()))
    for _ in range(2):
        compare_with_vitis(folder)
    rtl = folder / "hls" / SYNTHESIS / "verilog"
    assert f"Vitis's RTL is in {rtl}\n" in capsys.readouterr().out
    assert [path.name for path in rtl.iterdir()] == ["iir.v"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo INFO; echo 'ERROR: [HLS 1-2] no'; exit 1", r"failed\nnote: ERROR: .* no\nhint"),
        ("echo 'error: port y, frame 0' >&2; echo 'ERROR: csim'", r"note: error: port y.*\n.*csim"),
        (synthesis(csynth()) + "\necho Killed; exit 137", "note: Killed"),
        ("printf 'caf\\351\\n'; read line; exit 0", r"wrote no .*csynth\.xml"),
    ],
    ids=["error", "error with status 0", "killed late", "no report"],
)
def test_a_failed_run_shows_its_errors_and_no_earlier_report(folder, install, script, message):
    install(synthesis(csynth()))
    compare_with_vitis(folder)
    install(script)
    with pytest.raises(VerificationError, match=message):
        compare_with_vitis(folder)


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        (None, 3, "neither vitis-run nor vitis_hls is on PATH\nhint: install AMD Vitis"),
        ("exit 1", 1, "vitis-run failed"),
        (synthesis("<profile>"), 2, "csynth.xml: error: not a report"),
    ],
    ids=["missing", "failed", "malformed"],
)
def test_an_error_has_its_status(folder, install, script, status, message):
    if script:
        install(script)
    done = laksa("vitis", folder)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_launcher_that_cannot_start_is_a_missing_tool(folder, install, tmp_path):
    install("")
    (tmp_path / "my tools/vitis-run").write_bytes(b"\0")
    with pytest.raises(ToolError, match="cannot start"):
        compare_with_vitis(folder)


def test_a_part_that_is_not_amds_is_refused(tmp_path, install):
    with pytest.raises(InputError, match="LFE5U-85F-8BG381C, which is not an AMD part"):
        compare_with_vitis(build(tmp_path / "lattice", target="ecp5-85k"))


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("report.json", None, "not a build folder: it has no report.json"),
        ("hls/run_hls.tcl", None, "not a build folder: it has no hls/run_hls.tcl"),
        ("tb/vectors/in0.bin", None, "no test vectors.*\nhint: `laksa-hls verify"),
        ("report.json", ("}", ""), "cannot read this as a build's report"),
        ("report.json", ('"iir"', '"../iir"'), "cannot read this as a build's report"),
    ],
)
def test_a_broken_folder_is_bad_input(folder, install, name, edit, message):
    path = folder / name
    if edit:
        path.write_text(path.read_text().replace(*edit))
    else:
        path.unlink()
    with pytest.raises(InputError, match=message):
        compare_with_vitis(folder)


@pytest.mark.skipif(not shutil.which("tclsh"), reason="tclsh is not on PATH")
def test_the_tcl_script_gives_its_commands_in_order_on_files_that_exist(folder):
    (folder / "hls/stubs.tcl").write_text(TCL_STUBS)
    done = subprocess.run(
        ["tclsh", "stubs.tcl"], cwd=folder / "hls", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        "open_project -reset iir_project",
        "add_files iir.cpp",
        "add_files -tb iir_tb.cpp",
        "add_files -tb ../tb/vectors",
        "set_top iir",
        "open_solution -reset solution -flow_target vivado",
        "set_part xck26-sfvc784-2LV-c",
        "create_clock -period 4.0",
        "csim_design",
        "csynth_design",
        "export_design -format ip_catalog",
    ]


def test_the_configuration_file_has_its_part_first_and_names_files_that_exist(folder):
    part, text = (folder / "hls/hls_config.cfg").read_text().split("\n", 1)
    (parser := configparser.ConfigParser(strict=False)).read_string(text)
    assert part == "part=xck26-sfvc784-2LV-c"
    assert (parser["hls"]["syn.top"], parser["hls"]["clock"]) == ("iir", "4.0ns")
    files = [line.partition("=")[2] for line in text.splitlines() if ".file=" in line]
    assert [(folder / "hls" / name).exists() for name in files] == [True] * 3
