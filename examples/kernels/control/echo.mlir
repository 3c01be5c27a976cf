// Adds half of the result from 12 samples ago. Those results wait in a channel that leads back.
dfg.operator @mix inputs(%sample: i16, %echo: i16) outputs(%result: i16, %again: i16) {
  %sum = arith.addi %sample, %echo : i16
  dfg.output %sum, %sum : i16, i16
}
dfg.process @damp inputs(%result: !dfg.output<i16>) outputs(%echo: !dfg.input<i16>) {
  %silence = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  affine.for %i = 0 to 12 {
    dfg.push %silence to %echo : !dfg.input<i16>
  }
  dfg.loop inputs(%result: !dfg.output<i16>) outputs(%echo: !dfg.input<i16>) {
    %sample = dfg.pull %result : !dfg.output<i16>
    %half = arith.shrsi %sample, %one : i16
    dfg.push %half to %echo : !dfg.input<i16>
  }
}
dfg.region @echo inputs(%samples: !dfg.output<i16>) outputs(%results: !dfg.input<i16>) {
  %again_write, %again = dfg.channel() : i16
  %delayed_write, %delayed = dfg.channel() : i16
  dfg.instantiate @mix inputs(%samples, %delayed) outputs(%results, %again_write)
    : (!dfg.output<i16>, !dfg.output<i16>) -> (!dfg.input<i16>, !dfg.input<i16>)
  dfg.instantiate @damp inputs(%again) outputs(%delayed_write) : (!dfg.output<i16>) -> (!dfg.input<i16>)
}
