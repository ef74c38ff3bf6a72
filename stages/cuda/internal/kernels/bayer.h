// Makes colours of a Bayer source: bilinear interpolation, then white balance, then gamma.
// T is float, or a vector of floats in the CPU's tuned code.
#pragma once

#include "read.h"

INLINE int truncated(float v) { return int(v); }
INLINE float to_floats(int v) { return float(v); }

template <class To, class From>
INLINE To same_bits(From v) {
  To out;
  __builtin_memcpy(&out, &v, sizeof out);
  return out;
}

// For v from 0 to 1 and a power from 0.2 to 10, to about five digits.
template <class T>
INLINE T raised(T v, float power) {
  typedef decltype(truncated(v)) Bits;
  // v is 2^exponent times m, with m within a factor of the root of 2 from 1.
  Bits bits = same_bits<Bits>(v), exponent = (bits - 0x3f3504f3) >> 23;
  T m = same_bits<T>(bits - exponent * (1 << 23)), t = (m - 1) / (m + 1), s = t * t;
  T log = to_floats(exponent) + t * (2.88539008f + s * (0.96179669f + s * 0.58978f));
  T y = clamp(log * power, -100, 0);
  Bits whole = truncated(y - 0.5f);
  T f = y - to_floats(whole);
  T fraction = 1 + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * (0.00967f + f * 0.00134f))));
  return fraction * same_bits<T>((whole + 127) << 23);
}

template <class T>
INLINE T develop(const Mosaic &m, int channel, T sample) {
  T v = clamp(sample * m.gain[channel] + m.offset[channel], 0, 255);
  return m.power == 1 ? v : raised(v * (1.0f / 255), m.power) * 255;
}

// A pixel on the border repeats its inner neighbour, as in OpenCV.
template <class F>
INLINE Color demosaic(const Args &a, int x, int y) {
  const Source &s = a.source;
  x = hold(x, 1, a.target.width - 2), y = hold(y, 1, a.target.height - 2);
  auto at = [&](int right, int down) { return read_channel<F>(s.channel[0], s.wide, x + right, y + down); };
  float own = at(0, 0), beside = (at(-1, 0) + at(1, 0)) / 2, upright = (at(0, -1) + at(0, 1)) / 2;
  float corners = (at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1)) / 4;
  bool green = (x + y + s.mosaic.green_first) & 1;
  float this_row = green ? beside : own, other_row = green ? upright : corners;
  return Color{develop(s.mosaic, 0, y & 1 ? other_row : this_row), develop(s.mosaic, 1, green ? own : (beside + upright) / 2),
               develop(s.mosaic, 2, y & 1 ? this_row : other_row), 0};
}
