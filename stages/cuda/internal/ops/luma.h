// Brightness. A gray is what convert would write to gray8. Luma of limited range is read as it is,
// and tables and limits are moved to suit it.
#pragma once

#include "patch.h"

INLINE int gray_of_luma(int luma) { return (hold(luma - 16, 0, 219) * 76309 + 32768) >> 16; }  // times 255 / 219
INLINE int luma_of_gray(int gray) { return 16 + (gray * 438 + 255) / 510; }

// The lowest luma whose gray is at least this, or 256.
INLINE int first_luma(int gray) { return gray <= 0 ? 0 : gray > 255 ? 256 : 16 + ((2 * gray - 1) * 219 + 509) / 510; }
INLINE int last_luma(int gray) { return first_luma(gray + 1) - 1; }

// BT.601's weights of a pixel's first and third byte, in units of 2^-15.
struct Weights {
  u32 first, third;

  INLINE u32 gray(u32 v) const { return ((v & 255) * first + (v >> 8 & 255) * 19235 + (v >> 16 & 255) * third + 16384) >> 15; }
};
