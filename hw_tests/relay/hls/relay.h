#pragma once

#include <ap_axi_sdata.h>
#include <ap_int.h>
#include <hls_stream.h>

void relay(hls::stream<ap_axiu<16, 0, 0, 0>>& samples, hls::stream<ap_axiu<32, 0, 0, 0>>& biased);
