"""Pipelines that Vitis can build at the II that they ask for, in reasonable time."""

import itertools
import math
import re
from collections import Counter

from tests.vitis.cpp import evaluate, text

_PORT_CALLS = r"\w+\.(await|receive)\(|(pass|pass_array|pass_size|send_\w+)[<(]"
_MOST_COPIES = 4096
_WIDEST_WORD = 65_536
_MANY = math.inf
_PORTS = {  # reads, writes, and both together, in a cycle
    "fifo": (1, 1, 1),
    "m_axi": (1, 1, 2),
    "ram_1p": (1, 1, 1),
    "ram_1wnr": (_MANY, 1, _MANY),
    "ram_2p": (2, 1, 2),
    "ram_s2p": (1, 1, 2),
    "ram_t2p": (2, 2, 2),
    "rom_1p": (1, 0, 1),
    "rom_2p": (2, 0, 2),
    "rom_np": (_MANY, 0, _MANY),
}


def all_work_is_inside_a_pipeline(kernel):
    """But for what a written process does between its loops, and library calls with their own."""
    piped = {outer for scope in _pipelines(kernel) for outer in scope.chain}
    for access in (access for variable in kernel.variables for access in variable.accesses):
        around = (one for one in access.scope.chain if one.kind in ("loop", "function"))
        body = next((one for one in around if not one.pragma("unroll")), None)
        is_excused = kernel.is_structured and (body in piped or text(access.node)[:8] == "regroup<")
        is_at_port = re.match(_PORT_CALLS, text(access.node)) or "_copy.read()" in text(access.node)
        if not (access.scope.pipeline or is_excused or is_at_port):
            yield access


def no_pipeline_is_inside_another(kernel):
    return (scope for scope in _pipelines(kernel) if scope.pipeline is not scope)


def pipelines_flush(kernel):
    """One that stalls holds back finished results, and the channel depths do not allow for that."""
    return (
        one for one in _pipelines(kernel) if one.pragma("pipeline").options.get("style") != "flp"
    )


def a_pipelined_loop_runs_more_than_once(kernel):
    """Vitis removes a loop of one trip, and its pragma with it."""
    return (scope for scope in _pipelines(kernel) if scope.trips and len(scope.trips) == 1)


def loops_under_a_pipeline_have_constant_trip_counts(kernel):
    return (loop for loop in kernel.loops if loop in loop.unrolled_loops and loop.trips is None)


def unrolling_makes_at_most_4096_copies(kernel):
    for loop in kernel.loops:
        if math.prod(map(len, _trips(loop).values())) > _MOST_COPIES:
            yield loop


def partitioning_makes_at_most_4096_banks(kernel):
    for array in kernel.variables:
        if math.prod(_parts(array, "array_partition").values()) > _MOST_COPIES:
            yield array


def a_reshaped_word_has_at_most_65536_bits(kernel):
    for array in (one for one in kernel.variables if one.pragma("array_reshape")):
        if array.type.bits * math.prod(_parts(array, "array_reshape").values()) > _WIDEST_WORD:
            yield array


def no_array_is_filled_ahead_of_its_pipeline(kernel):
    """That would take a cycle an element in every frame."""
    for array in (one for one in kernel.variables if one.shape and one.value):
        if array.scope.function and not array.scope.pipeline and "static" not in array.qualifiers:
            yield array


def a_static_register_with_an_initial_value_is_reset(kernel):
    """Vitis's default reset leaves statics alone. A RAM stays so, even one made of registers."""
    for variable in (one for one in kernel.variables if "static" in one.qualifiers and one.value):
        partition = variable.pragma("array_partition")
        is_ram = variable.pragma("bind_storage") or (partition and "dim" in partition.options)
        if not is_ram and "const" not in variable.qualifiers and not variable.pragma("reset"):
            yield variable


