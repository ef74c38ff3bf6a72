// Bayer input, in passes over a strip: each row's samples become floats once, three such rows
// give a row of colours, and those are developed and written.
#pragma once

#include "cpu_write.h"

constexpr int bayer_strip = 1024;  // pixels; a divisor of longest_span

// A row of a strip, with room for a vector before it and one after.
struct BayerRow {
  Floats vectors[bayer_strip / lanes + 2] = {};

  INLINE float &pixel(int x) { return ((float *)vectors)[lanes + x]; }

  INLINE Floats from(int x) const {
    Floats v;
    __builtin_memcpy(&v, (const float *)vectors + lanes + x, sizeof v);
    return v;
  }
};

struct BayerReader {
  static constexpr int channels = 3;
  static constexpr float unit = 1;

  const BayerRow *colors;
  long at = 0;

  INLINE Pixels next() {
    at++;
    return {{colors[0].vectors[at], colors[1].vectors[at], colors[2].vectors[at]}};
  }
};

INLINE void widen(const Args &a, int left, int count, int y, BayerRow &out) {
  const Channel &c = a.source.channel[0];
  int step = c.step, rest = a.target.width - left, x = 0;
  const Byte *from = row_of(c.plane, y) + left * step;
  Ints byte = lane_numbers() * step, order = step == 2 ? byte * 0x101 + int(0x80800100) : byte | int(0x80808000);
  for (int end = least(count, rest - 16); x < end; x += lanes) {
    out.vectors[1 + x / lanes] = to_floats(shuffle(load_block(from + x * step), order));
  }
  auto one = [&](int x) { out.pixel(x) = step == 2 ? from[x * 2] | from[x * 2 + 1] << 8 : from[x]; };
  for (; x < least(count + 1, rest); x++) one(x);
  if (left > 0) one(-1);
}

// This is demosaic, of bayer.h, for row y.
INLINE void interpolate(const Mosaic &m, const BayerRow (&samples)[3], int y, int vectors, BayerRow (&colors)[3]) {
  const BayerRow &above = samples[(y - 1) % 3], &here = samples[y % 3], &below = samples[(y + 1) % 3];
  Floats *this_row = colors[y % 2 * 2].vectors, *other_row = colors[2 - y % 2 * 2].vectors;
  Ints green = (lane_numbers() + (y + m.green_first)) << 31;
  for (int v = 1, x = 0; v <= vectors; v++, x += lanes) {
    Floats own = here.from(x), beside = (here.from(x - 1) + here.from(x + 1)) * 0.5f, upright = (above.from(x) + below.from(x)) * 0.5f;
    Floats corners = (above.from(x - 1) + above.from(x + 1) + (below.from(x - 1) + below.from(x + 1))) * 0.25f;
    this_row[v] = green < 0 ? beside : own;
    colors[1].vectors[v] = green < 0 ? own : (beside + upright) * 0.5f;
    other_row[v] = green < 0 ? upright : corners;
  }
}

__attribute__((noinline)) void bayer_rows(const Args &a, int first, int end) {
  const Mosaic m = a.source.mosaic;
  int width = a.target.width;
  BayerRow samples[3], colors[3];
  Spans spans(a);
  for (int left = 0, count; left < width; left += count) {
    // The last column repeats its neighbour, so the two share a strip.
    count = width - left == bayer_strip + 1 ? bayer_strip - lanes : least(width - left, bayer_strip);
    int vectors = vectors_for(count), unread = 0;
    for (int y = first; y < end; y++) {
      int inner = hold(y, 1, a.target.height - 2);
      for (unread = most(unread, inner - 1); unread <= inner + 1; unread++) widen(a, left, count, unread, samples[unread % 3]);
      interpolate(m, samples, inner, vectors, colors);
      for (int c = 0; c < 3; c++) {
        BayerRow &row = colors[c];
        if (left == 0) row.pixel(0) = row.pixel(1);
        if (left + count == width) row.pixel(count - 1) = row.pixel(count - 2);
        if (!a.source.wide && m.gain[c] == 1 && m.offset[c] == 0 && m.power == 1) continue;
        for (int v = 1; v <= vectors; v++) row.vectors[v] = develop(m, c, row.vectors[v]);
      }
      spans.write(BayerReader{colors}, left, y, count);
    }
  }
}
