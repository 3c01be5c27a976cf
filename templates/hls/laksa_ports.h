// The ports of laksa-hls kernels that have parameters, packets, run-time sizes or video framing.
// It is the same for every kernel. `Bits` is the width of TDATA, and `Slot` that of an element in it.
#pragma once

#include "laksa.h"

namespace laksa_ports {

using laksa::Layout;

// ---- Parameters. The first input passes them on once it has a frame's first beat. ----

template <class Value, class Token>
LAKSA_INLINE void pass(const Value& value, hls::stream<Token>& tokens) {
  tokens.write(laksa::convert<Token>(value));
}

// An array is one token, which may need several streams.
template <int Start = 0, class Value>
LAKSA_INLINE void pass_array(const Value*) {}

template <int Start = 0, class Value, class Token, class... Others>
LAKSA_INLINE void pass_array(const Value* values, hls::stream<Token>& tokens, Others&... others) {
  Token token;
  elements: for (int lane = 0; lane < Layout<Token>::LANES; ++lane) {
    #pragma HLS pipeline II=1 style=flp
    laksa::assign(Layout<Token>::at(token, lane), values[Start + lane]);
  }
  tokens.write(token);
  pass_array<Start + Layout<Token>::LANES>(values, others...);
}

// Clamps a size, and gives it to the graph and to the other inputs that have it.
template <unsigned Most, class... Streams>
LAKSA_INLINE unsigned pass_size(unsigned written, Streams&... streams) {
  const ap_uint<laksa::bits_for(Most)> size = written > Most ? Most : written == 0 ? 1 : written;
  const int each[] = {(pass(size, streams), 0)...};
  (void)each;
  return size.to_uint();
}

// ---- Inputs. `await` reads a frame's first beat, and `receive` passes on the whole frame. ----

template <class Token, int Slot, int Bits>
LAKSA_INLINE Token token_of(const ap_uint<Bits>& data) {
  const ap_uint<Slot * Layout<Token>::LANES> slots = data;
  return laksa::from_slots<Token>(slots);
}

// Follows the beats of a frame. A row has `columns` groups of `Group` beats.
template <int Group>
class Raster {
  unsigned rows, columns, row = 1, column = 1;
  laksa::Counter<Group> part;

 public:
  LAKSA_INLINE Raster(unsigned rows, unsigned columns) : rows(rows), columns(columns) {}
  LAKSA_INLINE bool ends_row() const { return part.is_last() && column == columns; }
  LAKSA_INLINE bool ends_frame() const { return ends_row() && row == rows; }
  LAKSA_INLINE void step() {
    if (ends_row()) ++row;
    if (part.is_last()) column = ends_row() ? 1 : column + 1;
    part.step();
  }
};

template <int Bits, int Slot, int Group>
class FrameInput {
  ap_uint<Bits> data;

 public:
  template <class Beat>
  LAKSA_INLINE void await(hls::stream<Beat>& port) { data = port.read().data; }

  template <class Beat, class Token>
  LAKSA_INLINE void receive(hls::stream<Beat>& port, hls::stream<Token>& tokens, unsigned rows, unsigned columns) {
    Raster<Group> raster(rows, columns);
    beats: for (bool is_first = true, is_done = false; !is_done; is_first = false) {
      #pragma HLS pipeline II=1 style=flp
      if (!is_first) await(port);
      tokens.write(token_of<Token, Slot>(data));
      is_done = raster.ends_frame();
      raster.step();
    }
  }
};

// Gives whole frames whatever comes: a short line is filled with zeros, a long one is cut, an early
// TUSER waits until the old frame is filled, and beats that should have had TUSER are dropped.
template <int Bits, int Slot, int Group>
class VideoInput {
  ap_uint<Bits> data = 0;
  bool is_held = false, starts_frame = false, ends_line = false, has_repaired = false;

  template <class Beat>
  LAKSA_INLINE void hold(hls::stream<Beat>& port) {
    if (is_held) return;
    const Beat beat = port.read();
    data = beat.data;
    starts_frame = beat.user != 0;
    ends_line = beat.last != 0;
    is_held = true;
  }

 public:
  template <class Beat>
  LAKSA_INLINE void await(hls::stream<Beat>& port) {
    strays: for (bool is_found = false; !is_found;) {
      #pragma HLS pipeline II=1 style=flp
      hold(port);
      is_found = is_held = starts_frame;
      if (!is_found) has_repaired = true;
    }
    starts_frame = false;
  }

