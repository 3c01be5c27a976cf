"""What each command does and prints."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from laksa_hls.cli.display import print_ranges, print_report, print_synthesis, steps
from laksa_hls.cli.junit import write_junit
from laksa_hls.config import load_options
from laksa_hls.dialects.printing import print_module
from laksa_hls.driver.compilation import compile_module
from laksa_hls.driver.passes import run_passes
from laksa_hls.driver.ranges import measure_ranges
from laksa_hls.driver.synthesis import synthesise
from laksa_hls.frontend.sources import load, load_source
from laksa_hls.report import Report
from laksa_hls.simulation.engines import Settings, Verdicts, verify_folder


def build(
    source: Path,
    folder: Path | None,
    flags: Mapping[str, Any],
    data: Path | None = None,
    settings: Settings | None = None,
    held: ExitStack | None = None,
) -> tuple[Path, Report]:
    """The last three are for a verification, which keeps the folder to itself while `held`."""
    options = load_options(flags["config"], {**flags, "config": None}, as_flags=True)
    with steps() as progress:
        progress(f"Reading {source.name}")
        module, signless, function, boundaries = load(source, options.top, options)
        compilation = compile_module(module, options, progress)
        folder = folder or Path("build", compilation.report.top)
        progress("Making the test vectors")
        vectors = (
            compilation.vectors(data, settings.frames, settings.seed, signless, boundaries)
            if settings
            else compilation.quick_vectors()
        )
        compilation.write(folder, vectors, held)
    print_report(compilation.report)
    print(f"Wrote {folder}", flush=True)
    if vectors is None:
        print("The test vectors would be slow to make, so they are left to `laksa-hls verify`")
    elif settings and (verdict := compilation.compare_with_numpy(function, vectors, settings.hint)):
        print(f"NumPy: {verdict}", flush=True)
    return folder, compilation.report


def verify(
    source: Path,
    folder: Path | None,
    flags: Mapping[str, Any],
    data: Path | None,
    settings: Settings,
    junit: Path | None,
) -> None:
    verdicts, held = Verdicts(), ExitStack()
    try:
        with verdicts.step("build"):
            folder, report = build(source, folder, flags, data, settings, held)
        with steps() as progress:
            measured = verify_folder(folder, report, settings, verdicts, progress)
    finally:
        held.close()
        if any(verdict.step == "cpp" and not verdict.error for verdict in verdicts.steps):
            print(f"C++: {_verdict(report)}", flush=True)
        if junit:
            write_junit(junit, source.name, verdicts.steps)
    if measured:
        print(
            f"RTL: {_verdict(report)}; measured latency {measured.latency:,}, "
            f"interval {measured.interval:,}"
        )
        if settings.waves:
            print(f"Wrote {folder / 'waves'}")


def _verdict(report: Report) -> str:
    if not report.tolerance:
        return "every result matches"
    return (
        f"every result matches, floats within a tolerance of {report.tolerance:g} "
        "times their frame's largest magnitude"
    )


def measure(source: Path, data: Path, flags: Mapping[str, Any]) -> None:
    options = load_options(flags["config"], {**flags, "config": None}, as_flags=True)
    with steps() as progress:
        progress(f"Reading {source.name}")
        ranges = measure_ranges(
            source, data, options, lambda done, frames: progress(f"Frame {done:,} of {frames:,}")
        )
    print_ranges(ranges)


def optimise(source: Path, passes: str, top: str | None, arguments: list[str] | None) -> None:
    module = load_source(source, top, load_options(None, {"arg": arguments}, as_flags=True))
    run_passes(module, passes)
    print(print_module(module), end="")


def count_cells(folder: Path, report: Report) -> None:
    with steps() as progress:
        synthesis = synthesise(folder, report, progress)
    print_synthesis(report, synthesis)
