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

// This is demosaic, of bayer.h, for row y. It calls take with each vector's number, the colour that
// this row has besides green, green, and the other.
template <class Take>
INLINE void interpolate(const Mosaic &m, const BayerRow (&samples)[3], int y, int vectors, Take take) {
  const BayerRow &above = samples[(y - 1) % 3], &here = samples[y % 3], &below = samples[(y + 1) % 3];
  Ints green = (lane_numbers() + (y + m.green_first)) << 31;
  for (int v = 0, x = 0; v < vectors; v++, x += lanes) {
    Floats own = here.from(x), beside = (here.from(x - 1) + here.from(x + 1)) * 0.5f, upright = (above.from(x) + below.from(x)) * 0.5f;
    Floats corners = (above.from(x - 1) + above.from(x + 1) + (below.from(x - 1) + below.from(x + 1))) * 0.25f;
    take(v, green < 0 ? beside : own, green < 0 ? own : (beside + upright) * 0.5f, green < 0 ? upright : corners);
  }
}

template <int BYTES>
INLINE Ints packed_order() {
  return BYTES == 4 ? every_block(0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703) : every_block(0x01080400, 0x06020905, 0x0b07030a, 0);
}

// Takes a strip of row y to RGB or RGBA in one pass, where there is no gamma. Packing clamps.
template <int BYTES>
__attribute__((noinline)) void develop_packed(const Args &a, const BayerRow (&samples)[3], int left, int count, int y, int inner) {
  const Mosaic &m = a.source.mosaic;
  Byte *start = row_of(a.target.plane[0], y) + left * BYTES, *to = start;
  int own = inner % 2 * 2;
  const float gain[] = {m.gain[own], m.gain[1], m.gain[2 - own]}, offset[] = {m.offset[own] + 0.5f, m.offset[1] + 0.5f, m.offset[2 - own] + 0.5f};
  Ints order = packed_order<BYTES>();
  if ((own == 0) == (a.folded.swap != 0)) order ^= (~order & 0x04040404) << 1; // the first and third colour change places
  interpolate(m, samples, inner, vectors_for(count), [&](int v, Floats this_row, Floats green, Floats other_row) {
    auto level = [&](int i, Floats sample) { return truncated(sample * gain[i] + offset[i]); };
    Ints bytes = to_bytes(level(0, this_row), level(1, green), level(2, other_row), Ints{} + 255);
    put<BYTES * 4>(to, shuffle(bytes, order), least(lanes, count - v * lanes));
  });
  if (left == 0) __builtin_memcpy(start, start + BYTES, BYTES);
  if (left + count == a.target.width) __builtin_memcpy(start + (count - 1) * BYTES, start + (count - 2) * BYTES, BYTES);
}

// Takes 8-bit samples that need no developing straight to RGB or RGBA, in whole numbers.
template <int BYTES>
__attribute__((noinline)) void interpolate_bytes(const Args &a, int y) {
  const Plane &plane = a.source.channel[0].plane;
  int width = a.target.width, inner = hold(y, 1, a.target.height - 2), x = 1;
  const Byte *above = row_of(plane, inner - 1), *here = row_of(plane, inner), *below = row_of(plane, inner + 1);
  Byte *row = row_of(a.target.plane[0], y), *to = row + BYTES;
  // Each order puts two samples into the halves of a lane, from a load that starts a pixel early.
  Ints green = (lane_numbers() + (1 + inner + a.source.mosaic.green_first)) << 31, lane = lane_numbers() * 0x10001, ones = Ints{} + 0x10001;
  Ints own = lane + int(0x80018001), beside = lane + int(0x80028000);
  Ints this_row = green < 0 ? beside : own, others = green < 0 ? own : beside;
  Ints upright = green < 0 ? Ints{} - 1 : own | int(0x80800000), weights = green < 0 ? ones * 2 : ones;
  bool this_first = (inner % 2 == 0) != (a.folded.swap != 0);
  Ints order = packed_order<BYTES>();
  for (; x + 15 <= width; x += lanes) {
    Ints up = load_block(above + x - 1), middle = load_block(here + x - 1), down = load_block(below + x - 1);
    Ints near = (dot_halves(shuffle(middle, this_row), ones) + 1) >> 1;
    Ints far = (dot_halves(shuffle(up, others) + shuffle(down, others), ones) + 2) >> 2;
    Ints greens = (dot_halves(shuffle(middle, others) + shuffle(up, upright) + shuffle(down, upright), weights) + 2) >> 2;
    put<BYTES * 4>(to, shuffle(to_bytes(this_first ? near : far, greens, this_first ? far : near, Ints{} + 255), order), lanes);
  }
  auto one = [&](int x) {
    Color c = demosaic<Form<LAYOUT_BAYER, FLAT, FILTER_COPY, ANY>>(a, x, y);
    for (int i = 0; i < BYTES; i++) row[x * BYTES + i] = i == 3 ? 255 : int(c[a.folded.swap ? 2 - i : i] + 0.5f);
  };
  for (one(0); x < width; x++) one(x);
}

__attribute__((noinline)) void bayer_rows(const Args &a, int first, int end) {
  const Mosaic m = a.source.mosaic;
  auto undeveloped = [&](int c) { return !a.source.wide && m.gain[c] == 1 && m.offset[c] == 0 && m.power == 1; };
  int layout = a.target.layout;
  bool packed = layout == LAYOUT_RGB || layout == LAYOUT_RGBA;
  if (packed && undeveloped(0) && undeveloped(1) && undeveloped(2)) {
    for (int y = first; y < end; y++) layout == LAYOUT_RGB ? interpolate_bytes<3>(a, y) : interpolate_bytes<4>(a, y);
    return;
  }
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
      if (packed && m.power == 1) {
        (layout == LAYOUT_RGB ? develop_packed<3> : develop_packed<4>)(a, samples, left, count, y, inner);
        continue;
      }
      interpolate(m, samples, inner, vectors, [&](int v, Floats this_row, Floats green, Floats other_row) {
        colors[inner % 2 * 2].vectors[1 + v] = this_row, colors[1].vectors[1 + v] = green, colors[2 - inner % 2 * 2].vectors[1 + v] = other_row;
      });
      for (int c = 0; c < 3; c++) {
        BayerRow &row = colors[c];
        if (left == 0) row.pixel(0) = row.pixel(1);
        if (left + count == width) row.pixel(count - 1) = row.pixel(count - 2);
        if (undeveloped(c)) continue;
        for (int v = 1; v <= vectors; v++) row.vectors[v] = develop(m, c, row.vectors[v]);
      }
      spans.write(BayerReader{colors}, left, y, count);
    }
  }
}
