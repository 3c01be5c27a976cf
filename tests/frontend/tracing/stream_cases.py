"""Small kernels with loops, packets and run-time sizes. Each also runs on NumPy's arrays."""

import numpy as np

from laksa_hls import ops
from laksa_hls.ops import Parameter, boolean, f32, i8, i16, scan, u8, unsigned, up_to, while_loop

PACKET, SIGNED, FLOATS = u8[up_to(24)], i8[up_to(24)], f32[up_to(12)]
IMAGE, COLOUR = u8[up_to(7), up_to(9)], u8[up_to(6), up_to(7), 3]
TAPS = np.array([[1, 2, 1], [0, -3, 0], [-1, 5, 2]])
CURVE = np.arange(200)[::-1] * 3
windows = np.lib.stride_tricks.sliding_window_view


def leaky(level, x):
    level = (level * 3 + x) >> 2
    return level, level


def smoothed(x, keep=False):
    return scan(leaky, np.uint8(9), x, keep)[1]


def steps_to_zero(_, x):
    def halve(pair):
        return pair[0] >> 1, (pair[1] + 1) & 15

    return None, while_loop(lambda pair: pair[0] != 0, halve, (x, np.uint8(0)))[1]


def bit_by_bit(x):
    def bit(crc, place):
        return ((crc << 1) ^ np.where(crc & 128, 7, 0)) & 255, None

    return scan(lambda crc, byte: scan(bit, crc ^ byte, np.arange(8)), np.uint8(0), x)[0]


def last_three(x, taps):
    def shift(line, item):
        line = np.concatenate([item[None], line[:-1]])
        return line, line @ taps

    return scan(shift, np.zeros(3, np.int8), x, keep=True)[1]


def machine(x, table):
    return scan(lambda state, item: (table[state * 4 + item], state), np.uint8(0), x)[1]


def halvings(x, shift):
    def step(state, amount):
        return {
            "value": state["value"] >> 1,
            "sum": (state["sum"] + (state["value"] >> amount)) & 255,
        }, None

    return scan(step, {"value": x, "sum": shift}, np.arange(5))[0]["sum"]


def blanked(x):
    x = x + 0
    x[x > 99] = 7
    x += 1
    return x


def with_checksum(x):
    total = x.sum()
    return np.concatenate([[0xAA, 0x55], x, np.stack([total & 255, total >> 8])])


def equalized(x):
    below = np.cumsum(np.bincount(x.ravel() >> 4, minlength=16))
    return np.minimum(below * 4, 255)[x >> 4]


