// Merges two rising runs of eight. Which input gives the next element depends on data.
dfg.process @merge inputs(%left: !dfg.output<i8>, %right: !dfg.output<i8>) outputs(%merged: !dfg.input<i8>) {
  dfg.loop inputs(%left: !dfg.output<i8>, %right: !dfg.output<i8>) outputs(%merged: !dfg.input<i8>) {
    %none = arith.constant 0 : i5
    %one = arith.constant 1 : i5
    %seven = arith.constant 7 : i5
    %eight = arith.constant 8 : i5
    %first_a = dfg.pull %left : !dfg.output<i8>
    %first_b = dfg.pull %right : !dfg.output<i8>
    %end:4 = affine.for %i = 0 to 16 iter_args(%a = %first_a, %b = %first_b, %used_a = %none, %used_b = %none) -> (i8, i8, i5, i5) {
      %has_a = arith.cmpi ult, %used_a, %eight : i5
      %lacks_b = arith.cmpi eq, %used_b, %eight : i5
      %is_less = arith.cmpi sle, %a, %b : i8
      %suits = arith.ori %is_less, %lacks_b : i1
      %takes_a = arith.andi %has_a, %suits : i1
      %next:4 = scf.if %takes_a -> (i8, i8, i5, i5) {
        dfg.push %a to %merged : !dfg.input<i8>
        %more = arith.cmpi ult, %used_a, %seven : i5
        %new = scf.if %more -> i8 {
          %pulled = dfg.pull %left : !dfg.output<i8>
          scf.yield %pulled : i8
        } else {
          scf.yield %a : i8
        }
        %used = arith.addi %used_a, %one : i5
        scf.yield %new, %b, %used, %used_b : i8, i8, i5, i5
      } else {
        dfg.push %b to %merged : !dfg.input<i8>
        %more = arith.cmpi ult, %used_b, %seven : i5
        %new = scf.if %more -> i8 {
          %pulled = dfg.pull %right : !dfg.output<i8>
          scf.yield %pulled : i8
        } else {
          scf.yield %b : i8
        }
        %used = arith.addi %used_b, %one : i5
        scf.yield %a, %new, %used_a, %used : i8, i8, i5, i5
      }
      affine.yield %next#0, %next#1, %next#2, %next#3 : i8, i8, i5, i5
    }
  }
}
