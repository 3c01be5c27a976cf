// The steps that each number takes to reach 1: a while loop inside a counted one.
func.func @collatz(%starts: memref<8xi8>, %steps: memref<8xi8>) {
  %zero = arith.constant 0 : i8
  %once = arith.constant 1 : i8
  %one = arith.constant 1 : i16
  %three = arith.constant 3 : i16
  affine.for %i = 0 to 8 {
    %start = affine.load %starts[%i] : memref<8xi8>
    %first = arith.extui %start : i8 to i16
    %end:2 = scf.while (%n = %first, %count = %zero) : (i16, i8) -> (i16, i8) {
      %above = arith.cmpi ugt, %n, %one : i16
      scf.condition(%above) %n, %count : i16, i8
    } do {
    ^bb0(%n: i16, %count: i8):
      %is_odd = arith.trunci %n : i16 to i1
      %tripled = arith.muli %n, %three : i16
      %up = arith.addi %tripled, %one : i16
      %down = arith.shrui %n, %one : i16
      %next = arith.select %is_odd, %up, %down : i16
      %more = arith.addi %count, %once : i8
      scf.yield %next, %more : i16, i8
    }
    affine.store %end#1, %steps[%i] : memref<8xi8>
  }
  return
}
