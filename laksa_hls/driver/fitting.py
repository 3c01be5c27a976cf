"""Finds the best hardware for a program within the budget, or says what stands in the way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import NoReturn

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from laksa_hls.config import Options
from laksa_hls.datapath.control import MAX_ITERATIONS
from laksa_hls.dialects.locations import error_at
from laksa_hls.driver.hardware import Hardware, realise
from laksa_hls.driver.program import Program, module_of
from laksa_hls.errors import InputError
from laksa_hls.frontend.functions import function_ports
from laksa_hls.frontend.memrefs import is_on_memrefs
from laksa_hls.lowering.assembly import Plan, assemble
from laksa_hls.lowering.functions import function_as_graph
from laksa_hls.lowering.graph.padding import awkward_loops
from laksa_hls.lowering.graph.reductions import reordered_terms
from laksa_hls.lowering.prepare import prepare_graph
from laksa_hls.planning.area import price_of
from laksa_hls.planning.planner import Planner, best_of
from laksa_hls.report import Budget
from laksa_hls.transforms.strategy.reductions import noted_terms

_RESOURCES = {"lut": ("LUTs", "--lut"), "dsp": ("DSPs", "--dsp"), "bram18": ("BRAM18s", "--bram")}
_ATTEMPTS = 8
_EAGERNESS = (0.1, 10)
_UNLIMITED = 1 << 40
_LEAST_TOLERANCE, _TOLERANCE_PER_TERM = 1e-4, 1e-6


def fit(program: Program, options: Options) -> Hardware:
    """Leaves `program` as it is."""
    if isinstance(program, FuncOp) and not is_on_memrefs(program):
        hardware = _fit_tensors(program, options)
    else:
        hardware = _fit_written(program, options)
    if terms := noted_terms(program):
        least = max(_LEAST_TOLERANCE, terms * _TOLERANCE_PER_TERM)
        hardware = replace(hardware, tolerance=max(least, hardware.tolerance))
    if _excess(hardware, options.budget):
        _refuse(program, hardware, options)
    if options.interval is not None and hardware.speed.interval > options.interval:
        raise _too_fast(program, options.interval, hardware.speed.interval, "as it is written")
    return hardware


def _fit_tensors(function: FuncOp, options: Options) -> Hardware:
    """Where some extent has few divisors, a graph with padded loops competes with the plain one."""
    plain = _Fitting(function, options, pad=False)
    if not any(map(awkward_loops, plain.graph.nodes)):
        return plain.best()
    rivals, refusals = [], []
    for fitting in (plain, _Fitting(function, options, pad=True)):
        try:
            rivals.append(fitting.best())
        except InputError as refusal:
            refusals.append(refusal)
    if not rivals:
        raise refusals[0]
    rivals = [one for one in rivals if not _excess(one, options.budget)] or rivals[:1]
    if options.interval and options.minimize == "interval":
        return min(rivals, key=_price)
    return _smallest_of_fastest(rivals, options.minimize)


def _smallest_of_fastest(rivals: Sequence[Hardware], measure: str) -> Hardware:
    return best_of(rivals, lambda rival: getattr(rival.speed, measure), _price)


def _price(hardware: Hardware) -> float:
    return price_of(hardware.design.target, hardware.resources)


class _Fitting:
    def __init__(self, function: FuncOp, options: Options, *, pad: bool) -> None:
        self._function, self._options = function, options
        ports = function_ports(function)
        names = [port.name for port in ports if port.direction == "in"]
        self._ports, target = ports, options.clocked_target
        self.graph = prepare_graph(
            function, names, target, reassociate=options.reassociate, pad=pad
        )

    @cached_property
    def _planner(self) -> Planner:
        _check_pins(self._options, [node.name for node in self.graph.nodes])
        return Planner(self.graph, self._ports, self._function, self._options)

    def best(self) -> Hardware:
        """If nothing fits, what comes closest."""
        planner, interval = self._planner, self._options.interval
        if interval is None:
            found = self._within_budget(planner.fastest)
        else:
            found = self._within_budget(lambda budget: planner.smallest(interval, budget))
        if found is None:
            return self._closest()
        return self._soonest(found) if self._options.minimize == "latency" else found

    def _soonest(self, found: Hardware) -> Hardware:
        """The planner's measure of latency is rough, so the timing model judges several plans."""
        least, asked = found.speed.interval, self._options.interval
        rivals = [found]
        for cycles, eagerness in product([asked] if asked else [least, 2 * least], _EAGERNESS):
            search = partial(self._planner.quickest, cycles, eagerness)
            rivals += filter(None, [self._within_budget(search)])
        return _smallest_of_fastest(rivals, "latency")

    def _within_budget(self, search: Callable[[Budget], Plan | None]) -> Hardware | None:
        """The planner only guesses at channels and registers, so it may need a tighter budget."""
        allowance = self._options.budget
        for _ in range(_ATTEMPTS):
            if (plan := search(allowance)) is None:
                break
            hardware = self._realise(plan)
            if not (excess := _excess(hardware, self._options.budget)):
                return hardware
            less = {
                name: min(getattr(allowance, name), getattr(plan.spent, name)) - more
                for name, more in excess.items()
            }
            allowance = allowance.model_copy(update=less)
        return None

    def _closest(self) -> Hardware:
        """The smallest design that exceeds the budget in only one resource, or else in any."""
        budget, interval = self._options.budget, self._options.interval
        for name in _RESOURCES:
            relaxed = budget.model_copy(update={name: _UNLIMITED})
            if plan := self._planner.smallest(interval or MAX_ITERATIONS, relaxed):
                return self._realise(plan)
        if interval is None:
            return self._realise(self._planner.smallest_at_any_speed())
        if plan := self._planner.smallest(interval, None):
            return self._realise(plan)
        unlimited = Budget(dsp=_UNLIMITED, bram18=_UNLIMITED, lut=_UNLIMITED)
        fastest = self._planner.fastest(unlimited) or self._planner.smallest_at_any_speed()
        why = f"whatever the budget, with ports of {self._options.port_bits} bits"
        raise _too_fast(self._function, interval, fastest.cycles, why)

    def _realise(self, plan: Plan) -> Hardware:
        region = assemble(self.graph, plan, self._function, self._options.clocked_target)
        hardware = realise(region, self._options)
        if terms := sum(map(reordered_terms, self.graph.nodes)):
            return replace(hardware, tolerance=max(_LEAST_TOLERANCE, terms * _TOLERANCE_PER_TERM))
        return hardware


