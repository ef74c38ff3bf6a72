// Reads one pixel of the source, in the source's own units. Subsampled chroma is repeated.
#pragma once

#include "form.h"

INLINE u64 address(const Plane &p, u32 byte_x, u32 y) { return p.address + u64(y) * p.pitch + byte_x; }

template <class F>
INLINE u32 read8(const Plane &p, int byte_x, int y) {
  if (!F::plain && p.is_surface) return load_surface8(p.address, byte_x, y);
  return load8(address(p, byte_x, y));
}

template <class F>
INLINE u32 read32(const Plane &p, int byte_x, int y) {
  if (!F::plain && p.is_surface) return load_texel(p.address, byte_x, y);
  u64 at = address(p, byte_x, y);
  if (F::plain || at % 4 == 0) return load32(at);
  return load8(at) | load8(at + 1) << 8 | load8(at + 2) << 16 | load8(at + 3) << 24;
}

template <class F>
INLINE float read_channel(const Channel &c, bool wide, int x, int y) {
  int byte_x = c.offset + (x >> c.shift_x) * c.step, row = y >> c.shift_y;
  u32 v = read8<F>(c.plane, byte_x, row);
  return int(wide ? v | read8<F>(c.plane, byte_x + 1, row) << 8 : v);
}

template <class F>
INLINE Color read_bytes(const Source &s, int x0, int y0, int x1, int x2, int y12) {
  u32 a = read8<F>(s.channel[0].plane, x0, y0);
  u32 b = read8<F>(s.channel[1].plane, x1, y12);
  u32 c = read8<F>(s.channel[2].plane, x2, y12);
  return ON_GPU ? Color{float(a), float(b), float(c), 0} : unpack(a | b << 8 | c << 16);
}

template <class F>
INLINE Color read(const Source &s, int x, int y) {
  switch (F::source) {
    case LAYOUT_RGBA: return unpack(read32<F>(s.channel[0].plane, x * 4, y));
    case LAYOUT_GRAY8: return Color{float(read8<F>(s.channel[0].plane, x, y)), 0, 0, 0};
    case LAYOUT_RGB: return read_bytes<F>(s, x * 3, y, x * 3 + 1, x * 3 + 2, y);
    case LAYOUT_NV12: return read_bytes<F>(s, x, y, x & ~1, x | 1, y >> 1);
    case LAYOUT_I420: return read_bytes<F>(s, x, y, x >> 1, x >> 1, y >> 1);
    default: break;
  }
  float first = read_channel<F>(s.channel[0], s.wide, x, y);
  if (s.channels == 1) return Color{first, 0, 0, 0};
  return Color{first, read_channel<F>(s.channel[1], s.wide, x, y), read_channel<F>(s.channel[2], s.wide, x, y),
               s.channels == 4 ? read_channel<F>(s.channel[3], false, x, y) : 0};
}
