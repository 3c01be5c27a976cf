// Ethernet's checksum of 256 bytes. The loop over a byte's bits is linear over GF(2), so it
// becomes one layer of exclusive ors, and a byte takes a cycle.
func.func @crc32(%bytes: memref<256xi8>) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant -1 : i32
  %polynomial = arith.constant 0xEDB88320 : i32
  %last = affine.for %i = 0 to 256 iter_args(%remainder = %ones) -> i32 {
    %byte = affine.load %bytes[%i] : memref<256xi8>
    %wide = arith.extui %byte : i8 to i32
    %mixed = arith.xori %remainder, %wide : i32
    %next = affine.for %bit = 0 to 8 iter_args(%rest = %mixed) -> i32 {
      %lowest = arith.andi %rest, %one : i32
      %is_odd = arith.cmpi ne, %lowest, %zero : i32
      %feedback = arith.select %is_odd, %polynomial, %zero : i32
      %half = arith.shrui %rest, %one : i32
      %reduced = arith.xori %half, %feedback : i32
      affine.yield %reduced : i32
    }
    affine.yield %next : i32
  }
  %checksum = arith.xori %last, %ones : i32
  return %checksum : i32
}