def _fit_written(program: Program, options: Options) -> Hardware:
    """Written loops set their own parallelism. Only what the compiler adds can give."""

    def attempt(*, frugal: bool) -> Hardware:
        top = next(op for op in module_of(program).clone().ops if isinstance(op, Program))
        if isinstance(top, FuncOp):
            top = function_as_graph(top, options.clocked_target, options.port_bits)
        return realise(top, options, frugal=frugal)

    hardware = attempt(frugal=False)
    _check_pins(options, [process.name for process in hardware.design.processes])
    for name, pin in options.nodes.items():
        if pin.model_fields_set - {"memory"}:
            raise InputError(f"`{name}` is a written process, so only its `memory` can be pinned")
    return attempt(frugal=True) if _excess(hardware, options.budget) else hardware


def _check_pins(options: Options, names: list[str]) -> None:
    if unknown := sorted(set(options.nodes) - set(names)):
        raise InputError(f"there is no node `{unknown[0]}`", hint=f"there are {', '.join(names)}")


def _excess(hardware: Hardware, budget: Budget) -> dict[str, int]:
    over = {name: getattr(hardware.resources, name) - getattr(budget, name) for name in _RESOURCES}
    return {name: amount for name, amount in over.items() if amount > 0}


def _refuse(program: Program, hardware: Hardware, options: Options) -> NoReturn:
    needs = {name: getattr(hardware.resources, name) for name in _excess(hardware, options.budget)}
    shortages = " and ".join(
        f"{need:,} {_RESOURCES[name][0]} where the budget has {getattr(options.budget, name):,}"
        for name, need in needs.items()
    )
    flags = " ".join(f"{_RESOURCES[name][1]} {need}" for name, need in needs.items())
    at = f" at {options.interval:,} cycles a frame" if options.interval else ""
    hint = f"it fits with {flags}" + ("; without --interval it may fit as it is" if at else "")
    raise error_at(program, f"the kernel does not fit{at}: it needs {shortages}", hint=hint)


def _too_fast(op: Operation, asked: int, least: int, why: str) -> InputError:
    message = f"the kernel cannot take {asked:,} cycles a frame: {why}, it takes {least:,}"
    return error_at(op, message, hint=f"use --interval {least}")
