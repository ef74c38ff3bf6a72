// Finds the place in the source that a pixel of the target shows. T is float on the GPU,
// and four floats on the CPU, which maps four pixels at once.
#pragma once

#include "form.h"

template <class T>
struct Places {
  T x, y;
  T cover;  // 1 inside the picture, falling to 0 over the pixel beyond its edge
};

typedef Places<float> Place;

template <class T>
INLINE T along(const Axis &a, T v) {
  return clamp(v * a.scale + a.offset, a.low, a.high);
}

template <class T>
INLINE T dot(const float (&row)[3], T x, T y) {
  return row[0] * x + (row[1] * y + row[2]);
}

// For t from 0 to 1, by Abramowitz and Stegun's polynomial 4.4.49.
template <class T>
INLINE T arctangent(T t) {
  T s = t * t;
  T tail = -0.0752896400f + s * (0.0429096138f + s * (-0.0161657367f + s * 0.0028662257f));
  return t + t * s * (-0.3333314528f + s * (0.1999355085f + s * (-0.1420889944f + s * (0.1065626393f + s * tail))));
}

// atan2 for r >= 0.
template <class T>
INLINE T angle(T r, T z) {
  const float pi = 3.14159265f;
  T depth = z < 0 ? -z : z;
  auto steep = r > depth;
  T a = arctangent((steep ? depth : r) / (steep ? r : depth));
  a = steep ? pi / 2 - a : a;
  return z < 0 ? pi - a : a;
}

template <class T>
INLINE Places<T> through_lens(const Warp &w, T x, T y) {
  const T zero = {}, one = zero + 1;
  const float(&d)[8] = w.d;
  T u = dot(w.ray[0], x, y), v = dot(w.ray[1], x, y), z = dot(w.ray[2], x, y);
  if (w.lens == LENS_FISHEYE) {
    T r = root(u * u + v * v), a = angle(r, z), s = a * a;
    T gain = r > 0 ? a * (1 + s * (d[0] + s * (d[1] + s * (d[2] + s * d[3])))) / r : zero;
    return {u * gain, v * gain, one};
  }
  T near = 1 / z;
  u *= near;
  v *= near;
  T s = u * u + v * v;
  T radial = 1 + s * (d[0] + s * (d[1] + s * d[4]));
  if (w.lens == LENS_RATIONAL) radial /= 1 + s * (d[5] + s * (d[6] + s * d[7]));
  T gain = radial + 2 * (d[2] * v + d[3] * u);
  return {u * gain + d[3] * s, v * gain + d[2] * s, z > 0 ? one : zero};
}

// Fading a pixel at the edge to black is the same as blending it with black taps.
template <class T>
INLINE T cover(T v, float size) {
  return clamp(v + 1, 0, 1) * clamp(size - v, 0, 1);
}

// Whatever a warp gives, even a NaN, this holds the place inside the source.
template <class T>
INLINE Places<T> from_picture(const Warp &w, T u, T v, T shown) {
  return {along(w.x, u), along(w.y, v), shown * cover(u, w.width) * cover(v, w.height)};
}

template <class T>
INLINE Places<T> through_plane(const Warp &w, Places<T> p) {
  T near = 1 / dot(w.ray[2], p.x, p.y);
  return from_picture(w, dot(w.ray[0], p.x, p.y) * near, dot(w.ray[1], p.x, p.y) * near, p.cover);
}

template <class F, class T>
INLINE Places<T> locate(const Args &a, T x, T y) {
  Places<T> p = {along(a.map.x, x), along(a.map.y, y), T{} + 1};
  if (!F::warped(a)) return p;
  const Warp &w = a.map.warp;
  if (a.map.front.lens != LENS_NONE) p = through_plane(a.map.front, p);
  if (w.lens == LENS_PLANE) return through_plane(w, p);
  Places<T> bent = through_lens(w, p.x, p.y);
  return from_picture(w, dot(w.k[0], bent.x, bent.y), dot(w.k[1], bent.x, bent.y), p.cover * bent.cover);
}
