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
    localparam int FROM = stage % (PLACING + 1) * AT_ONCE;
    localparam int TO = FROM + AT_ONCE < LEVELS ? FROM + AT_ONCE : LEVELS;
    logic [LANES-1:0][BITS-1:0] data_d, data_q;
    logic [LANES-1:0][LEVELS-1:0] place_d, place_q;
    logic [LANES-1:0] present_d, present_q;
    logic ends_q;

    if (stage < PLACING) begin : g_count
      always_comb begin
        {data_d, place_d, present_d} = {data[stage], places[stage], present[stage]};
        for (int level = FROM; level < TO; level++) begin
          for (int middle = 2 ** level; middle < LANES; middle += 2 ** (level + 1)) begin
            for (int lane = middle; lane < middle + 2 ** level; lane++) begin
              place_d[lane] = place_d[lane] + place_d[middle-1];
            end
          end
        end
      end
    end else if (stage == PLACING) begin : g_place
      logic [LEVELS-1:0] previous_q;  // the place of the element before this token
      always_comb begin
        {data_d, place_d, present_d} = {data[stage], places[stage], present[stage]};
        for (int lane = 0; lane < LANES; lane++) place_d[lane] = place_d[lane] + previous_q;
      end
      always_ff @(posedge clk_i) begin
        if (!rst_ni || (advance_i && ends[stage])) previous_q <= '1;
        else if (advance_i) previous_q <= place_d[LANES-1];
      end
    end else begin : g_move
      always_comb begin
        {data_d, place_d, present_d} = {data[stage], places[stage], present[stage]};
        for (int level = FROM; level < TO; level++) begin
          for (int start = 0; start < LANES; start += 2 ** (level + 1)) begin
            for (int low = start; low < start + 2 ** level; low++) begin
              if (present_d[low] ? place_d[low][level] : !place_d[low+2**level][level]) begin
                {data_d[low], data_d[low+2**level]} = {data_d[low+2**level], data_d[low]};
                {place_d[low], place_d[low+2**level]} = {place_d[low+2**level], place_d[low]};
                {present_d[low], present_d[low+2**level]} =
                    {present_d[low+2**level], present_d[low]};
              end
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
