// Gives each pixel a new brightness, and keeps its colour.
#pragma once

#include "luma.h"

struct EqualizeArgs {
  Rows from[3], to[3];  // the planes after the first are chroma, or empty
  u64 table;            // a histogram's result
  Weights weights;
  float per_x, per_y;  // tiles in a pixel
  int regions;         // in a row
};

// Applies curve(gray, x, y). Red, green and blue all move as far as their gray does.
template <int Bytes, class Curve>
INLINE void relight(const EqualizeArgs &a, Band band, Curve curve) {
  Weights weights = a.weights;
  map_pixels<Bytes, Bytes>(a.from[0], a.to[0], band, [=](u32 v, int x, int y) LAMBDA -> u32 {
    if (Bytes < 3) return curve(v, x, y);
    int gray = weights.gray(v), change = curve(gray, x, y) - gray;
    return hold((v & 255) + change, 0, 255) | hold((v >> 8 & 255) + change, 0, 255) << 8 |
           hold((v >> 16 & 255) + change, 0, 255) << 16 | (v & 0xff000000);
  });
  if (Bytes != 1) return;
  keep_plane(a.from[1], a.to[1], band);
  keep_plane(a.from[2], a.to[2], band);
}

// Reads an entry of a table that an earlier kernel wrote.
template <class T>
INLINE T entry(u64 table, u32 i) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 2) return __nvvm_ldg_us((const T *)table + i);
  if constexpr (sizeof(T) == 4) return __nvvm_ldg_ui((const T *)table + i);
  if constexpr (sizeof(T) == 8) return __nvvm_ldg_ull((const T *)table + i);
#else
  return ((const T *)table)[i];
#endif
}
