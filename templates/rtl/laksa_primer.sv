// After a reset, puts the initial tokens into a channel, and only then lets its writer have room.
module laksa_primer #(
  parameter int WIDTH = 8,
  parameter int COUNT = 1,
  parameter logic [COUNT*WIDTH-1:0] TOKENS = '0  // the first in the lowest bits
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic room_i,
  output logic reserve_o,
  output logic push_o,
  output logic [WIDTH-1:0] data_o,
  output logic room_o,
  input  logic reserve_i,
  input  logic push_i,
  input  logic [WIDTH-1:0] data_i
);
  localparam int BITS = COUNT > 1 ? $clog2(COUNT) : 1;

  logic priming_q;
  logic [BITS-1:0] token_q;

  assign room_o = room_i && !priming_q;
  assign reserve_o = reserve_i || priming_q;
  assign push_o = push_i || priming_q;
  assign data_o = priming_q ? TOKENS[token_q*WIDTH +: WIDTH] : data_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      priming_q <= 1'b1;
      token_q <= '0;
    end else if (token_q == BITS'(COUNT - 1)) begin
      priming_q <= 1'b0;
    end else begin
      token_q <= token_q + 1'b1;
    end
  end
endmodule
