// The tuned counterpart of bayer.h, for a cell of 4x4 pixels.
#pragma once

#include "gpu_machine.h"
#include "read.h"

// A cell's samples, with one more all round.
typedef float Samples[6][6];
// Its colours by row, column and channel.
typedef float Shades[4][4][3];

// A whole number in the low bits of 2^23 is converted by a subtraction, which is cheaper.
INLINE float sample_of(u32 word, u32 choice) { return as_float(pick(word, 0x4b000000, choice)) - 0x1p23f; }

template <bool WIDE>
INLINE void read_samples(const Args &a, int x, int y, Samples &s) {
  int left = most(x - 1, 0), right = least(x + 4, a.target.width - 1);
  UNROLL
  for (int i = 0; i < 6; i++) {
    int line = i == 0 ? most(y - 1, 0) : i == 5 ? least(y + 4, a.target.height - 1) : y + i - 1;
    u64 row = address(a.source.channel[0].plane, 0, line);
    s[i][0] = sample_of(WIDE ? fetch<u16>(row + left * 2) : fetch<u8>(row + left), 0x7410);
    s[i][5] = sample_of(WIDE ? fetch<u16>(row + right * 2) : fetch<u8>(row + right), 0x7410);
    UNROLL
    for (int j = 0; j < 4; j++) {
      s[i][j + 1] = WIDE ? sample_of(fetch<u32>(row + x * 2, j / 2 * 4), j % 2 ? 0x7432 : 0x7410) : sample_of(fetch<u32>(row + x), 0x7440 + j);
    }
  }
}

// The colours run from 0 to 1.
template <int GREEN_FIRST>
INLINE void interpolate(const Mosaic &m, const Samples &s, Shades &out) {
  UNROLL
  for (int i = 0; i < 16; i++) {
    int y = i / 4, x = i % 4, this_row = y % 2 * 2, other_row = 2 - this_row;
    auto set = [&](int c, float sum, float count) { out[y][x][c] = mad_unit(sum, m.gain[c] * (1 / count / 255), m.offset[c] * (1.0f / 255)); };
    auto upright = [&](int column) { return s[y][column] + s[y + 2][column]; };
    float own = s[y + 1][x + 1], beside = s[y + 1][x] + s[y + 1][x + 2];
    if ((x + y + GREEN_FIRST) % 2) {
      set(this_row, beside, 2), set(1, own, 1), set(other_row, upright(x + 1), 2);
    } else {
      set(this_row, own, 1), set(1, beside + upright(x + 1), 4), set(other_row, upright(x) + upright(x + 2), 4);
    }
  }
}

INLINE void repeat_border(const Target &t, int x, int y, Shades &v) {
  UNROLL
  for (int c = 0; c < 3; c++) {
    UNROLL
    for (int i = 0; i < 4; i++) {
      if (x == 0) v[i][0][c] = v[i][1][c];
      if (x + 4 == t.width) v[i][3][c] = v[i][2][c];
    }
    UNROLL
    for (int i = 0; i < 4; i++) {
      if (y == 0) v[0][i][c] = v[1][i][c];
      if (y + 4 == t.height) v[3][i][c] = v[2][i][c];
    }
  }
}

// Gives a channel of the target, from the sum of count colours.
INLINE Level tinted(const Tint &t, int c, const float (&v)[3], float count) {
  float sum = mad(v[0], t.column[0][c], mad(v[1], t.column[1][c], v[2] * t.column[2][c]));
  return rounded(mad_unit(sum, 1 / count, t.column[3][c] * (1.0f / 255)));
}

template <int TARGET>
INLINE void write_shades(const Args &a, u32 x, u32 y, const Shades &v) {
  const Plane &out = a.target.plane[0];
  UNROLL
  for (int i = 0; i < 4; i++) {
    auto packed = [&](int j) {
      return pick(pair(rounded(v[i][j][0]), rounded(v[i][j][1])), pair(rounded(v[i][j][2]), top_level), a.folded.swap ? 0x5014 : 0x5410);
    };
    auto luma = [&](int j) { return tinted(a.tint, 0, v[i][j], 1); };
    auto chroma = [&](int j, int c) {
      auto sum = [&](int k) { return v[i & 2][j][k] + v[i & 2][j + 1][k] + v[i][j][k] + v[i][j + 1][k]; };
      return tinted(a.tint, c, {sum(0), sum(1), sum(2)}, 4);
    };
    if (TARGET == LAYOUT_RGBA) {
      store_words(address(out, x * 4, y + i), Words{packed(0), packed(1), packed(2), packed(3)});
    } else if (TARGET == LAYOUT_RGB) {
      u64 at = address(out, x * 3, y + i);
      store(at, pick(packed(0), packed(1), 0x4210));
      store(at + 4, pick(packed(1), packed(2), 0x5421));
      store(at + 8, pick(packed(2), packed(3), 0x6542));
    } else {
      store(address(out, x, y + i), word(luma(0), luma(1), luma(2), luma(3)));
    }
    if (TARGET == LAYOUT_NV12 && i % 2) {
      store(address(a.target.plane[1], x, y / 2 + i / 2), word(chroma(0, 1), chroma(0, 2), chroma(2, 1), chroma(2, 2)));
    }
  }
}

template <int TARGET>
INLINE void develop_cell(const Args &a, u32 x, u32 y) {
  const Mosaic &m = a.source.mosaic;
  Samples samples;
  Shades shades;
  a.source.wide ? read_samples<true>(a, x, y, samples) : read_samples<false>(a, x, y, samples);
  m.green_first ? interpolate<1>(m, samples, shades) : interpolate<0>(m, samples, shades);
  repeat_border(a.target, x, y, shades);
  if (m.power != 1) {
    UNROLL
    for (int i = 0; i < 48; i++) {
      float &v = shades[i / 12][i / 3 % 4][i % 3];
      v = raised_roughly(v, m.power);
    }
  }
  write_shades<TARGET>(a, x, y, shades);
}
