// Works out the source's colour at a place between its pixels.
#pragma once

#include "bayer.h"
#include "map.h"
#include "read.h"

template <class F>
INLINE Color bilinear(const Source &s, Place p) {
  // The map has held the place inside the taps, so only the far neighbours can be outside.
  int x0 = int(p.x), y0 = int(p.y), x1 = least(x0 + 1, s.taps.right), y1 = least(y0 + 1, s.taps.bottom);
  float across = p.x - x0;
  return mix(mix(read<F>(s, x0, y0), read<F>(s, x1, y0), across),
             mix(read<F>(s, x0, y1), read<F>(s, x1, y1), across), p.y - y0);
}

// The weight of a pixel at a distance from the place.
INLINE float weight(int filter, float distance, float reach) {
  float t = __builtin_fabsf(distance);
  if (filter == FILTER_AREA) return clamp(reach - t, 0, clamp(2 * reach - 1, 0, 1));
  // Keys's cubic with a = -0.75, as in OpenCV.
  if (t < 1) return (1.25f * t - 2.25f) * t * t + 1;
  return t < 2 ? ((-0.75f * t + 3.75f) * t - 6) * t + 3 : 0;
}

// Gives the weighted mean of the pixels nearer than the reach, across and down.
template <class F>
INLINE Color convolve(const Source &s, int filter, Place p, float reach_x, float reach_y) {
  int left = whole(p.x - reach_x + 1), right = whole(p.x + reach_x);
  int top = whole(p.y - reach_y + 1), bottom = whole(p.y + reach_y);
  Color sum = {};
  float total = 0;
  KEEP_LOOP
  for (int y = top; y <= bottom; y++) {
    Color row = {};
    float row_total = 0;
    KEEP_LOOP
    for (int x = left; x <= right; x++) {
      float w = weight(filter, x - p.x, reach_x);
      row += read<F>(s, hold(x, s.taps.left, s.taps.right), hold(y, s.taps.top, s.taps.bottom)) * w;
      row_total += w;
    }
    float w = weight(filter, y - p.y, reach_y);
    sum += row * w;
    total += row_total * w;
  }
  return sum * (1 / total);
}

INLINE bool interpolates(int filter) { return filter != FILTER_COPY && filter != FILTER_NEAREST; }

// Gives the source's colour for pixel (x, y) of the target, whose Place the locator knows.
template <class F, class Locator>
INLINE Color sample(const Args &a, const Locator &locator, int x, int y) {
  if (F::source == LAYOUT_BAYER) return demosaic<F>(a, x, y);
  const Source &s = a.source;
  const Map &m = a.map;
  const Box &window = a.target.window;
  int filter = F::filter(a);
  if (filter != FILTER_COPY && (x < window.left || x > window.right || y < window.top || y > window.bottom)) {
    return color(a.tint.black);
  }
  if (filter == FILTER_NEAREST) {
    x = hold(int((m.first_x + x * m.step_x) >> 32), s.taps.left, s.taps.right);
    y = hold(int((m.first_y + y * m.step_y) >> 32), s.taps.top, s.taps.bottom);
  }
  if (!interpolates(filter)) return read<F>(s, x, y);

  Place p = locator.at(a, x, y);
  bool area = filter == FILTER_AREA;
  Color c = filter == FILTER_BILINEAR
                ? bilinear<F>(s, p)
                : convolve<F>(s, filter, p, area ? (m.x.scale + 1) / 2 : 2, area ? (m.y.scale + 1) / 2 : 2);
  return F::warped(a) && p.cover < 1 ? mix(color(a.tint.black), c, p.cover) : c;
}
