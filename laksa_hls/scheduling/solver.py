"""A modulo scheduler: the least II, and at that II the fewest pipeline registers.

Every rule becomes a bound on the difference of two start cycles. The corners of such a system are
whole numbers, so a linear programme solves it exactly.
"""

import itertools
from collections.abc import Iterator

from laksa_hls.linear_program import LinearProgram
from laksa_hls.scheduling.problem import Dependence, Problem, Schedule

# Against one for each register bit: among equals, the shorter pipeline wins.
_COST_OF_A_CYCLE = 1 / 64


def solve(problem: Problem) -> Schedule | None:
    """None if the tasks of one iteration wait for each other in a circle."""
    bounds = [*problem.dependences, *_stage_cuts(problem), *_port_turns(problem)]
    sequential = sum(task.timing.latency + 1 for task in problem.tasks)
    infeasible, ii = 0, 1
    while (best := _solve_at(problem, bounds, ii)) is None:
        if ii > sequential:
            return None
        infeasible, ii = ii, 2 * ii
    while best.ii - infeasible > 1:
        ii = (infeasible + best.ii) // 2
        if (better := _solve_at(problem, bounds, ii)) is None:
            infeasible = ii
        else:
            best = better
    return best


def _solve_at(problem: Problem, bounds: list[Dependence], ii: int) -> Schedule | None:
    program = LinearProgram()
    starts = [program.variable(_COST_OF_A_CYCLE) for _ in problem.tasks]
    held = [program.variable(task.bits) for task in problem.tasks]
    for bound in bounds:
        difference = [(starts[bound.after], 1), (starts[bound.before], -1)]
        program.require(difference, low=bound.gap - bound.distance * ii)
        if bound.carries_value:
            program.require([*difference, (held[bound.before], -1)], high=bound.gap)
    values = program.solve()
    return Schedule(ii, tuple(round(values[start]) for start in starts)) if values else None


def _stage_cuts(problem: Problem) -> Iterator[Dependence]:
    """A register somewhere along each path of logic that is too slow for one stage."""
    operands: list[list[int]] = [[] for _ in problem.tasks]
    for edge in problem.dependences:
        if edge.carries_value:
            operands[edge.after].append(edge.before)
    # For each result: the tasks that may share its stage, and the slowest path from each.
    paths: list[dict[int, float]] = []
    for position, task in enumerate(problem.tasks):
        arrivals: dict[int, float] = {}
        for operand in operands[position]:
            for origin, delay in paths[operand].items():
                arrivals[origin] = max(delay, arrivals.get(origin, 0))
        incoming, outgoing = task.timing.incoming_ns, task.timing.outgoing_ns
        onward = {}
        for origin, delay in arrivals.items():
            if incoming and delay + incoming > problem.stage_ns:
                yield Dependence(origin, position, problem.tasks[origin].timing.latency + 1)
            elif outgoing is None:
                onward[origin] = delay + incoming
        if own := (incoming if outgoing is None else outgoing):
            onward[position] = own
        paths.append(onward)


def _port_turns(problem: Problem) -> Iterator[Dependence]:
    """The users of a port take turns in program order, and finish before the next iteration's."""
    for port in problem.ports:
        for earlier, later in itertools.pairwise(port.users):
            yield Dependence(earlier, later, 1)
        yield Dependence(port.users[-1], port.users[0], 1, distance=1)
