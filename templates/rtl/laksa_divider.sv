// Unsigned long division, one quotient bit to a stage. The result comes DIVIDEND_BITS cycles later.
module laksa_divider #(
  parameter int DIVIDEND_BITS = 8,
  parameter int DIVISOR_BITS = 8,
  parameter int RESULT_BITS = 8,
  parameter bit REMAINDER = 1'b0
) (
  input  logic clk_i,
  input  logic [DIVIDEND_BITS-1:0] dividend_i,
  input  logic [DIVISOR_BITS-1:0] divisor_i,
  output logic [RESULT_BITS-1:0] result_o
);
  // The dividend leaves `digits` at the top, as the quotient enters at the bottom.
  logic [DIVIDEND_BITS-1:0] digits [DIVIDEND_BITS+1];
  logic [DIVISOR_BITS-1:0] remainder [DIVIDEND_BITS+1];
  logic [DIVISOR_BITS-1:0] divisor [DIVIDEND_BITS+1];

  assign digits[0] = dividend_i;
  assign remainder[0] = '0;
  assign divisor[0] = divisor_i;

  for (genvar stage = 0; stage < DIVIDEND_BITS; stage++) begin : g_stage
    wire logic [DIVISOR_BITS:0] partial = {remainder[stage], digits[stage][DIVIDEND_BITS-1]};
    wire logic [DIVISOR_BITS:0] reduced = partial - {1'b0, divisor[stage]};
    wire logic fits = !reduced[DIVISOR_BITS];
    logic [DIVIDEND_BITS-1:0] digits_q;
    logic [DIVISOR_BITS-1:0] remainder_q, divisor_q;

    always_ff @(posedge clk_i) begin
      digits_q <= DIVIDEND_BITS'({digits[stage], fits});
      remainder_q <= fits ? reduced[DIVISOR_BITS-1:0] : partial[DIVISOR_BITS-1:0];
      divisor_q <= divisor[stage];
    end
    assign digits[stage+1] = digits_q;
    assign remainder[stage+1] = remainder_q;
    assign divisor[stage+1] = divisor_q;
  end

  assign result_o = REMAINDER ? RESULT_BITS'(remainder[DIVIDEND_BITS])
                              : RESULT_BITS'(digits[DIVIDEND_BITS]);
endmodule
