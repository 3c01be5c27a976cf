// Fixed-point numbers in laksa-hls kernels. Sums and products are exact, so they are done on the
// numbers' bits, as integers. Only an assignment to an `ap_fixed` rounds or overflows.
#pragma once

#include <ap_fixed.h>
#include <ap_int.h>

#include "laksa.h"

namespace laksa {

// The number that has the low bits of an integer. These are only wires.
template <class Fixed, class Integer>
LAKSA_INLINE Fixed from_raw(const Integer& bits) {
  Fixed number;
  number.range(Fixed::width - 1, 0) = ap_uint<Fixed::width>(bits);
  return number;
}

template <int W, int I, ap_q_mode Q, ap_o_mode O>
LAKSA_INLINE ap_int<W> to_raw(ap_fixed<W, I, Q, O> number) { return ap_uint<W>(number.range(W - 1, 0)); }

template <int W, int I, ap_q_mode Q, ap_o_mode O>
LAKSA_INLINE ap_uint<W> to_raw(ap_ufixed<W, I, Q, O> number) { return ap_uint<W>(number.range(W - 1, 0)); }

}  // namespace laksa
