// A saturating second-order filter with coefficients in Q14, which runs on across frames.
memref.global "private" @history : memref<4xi16> = dense<0>

func.func @biquad(%samples: memref<256xi16>, %b0: i16, %b1: i16, %b2: i16, %a1: i16, %a2: i16,
                  %filtered: memref<256xi16>) {
  %history = memref.get_global @history : memref<4xi16>
  %point = arith.constant 14 : i64
  %least = arith.constant -32768 : i64
  %most = arith.constant 32767 : i64
  affine.for %i = 0 to 256 {
    %x = affine.load %samples[%i] : memref<256xi16>
    %x1 = affine.load %history[0] : memref<4xi16>
    %x2 = affine.load %history[1] : memref<4xi16>
    %y1 = affine.load %history[2] : memref<4xi16>
    %y2 = affine.load %history[3] : memref<4xi16>
    %p0 = func.call @times(%b0, %x) : (i16, i16) -> i64
    %p1 = func.call @times(%b1, %x1) : (i16, i16) -> i64
    %p2 = func.call @times(%b2, %x2) : (i16, i16) -> i64
    %q1 = func.call @times(%a1, %y1) : (i16, i16) -> i64
    %q2 = func.call @times(%a2, %y2) : (i16, i16) -> i64
    %0 = arith.addi %p0, %p1 : i64
    %1 = arith.addi %0, %p2 : i64
    %2 = arith.subi %1, %q1 : i64
    %total = arith.subi %2, %q2 : i64
    %scaled = arith.shrsi %total, %point : i64
    %raised = arith.maxsi %scaled, %least : i64
    %clamped = arith.minsi %raised, %most : i64
    %y = arith.trunci %clamped : i64 to i16
    affine.store %x, %history[0] : memref<4xi16>
    affine.store %x1, %history[1] : memref<4xi16>
    affine.store %y, %history[2] : memref<4xi16>
    affine.store %y1, %history[3] : memref<4xi16>
    affine.store %y, %filtered[%i] : memref<256xi16>
  }
  return
}

func.func private @times(%a: i16, %b: i16) -> i64 {
  %0 = arith.extsi %a : i16 to i64
  %1 = arith.extsi %b : i16 to i64
  %2 = arith.muli %0, %1 : i64
  return %2 : i64
}