def each_bank_and_stream_has_ports_enough_for_the_ii(kernel):
    for variable in kernel.variables:
        banks = math.prod(_parts(variable, "array_partition").values())
        if variable.type.name in ("Lanes", "Sweep") or (
            variable.shape and banks == math.prod(variable.shape)
        ):
            continue  # registers
        for pipeline in {access.scope.pipeline for access in variable.accesses} - {None}:
            ii = int(pipeline.pragma("pipeline").options["ii"])
            reads, writes = (_demand(variable, pipeline, is_write) for is_write in (False, True))
            needs = (max(one.values(), default=0) for one in (reads, writes, reads + writes))
            if any(need > ii * ports for need, ports in zip(needs, _ports(variable), strict=True)):
                yield variable


def _pipelines(kernel):
    return [scope for scope in kernel.scopes if scope.pragma("pipeline")]


def _trips(scope):
    """The values of each counter that is unrolled round `scope`."""
    return {loop.counter: loop.trips for loop in scope.unrolled_loops if loop.trips is not None}


def _splits(array, name):
    """The options of `array_partition` or `array_reshape`, for each dimension that has them."""
    every = range(len(array.shape))
    return {
        dimension: pragma.options
        for pragma in array.pragmas
        for dimension in every
        if pragma.name == name and int(pragma.options.get("dim", 1)) in (0, dimension + 1)
    }


def _parts(array, name):
    splits = _splits(array, name).items()
    return {at: int(options.get("factor", array.shape[at])) for at, options in splits}


def _ports(variable):
    if variable.is_stream or variable.is_pointer:
        return _PORTS["fifo" if variable.is_stream else "m_axi"]
    storage = variable.pragma("bind_storage")
    return _PORTS[storage.options["type"] if storage else "ram_t2p"]


def _demand(variable, pipeline, is_write):
    """For each bank, the words that a first iteration reads or writes, with its loops unrolled."""
    words, first = {}, {loop.counter: loop.start for loop in pipeline.chain if loop.counter}
    for access in variable.accesses:
        if access.scope.pipeline is not pipeline or access.is_write != is_write:
            continue
        trips = _trips(access.scope)
        for values in itertools.product(*trips.values()):
            counters = dict(zip(trips, values, strict=True))
            if variable.is_stream:
                words[(), access.node, values] = access.node
            elif not _is_folded(variable, _indices(access, counters)):
                indices = _indices(access, first | counters)
                branch = next((one for one in access.scope.chain if one.kind == "branch"), None)
                for bank in _banks(variable, indices):
                    words[bank, branch, _word(variable, indices)] = access.node
    demand = Counter()
    for bank in {bank for bank, _, _ in words}:
        nodes = [node for (own, _, _), node in words.items() if own == bank]
        demand[bank] = _most_at_once(nodes, pipeline.node)
    return demand


def _indices(access, counters):
    return [evaluate(index, access.scope, counters) for index in access.indices]


def _most_at_once(nodes, within):
    """Only one side of a branch runs."""
    if len({node.id for node in nodes}) < 2:
        return len(nodes)
    counts = {}
    for child in within.children:
        inside = [one for one in nodes if child.start_byte <= one.start_byte < child.end_byte]
        counts[child] = _most_at_once(inside, child)
    sides = [within.child_by_field_name(side) for side in ("consequence", "alternative")]
    return sum(counts.values()) - (min(map(counts.get, sides)) if all(sides) else 0)


def _is_folded(table, indices):
    is_table = "const" in table.qualifiers and not table.is_pointer
    return is_table and all(isinstance(index, int) for index in indices)


def _word(array, indices):
    """The neighbours along a reshaped dimension share a word."""
    parts, word = _parts(array, "array_reshape"), []
    for at, index in enumerate(indices):
        is_whole = parts.get(at, 0) >= array.shape[at] if array.shape else False
        word += [] if is_whole else [index // parts.get(at, 1) if isinstance(index, int) else index]
    return tuple(word)


def _banks(array, indices):
    """An index that is not constant may go to any."""
    choices = []
    for at, count in _parts(array, "array_partition").items():
        index, is_cyclic = indices[at], _splits(array, "array_partition")[at]["type"] == "cyclic"
        if isinstance(index, int):
            choices.append([index % count if is_cyclic else index // -(-array.shape[at] // count)])
        else:
            choices.append(range(count))
    return itertools.product(*choices)
