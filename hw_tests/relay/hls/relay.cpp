#include "relay.h"

void relay(hls::stream<ap_axiu<16, 0, 0, 0>>& samples, hls::stream<ap_axiu<32, 0, 0, 0>>& biased) {
  hls::stream<ap_uint<16>, 2> held("held");
  for (int load = 0; load < 6; load++) held.write(samples.read().data);
  for (int beat = 0; beat < 6; beat++) {
    const ap_uint<16> pair = held.read();
    ap_axiu<32, 0, 0, 0> sums;
    sums.data.range(15, 0) = ap_int<7>(pair.range(6, 0)) + 100 * beat;
    sums.data.range(31, 16) = ap_int<7>(pair.range(14, 8)) + 100 * beat;
    sums.keep = -1;
    sums.strb = -1;
    sums.last = beat == 5;
    biased.write(sums);
  }
}
