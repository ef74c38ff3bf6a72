// Bilinear and nearest resizing. Rows of the source are blended across, once each, and the
// reader blends two of those down.
#pragma once

#include "cpu_taps.h"

constexpr int resize_strip = 1024;  // pixels; a divisor of longest_span

typedef Floats ResizedRow[resize_strip / lanes];

template <int CHANNELS>
struct ResizeReader {
  static constexpr int channels = CHANNELS;
  static constexpr float unit = 1.0f / full_weight;

  Floats down[CHANNELS];
  const Floats *upper[CHANNELS], *lower[CHANNELS];
  long at = 0;

  INLINE Pixels next() {
    Pixels p;
    UNROLL
    for (int i = 0; i < CHANNELS; i++) p.c[i] = blend(upper[i][at], lower[i][at], down[i]);
    at++;
    return p;
  }
};

template <Fetch FETCH, int COUNT>
struct BlendAcross {
  static void run(const Group &g, const Byte *row, const Taps *taps, int vectors, ResizedRow *out) {
    Offsets<COUNT> offsets(g);
    for (int v = 0; v < vectors; v++) {
      Cells<FETCH> cells(row, taps[v]);
      Ints order = taps[v].order, weights = taps[v].weights;
      UNROLL
      for (int i = 0; i < COUNT; i++) out[i][v] = cells.blend(order + offsets.of[i], weights);
    }
  }
};

INLINE float nearest(long long first, long long step, int v, int low, int high) { return hold(int((first + v * step) >> 32), low, high); }

// Resizes a strip of columns, from the top down.
template <int CHANNELS>
class ResizeStrip {
  const Args &a;
  const Groups &groups;
  int left, count;
  struct {
    Taps taps[resize_strip / lanes];
    Fetch fetch;
    int holds[2];  // the source's rows that are in `rows`
  } state[CHANNELS == 1 ? 1 : 3];
  ResizedRow rows[2][CHANNELS];  // even and odd

  INLINE Floats columns(int x) const {
    if (a.filter == FILTER_BILINEAR) return along(a.map.x, to_floats(lane_numbers() + x));
    Floats places = {};
    for (int i = 0; i < lanes; i++) places[i] = nearest(a.map.first_x, a.map.step_x, x + i, a.source.taps.left, a.source.taps.right);
    return places;
  }

  INLINE void blacken(int slot, int channel, int from, int to) {
    float *row = (float *)rows[slot][channel], black = a.tint.black[channel] * full_weight;
    for (int i = from; i < to; i++) row[i] = black;
  }

  // Makes sure that a row of a group is blended across, and returns its slot.
  int resized(int group, int y) {
    const Group &g = groups.group[group];
    auto &s = state[group];
    int slot = y & 1;
    if (s.holds[slot] == y) return slot;
    s.holds[slot] = y;
    pass_for<BlendAcross>(s.fetch, g.count)(g, row_of(g.plane, y), s.taps, vectors_for(count), &rows[slot][g.first]);
    for (int i = g.first; i < g.first + g.count; i++) {
      blacken(slot, i, 0, least(a.target.window.left - left, count));
      blacken(slot, i, most(a.target.window.right + 1 - left, 0), count);
    }
    return slot;
  }

 public:
  INLINE ResizeStrip(const Args &a, const Groups &groups, int left, int count) : a(a), groups(groups), left(left), count(count) {
    Floats *x = rows[0][0];
    for (int v = 0; v < vectors_for(count); v++) x[v] = columns(left + v * lanes);
    for (int i = 0; i < groups.count; i++) {
      const Group &g = groups.group[i];
      const float *place = (const float *)x;
      int widest = 0;  // cells from the first pixel of a block to its last
      for (int p = 0; p < count; p += 4) widest = most(widest, (int(place[p + 3]) >> g.shift_x) - (int(place[p]) >> g.shift_x));
      Fetch fetch = (widest + 2) * g.step <= SHARED_16 ? SHARED_16 : own_fetch(g);
      for (int v = 0; v < vectors_for(count); v++) state[i].taps[v] = Taps(g, x[v], fetch);
      state[i].fetch = fetch, state[i].holds[0] = state[i].holds[1] = -1;
    }
  }

  INLINE ResizeReader<CHANNELS> row(int y) {
    const Map &m = a.map;
    float place = a.filter == FILTER_BILINEAR ? along(m.y, float(y)) : nearest(m.first_y, m.step_y, y, a.source.taps.top, a.source.taps.bottom);
    ResizeReader<CHANNELS> reader;
    for (int group = 0; group < groups.count; group++) {
      const Group &g = groups.group[group];
      int cell = int(place) >> g.shift_y;
      float down = clamp(place - ((cell << g.shift_y) + g.shift_y), 0, 1);
      int upper = resized(group, cell), lower = down > 0 ? resized(group, cell + 1) : upper;
      for (int i = g.first; i < g.first + g.count; i++) {
        reader.upper[i] = rows[upper][i], reader.lower[i] = rows[lower][i], reader.down[i] = all(down);
      }
    }
    return reader;
  }

  INLINE ResizeReader<CHANNELS> black_row() {
    ResizeReader<CHANNELS> reader;
    for (int group = 0; group < groups.count; group++) state[group].holds[0] = -1;
    for (int i = 0; i < CHANNELS; i++) {
      for (int v = 0; v < vectors_for(count); v++) rows[0][i][v] = all(a.tint.black[i] * full_weight);
      reader.upper[i] = reader.lower[i] = rows[0][i], reader.down[i] = all(0);
    }
    return reader;
  }
};

template <int CHANNELS>
void resize_rows(const Args &a, const Groups &groups, int first, int end) {
  const Box &window = a.target.window;
  Spans spans(a);
  for (int x = 0; x < a.target.width; x += resize_strip) {
    int count = least(a.target.width - x, resize_strip);
    ResizeStrip<CHANNELS> strip(a, groups, x, count);
    for (int y = first; y < end; y++) spans.write(y < window.top || y > window.bottom ? strip.black_row() : strip.row(y), x, y, count);
  }
}
