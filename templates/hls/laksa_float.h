// Float arithmetic in laksa-hls kernels.
#pragma once

#include "laksa.h"

namespace laksa {

template <class Adder>
LAKSA_INLINE float add(float a, float b) { return Adder::plus(a, b); }
template <class Adder>
LAKSA_INLINE float subtract(float a, float b) { return Adder::plus(a, -b); }

LAKSA_INLINE float rsqrt(float value) { return 1 / sqrtf(value); }

// A subnormal becomes a zero of its sign.
LAKSA_INLINE float flush(float value) {
  const int32_t bits = to_bits(value).to_int();
  return bits & 0x7F800000 ? value : from_bits(bits & INT32_MIN);
}

// AMD's cores flush their operands and results themselves. A processor has to be told.
#ifdef __SYNTHESIS__
template <class Core>
using Flushing = Core;
#else
template <class Core>
struct Flushing {
  static float times(float a, float b) { return flush(Core::times(flush(a), flush(b))); }
  static float plus(float a, float b) { return flush(Core::plus(flush(a), flush(b))); }
};
#endif

// A sum in fixed point, so that one integer adder carries it. The point lies 27 to 30 bits below the
// largest term so far, and moves four bits at a time. Only the total is rounded.
template <int Bits>
class WideSum {
  static_assert(Bits <= 64, "the total must fit a native integer");
  ap_int<Bits> total = 0;
  ap_uint<6> scale = 0;
  ap_uint<2> infinities = 0;  // one bit for each sign; a NaN sets both

 public:
  template <int N>
  LAKSA_INLINE float add(const Lanes<float, N>& terms, bool is_first) {
    const int before = is_first ? 0 : scale.to_int();
    int highest = 0, seen = 0;
    scales: for (int at = 0; at < N; ++at) {
      #pragma HLS unroll
      const int bits = to_bits(terms[at]).to_int(), exponent = bits >> 23 & 0xFF;
      if (exponent / 4 > highest) highest = exponent / 4;
      if (exponent == 0xFF) seen |= bits & 0x7FFFFF ? 3 : bits < 0 ? 1 : 2;
    }
    const int after = highest > before ? highest : before;
    int64_t part = 0;
    aligned: for (int at = 0; at < N; ++at) {
      #pragma HLS unroll
      const int bits = to_bits(terms[at]).to_int(), exponent = bits >> 23 & 0xFF;
      const int gap = 4 * after + 3 - (exponent ? exponent : 1);
      const int size = gap > 31 ? 0 : ((exponent ? 1 << 23 : 0) | (bits & 0x7FFFFF)) << 7 >> gap;
      part += bits < 0 ? -size : size;
    }
    const int drop = after - before > 15 ? 63 : 4 * (after - before);
    total = (is_first ? 0 : total.to_int64() >> drop) + part;
    scale = after;
    infinities = seen |= is_first ? 0 : infinities.to_int();
    if (seen) return seen == 3 ? NAN : seen == 1 ? -INFINITY : INFINITY;
    return ldexpf(float(total.to_int64()), 4 * after - 154);
  }
};

// These two give NaN if either operand is one, and put -0 below +0.
LAKSA_INLINE float maximum(float a, float b) { return a != a || a > b || (a == b && to_bits(b) < 0) ? a : b; }
LAKSA_INLINE float minimum(float a, float b) { return a != a || a < b || (a == b && to_bits(a) < 0) ? a : b; }

// These two ignore a NaN beside a number.
LAKSA_INLINE float maximum_number(float a, float b) { return a != a ? b : b != b ? a : maximum(a, b); }
LAKSA_INLINE float minimum_number(float a, float b) { return a != a ? b : b != b ? a : minimum(a, b); }

// Round towards zero and saturate. NaN gives 0.
template <int Bits>
LAKSA_INLINE ap_int<Bits> to_signed(float value) {
  constexpr uint64_t HALF = uint64_t(1) << (Bits - 1);
  if (value >= float(HALF)) return HALF - 1;
  return value < -float(HALF) ? int64_t(0 - HALF) : value == value ? int64_t(value) : 0;
}

template <int Bits>
LAKSA_INLINE ap_uint<Bits> to_unsigned(float value) {
  constexpr uint64_t HALF = uint64_t(1) << (Bits - 1);
  return value >= 2 * float(HALF) ? 2 * HALF - 1 : value >= 1 ? uint64_t(value) : 0;
}

}  // namespace laksa
