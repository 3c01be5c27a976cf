"""A hand-written kernel in a build folder, for tests of the testbenches themselves."""

import shutil
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from laksa_hls.backends import testbench
from laksa_hls.ports import Port
from laksa_hls.report import Report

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
        vectors = testbench.Vectors([samples], [biased])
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
