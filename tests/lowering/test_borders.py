"""Edge, reflect and wrap padding, and slices that share a window."""

import numpy as np
import pytest

from laksa_hls.errors import InputError
from tests.compiling import assert_computes_reference, compile_text

MODES = ["edge", "reflect", "symmetric", "wrap"]


def tensor(shape):
    return f"tensor<{'x'.join(map(str, shape))}xi8>"


def padded_shape(shape, widths):
    return [size + low + high for size, (low, high) in zip(shape, widths, strict=True)]


def pad(shape, widths, mode):
    """Defines %padded from %x."""
    axes, lines = range(len(shape)), []
    for axis, (size, width) in enumerate(zip(shape, widths, strict=True)):
        sources = np.pad(np.arange(size), width, "edge" if mode == "constant" else mode).tolist()
        table = f"tensor<{len(sources)}xindex>"
        lines.append(f"%table{axis} = arith.constant dense<{sources}> : {table}")
        lines.append(f"%from{axis} = tensor.extract %table{axis}[%at{axis}] : {table}")
    indices = ", ".join(f"%from{axis}" for axis in axes)
    fill = f"tensor.extract %x[{indices}] : {tensor(shape)}"
    low, high = map(list, zip(*widths, strict=True))
    return f"""%padded = tensor.pad %x low{low} high{high} {{
      ^bb0({", ".join(f"%at{axis}: index" for axis in axes)}):
      {" ".join(lines * (mode != "constant"))}
      %fill = {"arith.constant 7 : i8" if mode == "constant" else fill}
      tensor.yield %fill : i8
    }} : {tensor(shape)} to {tensor(padded_shape(shape, widths))}"""


def kernel(shape, result, body):
    return f"""func.func @kernel(%x: {tensor(shape)}) -> {tensor(result)} {{
      {body}
      return %y : {tensor(result)}
    }}"""


def pad_alone(shape, widths, mode):
    body = pad(shape, widths, mode).replace("%padded", "%y")
    return kernel(shape, padded_shape(shape, widths), body)


def filtered(shape, widths, mode, window, stride=1):
    padded = padded_shape(shape, widths)
    result = [(size - taps) // stride + 1 for size, taps in zip(padded, window, strict=True)]
    weights = np.arange(1, 1 + np.prod(window)).reshape(window).tolist()
    body = f"""{pad(shape, widths, mode)}
      %weights = arith.constant dense<{weights}> : {tensor(window)}
      %zero = arith.constant dense<0> : {tensor(result)}
      %y = linalg.generic {{indexing_maps = [
          affine_map<(y, x, i, j) -> (y * {stride} + i, x * {stride} + j)>,
          affine_map<(y, x, i, j) -> (i, j)>, affine_map<(y, x, i, j) -> (y, x)>],
          iterator_types = ["parallel", "parallel", "reduction", "reduction"]}}
          ins(%padded, %weights : {tensor(padded)}, {tensor(window)})
          outs(%zero : {tensor(result)}) {{
        ^bb0(%a: i8, %w: i8, %sum: i8):
        %term = arith.muli %a, %w : i8
        %next = arith.addi %sum, %term : i8
        linalg.yield %next : i8
      }} -> {tensor(result)}"""
    return kernel(shape, result, body)


def sum_of_slices(shape, mode):
    """As one writes a stencil in NumPy."""
    rows, columns = shape
    lines = [pad(shape, [(1, 1)] * 2, mode), f"%s0 = arith.constant dense<1> : {tensor(shape)}"]
    for at, (row, column) in enumerate([(0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)]):
        lines += [
            f"%p{at} = tensor.extract_slice %padded[{row}, {column}] [{rows}, {columns}] [1, 1]"
            f" : {tensor([rows + 2, columns + 2])} to {tensor(shape)}",
            f"%d{at} = arith.addi %s{at}, %s{at} : {tensor(shape)}",
            f"%s{at + 1} = arith.subi %d{at}, %p{at} : {tensor(shape)}",
        ]
    return kernel(shape, shape, "\n".join(lines).replace("%s6", "%y"))


def stored_bits(report):
    return sum(channel.bits * channel.depth for channel in report.channels)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("shape", "widths"),
    [([5], [(2, 3)]), ([3], [(20, 0)]), ([4, 6], [(1, 2), (3, 1)]), ([1, 3, 2], [(1, 1)] * 3)],
)
def test_a_pad_is_numpys(shape, widths, mode):
    compilation = compile_text(pad_alone(shape, widths, mode))
    vectors = compilation.vectors(frames=1)
    np.testing.assert_array_equal(vectors.outputs[0][0], np.pad(vectors.inputs[0][0], widths, mode))
    assert_computes_reference(compilation)


@pytest.mark.sweep(every=2)
@pytest.mark.parametrize("seed", range(16))
def test_a_window_over_any_border(seed):
    random = np.random.default_rng(seed)
    shape, window = random.choice([4, 5, 8, 12], 2).tolist(), random.integers(1, 5, 2).tolist()
    widths = random.integers(0, 4, (2, 2)).tolist()
    text = filtered(shape, widths, MODES[seed % 4], window, int(random.integers(1, 3)))
    assert_computes_reference(compile_text(text, **[{}, {"interval": 5000}][seed // 8]))


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_a_border_costs_a_window_no_cycle_and_no_memory(mode):
    plain, ours = (
        compile_text(filtered([64, 512], [(1, 1)] * 2, one, [3, 3])).report
        for one in ("constant", mode)
    )
    assert ours.interval == plain.interval < 64 * 512 / 8 * 1.02
    assert ours.resources.bram18 == plain.resources.bram18
    assert not any(process.note for process in ours.processes)


@pytest.mark.parametrize("mode", ["edge", "reflect"])
def test_a_border_alone_needs_no_frame_buffer(mode):
    report = compile_text(pad_alone([400, 100], [(2, 2)] * 2, mode)).report
    assert not any(process.note for process in report.processes)
    assert stored_bits(report) < 8 * 400 * 100 / 8
    assert report.resources.bram18 <= 4
    assert report.interval < 404 * 104 * 1.02


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
def test_shifted_slices_share_one_window(mode):
    compilation = compile_text(sum_of_slices([6, 16], mode))
    windows = [one for one in compilation.report.processes if "reads it" in one.origin]
    assert len(windows) == 1
    assert_computes_reference(compilation)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("%table0[%at0]", "%table0[%at1]", "needs a constant table"),
        ("[0, 0, 1, 2, 2]", "[0, 2, 1, 0, 2]", "must be the element's own inside the border"),
    ],
)
def test_other_reads_of_the_padded_tensor_are_refused(old, new, cause):
    with pytest.raises(InputError, match=rf"kernel.mlir:5:.*{cause}"):
        compile_text(pad_alone([3, 3], [(1, 1)] * 2, "edge").replace(old, new))
