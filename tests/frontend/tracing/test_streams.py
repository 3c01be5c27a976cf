import numpy as np
import pytest

import laksa_hls
from laksa_hls import ops
from laksa_hls.errors import InputError
from laksa_hls.ops import Parameter, fixed, i8, i16, scan, u8, u16, up_to, while_loop
from tests.compiling import assert_computes_reference, assert_numpy_agrees, kernel_path
from tests.frontend.tracing.kernels import compile_kernel, kernel_of, traced
from tests.frontend.tracing.stream_cases import CASES, IMAGE, ON_ARRAYS, PACKET, leaky, smoothed
from tests.manual import ROOT, blocks

EXAMPLES = ROOT / "examples" / "streams"


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("name", CASES)
def test_the_trace_and_its_schedule_give_what_numpy_does(name):
    function, *types = CASES[name]
    compilation = compile_kernel(kernel_of(function, *types))
    assert assert_numpy_agrees(kernel_of(ON_ARRAYS.get(name, function), *types), compilation)
    assert_computes_reference(compilation, frames=3)


def leaks(x):
    seen = []
    scan(lambda state, item: (seen.append(item) or state, None), np.uint8(0), x)
    return seen[0] + 1


def assigns_a_part(x):
    x = x + 0
    x[0] = 1
    return x


