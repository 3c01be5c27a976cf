"""Checks how a graph's nodes are connected, and puts them in the order of the data's flow."""

from collections.abc import Sequence
from typing import cast

import networkx as nx
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, BlockArgument, Operation, SSAValue, Use

from laksa_hls.dialects import dfg
from laksa_hls.dialects.locations import error_at, location_of
from laksa_hls.dialects.region_ports import PORTS
from laksa_hls.errors import Note


def check_connections(region: dfg.RegionOp) -> None:
    """Every port and channel needs one writer and one reader."""
    for port in region.body.block.args:
        if not port.uses:
            raise error_at(region, f"{describe_stream(port)} is not connected to any node")
        _check_single_user(port)
    for channel in region.body.block.ops:
        if isinstance(channel, dfg.ChannelOp):
            for end in channel.results:
                if not end.uses:
                    raise error_at(channel, f"{describe_stream(end)} has no {_role(end)}")
                _check_single_user(end)


def _role(end: SSAValue) -> str:
    return "reader" if isinstance(end.type, dfg.OutputType) else "writer"


def _check_single_user(end: SSAValue) -> None:
    first, *others = (use.operation for use in _uses_in_order(end))
    if others:
        role = _role(end)
        fork = "copy the stream with a dfg.operator that outputs its input twice"
        raise error_at(
            others[0],
            f"{describe_stream(end)} has two {role}s",
            notes=[Note(f"the other {role} is here", location_of(first))],
            hint=fork if role == "reader" else None,
        )


def describe_stream(end: SSAValue) -> str:
    """How messages refer to the port or channel that `end` belongs to."""
    if isinstance(end, BlockArgument):
        owner = end.block.parent_op()
        assert isinstance(owner, dfg.DefinitionOp)
        return f"port %{owner.port_names[end.index]} of @{owner.symbol}"
    return f"channel %{end.name_hint}" if end.name_hint else "the channel"


def _uses_in_order(value: SSAValue) -> list[Use]:
    def position(use: Use) -> tuple[int, int]:
        return cast(Block, use.operation.parent).get_operation_index(use.operation), use.index

    return sorted(value.uses, key=position)


def order_nodes(region: dfg.RegionOp) -> list[dfg.InstantiateOp]:
    """Puts the channels first, and each node after those that feed it, feedback aside."""
    block = region.body.block
    nodes = [op for op in block.ops if isinstance(op, dfg.InstantiateOp)]
    index: dict[Operation, int] = {node: i for i, node in enumerate(nodes)}
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(nodes)))
    for channel in block.ops:
        if isinstance(channel, dfg.ChannelOp):
            (writer,), (reader,) = channel.write_end.uses, channel.read_end.uses
            graph.add_edge(index[writer.operation], index[reader.operation])

    _check_driven_by_inputs(region, nodes, graph)

    groups = nx.condensation(graph)
    members = {group: sorted(groups.nodes[group]["members"]) for group in groups}
    ordered: list[dfg.InstantiateOp] = []
    for group in nx.lexicographical_topological_sort(groups, key=lambda group: members[group][0]):
        own = [nodes[i] for i in members[group]]
        is_cycle = own[1:] or graph.has_edge(*members[group] * 2)
        ordered += _round_a_cycle(region, own) if is_cycle else own
    for node in ordered:
        block.add_op(block.detach_op(node))
    return ordered


def _round_a_cycle(
    region: dfg.RegionOp, nodes: Sequence[dfg.InstantiateOp]
) -> list[dfg.InstantiateOp]:
    """From where tokens enter it, so that the channels which lead back are those that close it."""
    for process in cast(Block, region.parent).ops:
        if isinstance(process, dfg.ProcessOp) and process.symbol in (n.symbol for n in nodes):
            process.attributes[dfg.IN_A_CYCLE] = UnitAttr()

    def neighbours(ends: Sequence[SSAValue]) -> list[Operation | None]:
        return [far.get_user_of_unique_use() if far else None for far in map(dfg.far_end, ends)]

    graph: nx.DiGraph[Operation] = nx.DiGraph()
    graph.add_edges_from((a, b) for a in nodes for b in neighbours(a.outputs) if b and b in nodes)
    entries = (node for node in nodes if any(one not in nodes for one in neighbours(node.inputs)))
    behind = nx.dfs_postorder_nodes(graph, next(entries, nodes[0]))
    return [cast(dfg.InstantiateOp, node) for node in behind][::-1]


def _check_driven_by_inputs(
    region: dfg.RegionOp, nodes: Sequence[dfg.InstantiateOp], graph: "nx.DiGraph[int]"
) -> None:
    """A result that needs no input would pour out before its frame has begun.

    If the ports are declared, its frame has a known length, and can be held back.
    """
    driven: set[int] = set()
    for i, node in enumerate(nodes):
        if any(port in region.input_ports for port in node.inputs):
            driven |= {i, *nx.descendants(graph, i)}
    for i, node in enumerate(nodes):
        for end in node.outputs:
            if i not in driven and end in region.output_ports:
                if PORTS not in region.attributes:
                    raise error_at(node, f"{describe_stream(end)} depends on no input port")
                driven.add(i)
    for component in nx.weakly_connected_components(graph):
        if not component & driven:
            node = nodes[min(component)]
            raise error_at(node, f"@{node.symbol} is not connected to any port of the graph")
