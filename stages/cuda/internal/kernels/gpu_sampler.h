// The GPU's tuned code for one cell. The cell lies wholly inside the target's window, and
// every row starts on a whole word; sampler.h takes all other cases.
#pragma once

#include "gpu_bayer.h"
#include "gpu_cell.h"
#include "gpu_read.h"

// Gives a channel of the target, from 0 to 1. Luma comes last, so that neighbours share the rest.
INLINE float shade(const Folded &f, int channel, const Levels &v, float cover) {
  const float(&t)[4] = f.tint[channel];
  return mad_unit(mad(t[0], v.of[0], mad(t[1], v.of[1], mad(t[2], v.of[2], t[3]))), cover, f.black[channel]);
}

INLINE u32 opaque(const Folded &f, const Levels &v, float cover) {
  return word(rounded(shade(f, 0, v, cover)), rounded(shade(f, 1, v, cover)), rounded(shade(f, 2, v, cover)), top_level);
}

template <int TARGET>
INLINE void write_run(const Args &a, u32 x, u32 y, const Levels (&run)[4]) {
  const Folded &f = a.folded;
  if (TARGET == LAYOUT_RGB) {
    auto byte = [&](int i) { return rounded(shade(f, i % 3, run[i / 3], 1)); };
    u64 at = address(a.target.plane[0], x * 3, y);
    UNROLL
    for (int i = 0; i < 12; i += 4) store(at + i, word(byte(i), byte(i + 1), byte(i + 2), byte(i + 3)));
    return;
  }
  store_words(address(a.target.plane[0], x * 4, y), Words{opaque(f, run[0], 1), opaque(f, run[1], 1), opaque(f, run[2], 1), opaque(f, run[3], 1)});
}

template <int SOURCE, int TARGET, int ROWS>
INLINE void convert_rows(const Args &a, u32 x, u32 y) {
  static_assert(ROWS % 2 == 0);
  Levels runs[ROWS][4];
  UNROLL
  for (int i = 0; i < ROWS; i++) read_run<SOURCE>(a.source, x, y + i, y / 2 + i / 2, runs[i]);
  UNROLL
  for (int i = 0; i < ROWS; i++) write_run<TARGET>(a, x, y + i, runs[i]);
}

template <int SOURCE, bool LENS, int TARGET, int ROWS>
INLINE void filter_column(const Args &a, u32 x, u32 y) {
  const Folded &f = a.folded;
  const Plane &out = a.target.plane[0];
  Place places[ROWS];
  locate_column<LENS>(f, x, y, places);
  // There are no registers to start all of a tall column's reads at once, so neighbouring
  // threads each ask for one of its rows ahead.
  if (SOURCE == LAYOUT_RGBA && ROWS > 4) {
    u32 row = least(pixel_of(places[0].y) + 1 + x % ROWS, a.source.taps.bottom);
    prefetch(address(a.source.channel[0].plane, pixel_of(places[0].x) * 4, row));
  }
  Levels sums[ROWS];
  UNROLL
  for (int i = 0; i < ROWS; i++) {
    // RGBA needs no tint, so it fades to opaque black and is rounded as it is summed.
    float cover = places[i].cover;
    Levels start = {half_level, half_level, half_level, mad(cover, -top_level, top_level + half_level)};
    sums[i] = SOURCE == LAYOUT_RGBA ? blend<SOURCE>(a.source, places[i], cover, start)
                                    : blend<SOURCE>(a.source, places[i], 1, {});
  }
  u64 at = address(out, x * 4, y);
  UNROLL
  for (int i = 0; i < ROWS; i++, at += out.pitch) {
    const Level(&v)[4] = sums[i].of;
    if (SOURCE == LAYOUT_RGBA) {
      static_assert(SOURCE != LAYOUT_RGBA || TARGET == LAYOUT_RGBA);
      store(at, pick(pair(v[0], v[1]), pair(v[2], v[3]), f.swap ? 0x5014 : 0x5410));
    } else if (TARGET == LAYOUT_RGBA) {
      store(at, opaque(f, sums[i], places[i].cover));
    } else {
      UNROLL
      for (u32 c = 0; c < 3; c++) {
        float number = mad(shade(f, c, sums[i], places[i].cover), f.scale[c], f.offset[c]);
        store(at + u64(c * a.target.channel_y) * out.pitch, number);
      }
    }
  }
}

