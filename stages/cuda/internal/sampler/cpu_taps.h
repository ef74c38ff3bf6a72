// Blends pairs of neighbours in a row of the source, for resizing and warping alike.
#pragma once

#include "cpu_write.h"

// Blended colours are multiplied by this. It is the most that 16-bit weights can sum to.
constexpr int full_weight = 1 << 14;

// Channels that lie together in the cells of one plane, such as the U and V of NV12.
struct Group {
  Plane plane;
  int step, shift_x, shift_y;
  int row_bytes, rows;  // as far as the taps reach
  int first, count;     // of the source's channels
  int offset[4];
};

struct Groups {
  Group group[3];
  int count = 0;

  INLINE Groups(const Source &s, int channels) {
    for (int i = 0; i < channels; i++) {
      const Channel &c = s.channel[i];
      if (i == 0 || c.plane.address != s.channel[i - 1].plane.address || c.step != s.channel[i - 1].step || c.step == 1) {
        int cells = (s.taps.right >> c.shift_x) + 1, rows = (s.taps.bottom >> c.shift_y) + 1;
        group[count++] = {c.plane, c.step, c.shift_x, c.shift_y, cells * c.step, rows, i, 0, {}};
      }
      Group &g = group[count - 1];
      g.offset[g.count++] = c.offset;
    }
  }

  // The taps need room for a whole load, a second row, and offsets that fit an int.
  INLINE bool fit() const {
    for (int i = 0; i < count; i++) {
      if (group[i].row_bytes < 16 || group[i].rows < 2 || u64(group[i].plane.pitch) * group[i].rows >> 31) return false;
    }
    return true;
  }
};

// How many bytes a load takes: for one pixel, or for the four of a block.
enum Fetch { OWN_4 = 4, OWN_8 = 8, SHARED_16 = 16 };

INLINE Fetch own_fetch(const Group &g) { return g.step > 2 ? OWN_8 : OWN_4; }

// Subsampled chroma is repeated, so only a cell's last pixel blends with the next cell.
INLINE Floats share_of_next(Floats place, Ints cell, int shift) {
  return held(place - to_floats((cell << shift) + shift), 0, 1);
}

// Where a vector of pixels finds its pairs of cells.
struct Taps {
  Ints at;       // the offset of each load
  Ints order;    // shuffles a channel at offset 0 of both cells into the halves of a lane
  Ints weights;  // for those halves

  Taps() = default;

  // A load never passes the end of its row. The order then names a second cell that is not
  // there, but its weight is zero.
  INLINE Taps(const Group &g, Floats x, Fetch fetch) {
    Ints cell = truncated(x) >> g.shift_x, byte = cell * g.step;
    at = least(fetch == SHARED_16 ? shuffle(byte, Ints{} + 0x03020100) : byte, g.row_bytes - fetch);
    byte += ((lane_numbers() * int(fetch)) & 15) - at;
    order = (byte | byte << 16) + int(0x80008000 + (g.step << 16));
    Ints next = truncated(multiply_add(share_of_next(x, cell, g.shift_x), all(full_weight), all(0.5f)));
    weights = (full_weight - next) | next << 16;
  }
};

// The bytes of one row for a vector of pixels.
template <Fetch FETCH>
struct Cells {
  Ints low, high;

  INLINE Cells(const Byte *base, const Taps &taps) {
    const u32 *at = (const u32 *)&taps.at;
    if (FETCH == SHARED_16) low = load_blocks(base + at[0], base + at[lanes - 4]);
    if (FETCH == OWN_4) low = gather32(base, at);
    if (FETCH == OWN_8) low = gather64(base, at), high = gather64(base, at + 2);
  }

  INLINE Floats blend(Ints order, Ints weights) const {
    Ints pairs = shuffle(low, order);
    if (FETCH == OWN_8) pairs = join_halves(pairs, shuffle(high, order));
    return to_floats(dot_halves(pairs, weights));
  }
};

// What to add to Taps::order for each channel of a group.
template <int COUNT>
struct Offsets {
  Ints of[COUNT];

  INLINE explicit Offsets(const Group &g) {
    UNROLL
    for (int i = 0; i < COUNT; i++) of[i] = Ints{} + g.offset[i] * 0x10001;
  }
};

// Returns Pass<fetch, count of channels>::run.
template <template <Fetch, int> class Pass>
INLINE auto pass_for(Fetch fetch, int count) {
  if (fetch == OWN_4) return count == 1 ? Pass<OWN_4, 1>::run : Pass<OWN_4, 2>::run;
  if (fetch == OWN_8) return count == 2 ? Pass<OWN_8, 2>::run : count == 3 ? Pass<OWN_8, 3>::run : Pass<OWN_8, 4>::run;
  if (count <= 2) return count == 1 ? Pass<SHARED_16, 1>::run : Pass<SHARED_16, 2>::run;
  return count == 3 ? Pass<SHARED_16, 3>::run : Pass<SHARED_16, 4>::run;
}

INLINE Floats blend(Floats a, Floats b, Floats share_of_b) { return multiply_add(b - a, share_of_b, a); }

// Sets those of count pixels, from column left, that lie to either side of a window.
INLINE void fill_outside(const Box &window, Floats *row, int left, int count, float v) {
  for (int i = 0; i < least(window.left - left, count); i++) ((float *)row)[i] = v;
  for (int i = most(window.right + 1 - left, 0); i < count; i++) ((float *)row)[i] = v;
}
