"""Two ways to run the C++ and the RTL of a build folder. Each returns the RTL's cycles."""

from laksa_hls.simulation import Measurement, run_cpp, run_rtl
from tests.fuzzing.simulators import check_cpp, compile_rtl

_SETTLING_CYCLES = 10_000


def in_light_harness(folder, compilation, vectors, frames, stall):
    report = compilation.report
    check_cpp(folder, report, vectors)
    simulate = compile_rtl(folder, report)
    frames = frames or max(4, vectors.frames, min(24, _SETTLING_CYCLES // report.interval))
    if vectors.faulty:
        simulate(vectors.faulty.frames, [stall], faults=True)
    if stall:
        simulate(
            vectors.frames if report.timing or report.parameters else 2,
            [stall],
            seed=3,
            resets=2,
        )
    return Measurement(*simulate(frames))


def in_testbenches(folder, compilation, _, frames, stall):
    run_cpp(folder, compilation.report)
    return run_rtl(folder, compilation.report, frames, stall)
