// The sampler: map a coordinate, read and filter a format, transform the colour, write a format.
#pragma once

#include "filter.h"
#include "write.h"

INLINE Color tint(const Tint &t, Color c) {
  Color out = color(t.column[0]) * c[0] + color(t.column[1]) * c[1] + color(t.column[2]) * c[2] + color(t.column[3]);
  if (t.keep_alpha) out[3] = c[3];
  return clamp(out, 0, t.top);
}

template <class F, class Locator>
INLINE void run_pixel(const Args &a, const Locator &locator, Writer<F> &writer, int tile_x, int tile_y, int i) {
  int layout = F::target(a), tall = tile_height(layout) - 1;
  int x = tile_x * tile_width(layout) + (i >> tall), y = (tile_y << tall) + (i & tall);
  // A tile that hangs over the edge repeats the last pixel, which keeps its chroma right.
  Color c = sample<F>(a, locator, least(x, a.target.width - 1), least(y, a.target.height - 1));
  writer.put(a, i, x, y, tint(a.tint, c));
}

template <class F, class Locator>
INLINE void run_tile(const Args &a, const Locator &locator, int tile_x, int tile_y) {
  Writer<F> writer;
  int pixels = tile_width(F::target(a)) * tile_height(F::target(a));
  if (F::unrolled) {
    UNROLL
    for (int i = 0; i < pixels; i++) run_pixel(a, locator, writer, tile_x, tile_y, i);
  } else {
    KEEP_LOOP
    for (int i = 0; i < pixels; i++) run_pixel(a, locator, writer, tile_x, tile_y, i);
  }
}
