"""Ways to simulate a kernel, and a hand-written one for tests of the testbenches themselves."""

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from hw_tests.verifying import in_light_harness, in_testbenches
from laksa_hls.backends import testbench
from laksa_hls.backends.vectors import Vectors
from laksa_hls.ports import Port
from laksa_hls.report import Report
from laksa_hls.simulation import Measurement
from tests.fuzzing.simulators import lint


@pytest.fixture(scope="session")
def quick_tools(tmp_path_factory, shared_folder):
    """A folder with `quick_ccache.py` under the name of ccache, if that is installed."""
    folder = tmp_path_factory.mktemp("tools")
    if ccache := shutil.which("ccache"):
        script = Path(__file__).with_name("quick_ccache.py")
        command = [os.path.realpath(sys.executable), "-IS", str(script), ccache, str(shared_folder)]
        (folder / "ccache").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / "ccache").chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def quick_compiles(request, quick_tools, monkeypatch):
    """With `--all`, the testbenches are compiled just as a user's are."""
    if not request.config.getoption("--all"):
        monkeypatch.setenv("PATH", str(quick_tools), prepend=os.pathsep)


@pytest.fixture(
    params=[in_light_harness, pytest.param(in_testbenches, marks=pytest.mark.long)],
    ids=["light", "testbench"],
)
def verify(request, tmp_path):
    """Checks a compilation's C++, RTL and predicted cycles, and returns the measured cycles."""

    def check(compilation, vectors=None, *, frames=None, stall=30):
        """`vectors` may be the path of a data file."""
        report = compilation.report
        if not isinstance(vectors, Vectors):
            vectors = compilation.vectors(vectors)
        compilation.write(tmp_path, vectors)
        lint(tmp_path, report)
        measured = request.param(tmp_path, compilation, vectors, frames, stall)
        assert report.timing or measured == Measurement(report.latency, report.interval)
        assert (
            not (report.timing and report.timing.worst)
            or measured.latency <= report.timing.worst.latency
        )
        return measured

    return check


PROBES = [
    testbench.Probe("load_blocked", "load", "held", "full"),
    testbench.Probe("add_starved", "add", "held", "empty"),
]
# Only the fields that a testbench reads.
REPORT = Report.model_construct(
    top="relay",
    cpp=["hls/relay.cpp"],
    rtl=["rtl/relay.sv"],
    ports=[
        Port(name="samples", direction="in", shape=(3, 4), type="i7", lanes=2),
        Port(name="biased", direction="out", shape=(3, 4), type="i12", lanes=2),
    ],
    latency=8,
    interval=6,
    processes=[],
)


@dataclass
class Relay:
    folder: Path
    report: Report

    def write_testbench(self, wrong_at: tuple[int, ...] | None = None) -> None:
        samples = np.arange(-18, 18).reshape(3, 3, 4)
        biased = samples + np.repeat(100 * np.arange(6), 2).reshape(3, 4)
        if wrong_at:
            biased[wrong_at] = -1
        vectors = Vectors([samples], [biased])
        for name, content in testbench.testbench_files(self.report, vectors, PROBES).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def edit(self, name: str, old: str, new: str) -> None:
        path = self.folder / name
        assert path.read_text().count(old) == 1
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def relay(tmp_path: Path) -> Relay:
    folder = shutil.copytree(Path(__file__).with_name("relay"), tmp_path / "relay")
    standin = resources.files("laksa_hls.templates") / "hls" / "standin"
    shutil.copytree(str(standin), folder / "hls" / "standin")
    build = Relay(folder, REPORT)
    build.write_testbench()
    return build
