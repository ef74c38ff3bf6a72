// The tuned counterpart of map.h, for a column of pixels.
#pragma once

#include "gpu_machine.h"
#include "map.h"

constexpr float place_unit = 1.0f / (1 << PLACE_SHIFT);

// These split a place, which is never negative, into a pixel and how far it is past that.
INLINE u32 pixel_of(float place) { return as_bits(multiply_down(place, 0x1p-127f)); }
INLINE float past(u32 pixel, float place) { return mad(as_float(pixel), -0x1p127f, place); }

INLINE float follow(const Axis &a, float v) { return clamp(mad(v, a.scale, a.offset), a.low, a.high); }
INLINE float apply(const float (&row)[3], float x, float y) { return mad(row[1], y, mad(row[0], x, row[2])); }

struct Point {
  float x, y;
};

// Each lens takes a point of the target's square to the picture.
INLINE Point upright(const Folded &f, float x, float y) {
  const float(&d)[8] = f.d, (&k)[2][3] = f.k;
  // All that does not depend on y is worked out once for a column.
  float u = mad(f.ray[0][0], x, f.ray[0][2]), v = mad(f.ray[1][1], y, f.ray[1][2]), s = mad(v, v, u * u);
  float gain = mad(s, mad(s, mad(s, d[4], d[1]), d[0]), mad(2 * d[2], v, mad(2 * d[3], u, 1)));
  return {mad(k[0][0] * u, gain, mad(k[0][0] * d[3], s, k[0][2])), mad(k[1][1] * v, gain, mad(k[1][1] * d[2], s, k[1][2]))};
}

INLINE Point project(const Folded &f, float u, float v) { return {apply(f.k[0], u, v), apply(f.k[1], u, v)}; }

template <bool RATIONAL>
INLINE Point pinhole(const Folded &f, float x, float y) {
  const float(&d)[8] = f.d;
  // A ray from behind the camera has its z held at 0, and so lands infinitely far away.
  float near = reciprocal(mad_unit(f.ray[2][1], y, mad(f.ray[2][0], x, f.ray[2][2])));
  float u = apply(f.ray[0], x, y) * near, v = apply(f.ray[1], x, y) * near, s = mad(u, u, v * v);
  float radial = mad(s, mad(s, mad(s, d[4], d[1]), d[0]), 1);
  if (RATIONAL) radial *= reciprocal(mad(s, mad(s, mad(s, d[7], d[6]), d[5]), 1));
  float gain = mad(2 * d[2], v, mad(2 * d[3], u, radial));
  return project(f, mad(u, gain, d[3] * s), mad(v, gain, d[2] * s));
}

INLINE Point fisheye(const Folded &f, float x, float y) {
  const float pi = 3.14159265f, (&d)[8] = f.d;
  float u = apply(f.ray[0], x, y), v = apply(f.ray[1], x, y), z = apply(f.ray[2], x, y);
  float square = mad(u, u, mad(v, v, 1e-30f));  // never 0, even on the axis
  float inverse = reciprocal_root(square), r = square * inverse, depth = __builtin_fabsf(z);
  bool steep = r > depth;
  float a = arctangent(steep ? depth * inverse : r * reciprocal(depth));
  a = steep ? pi / 2 - a : a;
  a = z < 0 ? pi - a : a;
  float s = a * a, gain = a * inverse * mad(s, mad(s, mad(s, mad(s, d[3], d[2]), d[1]), d[0]), 1);
  return project(f, u * gain, v * gain);
}

INLINE Point divide(const float (&ray)[3][3], float x, float y) {
  float near = reciprocal(apply(ray[2], x, y));
  return {apply(ray[0], x, y) * near, apply(ray[1], x, y) * near};
}

INLINE Point plane(const Folded &f, float x, float y) { return divide(f.ray, x, y); }

// These two take a point of a picture, counted from its middle.
INLINE Point to_square(const float (&by)[2][2], Point p) { return {mad_unit(p.x, by[0][0], by[0][1]), mad_unit(p.y, by[1][0], by[1][1])}; }

INLINE float shown(const float (&reach)[2], Point p) {
  return mad_unit(__builtin_fabsf(p.x), -1, reach[0]) * mad_unit(__builtin_fabsf(p.y), -1, reach[1]);
}

INLINE Place in_source(const Folded &f, Point p, float cover) {
  Point square = to_square(f.from_picture, p);
  return {mad(square.x, f.x.scale, f.x.offset), mad(square.y, f.y.scale, f.y.offset), shown(f.reach, p) * cover};
}

// Finds the places of the pixels from (x, y) down, in place units.
template <bool LENS, int N>
INLINE void locate_column(const Folded &f, float x, float y, Place (&places)[N]) {
  if constexpr (!LENS) {
    UNROLL
    for (int i = 0; i < N; i++) places[i] = {follow(f.x, x), follow(f.y, y + i), 1};
    return;
  }
  Point points[N];
  float across = mad_unit(x, f.from_target[0][0], f.from_target[0][1]), top = mad(y, f.from_target[1][0], f.from_target[1][1]);
  auto through = [&](auto lens) {
    UNROLL
    for (int i = 0; i < N; i++) points[i] = lens(f, across, mad_unit(i, f.from_target[1][0], top));
  };
  if (f.upright) {
    through(upright);
  } else if (f.has_front) {
    UNROLL
    for (int i = 0; i < N; i++) {
      Point front = divide(f.front_ray, across, mad_unit(i, f.from_target[1][0], top)), p = to_square(f.from_front, front);
      p = f.lens == LENS_PLANE ? plane(f, p.x, p.y) : f.lens == LENS_FISHEYE ? fisheye(f, p.x, p.y) : pinhole<true>(f, p.x, p.y);
      places[i] = in_source(f, p, shown(f.front_reach, front));
    }
    return;
  } else if (f.lens == LENS_PLANE) {
    through(plane);
  } else if (f.lens == LENS_POLYNOMIAL) {
    through(pinhole<false>);
  } else if (f.lens == LENS_RATIONAL) {
    through(pinhole<true>);
  } else {
    through(fisheye);
  }
  UNROLL
  for (int i = 0; i < N; i++) places[i] = in_source(f, points[i], 1);
}
