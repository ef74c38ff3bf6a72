// Bilinear warping, in passes over a strip of a row: locate, find the taps, fetch and blend.
// The lens is worked out afresh for each frame, by the plain source's own arithmetic.
#pragma once

#include "cpu_taps.h"

constexpr int warp_strip = 128;  // pixels; a divisor of longest_span

typedef Floats WarpedRow[warp_strip / lanes];

template <int CHANNELS>
struct WarpReader {
  static constexpr int channels = CHANNELS;
  static constexpr float unit = 1.0f / full_weight;

  Floats black[CHANNELS];
  const WarpedRow *colors;
  const Floats *cover;
  long at = 0;

  INLINE Pixels next() {
    Pixels p;
    UNROLL
    for (int i = 0; i < CHANNELS; i++) p.c[i] = blend(black[i], colors[i][at], cover[at]);
    at++;
    return p;
  }
};

template <Fetch FETCH, int COUNT>
struct BlendAround {
  static void run(const Group &group, const Floats *x, const Floats *y, int vectors, WarpedRow *out) {
    const Group g = group;  // a copy cannot alias the output
    Taps taps[warp_strip / lanes];
    WarpedRow down;
    for (int v = 0; v < vectors; v++) {
      Ints row = least(truncated(y[v]) >> g.shift_y, g.rows - 2);
      taps[v] = Taps(g, x[v], FETCH);
      taps[v].at += row * int(g.plane.pitch);
      down[v] = share_of_next(y[v], row, g.shift_y);
    }
    // A strip that strides through its source misses the cache at most pixels. Asking for
    // them all at once overlaps the waits.
    for (int v = 0; v < vectors && __builtin_fabsf(x[v][lanes - 1] - x[v][0]) > 3 * lanes; v++) {
      const u32 *at = (const u32 *)&taps[v].at;
      UNROLL
      for (int i = 0; i < lanes; i += 2) {
        __builtin_prefetch(row_of(g.plane, 0) + at[i]);
        __builtin_prefetch(row_of(g.plane, 1) + at[i]);
      }
    }
    Offsets<COUNT> offsets(g);
    for (int v = 0; v < vectors; v++) {
      Cells<FETCH> upper(row_of(g.plane, 0), taps[v]), lower(row_of(g.plane, 1), taps[v]);
      UNROLL
      for (int i = 0; i < COUNT; i++) {
        Ints order = taps[v].order + offsets.of[i];
        out[i][v] = blend(upper.blend(order, taps[v].weights), lower.blend(order, taps[v].weights), down[v]);
      }
    }
  }
};

struct WarpPlaces {
  WarpedRow x, y, shown;

  INLINE void set(int v, const Places<Floats> &p) { x[v] = p.x, y[v] = p.y, shown[v] = p.cover; }

  INLINE void cross(const Warp &plane, int vectors) {
    for (int v = 0; v < vectors; v++) set(v, through_plane<Floats>(plane, {x[v], y[v], shown[v]}));
  }

  // This is locate, of map.h, in several loops: as one, its chain of arithmetic is too long
  // for the CPU to overlap one vector with the next.
  __attribute__((noinline)) void fill(const Args &__restrict a, int left, int row, int vectors) {
    const Warp &w = a.map.warp;
    Floats line = along(a.map.y, all(row));
    for (int v = 0; v < vectors; v++) set(v, {along(a.map.x, to_floats(lane_numbers() + (left + v * lanes))), line, all(1)});
    if (a.map.front.lens != LENS_NONE) cross(a.map.front, vectors);
    if (w.lens == LENS_PLANE) {
      cross(w, vectors);
    } else {
      for (int v = 0; v < vectors; v++) {
        Places<Floats> p = through_lens(w, x[v], y[v]);
        set(v, {p.x, p.y, shown[v] * p.cover});
      }
      for (int v = 0; v < vectors; v++) set(v, from_picture(w, dot(w.k[0], x[v], y[v]), dot(w.k[1], x[v], y[v]), shown[v]));
    }
    fill_outside(a.target.window, shown, left, vectors * lanes, 0);
  }
};

template <int CHANNELS>
__attribute__((noinline)) void warp_rows(const Args &a, const Groups &groups, int first, int end, int tall) {
  WarpPlaces places;
  WarpedRow colors[CHANNELS] = {}, uncovered = {};
  WarpReader<CHANNELS> reader;
  for (int i = 0; i < CHANNELS; i++) reader.black[i] = all(a.tint.black[i] * full_weight);
  reader.colors = colors;
  Spans spans(a);
  for (int top = first; top < end; top += tall) {
    for (int x = 0; x < a.target.width; x += warp_strip) {
      int count = least(a.target.width - x, warp_strip), vectors = vectors_for(count);
      for (int y = top; y < least(top + tall, end); y++) {
        reader.cover = uncovered;
        if (y >= a.target.window.top && y <= a.target.window.bottom) {
          places.fill(a, x, y, vectors);
          reader.cover = places.shown;
          for (int i = 0; i < groups.count; i++) {
            const Group &g = groups.group[i];
            pass_for<BlendAround>(own_fetch(g), g.count)(g, places.x, places.y, vectors, &colors[g.first]);
          }
        }
        spans.write(reader, x, y, count);
      }
    }
  }
}
