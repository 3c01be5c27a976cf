// Sends the beats in its vectors to one input of the kernel, starting over when they end.
module laksa_tb_source #(
    parameter int Width = 8,
    parameter longint Beats = 1,  // in a frame, unless it IsMarked
    parameter bit IsMarked = 0,
    parameter bit IsPacket = 0,
    parameter bit IsVideo = 0,
    parameter string Key = ""
) (
    input logic clk,
    input logic drive,  // low during the reset, and while Python drives the port
    input logic restart,  // the kernel is reset in the next cycle
    input longint cycle,
    input int frames,
    input int allowed,  // how many of them may have begun
    input int stall,
    input int burst,

    output logic [  Width-1:0] tdata  /*verilator public_flat_rw*/,
    output logic               tvalid /*verilator public_flat_rw*/,
    input  logic               tready /*verilator public_flat_rd*/,
    output logic               tlast  /*verilator public_flat_rw*/,
    output logic               tuser  /*verilator public_flat_rw*/,
    output logic [Width/8-1:0] tkeep  /*verilator public_flat_rw*/,
    output logic [Width/8-1:0] tstrb
);
  int frame /*verilator public_flat_rd*/ = 0;
  longint beat /*verilator public_flat_rd*/ = 0;  // within that frame
  int started /*verilator public_flat_rd*/ = 0;  // the frames whose first beat has moved
  longint first_cycle /*verilator public_flat_rd*/ = 0;
  // The cycles in which the last two frames ended.
  longint previous_end /*verilator public_flat_rd*/ = 0;
  longint last_end /*verilator public_flat_rd*/ = 0;

  wire moved = tvalid && tready;
  wire done = frame >= frames;
  wire began = frame != 0 || beat != 0;

  logic go;
  laksa_tb_stalls stalls (.*);

  logic starts_frame, ends_frame;
  logic [31:0] mark, next_mark;
  laksa_tb_marks #(Width, Beats, IsMarked, Key) marks (
      .step(moved), .tlast(), .tuser(), .tkeep(), .frame_beats(), .*
  );
  wire [31:0] due = moved ? next_mark : mark;
  wire [Width/8-1:0] due_keep = ~({(Width / 8) {1'b1}} << due[31:8]);
  wire signed [31:0] next_frame = frame + int'(moved && ends_frame);

  int file;
  string folder;
  initial begin
    tvalid = 1'b0;
    tstrb = '1;
    if (!$value$plusargs("vectors=%s", folder)) folder = "../tb/vectors";
    file = $fopen({folder, "/", Key, ".bin"}, "rb");
    if (file == 0) $fatal(1, "cannot open %s/%s.bin", folder, Key);
  end

  logic [Width-1:0] word;
  int unsigned noise;
  bit offers, heeds_keep, heeds_last;
  always @(posedge clk) begin
    frame <= next_frame;
    if (moved) beat <= ends_frame ? 0 : beat + 1;
    if (moved && starts_frame) started <= started + 1;
    if (moved && !began) first_cycle <= cycle;
    if (moved && ends_frame) {previous_end, last_end} <= {last_end, cycle};

    if (restart) begin
      {frame, beat, started} <= '0;
      tvalid <= 1'b0;
      void'($rewind(file));
    end else if (drive && (!tvalid || tready)) begin
      // The kernel must ignore all signals between beats, and the side channels that it has no use for.
      noise = $urandom;
      offers = go && next_frame < frames && next_frame < allowed;
      heeds_keep = stall == 0 || (offers && IsPacket);
      heeds_last = heeds_keep || (offers && IsVideo);
      tvalid <= offers;
      tlast <= heeds_last ? due[0] : noise[31];
      tuser <= heeds_last ? due[1] : noise[28];
      tkeep <= heeds_keep ? due_keep : {(Width / 8) {noise[30]}};
      tstrb <= heeds_keep ? due_keep : {(Width / 8) {noise[30] && noise[29]}};
      if (offers) begin
        if ($fread(word, file) == 0) begin
          void'($rewind(file));
          void'($fread(word, file));
        end
        tdata <= {<<8{word}};
      end else begin
        tdata <= {(Width / 8) {noise[7:0]}};
      end
    end
  end
endmodule
