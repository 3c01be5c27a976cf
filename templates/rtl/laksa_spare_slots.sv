// Keeps the slots that an iteration has reserved and then not needed, for later iterations to use.
module laksa_spare_slots #(
  parameter int MOST = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic room_i,
  output logic reserve_o,
  output logic room_o,
  input  logic reserve_i,
  input  logic unused_i
);
  localparam int BITS = $clog2(MOST + 1);

  // The count less one, so that its top bit says "none".
  logic [BITS:0] spare_q;
  wire logic is_reused = reserve_i && !spare_q[BITS];

  assign room_o = room_i || !spare_q[BITS];
  assign reserve_o = reserve_i && spare_q[BITS];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) spare_q <= '1;
    else if (unused_i != is_reused) spare_q <= spare_q + {{BITS{is_reused}}, 1'b1};
  end
endmodule
