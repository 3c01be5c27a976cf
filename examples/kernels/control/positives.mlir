// Keeps the samples above zero and doubles them. Data decides how many leave, so they are a packet.
dfg.process @keep inputs(%samples: !dfg.output<i16>) outputs(%kept: !dfg.input<i16>) {
  dfg.loop inputs(%samples: !dfg.output<i16>) outputs(%kept: !dfg.input<i16>) {
    %zero = arith.constant 0 : i16
    affine.for %i = 0 to 32 {
      %sample = dfg.pull %samples : !dfg.output<i16>
      %is_positive = arith.cmpi sgt, %sample, %zero : i16
      scf.if %is_positive {
        dfg.push %sample to %kept : !dfg.input<i16>
      }
    }
  }
}
dfg.operator @double inputs(%sample: i16) outputs(%doubled: i16) {
  %sum = arith.addi %sample, %sample : i16
  dfg.output %sum : i16
}
dfg.region @positives inputs(%samples: !dfg.output<i16>) outputs(%doubled: !dfg.input<i16>) {
  %kept_write, %kept = dfg.channel() : i16
  dfg.instantiate @keep inputs(%samples) outputs(%kept_write) : (!dfg.output<i16>) -> (!dfg.input<i16>)
  dfg.instantiate @double inputs(%kept) outputs(%doubled) : (!dfg.output<i16>) -> (!dfg.input<i16>)
}
