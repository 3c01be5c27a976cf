"""A 64-point FFT by decimation in frequency, halved at each stage, in bit-reversed order."""

import numpy as np

from laksa_hls.ops import i16

POINTS = 64


def wrapped(values):
    return values.reshape(POINTS).astype(np.int16).astype(np.int64)


def fft(real: i16[POINTS], imaginary: i16[POINTS]) -> tuple[i16[POINTS], i16[POINTS]]:
    half = POINTS // 2
    while half:
        twiddle = np.exp(-1j * np.pi * np.arange(half) / half) * 2**14
        cosine, sine = np.round(twiddle.real).astype(int), np.round(twiddle.imag).astype(int)
        re, im = real.reshape(-1, 2, half), imaginary.reshape(-1, 2, half)
        re_low, im_low = (re[:, 0] - re[:, 1]) >> 1, (im[:, 0] - im[:, 1]) >> 1
        real = np.stack(
            [(re[:, 0] + re[:, 1]) >> 1, (re_low * cosine - im_low * sine) >> 14], axis=1
        )
        imaginary = np.stack(
            [(im[:, 0] + im[:, 1]) >> 1, (re_low * sine + im_low * cosine) >> 14], axis=1
        )
        real, imaginary = wrapped(real), wrapped(imaginary)
        half //= 2
    return real.astype(np.int16), imaginary.astype(np.int16)