// Writes the four pixels of a 4:2:0 target that share their chroma.
template <int SOURCE, bool LENS, int TARGET>
INLINE void filter_quad(const Args &a, u32 x, u32 y) {
  const Folded &f = a.folded;
  const Plane(&out)[3] = a.target.plane;
  Place places[2][2];
  locate_column<LENS>(f, x, y, places[0]);
  locate_column<LENS>(f, x + 1, y, places[1]);
  Level luma[2][2], u = half_level, v = half_level;
  UNROLL
  for (int i = 0; i < 4; i++) {
    Place p = places[i / 2][i % 2];
    Levels sum = blend<SOURCE>(a.source, p, 1, {});
    luma[i / 2][i % 2] = rounded(shade(f, 0, sum, p.cover));
    u = mad(shade(f, 1, sum, p.cover), top_level / 4, u);
    v = mad(shade(f, 2, sum, p.cover), top_level / 4, v);
  }
  store(address(out[0], x, y), u16(pair(luma[0][0], luma[1][0])));
  store(address(out[0], x, y + 1), u16(pair(luma[0][1], luma[1][1])));
  if (TARGET == LAYOUT_NV12) return store(address(out[1], x, y / 2), u16(pair(u, v)));
  store(address(out[1], x / 2, y / 2), u8(as_bits(u) >> 16));
  store(address(out[2], x / 2, y / 2), u8(as_bits(v) >> 16));
}

// Grey needs no tint, and its black is 0.
template <bool LENS, int ROWS>
INLINE void filter_gray(const Args &a, u32 x, u32 y) {
  Place places[4][ROWS];
  UNROLL
  for (int i = 0; i < 4; i++) locate_column<LENS>(a.folded, x + i, y, places[i]);
  UNROLL
  for (int row = 0; row < ROWS; row++) {
    auto level = [&](int i) { return blend<LAYOUT_GRAY8>(a.source, places[i][row], places[i][row].cover, {{half_level}}).of[0]; };
    store(address(a.target.plane[0], x, y + row), word(level(0), level(1), level(2), level(3)));
  }
}

template <class F>
INLINE void run_tuned(const Args &a, u32 cell_x, u32 cell_y) {
  constexpr int filter = F::fixed_filter, target = F::fixed_target;
  constexpr u32 width = cell_width(filter, target), height = cell_height(F::source, F::fixed_warp, filter, target);
  constexpr bool lens = F::fixed_warp == WARPED;
  u32 x = cell_x * width, y = cell_y * height;
  if constexpr (F::source == LAYOUT_BAYER) {
    develop_cell<target>(a, x, y);
  } else if constexpr (F::source == LAYOUT_GRAY8) {
    static_assert(filter == FILTER_BILINEAR && target == LAYOUT_GRAY8);
    filter_gray<lens, height>(a, x, y);
  } else if constexpr (filter == FILTER_COPY) {
    static_assert(F::source != LAYOUT_RGBA && (target == LAYOUT_RGBA || target == LAYOUT_RGB));
    convert_rows<F::source, target, height>(a, x, y);
  } else if constexpr (width == 1) {
    static_assert(filter == FILTER_BILINEAR && F::source != LAYOUT_RGB);
    filter_column<F::source, lens, target, height>(a, x, y);
  } else {
    KEEP_LOOP
    for (u32 i = 0; i < width; i += 2) filter_quad<F::source, lens, target>(a, x + i, y);
  }
}
