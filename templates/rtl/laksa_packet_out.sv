// Packs a channel's tokens into full beats, at a token a cycle. A token has as many lanes as a
// beat, or one. Its marks say which lanes hold an element and, above those, that the packet ends.
// A full beat waits for the next element, since it may turn out to be the packet's last.
module laksa_packet_out #(
  parameter int BITS = 8,
  parameter int LANES = 1,
  parameter int TOKEN_LANES = 1
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic available_i,
  output logic take_o,
  input  logic [TOKEN_LANES*BITS-1:0] data_i,  // with marks_i, of the token that was taken last
  input  logic [TOKEN_LANES:0] marks_i,
  output logic valid_o,
  input  logic ready_i,
  output logic last_o,
  output logic [LANES-1:0] keep_o,
  output logic [LANES*BITS-1:0] data_o
);
  logic has_token_q;
  logic [LANES-1:0] held_q;
  wire logic advance = !valid_o || ready_i;
  wire logic [TOKEN_LANES:0] marks = has_token_q ? marks_i : '0;

  // The next elements, each in the lane that it will leave in.
  logic [LANES*BITS-1:0] elements;
  logic [LANES-1:0] present;
  logic ends;
  if (TOKEN_LANES == 1) begin : g_single
    wire logic is_fresh = last_o || !held_q[0] || held_q[LANES-1];
    wire logic [LANES-1:0] place = is_fresh ? LANES'(1) : held_q << 1 & ~held_q;
    assign {elements, present, ends} = {{LANES{data_i}}, marks[0] ? place : LANES'(0), marks[1]};
  end else begin : g_several
    laksa_compactor #(.BITS(BITS), .LANES(LANES)) u_compactor (
      .clk_i, .rst_ni, .advance_i(advance),
      .data_i, .present_i(marks[LANES-1:0]), .ends_i(marks[LANES]),
      .data_o(elements), .present_o(present), .ends_o(ends)
    );
  end

  // Elements that do not fit the held beat come round to its first lane.
  wire logic spills = held_q[0] && present[0];
  wire logic [LANES-1:0] held_d = last_o ? present : spills ? held_q & present : held_q | present;

  assign take_o = available_i && advance;
  assign valid_o = last_o || spills;
  assign keep_o = last_o ? held_q : '1;

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    logic [BITS-1:0] element_q;
    wire logic [BITS-1:0] element = elements[lane*BITS +: BITS];
    wire logic is_held = TOKEN_LANES == 1 || last_o || held_q[lane];
    assign data_o[lane*BITS +: BITS] = is_held ? element_q : element;
    always_ff @(posedge clk_i) begin
      if (advance && !held_d[lane]) element_q <= '0;
      else if (advance && present[lane]) element_q <= element;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {has_token_q, held_q, last_o} <= '0;
    else if (advance) {has_token_q, held_q, last_o} <= {available_i, held_d, ends};
  end
endmodule
