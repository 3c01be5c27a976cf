// Moves element n of a packet to lane n mod LANES, which is a power of two.
// Prefix sums give each element its place, and a butterfly network takes it there. Two elements
// that meet in a switch are consecutive among those with the same low bits, so they never collide.
module laksa_compactor #(
  parameter int BITS = 8,
  parameter int LANES = 2
) (
  input  logic clk_i,
  input  logic rst_ni,
  input  logic advance_i,
  input  logic [LANES*BITS-1:0] data_i,
  input  logic [LANES-1:0] present_i,
  input  logic ends_i,
  output logic [LANES*BITS-1:0] data_o,
  output logic [LANES-1:0] present_o,
  output logic ends_o
);
  localparam int LEVELS = $clog2(LANES), AT_ONCE = 3;
  // So many stages count, then one places, and so many again move.
  localparam int PLACING = (LEVELS + AT_ONCE - 1) / AT_ONCE, STAGES = 2 * PLACING + 1;

  wire logic [LANES*BITS-1:0] data [STAGES+1];
  wire logic [LANES*LEVELS-1:0] places [STAGES+1];
  wire logic [LANES-1:0] present [STAGES+1];
  wire logic [STAGES:0] ends;

  assign {data[0], present[0], ends[0]} = {data_i, present_i, ends_i};
  assign {data_o, present_o, ends_o} = {data[STAGES], present[STAGES], ends[STAGES]};
  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    assign places[0][lane*LEVELS +: LEVELS] = LEVELS'(present_i[lane]);
  end

  for (genvar stage = 0; stage < STAGES; stage++) begin : g_stage
    // The distances between the lanes that it pairs.
    localparam int FROM = 1 << stage % (PLACING + 1) * AT_ONCE;
    localparam int TO = FROM << AT_ONCE < LANES ? FROM << AT_ONCE : LANES;
    logic [LANES*BITS-1:0] data_d, data_q;
    logic [LANES*LEVELS-1:0] place_d, place_q;
    logic [LANES-1:0] present_d, present_q;
    logic ends_q;

    if (stage < PLACING) begin : g_count
      assign {data_d, present_d} = {data[stage], present[stage]};
      always_comb begin
        place_d = places[stage];
        for (int span = FROM; span < TO; span *= 2) begin
          for (int lane = 0; lane < LANES; lane++) begin
            if (lane % (2 * span) >= span) begin
              place_d[lane*LEVELS +: LEVELS] += place_d[(lane - lane % span - 1)*LEVELS +: LEVELS];
            end
          end
        end
      end
    end else if (stage == PLACING) begin : g_place
      logic [LEVELS-1:0] previous_q;  // the place of the element before this token
      assign {data_d, present_d} = {data[stage], present[stage]};
      for (genvar at = 0; at < LANES * LEVELS; at += LEVELS) begin : g_lane
        assign place_d[at +: LEVELS] = places[stage][at +: LEVELS] + previous_q;
      end
      always_ff @(posedge clk_i) begin
        if (!rst_ni || (advance_i && ends[stage])) previous_q <= '1;
        else if (advance_i) previous_q <= place_d[(LANES-1)*LEVELS +: LEVELS];
      end
    end else begin : g_move
      logic [LANES*BITS-1:0] old_data;
      logic [LANES*LEVELS-1:0] old_place;
      logic [LANES-1:0] old_present;
      always_comb begin
        {data_d, place_d, present_d} = {data[stage], places[stage], present[stage]};
        for (int span = FROM; span < TO; span *= 2) begin
          {old_data, old_place, old_present} = {data_d, place_d, present_d};
          for (int lane = 0; lane < LANES; lane++) begin
            if (old_present[lane & ~span] ? old_place[(lane & ~span)*LEVELS + $clog2(span)]
                                          : !old_place[(lane | span)*LEVELS + $clog2(span)]) begin
              data_d[lane*BITS +: BITS] = old_data[(lane ^ span)*BITS +: BITS];
              place_d[lane*LEVELS +: LEVELS] = old_place[(lane ^ span)*LEVELS +: LEVELS];
              present_d[lane] = old_present[lane ^ span];
            end
          end
        end
      end
    end

    always_ff @(posedge clk_i) begin
      if (advance_i) data_q <= data_d;
      if (!rst_ni) {place_q, present_q, ends_q} <= '0;
      else if (advance_i) {place_q, present_q, ends_q} <= {place_d, present_d, ends[stage]};
    end
    assign {data[stage+1], places[stage+1]} = {data_q, place_q};
    assign {present[stage+1], ends[stage+1]} = {present_q, ends_q};
  end

  wire logic unused = &{1'b0, places[STAGES]};
endmodule
