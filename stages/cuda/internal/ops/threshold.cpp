// Compares each pixel with one level.
#include "luma.h"

struct ThresholdArgs {
  Rows from, to;
  u64 found;  // where an earlier kernel has put the level, or 0
  int level, limited;
  u32 above;  // what pixels above the level become: 255 or 0
};

template <int Bytes>
INLINE void compare(const ThresholdArgs &a, Band band) {
  int level = a.found ? load32(a.found) : a.level;
  if (a.limited) level = first_luma(level + 1) - 1;
  u8 above = a.above, narrow = level;
  u16 wide = level;
  map_pixels<Bytes, 1>(a.from, a.to, band, [=](u32 v, int, int) LAMBDA {
    // The CPU's vectors hold more of a narrow type.
    return (ON_GPU ? int(v) > level : Bytes == 1 ? u8(v) > narrow : u16(v) > wide) ? above : u8(~above);
  });
}

TEAM_KERNEL(threshold_1, ThresholdArgs, compare<1>)
TEAM_KERNEL(threshold_2, ThresholdArgs, compare<2>)
