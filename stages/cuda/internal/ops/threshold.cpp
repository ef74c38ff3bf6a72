// Compares each pixel with one level.
#include "luma.h"

struct ThresholdArgs {
  Rows from, to;
  u64 found;  // where an earlier kernel has put the level as it is stored, or 0
  int level, limited;
  u32 above;  // what pixels above the level become: 255 or 0
};

template <int Bytes>
INLINE void compare(const ThresholdArgs &a, Band band) {
  int level = a.found ? load32(a.found) : a.limited ? last_luma(a.level) : a.level;
  u8 above = a.above;
  auto one = [=](u32 v, int, int) LAMBDA {
    // The CPU's vectors hold more of a narrow type.
    return (ON_GPU ? int(v) > level : Bytes == 1 ? u8(v) > u8(level) : u16(v) > u16(level)) ? above : u8(~above);
  };
#ifdef __CUDA_ARCH__
  // A byte is above the level if adding 255 - level carries out of it. That choice of bytes spreads their top bits.
  map_pixels<Bytes, 1>(a.from, a.to, band, one, [=](u32 word) LAMBDA {
    u32 rest = (255 - level) * 0x1010101u, low = (word & 0x7f7f7f7f) + (rest & 0x7f7f7f7f), spread;
    asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(spread) : "r"((word & rest) | ((word | rest) & low)));
    return spread ^ (above ? 0 : ~0u);
  });
#else
  map_pixels<Bytes, 1>(a.from, a.to, band, one);
#endif
}

TEAM_KERNEL(threshold_1, ThresholdArgs, compare<1>)
TEAM_KERNEL(threshold_2, ThresholdArgs, compare<2>)
