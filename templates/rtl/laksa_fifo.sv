// A channel whose ends promise first and act later, so that no pipeline has to stall.
// The writer reserves a slot while room_o is high, and pushes into it any number of cycles later.
// The reader claims a token while available_o is high, and pops it any number of cycles later.
// data_o holds the token that was popped last.
// With FALLS_THROUGH, a token can be claimed and popped in the cycle of its push.
module laksa_fifo #(
  parameter int WIDTH = 8,
  parameter int DEPTH = 2,
  parameter STYLE = "distributed",
  parameter bit FALLS_THROUGH = 0
) (
  input  logic clk_i,
  input  logic rst_ni,
  output logic room_o,
  input  logic reserve_i,
  input  logic push_i,
  input  logic [WIDTH-1:0] data_i,
  output logic available_o,
  input  logic claim_i,
  input  logic pop_i,
  output logic [WIDTH-1:0] data_o
);
  localparam int BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
  // A small memory costs no more when it is rounded up, and its addresses then wrap for free.
  localparam int SLOTS = DEPTH <= 64 ? 2 ** BITS : DEPTH;
  localparam bit WRAPS_EARLY = SLOTS < 2 ** BITS;

  (* ram_style = STYLE, no_rw_check *) logic [WIDTH-1:0] slots [SLOTS];
  logic [BITS-1:0] head_q, tail_q;
  // Each is a count less one, so that its top bit says "none".
  logic [BITS:0] free_q, unclaimed_q;

  assign room_o = !free_q[BITS];
  assign available_o = !unclaimed_q[BITS] || (FALLS_THROUGH && push_i);

  always_ff @(posedge clk_i) begin
    if (push_i) slots[tail_q] <= data_i;
    if (pop_i) data_o <= FALLS_THROUGH && push_i && head_q == tail_q ? data_i : slots[head_q];
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
      free_q <= (BITS + 1)'(DEPTH - 1);
      unclaimed_q <= '1;
    end else begin
      if (push_i) tail_q <= WRAPS_EARLY && tail_q == BITS'(SLOTS - 1) ? '0 : tail_q + 1'b1;
      if (pop_i) head_q <= WRAPS_EARLY && head_q == BITS'(SLOTS - 1) ? '0 : head_q + 1'b1;
      if (pop_i != reserve_i) free_q <= free_q + {{BITS{!pop_i}}, 1'b1};
      if (push_i != claim_i) unclaimed_q <= unclaimed_q + {{BITS{!push_i}}, 1'b1};
    end
  end

  wire logic unused = &{1'b0, STYLE};  // only synthesis reads it
endmodule
