"""Why a loop takes its cycles: its II, or the iterations that the source gives it."""

from collections import Counter

from laksa_hls.config import Options
from laksa_hls.dialects.kernel_nests import is_planned
from laksa_hls.dialects.laksa import LoadOp, StoreOp
from laksa_hls.planning.design import Design, Process
from laksa_hls.report import Limit
from laksa_hls.reporting.limits.wording import listed
from laksa_hls.scheduling.loops import Pipeline


def slow_processes(design: Design, goal: int) -> list[Process]:
    return [process for process in design.processes if process.pipeline.frame_cycles > goal]


def written_limits(
    design: Design, goal: int, options: Options, *, narrow_ports: bool
) -> list[Limit]:
    # What the compiler put between a narrow port and the source's processes widens with the port.
    slow = slow_processes(design, goal)
    slow = list(filter(_is_written, slow)) if narrow_ports else slow
    limits = [ii_limit(process, options) for process in slow if process.pipeline.busiest.ii > 1]
    if long := [process for process in slow if process.pipeline.busiest.ii == 1]:
        limits.append(_length_limit(long, options))
    return limits


def ii_limit(process: Process, options: Options) -> Limit:
    pipeline, names, section = process.pipeline, [process.name], process.pipeline.busiest
    pace = f"`{process.name}` starts an iteration every {section.ii} cycles{section.place}"
    if not section.limit:
        cause = f"{pace}, as the source asks."
        advice = "Lower the II there, or leave it to the scheduler."
        return Limit(kind="request", names=names, cause=cause, advice=advice)
    cause = f"{pace}, since {section.limit}."
    if _is_crowded(pipeline, StoreOp):
        advice = "Store once in each iteration, or give each store a memref of its own."
        return Limit(kind="memory", names=names, cause=cause, advice=advice)
    if _is_crowded(pipeline, LoadOp):
        advice = "With more block RAM or LUTs in the budget, each load gets a copy of the memory."
        given = [name for name in ("bram", "lut") if getattr(options, name) is not None]
        return Limit(
            kind="memory", names=names, cause=cause, advice=advice, options=dict.fromkeys(given)
        )
    advice = (
        "Take operations off the recurrence, or make a loop whose trips are independent the "
        "innermost. A lower `--clock` may save cycles, but makes each one longer."
    )
    return Limit(kind="recurrence", names=names, cause=cause, advice=advice)


def _is_written(process: Process) -> bool:
    """Unlike what the compiler has added, it has a symbol or an operation for its origin."""
    is_loop = process.source is not None and not is_planned(process.source.process)
    return is_loop or process.origin.startswith(("@", "dfg."))


def _is_crowded(pipeline: Pipeline, kind: type[LoadOp | StoreOp]) -> bool:
    """Whether the users of one memory's port alone rule out a lower II."""
    users = Counter(op.operands[0] for op in pipeline.cycles if isinstance(op, kind))
    return max(users.values(), default=0) >= pipeline.busiest.ii


def _length_limit(processes: list[Process], options: Options) -> Limit:
    names = [process.name for process in processes]
    iterations = max(
        sum(one.iterations for one in process.pipeline.sections) for process in processes
    )
    cause = (
        f"The loops of {listed(names)} run as they are written: "
        f"{iterations:,} iterations a frame, one in each cycle."
    )
    if options.strategy:
        advice = "Give the strategy larger vectors, or leave it out and let the planner choose."
        return Limit(kind="loop", names=names, cause=cause, advice=advice, options={"strategy": []})
    if all(process.origin.startswith("ops.") for process in processes):
        advice = (
            "A loop takes one element in each iteration. To take several, put them on a last axis "
            "of a fixed size, as a pixel's channels are."
        )
        return Limit(kind="loop", names=names, cause=cause, advice=advice)
    advice = (
        "Do more in each iteration: set `laksa.unroll` on the innermost loop, and give a "
        "process's ports more lanes. On tensors, the planner does this for you."
    )
    return Limit(kind="loop", names=names, cause=cause, advice=advice)
