// Finds the place in the source that a pixel of the target shows.
#pragma once

#include "form.h"

struct Place {
  float x, y;
  float cover;  // 1 inside the picture, falling to 0 over the pixel beyond its edge
};

INLINE float along(const Axis &a, float v) { return clamp(v * a.scale + a.offset, a.low, a.high); }

INLINE float dot(const float (&row)[3], float x, float y) { return row[0] * x + (row[1] * y + row[2]); }

// atan2 for r >= 0, by Abramowitz and Stegun's polynomial 4.4.49.
INLINE float angle(float r, float z) {
  const float pi = 3.14159265f;
  float depth = __builtin_fabsf(z);
  bool steep = r > depth;
  float t = (steep ? depth : r) / (steep ? r : depth), s = t * t;
  float tail = -0.0752896400f + s * (0.0429096138f + s * (-0.0161657367f + s * 0.0028662257f));
  float a = t + t * s * (-0.3333314528f + s * (0.1999355085f + s * (-0.1420889944f + s * (0.1065626393f + s * tail))));
  if (steep) a = pi / 2 - a;
  return z < 0 ? pi - a : a;
}

INLINE Place through_lens(const Warp &w, float x, float y) {
  float u = dot(w.ray[0], x, y), v = dot(w.ray[1], x, y), z = dot(w.ray[2], x, y);
  const float(&d)[8] = w.d;
  if (w.lens == LENS_FISHEYE) {
    float r = root(u * u + v * v), a = angle(r, z), s = a * a;
    float gain = r > 0 ? a * (1 + s * (d[0] + s * (d[1] + s * (d[2] + s * d[3])))) / r : 0;
    return {u * gain, v * gain, 1};
  }
  if (!(z > 0)) return {0, 0, 0};
  float near = 1 / z;
  u *= near;
  v *= near;
  float s = u * u + v * v;
  float radial = 1 + s * (d[0] + s * (d[1] + s * d[4]));
  if (d[5] != 0 || d[6] != 0 || d[7] != 0) radial /= 1 + s * (d[5] + s * (d[6] + s * d[7]));
  float gain = radial + 2 * (d[2] * v + d[3] * u);
  return {u * gain + d[3] * s, v * gain + d[2] * s, 1};
}

// Fading a pixel at the edge to black is the same as blending it with black taps.
INLINE float cover(float v, float size) { return clamp(v + 1, 0, 1) * clamp(size - v, 0, 1); }

template <class F>
INLINE Place locate(const Args &a, int x, int y) {
  Place p = {along(a.map.x, x), along(a.map.y, y), 1};
  if (!F::warped(a)) return p;
  const Warp &w = a.map.warp;
  p = through_lens(w, p.x, p.y);
  float u = dot(w.k[0], p.x, p.y), v = dot(w.k[1], p.x, p.y);
  return {along(w.x, u), along(w.y, v), p.cover * cover(u, w.width) * cover(v, w.height)};
}
