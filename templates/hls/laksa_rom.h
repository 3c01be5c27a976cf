// The entries of constant tables. In hardware each takes just its own bits. Many `ap_int`s take
// long to compile, so a simulation has C's integers, which hold the same numbers.
#pragma once

#ifdef __SYNTHESIS__
#include <ap_int.h>

template <int Bits> using rom_int = ap_int<Bits>;
template <int Bits> using rom_uint = ap_uint<Bits>;
#else
#include <stdint.h>

#include <type_traits>

template <int Bits>
using rom_int = std::conditional_t<(Bits < 8), int8_t, std::conditional_t<(Bits < 32), int32_t, int64_t>>;
template <int Bits> using rom_uint = rom_int<Bits>;
#endif