CASES = {
    "scan": (smoothed, u8[40]),
    "scan of a packet": (smoothed, PACKET),
    "scan that keeps": (lambda x: smoothed(x, keep=True), PACKET),
    "scan down columns": (smoothed, IMAGE),
    "scan down columns that keeps": (lambda x: smoothed(x, keep=True), u8[up_to(5), 20]),
    "scan down long rows": (lambda x: scan(leaky, np.zeros(70, np.uint8), x), u8[3, 70]),
    "scan of rows at hand": (
        lambda x: scan(lambda s, r: (r.max(), r - s), np.uint8(1), x),
        u8[9, 4],
    ),
    "scan of two": (
        lambda a, b: scan(lambda s, x: (x[0], x[1] - s), np.uint8(0), (a, b)),
        PACKET,
        PACKET,
    ),
    "scan in a scan": (bit_by_bit, PACKET),
    "scan with an array as state": (last_three, i8[20], Parameter[i8[3]]),
    "scan of constants": (halvings, u8[()], u8[()]),
    "scan with a loaded table": (machine, unsigned(2)[up_to(20)], unsigned(3)[32]),
    "scan of floats": (lambda x: scan(lambda s, v: (s * 0.5 + v,) * 2, np.float32(0), x), FLOATS),
    "scan between plans": (lambda x: smoothed(x.T.ravel())[::-1] + 1, u8[5, 6]),
    "while in a scan": (lambda x: scan(steps_to_zero, None, x)[1], PACKET),
    "while after a sum": (lambda x: steps_to_zero(None, x.sum() & 255)[1], u8[30]),
    "cumsum": (np.cumsum, i8[30]),
    "cumsum of few": (np.cumsum, i8[3]),
    "cumsum of a mask": (lambda x: np.cumsum(x > 9), PACKET),
    "cumsum of channels": (lambda x: np.cumsum(x, -1), COLOUR),
    "integral image": (lambda x: x.cumsum(0).cumsum(1), IMAGE),
    "integral of a fixed image": (lambda x: x.cumsum(0).cumsum(1), u8[4, 20]),
    "cumsum down short rows": (lambda x: x.cumsum(0), u8[9, 2]),
    "running extremes": (lambda x: np.maximum.accumulate(x) - np.minimum.accumulate(x), i8[30]),
    "cumsum less its end": (lambda x: (y := np.cumsum(x)) - y.max(), u8[30]),
    "histogram": (lambda x: np.bincount(x, minlength=256), PACKET),
    "histogram of few bins": (lambda x: np.bincount(x & 3, minlength=4).argmax(), u8[30]),
    "equalization": (equalized, IMAGE),
    "loaded table": (lambda table, x: table[x], i16[20], unsigned(4)[5, 6]),
    "loaded rows": (lambda table, x: table[x], u8[8, 3], unsigned(3)[10]),
    "table in registers": (lambda x, table: table[x >> 5], IMAGE, Parameter[u8[8, 3]]),
    "constant table": (lambda x: ops.take(CURVE, np.clip(x[1:], 50, 99) - 50), PACKET),
    "selection": (lambda x: x[x > 100], u8[5, 6]),
    "selection of a packet": (lambda x, t: x[x > t] * 2 + 1, PACKET, Parameter[u8]),
    "selection of an image": (lambda x: x[x > 100], COLOUR),
    "selection of a selection": (lambda x: (y := np.diff(x[x > 50]))[y > 0], u8[30]),
    "sum of a selection": (lambda x, mask: x[mask].sum(), i8[20], boolean[20]),
    "gaps": (lambda x: np.diff(np.flatnonzero(x > 0)), SIGNED),
    "positions with values": (lambda x: np.flatnonzero(m := x > 0) + x[m], i8[20]),
    "nonzero": (lambda x: np.nonzero(x > 128), IMAGE),
    "nonzero of a fixed image": (lambda x: np.nonzero(x > 128), u8[4, 5]),
    "above the mean": (lambda x: x[x * x.size > x.sum()], PACKET),
    "repeat": (np.repeat, u8[20], unsigned(2)[20]),
    "repeat of a packet": (lambda x: np.repeat(x >> 2, x & 3), PACKET),
    "repeat of pairs": (lambda x: np.repeat((y := x.reshape(-1, 2))[:, 0], y[:, 1] & 3), PACKET),
    "repeat by a parameter": (
        lambda x, n: np.cumsum(np.repeat(x, n)),
        u8[4],
        Parameter[unsigned(2)],
    ),
    "checksum": (with_checksum, PACKET),
    "two packets in a row": (lambda a, b: np.concatenate([a[1:], b, a]), PACKET, u8[up_to(5)]),
    "long header": (lambda a, b: np.concatenate([a + 1, b]), u8[20], PACKET),
    "payload": (lambda x: x[4:-2], PACKET),
    "header": (lambda x: x[:4] ^ np.arange(4), PACKET),
    "fields": (lambda x: (x[0] << 8 | x[2], x[-1], x[-3]), PACKET),
    "every third": (lambda x: x[1::3], PACKET),
    "long delay": (lambda x: x[11:] - x[:-11], PACKET),
    "filter": (lambda x, taps: np.convolve(x, taps), SIGNED, Parameter[i8[4]]),
    "reflected packet": (lambda x: np.pad(x, (3, 2), "reflect"), PACKET),
    "words": (lambda x: x.reshape(-1, 2) @ np.array([256, 1]), PACKET),
    "interleaved": (lambda x: np.stack([x, 255 - x], -1).ravel(), PACKET),
    "packet statistics": (lambda x: (x.max(), x.argmin(), x.size, x.any()), SIGNED),
    "dot product": (np.dot, SIGNED, SIGNED),
    "unused inputs": (lambda a, b, c, d: a + 1, PACKET, PACKET, u8[20], Parameter[u8]),
    "packet as it is": (lambda x: (x, x), PACKET),
    "stencil": (lambda x: ops.stencil(np.pad(x, 1), TAPS), IMAGE),
    "edge": (lambda x: np.pad(x, ((2, 1), (0, 3)), "edge"), IMAGE),
    "reflect": (lambda x: np.pad(x, 2, "reflect"), IMAGE),
    "symmetric": (lambda x: windows(np.pad(x, 1, "symmetric"), (3, 3)).max((2, 3)), IMAGE),
    "median": (lambda x: np.median(windows(np.pad(x, 1, "edge"), (3, 3)), (2, 3)), IMAGE),
    "two windows": (lambda x: np.diff(np.diff(np.pad(x, 1, "edge"), axis=0) >> 1, axis=1), IMAGE),
    "halved": (lambda x: x[::2, ::2] + np.pad(x, (0, 1))[1::2, 1::2], IMAGE),
    "crop": (lambda x: x[:3, :4], IMAGE),
    "grey": (lambda x: x @ np.array([77, 150, 29]) >> 8, COLOUR),
    "swapped channels": (lambda x: x[..., [2, 0, 1]] * np.array([1, 2, 3]), COLOUR),
    "row and column sums": (lambda x: (x.sum(1), x.max(0)), IMAGE),
    "differences of sums": (lambda x: (np.pad(x.sum(1), 1, "edge")[2:], x.sum(0).max()), IMAGE),
    "sums of fixed columns": (lambda x: x - x.min(0), u8[up_to(5), 20]),
    "first row and last column": (lambda x: (x[0], x[:, -1]), IMAGE),
    "stretched": (lambda x: (x - x.min()) * x.shape[1], IMAGE),
    "two images": (lambda a, b: abs(a - b), IMAGE, IMAGE),
    "assignments": (blanked, IMAGE),
    "wide tokens": (lambda x: x + 1, i16[up_to(5), 8]),
    "parameter of a plan": (lambda x, gain: x.T * gain, u8[4, 6], Parameter[i8[4]]),
    "parameter of both": (
        lambda x, gain: np.cumsum((x * gain)[::-1]) + gain,
        u8[20],
        Parameter[i8],
    ),
}

ON_ARRAYS = {
    "header": lambda x: x[:4] ^ np.arange(4)[: len(x)],
    "constant table": lambda x: CURVE[np.clip(x[1:], 50, 99) - 50],
    "stencil": lambda x: (windows(np.pad(x, 1), (3, 3)) * TAPS).sum((2, 3)),
}
"""For those that call a function which only tensors have, or that NumPy would broadcast."""
