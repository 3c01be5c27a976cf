"""Multiplies lanes by a constant matrix, with shifts and adds in place of multipliers.

Each weight is split into signed powers of two. Pairs of inputs that recur in several sums are added
once. Each level of the remaining trees is emitted as a few wide operations, one for each form of
adder, so the IR stays small however many adders there are.
"""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from laksa_hls.datapath import exact
from laksa_hls.datapath.adders import Term, add_terms, signed_digits
from laksa_hls.datapath.builder import Builder
from laksa_hls.datapath.exact import Range
from laksa_hls.datapath.values import Value, constant
from laksa_hls.dialects.lanes import Integers

# Pairs are sought among this many neighbouring inputs, which keeps the search linear.
_SHARING_SPAN = 72


class _Lane(NamedTuple):
    """One lane of `value`, shifted and perhaps negated. `range` is that of the lane alone."""

    value: Value
    lane: int
    range: Range
    shift: int = 0
    negative: bool = False


def constant_dot(builder: Builder, inputs: Value, picks: Integers, weights: Integers) -> Value:
    """Lane m is the sum over k of `inputs[picks[k, m]] * weights[k, m]`."""
    # A plane is all the digits of one significance in one sum.
    planes: dict[tuple[int, int], int] = {}
    digits: dict[int, list[int]] = defaultdict(lambda: [0, 0])  # planes that add, and subtract
    for (output, lane), weight in _merged(picks, weights).items():
        for shift, negative in signed_digits(weight):
            digits[lane][negative] |= 1 << planes.setdefault((output, shift), len(planes))

    def single(lane: int, negative: bool = False) -> _Lane:
        return _Lane(inputs, lane, inputs.range, negative=negative)

    shared = list(_shared_pairs(digits))
    jobs = [[single(a), single(b, opposed)] for a, b, opposed, _ in shared]
    jobs += [[single(lane)] for lane in digits if any(digits[lane])]
    users = [masks for *_, masks in shared] + [masks for masks in digits.values() if any(masks)]
    firsts = _add_level(builder, jobs) if shared else [job[0] for job in jobs]

    sums: list[list[_Lane]] = [[] for _ in range(picks.shape[1])]
    places = list(planes)
    for term, masks in zip(firsts, users, strict=True):
        for negative, mask in zip((False, True), masks, strict=True):
            for output, shift in (places[plane] for plane in _set_bits(mask)):
                sums[output].append(term._replace(shift=shift, negative=negative))
    return _sum_each(builder, sums)


def _merged(picks: Integers, weights: Integers) -> dict[tuple[int, int], int]:
    merged: dict[tuple[int, int], int] = defaultdict(int)
    for row_picks, row_weights in zip(picks.tolist(), weights.tolist(), strict=True):
        for output, (lane, weight) in enumerate(zip(row_picks, row_weights, strict=True)):
            merged[output, lane] += weight
    return merged


def _set_bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _shared_pairs(digits: dict[int, list[int]]) -> Iterator[tuple[int, int, bool, list[int]]]:
    """Greedily takes `a + b` or `a - b` out of the planes, the most frequent first."""

    def common(a: int, b: int, opposed: bool) -> list[int]:
        return [digits[a][0] & digits[b][opposed], digits[a][1] & digits[b][not opposed]]

    def uses(a: int, b: int, opposed: bool) -> int:
        added, subtracted = common(a, b, opposed)
        return (added | subtracted).bit_count()

    lanes = sorted(digits)
    for start in range(0, len(lanes), _SHARING_SPAN):
        pairs = itertools.combinations(lanes[start : start + _SHARING_SPAN], 2)
        counted = ((-uses(a, b, sub), a, b, sub) for a, b in pairs for sub in (False, True))
        queue = [entry for entry in counted if entry[0] < -1]
        heapq.heapify(queue)
        while queue:
            stale, a, b, opposed = heapq.heappop(queue)
            if (count := uses(a, b, opposed)) == -stale:
                masks = common(a, b, opposed)
                for lane in (a, b):
                    digits[lane] = [mask & ~(masks[0] | masks[1]) for mask in digits[lane]]
                yield a, b, opposed, masks
            elif count > 1:
                heapq.heappush(queue, (-count, a, b, opposed))


def _sum_each(builder: Builder, sums: list[list[_Lane]]) -> Value:
    zero = _Lane(constant(0), 0, Range(0, 0))
    for terms in sums:
        if all(term.negative for term in terms):
            terms.append(zero)  # to subtract from, or to stand for an empty sum
    while any(len(terms) > 1 for terms in sums):
        ordered = [sorted(terms, key=lambda term: term.shift) for terms in sums]
        jobs = [[terms[at : at + 2] for at in range(0, len(terms), 2)] for terms in ordered]
        results = iter(_add_level(builder, [job for some in jobs for job in some]))
        sums = [[next(results) for _ in some] for some in jobs]
    totals = [terms[0] for terms in sums]
    shifts = constant(np.array([total.shift for total in totals]))
    span = Range.spanning(*(_shifted(total.range, total.shift) for total in totals))
    return builder.assume(builder.compute("shl", _gather(builder, totals), shifts), span)


def _add_level(builder: Builder, jobs: Sequence[Sequence[_Lane]]) -> list[_Lane]:
    """Adds each job's two terms, or hands its one term on to the next stage."""
    spans = [_job_range(job) for job in jobs]
    forms: dict[object, list[int]] = defaultdict(list)
    for index, (job, span) in enumerate(zip(jobs, spans, strict=True)):
        signs = (job[0].negative, job[1].negative) if len(job) == 2 else None
        signs = (False, False) if signs == (True, True) else signs
        forms[signs, job[-1].shift - job[0].shift, span.lanes()].append(index)

    results: dict[int, _Lane] = {}
    for members in forms.values():
        terms = [
            Term(_gather(builder, [jobs[index][side] for index in members]), *model[3:])
            for side, model in enumerate(jobs[members[0]])
        ]
        if len(terms) == 2:
            total = add_terms(builder, *terms, registered=True).value
        else:
            total = builder.registered(terms[0].value)
        total = builder.assume(total, Range.spanning(*(spans[index] for index in members)))
        builder.named(total, "partial")
        for lane, index in enumerate(members):
            negative = all(term.negative for term in jobs[index])
            results[index] = _Lane(total, lane, spans[index], jobs[index][0].shift, negative)
    return [results[index] for index in range(len(jobs))]


def _job_range(job: Sequence[_Lane]) -> Range:
    if len(job) == 1:
        return job[0].range
    low, high = job
    ranges = [low.range, _shifted(high.range, high.shift - low.shift)]
    if low.negative == high.negative:
        return exact.result_range("add", ranges)
    return exact.result_range("sub", ranges[::-1] if low.negative else ranges)


def _shifted(span: Range, shift: int) -> Range:
    return Range(span.low << shift, span.high << shift)


def _gather(builder: Builder, lanes: Sequence[_Lane]) -> Value:
    sources = list(dict.fromkeys(lane.value for lane in lanes))
    ends = itertools.accumulate(source.width for source in sources)
    starts = {source: end - source.width for source, end in zip(sources, ends, strict=True)}
    return builder.shuffle(sources, [starts[lane.value] + lane.lane for lane in lanes])