  // Returns whether any frame so far was repaired.
  template <class Beat, class Token>
  LAKSA_INLINE bool receive(hls::stream<Beat>& port, hls::stream<Token>& tokens, unsigned rows, unsigned columns) {
    Raster<Group> raster(rows, columns);
    bool is_short = false, is_long = false;
    beats: for (bool is_done = false; !is_done;) {
      #pragma HLS pipeline II=1 style=flp
      if (!is_short) hold(port);
      const bool fills = is_short || starts_frame;
      if (fills || ends_line != raster.ends_row()) has_repaired = true;
      if (!fills) is_held = false;
      if (is_long && !fills) {
        is_long = !ends_line;
      } else {
        tokens.write(token_of<Token, Slot>(fills ? ap_uint<Bits>(0) : data));
        is_short = !raster.ends_row() && (is_short || (!fills && ends_line));
        is_long = raster.ends_row() && !fills && !ends_line;
        is_done = raster.ends_frame();
        raster.step();
      }
    }
    return has_repaired;
  }
};

template <int Bits, int Slot, int Most>
class PacketInput {
  static constexpr int LANES = Bits / Slot;
  ap_uint<Bits> data = 0;
  ap_uint<LANES> kept = 0;
  bool is_last = false, has_cut = false;

 public:
  template <class Beat>
  LAKSA_INLINE void await(hls::stream<Beat>& port) {
    const Beat beat = port.read();
    const ap_uint<Bits / 8> keep = beat.keep;
    data = beat.data;
    is_last = beat.last != 0;
    lanes: for (int lane = 0; lane < LANES; ++lane) {
      #pragma HLS unroll
      const int byte = lane * Slot / 8;
      kept.range(lane, lane) = !is_last || keep.range(byte, byte).to_int();
    }
  }

  // For a graph that knows itself how many tokens it takes. Nothing is cut.
  template <class Beat, class Token>
  LAKSA_INLINE void receive(hls::stream<Beat>& port, hls::stream<Token>& tokens) {
    beats: for (bool is_first = true; is_first || !is_last; is_first = false) {
      #pragma HLS pipeline II=1 style=flp
      if (!is_first) await(port);
      if (kept.range(0, 0).to_int()) tokens.write(token_of<Token, Slot>(data));
    }
  }

