func.func @leaky(%x: memref<64xi16>, %keep: i16, %y: memref<64xi16>) {
  %zero = arith.constant 0 : i16
  %last = affine.for %i = 0 to 64 iter_args(%level = %zero) -> i16 {
    %sample = affine.load %x[%i] : memref<64xi16>
    %power = arith.muli %sample, %sample : i16
    %kept = arith.muli %level, %keep : i16
    %next = arith.addi %kept, %power : i16
    affine.store %next, %y[%i] : memref<64xi16>
    affine.yield %next : i16
  } {laksa.ii = 1}
  return
}
