// The tuned counterpart of read.h and filter.h, for memory whose rows start on whole words.
#pragma once

#include "gpu_map.h"
#include "read.h"

struct Levels {
  Level of[4];
};

// Reads four pixels of a row, from a column that is a multiple of 4. Half is y / 2, given so
// that the compiler sees which rows share their chroma.
template <int SOURCE>
INLINE void read_run(const Source &s, u32 x, u32 y, u32 half, Levels (&run)[4]) {
  const Plane &first = s.channel[0].plane, &second = s.channel[1].plane, &third = s.channel[2].plane;
  UNROLL
  for (int i = 0; i < 4; i++) {
    UNROLL
    for (int c = 0; c < 3; c++) {
      Level &level = run[i].of[c];
      if (SOURCE == LAYOUT_RGB) {
        level = level_of(fetch<u32>(address(first, x * 3, y), (i * 3 + c) & ~3), (i * 3 + c) & 3);
      } else if (SOURCE == LAYOUT_YUV422) {
        level = level_of(fetch<u32>(address(first, x * 2, y), i / 2 * 4), s.channel[c].offset + (c == 0 ? i % 2 * 2 : 0));
      } else if (c == 0) {
        level = level_of(fetch<u32>(address(first, x, y)), i);
      } else if (SOURCE == LAYOUT_NV12) {
        level = level_of(fetch<u32>(address(second, x, half)), (i & 2) + c - 1);
      } else {
        level = level_of(fetch<u16>(address(c == 1 ? second : third, x / 2, half)), i / 2);
      }
    }
  }
}

// The samples of two pixels side by side, by channel.
struct Taps {
  u32 left[4], right[4];
};

template <int SOURCE>
INLINE Taps read_taps(const Source &s, u32 x, u32 y, u32 below) {
  const Plane &first = s.channel[0].plane, &second = s.channel[1].plane, &third = s.channel[2].plane;
  u64 row = address(first, 0, y) + u64(below) * first.pitch;
  if (SOURCE == LAYOUT_RGBA) {
    u32 a = fetch<u32>(row + u64(x) * 4), b = fetch<u32>(row + u64(x) * 4, 4);
    return {{byte_of(a, 0), byte_of(a, 1), byte_of(a, 2), byte_of(a, 3)},
            {byte_of(b, 0), byte_of(b, 1), byte_of(b, 2), byte_of(b, 3)}};
  }
  if (SOURCE == LAYOUT_GRAY8) return {{fetch<u8>(row + x)}, {fetch<u8>(row + x, 1)}};
  u32 left = x / 2, right = (x + 1) / 2, half = (y + below) / 2;  // in the chroma
  if (SOURCE == LAYOUT_YUV422) {
    u32 a = fetch<u32>(row + u64(left) * 4), b = fetch<u32>(row + u64(right) * 4);
    int luma = s.channel[0].offset + x % 2 * 2, u = s.channel[1].offset, v = s.channel[2].offset;
    return {{byte_of(a, luma), byte_of(a, u), byte_of(a, v)}, {byte_of(b, luma ^ 2), byte_of(b, u), byte_of(b, v)}};
  }
  u32 luma = fetch<u8>(row + x), next = fetch<u8>(row + x, 1);
  u64 u = address(second, 0, half), v = address(third, 0, half);
  if (SOURCE == LAYOUT_I420) {
    return {{luma, fetch<u8>(u + left), fetch<u8>(v + left)}, {next, fetch<u8>(u + right), fetch<u8>(v + right)}};
  }
  u32 a = fetch<u16>(u + u64(left) * 2), b = fetch<u16>(u + u64(right) * 2);
  return {{luma, byte_of(a, 0), byte_of(a, 1)}, {next, byte_of(b, 0), byte_of(b, 1)}};
}

// Adds the source's colour at a place, times a weight, to a sum.
template <int SOURCE>
INLINE Levels blend(const Source &s, Place p, float weight, Levels sum) {
  u32 x = pixel_of(p.x), y = pixel_of(p.y);
  Taps upper = read_taps<SOURCE>(s, x, y, 0), lower = read_taps<SOURCE>(s, x, y, 1);
  float across = past(x, p.x), down = past(y, p.y);
  // Each share is in place units, and a tap lies two bytes below a Level's whole part.
  weight *= 0x1p16f / place_unit / place_unit;
  float bottom = weight * down, top = mad(weight, place_unit, -bottom);
  float top_right = top * across, top_left = mad(top, place_unit, -top_right);
  float bottom_right = bottom * across, bottom_left = mad(bottom, place_unit, -bottom_right);
  UNROLL
  for (int c = 0; c < (SOURCE == LAYOUT_RGBA ? 4 : SOURCE == LAYOUT_GRAY8 ? 1 : 3); c++) {
    Level &v = sum.of[c];
    v = mad(as_float(upper.left[c]), top_left, mad(as_float(upper.right[c]), top_right, v));
    v = mad(as_float(lower.left[c]), bottom_left, mad(as_float(lower.right[c]), bottom_right, v));
  }
  return sum;
}
