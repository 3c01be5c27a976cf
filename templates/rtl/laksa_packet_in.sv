// Turns a packet's beats into tokens of as many lanes, or of one. Each token has marks: which lanes
// hold an element and, above those, whether the packet ends. Only a last beat's TKEEP counts.
// A packet is cut after MOST elements. If that is 0, nothing is cut, and an empty beat is no token.
module laksa_packet_in #(
  parameter int BITS = 8,
  parameter int LANES = 1,
  parameter int TOKEN_LANES = 1,
  parameter int MOST = 0
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic valid_i,
  output logic ready_o,
  input  logic last_i,
  input  logic [LANES-1:0] keep_i,
  input  logic [LANES*BITS-1:0] data_i,
  input  logic room_i,
  output logic push_o,
  output logic [TOKEN_LANES*BITS-1:0] data_o,
  output logic [TOKEN_LANES:0] marks_o,

  input  logic may_start_i,
  output logic start_o,  // a packet's first token is pushed
  output logic between_o,  // no packet is under way in the next cycle
  input  logic clear_i,
  output logic fault_o
);
  localparam int TOKENS = (MOST + TOKEN_LANES - 1) / TOKEN_LANES;
  localparam int COUNT_BITS = TOKENS > 1 ? $clog2(TOKENS) : 1;
  localparam int SPARE_LANES = TOKENS * TOKEN_LANES - MOST;
  localparam logic [TOKEN_LANES-1:0] WITHIN_BOUND = {TOKEN_LANES{1'b1}} >> SPARE_LANES;

  logic first_q, drops_q;
  logic [COUNT_BITS-1:0] count_q;
  logic [TOKEN_LANES-1:0] present;
  logic ends_beat;
  wire logic [LANES-1:0] kept = last_i ? keep_i : '1;
  wire logic at_bound = MOST != 0 && count_q == COUNT_BITS'(TOKENS - 1);
  wire logic ends = at_bound || (last_i && ends_beat);
  wire logic is_open = room_i && (!first_q || may_start_i);
  wire logic step = valid_i && is_open && !drops_q;

  if (TOKEN_LANES == LANES) begin : g_whole
    assign {data_o, present, ends_beat} = {data_i, kept, 1'b1};
  end else begin : g_unpacked
    logic [$clog2(LANES)-1:0] lane_q;
    wire logic [BITS-1:0] elements [LANES];
    wire logic [LANES-1:0] is_followed = kept >> 1;
    for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
      assign elements[lane] = data_i[lane*BITS +: BITS];
    end
    assign {data_o, present, ends_beat} = {elements[lane_q], kept[0], !is_followed[lane_q]};
    always_ff @(posedge clk_i) begin
      if (!rst_ni || (step && ready_o)) lane_q <= '0;
      else if (step) lane_q <= lane_q + 1'b1;
    end
  end

  assign ready_o = drops_q || (is_open && (ends_beat || at_bound));
  assign push_o = step && (MOST != 0 || kept[0]);
  assign marks_o = {ends, at_bound ? present & WITHIN_BOUND : present};
  assign start_o = step && first_q;
  assign between_o = step ? ends : first_q;

  wire logic cuts = step && at_bound && (!ends_beat || (present & ~WITHIN_BOUND) != '0);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (step && ends)) count_q <= '0;
    else if (step) count_q <= count_q + 1'b1;
    if (!rst_ni) begin
      {first_q, drops_q, fault_o} <= 3'b100;
    end else begin
      first_q <= between_o;
      if (valid_i && ready_o) drops_q <= !last_i && (drops_q || at_bound);
      fault_o <= cuts || (drops_q && valid_i && kept[0]) || (fault_o && !clear_i);
    end
  end
endmodule
