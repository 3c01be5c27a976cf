// A stand-in for AMD's ap_fixed.h, so that any C++14 compiler can run a generated kernel.
// It has only what laksa-hls emits: a number's bits, and conversions. Not for synthesis.
#pragma once

#include "ap_int.h"

enum ap_q_mode { AP_RND, AP_RND_ZERO, AP_RND_MIN_INF, AP_RND_INF, AP_RND_CONV, AP_TRN, AP_TRN_ZERO };
enum ap_o_mode { AP_SAT, AP_SAT_ZERO, AP_SAT_SYM, AP_WRAP, AP_WRAP_SM };

namespace ap_standin {

template <int W, int I, bool S, ap_q_mode Q, ap_o_mode O>
class fixed {
 public:
  static constexpr int width = W, iwidth = I;

  fixed() = default;

  template <int W2, int I2, bool S2, ap_q_mode Q2, ap_o_mode O2>
  fixed(const fixed<W2, I2, S2, Q2, O2>& other) {
    constexpr int DROPPED = (W2 - I2) - (W - I), DOWN = larger(DROPPED, 0), UP = larger(-DROPPED, 0);
    using Wide = integer<larger(larger(W2 + UP, DOWN), W) + 3, true>;
    const Wide value = Wide(integer<W2, S2>(other.range(W2 - 1, 0))) << UP;
    const Wide floor = value >> DOWN, step = Wide(1) << DOWN, rest = value - (floor << DOWN);
    const bool is_odd = (floor & 1) != 0, is_tie = rest + rest == step;
    const Wide whole = floor + goes_up(value < 0, is_odd, rest != 0, is_tie, rest + rest > step);

    const Wide high = (Wide(1) << (W - S)) - 1;
    const Wide low = S ? Wide(~high | (O == AP_SAT_SYM)) : Wide(0);
    bits_ = whole;
    if (O == AP_WRAP || (low <= whole && whole <= high)) return;
    if (O == AP_SAT_ZERO) {
      bits_ = 0;
    } else if (O != AP_WRAP_SM) {
      bits_ = whole < 0 ? low : high;
    } else if ((((floor >> W) & 1) != 0) != (bits_ < 0)) {
      bits_ = ~bits_;
    }
  }

  auto range(int high, int low) { return bits_.range(high, low); }
  auto range(int high, int low) const { return bits_.range(high, low); }

 private:
  static bool goes_up(bool is_negative, bool is_odd, bool has_rest, bool is_tie, bool is_beyond_half) {
    if (Q == AP_TRN || Q == AP_TRN_ZERO) return Q == AP_TRN_ZERO && is_negative && has_rest;
    if (!is_tie) return is_beyond_half;
    return Q == AP_RND || (Q == AP_RND_CONV && is_odd) || Q == (is_negative ? AP_RND_ZERO : AP_RND_INF);
  }

  integer<W, S> bits_;
};

}  // namespace ap_standin

template <int W, int I, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP>
using ap_fixed = ap_standin::fixed<W, I, true, Q, O>;
template <int W, int I, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP>
using ap_ufixed = ap_standin::fixed<W, I, false, Q, O>;
