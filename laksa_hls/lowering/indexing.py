"""Computes indices from a nest's counters."""

from laksa_hls.datapath.adders import weighted_sum
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.division import divide_rounding, modulo
from laksa_hls.datapath.nest import Nest
from laksa_hls.datapath.values import Value, constant
from laksa_hls.lowering.graph.index import Index, Quotient


def index_value(builder: Builder, nest: Nest, index: Index) -> Value:
    terms: list[tuple[Value, int]] = []
    for atom, factor in reversed(index.terms):  # inner counters first: outer ones reuse them
        value = nest.index(atom) if isinstance(atom, int) else _quotient(builder, nest, atom)
        terms.append((value, factor))
    return builder.compute("add", weighted_sum(builder, terms), index.offset)


def _quotient(builder: Builder, nest: Nest, atom: Quotient) -> Value:
    inner = index_value(builder, nest, atom.inner)
    with builder.without_dsps():
        if atom.is_remainder:
            return modulo(builder, inner, atom.divisor)
        return divide_rounding(builder, inner, constant(atom.divisor), up=False)
