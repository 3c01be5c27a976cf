"""Values and loop bounds that are known at compile time."""

from xdsl.dialects import affine
from xdsl.ir import SSAValue

from laksa_hls.dialects.affine import evaluate_map
from laksa_hls.dialects.constants import SCALARS
from laksa_hls.dialects.dfg_bodies import AnyLoop, Loop
from laksa_hls.dialects.locations import error_at

static_value, static_values = SCALARS.value, SCALARS.values


def has_fixed_trips(loop: AnyLoop) -> bool:
    return isinstance(loop, Loop) and static_values(bound_operands(loop)) is not None


def induction_range(loop: Loop) -> range:
    """The values that the loop's index takes."""
    bounds = static_values(bound_operands(loop))
    assert bounds is not None, "its trips are fixed"
    if isinstance(loop, affine.ForOp):
        count = len(loop.lowerBoundOperands)
        start = max(evaluate_map(loop.lowerBoundMap.data, bounds[:count]))
        stop = min(evaluate_map(loop.upperBoundMap.data, bounds[count:]))
        return range(start, stop, step_of(loop))
    return range(bounds[0], bounds[1], step_of(loop))


def bound_operands(loop: Loop) -> tuple[SSAValue, ...]:
    if isinstance(loop, affine.ForOp):
        return (*loop.lowerBoundOperands, *loop.upperBoundOperands)
    return loop.lb, loop.ub


def step_of(loop: Loop) -> int:
    step = SCALARS.step(loop)
    if step is None:
        raise error_at(loop, "the step of a loop must be a constant")
    if step < 1:
        raise error_at(loop, f"the step of a loop must be positive, not {step}")
    return step
