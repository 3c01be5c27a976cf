// Writes each frame's parameters, as soon as the frame before it has started. That is as early as
// software may, and so shows that no frame is torn. After a reset it writes all words, and from
// then on those that change. Under stalls, a word may go in two halves, with noise in the other.
module laksa_tb_registers #(
    parameter int Words = 1,
    parameter int AddressBits = 5,
    parameter logic [0:Words-1][31:0] Addresses = '0
) (
    input logic clk,
    input logic rst_n,
    input logic restart,  // the kernel is reset in the next cycle
    input int python_drives,
    input int stall,
    input int frames,
    input int started,
    output int prepared,  // the frames whose parameters have been written

    output logic s_axi_control_AWVALID,
    input logic s_axi_control_AWREADY,
    output logic [AddressBits-1:0] s_axi_control_AWADDR,
    output logic s_axi_control_WVALID,
    input logic s_axi_control_WREADY,
    output logic [31:0] s_axi_control_WDATA,
    output logic [3:0] s_axi_control_WSTRB,
    input logic s_axi_control_BVALID,
    output logic s_axi_control_BREADY,
    output logic s_axi_control_ARVALID,
    output logic s_axi_control_RREADY
);
  logic [31:0] stored[$];
  string folder;
  initial begin
    int file;
    logic [31:0] word, swapped;
    {s_axi_control_AWVALID, s_axi_control_WVALID, s_axi_control_BREADY} = '0;
    {s_axi_control_ARVALID, s_axi_control_RREADY} = '0;
    if (!$value$plusargs("vectors=%s", folder)) folder = "../tb/vectors";
    file = $fopen({folder, "/registers.bin"}, "rb");
    if (file == 0) $fatal(1, "cannot open %s/registers.bin", folder);
    while ($fread(word, file) != 0) begin
      swapped = {<<8{word}};
      stored.push_back(swapped);
    end
  end

  function automatic logic [31:0] word_of(int frame, int index);
    return stored[frame%(stored.size()/Words)*Words+index];
  endfunction

  // The first word of a frame, from `index` on, that must be written.
  function automatic int changed_word(int frame, int index);
    while (index < Words && frame > 0 && word_of(frame, index) == word_of(frame - 1, index)) index++;
    return index;
  endfunction

  function automatic bit goes();
    return $urandom_range(99) >= stall;
  endfunction

  int frame = 0, index = 0;
  logic [3:0] strobes, unwritten = '1;
  logic [31:0] data;
  bit is_busy = 0, owes_address = 0, owes_data = 0;
  initial prepared = 0;
  always @(posedge clk) begin
    if (python_drives != 0) begin
      prepared <= frames;
    end else if (restart || !rst_n) begin
      {frame, index, is_busy, owes_address, owes_data} = '0;
      unwritten = '1;
      prepared <= 0;
      {s_axi_control_AWVALID, s_axi_control_WVALID} <= '0;
    end else begin
      if (s_axi_control_AWREADY) s_axi_control_AWVALID <= 1'b0;
      if (s_axi_control_WREADY) s_axi_control_WVALID <= 1'b0;
      s_axi_control_BREADY <= goes();
      if (s_axi_control_BVALID && s_axi_control_BREADY) begin
        is_busy = 0;
        if (unwritten == '0) {unwritten, index} = {4'hf, index + 32'd1};
      end
      if (!is_busy) begin
        index = changed_word(frame, index);
        while (index == Words && frame < frames) begin
          frame++;
          index = changed_word(frame, 0);
        end
        prepared <= frame;
        if (frame < frames && started >= frame) begin
          strobes = unwritten == '1 && !goes() ? 4'($urandom) : unwritten;
          unwritten &= ~strobes;
          data = word_of(frame, index);
          for (int at = 0; at < 4; at++) if (!strobes[at]) data[8*at+:8] = 8'($urandom);
          {is_busy, owes_address, owes_data} = '1;
        end
      end
      if (owes_address && goes()) begin
        owes_address = 0;
        s_axi_control_AWVALID <= 1'b1;
        s_axi_control_AWADDR <= AddressBits'(Addresses[index]);
      end
      if (owes_data && goes()) begin
        owes_data = 0;
        {s_axi_control_WVALID, s_axi_control_WSTRB, s_axi_control_WDATA} <= {1'b1, strobes, data};
      end
    end
  end
endmodule
