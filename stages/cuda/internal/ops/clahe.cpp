// Equalises with a blend of the tables of the four nearest tiles. See Tally::put_corners.
#include "equalize.h"

// Corners holds four samples. Weights have as many bits as a sample, so both rows are blended in one product.
template <int Bytes, class Corners>
INLINE void blend(const EqualizeArgs &a, Band band) {
  constexpr int bits = sizeof(Corners) * 2;
  constexpr u32 one = 1 << bits;
  constexpr Corners left = Corners(one - 1) << 2 * bits | (one - 1), upper = (Corners(1) << 2 * bits) - 1;
  relight<Bytes>(a, band, [table = a.table, regions = a.regions, per_x = a.per_x * one, per_y = a.per_y * one](u32 v, int x, int y) LAMBDA {
    u32 at_x = int(x * per_x + (one + 1) * 0.5f), at_y = int(y * per_y + (one + 1) * 0.5f), right = at_x % one, down = at_y % one;
    Corners c = entry<Corners>(table, at_y / one * regions * one + (at_x - right) + v);
    Corners rows = (c & left) * (one - right) + (c >> bits & left) * right;
    return u32(((rows & upper) * (one - down) + (rows >> 2 * bits) * down + upper / 2) >> 2 * bits);
  });
}

TEAM_KERNEL(clahe_1, EqualizeArgs, blend<1, u32>)
TEAM_KERNEL(clahe_2, EqualizeArgs, blend<2, u64>)
TEAM_KERNEL(clahe_3, EqualizeArgs, blend<3, u32>)
TEAM_KERNEL(clahe_4, EqualizeArgs, blend<4, u32>)
