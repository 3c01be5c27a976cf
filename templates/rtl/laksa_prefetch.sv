// Takes a channel's next token ahead of time, so that it can decide what happens in the next cycle.
// While holds_o is high, data_o is that token, and take_i moves on to the one after it.
module laksa_prefetch #(
  parameter int WIDTH = 8
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic available_i,
  output logic pop_o,
  input  logic [WIDTH-1:0] data_i,
  output logic holds_o,
  input  logic take_i,
  output logic [WIDTH-1:0] data_o
);
  logic popped_q;
  wire logic is_free = !holds_o || take_i;

  assign pop_o = available_i && (!popped_q || is_free);

  always_ff @(posedge clk_i) begin
    if (is_free) data_o <= data_i;
    if (!rst_ni) begin
      popped_q <= 1'b0;
      holds_o <= 1'b0;
    end else begin
      popped_q <= pop_o || (popped_q && !is_free);
      if (is_free) holds_o <= popped_q;
    end
  end
endmodule