  // A token's marks say which lanes hold an element and, above those, that the packet ends.
  // It is cut after `Most` elements. Returns whether any packet so far was.
  template <class Beat, class Token, class Marks>
  LAKSA_INLINE bool receive(hls::stream<Beat>& port, hls::stream<Token>& tokens, hls::stream<Marks>& marks) {
    constexpr int AT_ONCE = Layout<Token>::LANES, TOKENS = (Most + AT_ONCE - 1) / AT_ONCE;
    const ap_uint<AT_ONCE> all = -1, within_bound = all >> (TOKENS * AT_ONCE - Most);
    laksa::Counter<TOKENS> count;
    elements: for (bool is_used_up = false, ends = false; !ends; count.step()) {
      #pragma HLS pipeline II=1 style=flp
      if (is_used_up) await(port);
      const ap_uint<AT_ONCE> present = kept, passed = present & (count.is_last() ? within_bound : all);
      tokens.write(token_of<Token, Slot>(data));
      data = data >> (AT_ONCE * Slot);
      kept = kept >> AT_ONCE;
      is_used_up = !kept.range(0, 0).to_int();
      ends = count.is_last() || (is_last && is_used_up);
      if (count.is_last() && (!is_used_up || passed != present)) has_cut = true;
      ap_uint<AT_ONCE + 1> mark = passed;
      mark.range(AT_ONCE, AT_ONCE) = ends;
      marks.write(mark);
    }
    rest: while (!is_last) {
      #pragma HLS pipeline II=1 style=flp
      await(port);
      if (kept.range(0, 0).to_int()) has_cut = true;
    }
    return has_cut;
  }
};

// ---- Outputs. `Element` is the port's type, whose sign fills the rest of a slot. ----

template <class Element, int Slot, class Beat, class Token>
LAKSA_INLINE Beat beat_of(const Token& token, bool is_last) {
  Beat beat;
  beat.data = laksa::into_slots<Element, Slot * Layout<Token>::LANES>(token);
  beat.keep = -1;
  beat.strb = -1;
  beat.last = is_last;
  return beat;
}

// Bit 1 of a token's marks says that its frame ends.
template <class Element, int Slot, class Token, class Marks, class Beat>
LAKSA_INLINE void send_frame(hls::stream<Token>& tokens, hls::stream<Marks>& marks, hls::stream<Beat>& port) {
  beats: for (bool ends = false; !ends;) {
    #pragma HLS pipeline II=1 style=flp
    const ap_uint<2> mark = marks.read();
    ends = mark.to_int() & 2;
    port.write(beat_of<Element, Slot, Beat>(tokens.read(), ends));
  }
}

// Bit 0 says that its row ends, unless rows have a fixed number of beats.
template <class Element, int Slot, int RowBeats, class Token, class Marks, class Beat>
LAKSA_INLINE void send_video(hls::stream<Token>& tokens, hls::stream<Marks>& marks, hls::stream<Beat>& port) {
  laksa::Counter<RowBeats ? RowBeats : 1> column;
  beats: for (bool is_first = true, ends = false; !ends; is_first = false) {
    #pragma HLS pipeline II=1 style=flp
    const ap_uint<2> mark = marks.read();
    Beat beat = beat_of<Element, Slot, Beat>(tokens.read(), RowBeats ? column.is_last() : mark.to_int() & 1);
    beat.user = is_first;
    port.write(beat);
    column.step();
    ends = mark.to_int() & 2;
  }
}

template <class Element, int Slot, int Rows, int RowBeats, class Token, class Beat>
LAKSA_INLINE void send_video(hls::stream<Token>& tokens, hls::stream<Beat>& port) {
  laksa::Counter<RowBeats> column;
  beats: for (int trip = 0; trip < Rows * RowBeats; ++trip) {
    #pragma HLS pipeline II=1 style=flp
    Beat beat = beat_of<Element, Slot, Beat>(tokens.read(), column.is_last());
    beat.user = trip == 0;
    port.write(beat);
    column.step();
  }
}

// The first `count` of the slots, and zeros above them.
template <class Beat, int Lanes, int Slot>
LAKSA_INLINE Beat packet_beat(const ap_uint<Slot>* slots, int count, bool is_last) {
  Beat beat;
  beat.keep = 0;
  lanes: for (int lane = 0; lane < Lanes; ++lane) {
    #pragma HLS unroll
    const ap_uint<Slot / 8> bytes = lane < count ? -1 : 0;
    beat.data.range(Slot * (lane + 1) - 1, Slot * lane) = lane < count ? slots[lane] : ap_uint<Slot>(0);
    beat.keep.range(Slot / 8 * (lane + 1) - 1, Slot / 8 * lane) = bytes;
  }
  beat.strb = beat.keep;
  beat.last = is_last;
  return beat;
}

// A token's marks say which lanes hold an element and, above those, that the packet ends.
// A full beat waits for the next element, since it may turn out to be the packet's last.
template <class Element, int Slot, int Lanes, class Token, class Marks, class Beat>
LAKSA_INLINE void send_packet(hls::stream<Token>& tokens, hls::stream<Marks>& marks, hls::stream<Beat>& port) {
  constexpr int AT_ONCE = Layout<Token>::LANES;
  ap_uint<Slot> slots[Lanes + AT_ONCE];
  #pragma HLS array_partition variable=slots type=complete
  ap_uint<laksa::bits_for(Lanes + AT_ONCE)> count = 0;
  elements: for (bool ends = false; !ends;) {
    #pragma HLS pipeline II=1 style=flp
    const Token token = tokens.read();
    const ap_uint<AT_ONCE + 1> mark = marks.read();
    ap_uint<laksa::bits_for(AT_ONCE)> added = 0;
    lanes: for (int lane = 0; lane < AT_ONCE; ++lane) {
      #pragma HLS unroll
      if (mark.range(lane, lane).to_int()) {
        slots[count.to_int() + added.to_int()] = laksa::convert<ap_uint<Slot>>(laksa::convert<Element>(token, lane));
        ++added;
      }
    }
    count += added;
    if (count.to_int() > Lanes) {
      port.write(packet_beat<Beat, Lanes, Slot>(slots, Lanes, false));
      spilled: for (int lane = 0; lane < AT_ONCE; ++lane) {
        #pragma HLS unroll
        slots[lane] = slots[Lanes + lane];
      }
      count = count.to_int() - Lanes;
    }
    ends = mark.range(AT_ONCE, AT_ONCE).to_int();
  }
  port.write(packet_beat<Beat, Lanes, Slot>(slots, count.to_int(), true));
}

}  // namespace laksa_ports
