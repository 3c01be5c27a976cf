// A stand-in for AMD's ap_axi_sdata.h, with only what laksa-hls emits. Not for synthesis.
#pragma once

#include "ap_int.h"

template <int DataBits, int UserBits, int IdBits, int DestBits>
struct ap_axiu {
  static_assert(UserBits <= 1 && IdBits == 0 && DestBits == 0, "no wide TUSER, TID or TDEST here");

  ap_uint<DataBits> data;
  ap_uint<(DataBits + 7) / 8> keep;
  ap_uint<(DataBits + 7) / 8> strb;
  ap_uint<1> user;
  ap_uint<1> last;
};
