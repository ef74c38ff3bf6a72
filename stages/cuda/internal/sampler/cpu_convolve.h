// Area and bicubic resizing. As in cpu_resize.h, rows are filtered across and then down,
// but a pixel sums several pairs of cells, and several rows.
#pragma once

#include "cpu_resize.h"

// How many Taps a strip keeps for a group. The wider the filter, the narrower the strip.
constexpr int convolve_taps = 192;

// The pixels along one axis that count towards a place, as convolve in filter.h has them.
struct Reach {
  int filter, low, high;
  float reach;

  INLINE Reach(int filter, const Axis &axis, int low, int high)
      : filter(filter), low(low), high(high), reach(filter == FILTER_AREA ? (axis.scale + 1) / 2 : 2) {}

  INLINE int first(float place) const { return whole(place - reach + 1); }
  INLINE int last(float place) const { return whole(place + reach); }
  INLINE int cell(int pixel, int shift) const { return hold(pixel, low, high) >> shift; }
  INLINE float share(int pixel, float place) const { return weight(filter, pixel - place, reach); }

  // The most pairs of cells that a place needs, with room for the rounding of its ends.
  INLINE int pairs(int shift) const { return (((int(2 * reach + 0.01f) + shift) >> shift) + 2) / 2; }
};

INLINE Reach reach_across(const Args &a) { return Reach(a.filter, a.map.x, a.source.taps.left, a.source.taps.right); }

template <Fetch FETCH, int COUNT>
struct SumAcross {
  static void run(const Group &g, const Byte *row, const Byte *later_row, const Taps *taps, int pairs, int vectors, ResizedRow *out) {
    Offsets<COUNT> offsets(g);
    for (int v = 0; v < vectors; v++) {
      __builtin_prefetch(later_row + taps->at[0]);
      Floats sum[COUNT] = {};
      for (const Taps *end = taps + pairs; taps < end; taps++) {
        Cells<FETCH> cells(row, *taps);
        UNROLL
        for (int i = 0; i < COUNT; i++) sum[i] += cells.blend(taps->order + offsets.of[i], taps->weights);
      }
      UNROLL
      for (int i = 0; i < COUNT; i++) out[i][v] = sum[i];
    }
  }
};

template <int CHANNELS>
class ConvolveStrip {
  static constexpr int slots = 4;  // all the rows of a cubic

  const Args &a;
  const Groups &groups;
  int left, count;
  struct State {
    Taps taps[convolve_taps];
    Fetch fetch;
    int pairs, holds[slots];
  } state[CHANNELS == 1 ? 1 : 3];
  ResizedRow rows[slots][CHANNELS], sum[CHANNELS];

  // Fills in one lane of the weights. Rounding their running total keeps their sum exact.
  static INLINE void weigh(const Reach &r, int shift, float place, Taps *taps, int lane) {
    int first = r.first(place), last = r.last(place), given = 0;
    float totals[2 * convolve_taps], total = 0;
    for (int x = first; x <= last; x++) totals[x - first] = total += r.share(x, place);
    float gain = full_weight / total;
    for (int x = first; x <= last; x++) {
      int cell = r.cell(x, shift) - r.cell(first, shift), due = int(totals[x - first] * gain + (full_weight + 0.5f)) - full_weight;
      u64 at = u64(&taps[cell / 2].weights) + lane * 4 + cell % 2 * 2;
      short so_far;
      __builtin_memcpy(&so_far, (const void *)at, sizeof so_far);
      store(at, short(so_far + due - given));
      given = due;
    }
  }

  void find_taps(const Group &g, State &s) {
    Reach r = reach_across(a);
    int vectors = vectors_for(count);
    Floats *places = sum[0], *firsts = rows[0][0];
    for (int v = 0; v < vectors; v++) {
      places[v] = along(a.map.x, to_floats(lane_numbers() + (left + v * lanes)));
      for (int i = 0; i < lanes; i++) firsts[v][i] = hold(r.first(places[v][i]), r.low, r.high);
    }
    s.fetch = flat_fetch(g, firsts, count), s.pairs = r.pairs(g.shift_x);
    for (int v = 0; v < vectors; v++) {
      Taps *taps = s.taps + v * s.pairs;
      for (int i = 0; i < s.pairs; i++) {
        taps[i] = Taps(g, held(firsts[v] + float(2 * i << g.shift_x), 0, r.high), s.fetch);
        taps[i].weights = Ints{};
      }
      for (int i = 0; i < lanes; i++) weigh(r, g.shift_x, places[v][i], taps, i);
    }
    for (int &row : s.holds) row = -1;
  }

  void add_row(const Group &g, State &s, int y, float share) {
    int slot = y % slots, vectors = vectors_for(count);
    if (s.holds[slot] != y) {
      const Byte *later = row_of(g.plane, least(y + 2, g.rows - 1));
      pass_for<SumAcross>(s.fetch, g.count)(g, row_of(g.plane, y), later, s.taps, s.pairs, vectors, &rows[slot][g.first]);
      s.holds[slot] = y;
    }
    for (int i = g.first, end = i + g.count; i < end; i++) {
      for (int v = 0; v < vectors; v++) sum[i][v] = multiply_add(rows[slot][i][v], all(share), sum[i][v]);
    }
  }

  void sum_down(float place) {
    Reach r(a.filter, a.map.y, a.source.taps.top, a.source.taps.bottom);
    int first = r.first(place), last = r.last(place);
    float total = 0;
    for (int y = first; y <= last; y++) total += r.share(y, place);
    for (int i = 0; i < groups.count; i++) {
      const Group &g = groups.group[i];
      float share = 0;
      for (int y = first; y <= last; y++) {
        share += r.share(y, place);
        if (y < last && r.cell(y + 1, g.shift_y) == r.cell(y, g.shift_y)) continue;
        if (share != 0) add_row(g, state[i], r.cell(y, g.shift_y), share / total);
        share = 0;
      }
    }
  }

 public:
  // The widest strip, which is 0 if even one vector has too many taps.
  static INLINE int width(const Args &a) {
    int pixels = resize_strip;
    while (pixels / lanes * reach_across(a).pairs(0) > convolve_taps) pixels /= 2;
    return pixels < lanes ? 0 : pixels;
  }

  INLINE ConvolveStrip(const Args &a, const Groups &groups, int left, int count) : a(a), groups(groups), left(left), count(count) {
    for (int i = 0; i < groups.count; i++) find_taps(groups.group[i], state[i]);
  }

  INLINE ResizeReader<CHANNELS> row(int y) {
    for (int i = 0; i < CHANNELS; i++) {
      for (int v = 0; v < vectors_for(count); v++) sum[i][v] = all(0);
    }
    sum_down(along(a.map.y, float(y)));
    for (int i = 0; i < CHANNELS; i++) blacken_bars(a, i, sum[i], left, count);
    return reader_of<CHANNELS>(sum);
  }
};
