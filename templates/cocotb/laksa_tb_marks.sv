// Says what the side channels of a port's next beat are, and where it stands in its frame.
// If it IsMarked, a file has a word for each beat: TLAST (bit 0), TUSER (1), whether it starts (2)
// and ends (3) a frame, and from bit 8 how many bytes have TKEEP. It starts over when the file ends.
module laksa_tb_marks #(
    parameter int Width = 8,
    parameter longint Beats = 1,  // in a frame, unless it IsMarked
    parameter bit IsMarked = 0,
    parameter string Key = ""
) (
    input logic clk,
    input logic restart,
    input logic step,
    output logic tlast,
    output logic tuser,
    output logic [Width/8-1:0] tkeep,
    output logic starts_frame,
    output logic ends_frame,
    output longint frame_beats,  // from this one on
    output logic [31:0] mark,
    output logic [31:0] next_mark
);
  logic [31:0] stored[];
  longint remaining[];
  longint count = Beats, at = 0;
  wire signed [63:0] next = at + 1 == count ? 0 : at + 1;

  string folder;
  initial begin
    int file;
    logic [31:0] word;
    if (IsMarked) begin
      if (!$value$plusargs("vectors=%s", folder)) folder = "../tb/vectors";
      file = $fopen({folder, "/", Key, ".marks"}, "rb");
      if (file == 0) $fatal(1, "cannot open %s/%s.marks", folder, Key);
      void'($fseek(file, 0, 2));
      count = $ftell(file) / 4;
      void'($rewind(file));
      stored = new[count];
      remaining = new[count];
      foreach (stored[beat]) begin
        void'($fread(word, file));
        stored[beat] = {<<8{word}};
      end
      for (longint beat = count - 1; beat >= 0; beat--) begin
        remaining[beat] = stored[beat][3] ? 1 : remaining[beat+1] + 1;
      end
    end
  end

  function automatic logic [31:0] mark_of(longint beat);
    if (IsMarked) return stored[beat];
    return {24'(Width / 8), 4'b0, beat == Beats - 1, beat == 0, 1'b0, beat == Beats - 1};
  endfunction

  assign mark = mark_of(at);
  assign next_mark = mark_of(next);
  assign {ends_frame, starts_frame, tuser, tlast} = mark[3:0];
  assign tkeep = ~({(Width / 8) {1'b1}} << mark[31:8]);
  assign frame_beats = IsMarked ? remaining[at] : Beats - at;

  always @(posedge clk) begin
    if (restart) at <= 0;
    else if (step) at <= next;
  end
endmodule
