func.func @scale(%in: memref<16xi32>, %gain: i32, %out: memref<16xi32>) {
  affine.for %i = 0 to 16 {
    %x = affine.load %in[%i] {laksa.stage = 0, laksa.order = 2} : memref<16xi32>
    %y = arith.muli %x, %gain {laksa.stage = 1, laksa.order = 1} : i32
    affine.store %y, %out[%i] {laksa.stage = 2, laksa.order = 0} : memref<16xi32>
  } {laksa.pipeline}
  return
}