REFUSED = {
    "going backwards": (np.flip, IMAGE),
    "changing the order": (lambda x: x.T, IMAGE),
    "starts from the end": (lambda x: x[-4:], PACKET),
    "`roll` is not": (lambda x: np.roll(x, 1), PACKET),
    "`split` is not": (lambda x: np.split(x, 2)[0], PACKET),
    "sorting is not": (np.sort, PACKET),
    "a median is not": (np.median, PACKET),
    "'wrap' is not": (lambda x: np.pad(x, 1, "wrap"), PACKET),
    "repeating elements": (lambda x: np.repeat(x, 2, 0), IMAGE),
    "one streamed axis along another": (lambda x: x - x.max(1, keepdims=True), IMAGE),
    "may differ": (lambda x: x[1:] + x[:23], PACKET),
    "a tensor of fixed size meets": (lambda x: x + np.arange(24), PACKET),
    "length is known only at run time": (lambda x: x + len(x), PACKET),
    "looking up elements": (lambda x, i: x[i], PACKET, u8[()]),
    "assigning to a part": (assigns_a_part, PACKET),
    "whole planes would have to wait": (lambda x: np.stack([x, x]), IMAGE),
    "a packet is a vector": (lambda x: x.reshape(-1, 2), PACKET),
    "'same' with a stride": (lambda x: ops.max_pool2d(x[..., None], 2, padding="same"), IMAGE),
    "cannot make a packet of": (lambda x: x[x[:, 0] > 0] + x[:, 0].max(), u8[4, 2]),
    "has 16 bins, and its operand may range from 0 to 255": (
        lambda x: np.bincount(x, minlength=16),
        PACKET,
    ),
    "a count cannot be negative": (np.repeat, u8[4], i8[4]),
    "the state is declared as u8, but may range from 0 to 510": (
        lambda x: scan(lambda total, item: (total + item, None), np.uint8(0), x)[0],
        PACKET,
    ),
    "the state has the form (_, _), but the step gives _": (
        lambda x: scan(lambda _, item: (item, None), (0, 0), x)[0],
        PACKET,
    ),
    "returns `(state, y)`": (lambda x: scan(lambda state, _: state, 0, x)[0], PACKET),
    "cannot go along 4 and 5 elements": (lambda a, b: scan(leaky, 0, (a, b))[0], u8[4], u8[5]),
    "kept starts from constants": (lambda x, y: scan(leaky, y, x, keep=True)[1], PACKET, u8[()]),
    "must be elementwise": (lambda x: scan(lambda s, row: (s, row[1:]), 0, x)[1], IMAGE),
    "step reads a tensor whose size": (
        lambda x, y: scan(lambda s, v: (s, (x + v).max()), 0, y)[1],
        PACKET,
        u8[4],
    ),
    "cannot make a packet or a histogram": (
        lambda x: scan(lambda s, row: (s, row[row > 0].sum()), 0, x)[1],
        u8[4, 3],
    ),
    "used outside it": (leaks, PACKET),
    "condition must be a scalar": (
        lambda x: while_loop(lambda s: s > 0, lambda s: s >> 1, x),
        u8[2],
    ),
    "needs an input that is no `Parameter`": (lambda x: x, Parameter[u8]),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_no_single_pass_can_do_is_refused_at_its_line(words):
    with pytest.raises(InputError) as caught:
        traced(kernel_of(*REFUSED[words]))
    assert words in caught.value.message
    assert caught.value.location.file.endswith(("test_streams.py", "kernels.py"))


def test_a_declared_result_must_have_the_kind_of_size_that_it_has():
    def right(x: PACKET) -> u16[up_to(30)]:
        return x

    def wrong(x: PACKET) -> u8[24]:
        return x

    assert compile_kernel(right).report.ports[1].type == "ui16"
    with pytest.raises(InputError, match=r"u8\[24\], but has the shape \(up_to\(24\),\)"):
        traced(wrong)


def test_where_numpy_has_no_answer():
    @ops.kernel
    def ends(x: PACKET):
        return x[2], x[-1], x.max(), x.min(), np.pad(x, 1, "edge"), x.reshape(-1, 2).sum(1)

    assert [one.tolist() for one in ends(np.zeros(0, np.uint8))] == [0, 0, 0, 255, [0, 0], []]
    assert [one.tolist() for one in ends([7])] == [0, 7, 7, 7, [7, 7, 7], []]


def test_packets_that_meet_end_with_the_shorter():
    add = ops.kernel(kernel_of(np.add, PACKET, PACKET))
    sums = add([[1, 2, 3], [], [5]], [[10], [1, 1], [6, 7]])
    assert [frame.tolist() for frame in sums] == [[11], [], [11]]


def test_a_direct_call_is_exact_where_numpy_wraps():
    @ops.kernel
    def mean(a: u8[2], b: u8[2], shift=1):
        return (a + b) >> shift

    full = np.array([200, 3], np.uint8)
    assert mean(full, full).tolist() == [200, 3]
    assert mean(full, b=full, shift=0).tolist() == [400, 6]
    twice = kernel_of(lambda x: mean(x, x) * 2, u8[2])
    assert laksa_hls.compile(twice).run(full).tolist() == [400, 6]


def test_a_direct_call_keeps_state_over_its_frames_and_no_longer():
    smooth = ops.kernel(kernel_of(lambda x: smoothed(x, keep=True), u8[2]))
    frames = np.full((2, 2), 200, np.uint8)
    assert smooth(frames).ravel().tolist() == [56, 92, 119, 139] == smooth(frames).ravel().tolist()


def test_a_fixed_point_state_and_a_direct_call_with_numbers():
    level_type = fixed(12, 2, "RND", "SAT")

    @ops.kernel
    def smooth(x: fixed(8, 2)[4]):
        return scan(lambda s, v: ((s * 0.5 + v).astype(level_type),) * 2, level_type(0.5), x)[1]

    assert smooth(np.array([1, 1.5, -0.25, 0])).tolist() == [1.25, 2 - 2**-10, 0.75, 0.375]


def test_weights_of_a_histogram_stay_integers():
    totals = ops.kernel(kernel_of(lambda x, w: np.bincount(x & 3, w, 4), PACKET, i8[up_to(24)]))
    assert totals([0, 3, 3, 4], [-5, 100, 100, 1]).tolist() == [-4, 0, 0, 200]


@pytest.mark.parametrize("name", ["sobel", "crc32"])
def test_a_kernel_calls_a_function_from_an_mlir_file(name):
    function = ops.mlir_function(path := kernel_path(name))
    with np.load(path.with_suffix(".npz")) as data:
        frames, expected = data["in0"], data["out0"]
    caller = kernel_of(lambda x: function(x ^ 1) >> 1, i8[frames.shape[1:]])
    compilation = compile_kernel(caller)
    np.testing.assert_array_equal(ops.kernel(caller)(frames ^ 1), expected >> 1)
    assert_numpy_agrees(caller, compilation)
    assert_computes_reference(compilation)
    with pytest.raises(InputError, match=r"the argument \w+ of @\w+ is declared as"):
        traced(kernel_of(function, i16[frames.shape[1:]]))


def test_the_manual_runs_and_shows_the_example_files():
    scope, examples = {}, "".join(path.read_text() for path in EXAMPLES.glob("*.py"))
    for block in blocks("streams.md", "python"):
        exec(block, scope)
        assert "def " not in block or block[block.index("\n\n\n") :].strip() in examples


def test_a_recurrence_takes_its_state_last_and_is_named():
    def resonator(samples: i16[64], taps: Parameter[i16[3]]):
        def step(past, x):
            total = taps[0] * x - taps[1] * past[0] - taps[2] * past[1]
            return (y := np.clip(total >> 14, -32768, 32767), past[0]), y

        return scan(step, (np.int16(0),) * 2, samples, keep=True)[1]

    report = compile_kernel(resonator).report
    assert report.interval == 128
    assert [limit.kind for limit in report.limits] == ["recurrence"]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_takes_an_element_a_cycle(path):
    processes = laksa_hls.compile(path).report.processes
    assert {loop.ii for process in processes for loop in process.loops} == {1}
