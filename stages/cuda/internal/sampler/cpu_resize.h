// Bilinear and nearest resizing. Rows of the source are blended across, once each, and the
// reader blends two of those down.
#pragma once

#include "cpu_taps.h"

constexpr int resize_strip = 512;  // pixels; a divisor of longest_span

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

// Returns a reader of one row as it is.
template <int CHANNELS>
INLINE ResizeReader<CHANNELS> reader_of(const ResizedRow *row) {
  ResizeReader<CHANNELS> reader;
  for (int i = 0; i < CHANNELS; i++) reader.upper[i] = reader.lower[i] = row[i], reader.down[i] = all(0);
  return reader;
}

INLINE void blacken_bars(const Args &a, int channel, Floats *row, int left, int count) {
  fill_outside(a.target.window, row, left, count, a.tint.black[channel] * full_weight);
}

// The four pixels of a block share a load if, all along these rising places, it holds their cells.
INLINE Fetch flat_fetch(const Group &g, const Floats *x, int count) {
  const float *place = (const float *)x;
  int widest = 0;
  for (int i = 0; i < count; i += 4) widest = most(widest, (int(place[i + 3]) >> g.shift_x) - (int(place[i]) >> g.shift_x));
  return (widest + 2) * g.step <= SHARED_16 ? SHARED_16 : own_fetch(g);
}

template <Fetch FETCH, int COUNT>
struct BlendAcross {
  static void run(const Group &g, const Byte *row, const Byte *later_row, const Taps *taps, int vectors, ResizedRow *out) {
    Offsets<COUNT> offsets(g);
    for (int v = 0; v < vectors; v++) {
      __builtin_prefetch(later_row + taps[v].at[0]);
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

  // Makes sure that a row of a group is blended across, and returns its slot.
  int resized(int group, int y) {
    const Group &g = groups.group[group];
    auto &s = state[group];
    int slot = y & 1;
    if (s.holds[slot] == y) return slot;
    s.holds[slot] = y;
    int later = least(y + most(int(a.map.y.scale + 0.5f) >> g.shift_y, 1), g.rows - 1);  // what the next row will likely need
    pass_for<BlendAcross>(s.fetch, g.count)(g, row_of(g.plane, y), row_of(g.plane, later), s.taps, vectors_for(count), &rows[slot][g.first]);
    for (int i = g.first; i < g.first + g.count; i++) blacken_bars(a, i, rows[slot][i], left, count);
    return slot;
  }

 public:
  static INLINE int width(const Args &) { return resize_strip; }

  INLINE ResizeStrip(const Args &a, const Groups &groups, int left, int count) : a(a), groups(groups), left(left), count(count) {
    Floats *x = rows[0][0];
    for (int v = 0; v < vectors_for(count); v++) x[v] = columns(left + v * lanes);
    for (int i = 0; i < groups.count; i++) {
      const Group &g = groups.group[i];
      Fetch fetch = flat_fetch(g, x, count);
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
};

// Reports false if the Strip cannot take the job.
template <template <int> class Strip, int CHANNELS>
__attribute__((noinline)) bool resize_rows(const Args &a, const Groups &groups, int first, int end) {
  const Box &window = a.target.window;
  int width = Strip<CHANNELS>::width(a);
  if (width == 0) return false;
  ResizedRow black[CHANNELS];
  for (int i = 0; i < CHANNELS; i++) {
    for (Floats &v : black[i]) v = all(a.tint.black[i] * full_weight);
  }
  Spans spans(a);
  for (int x = 0; x < a.target.width; x += width) {
    int count = least(a.target.width - x, width);
    Strip<CHANNELS> strip(a, groups, x, count);
    for (int y = first; y < end; y++) {
      spans.write(y < window.top || y > window.bottom ? reader_of<CHANNELS>(black) : strip.row(y), x, y, count);
    }
  }
  return true;
}
