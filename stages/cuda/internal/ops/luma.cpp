// Gathers the brightness of packed pixels into a plane of bytes.
#include "luma.h"

struct LumaArgs {
  Rows from, to;
  Weights weights;  // for 3 or 4 bytes
  int shift;        // for 2
};

template <int Bytes>
INLINE void gather(const LumaArgs &a, Band band) {
  map_pixels<Bytes, 1>(a.from, a.to, band, [=](u32 v, int, int) LAMBDA { return Bytes == 2 ? v >> a.shift : a.weights.gray(v); });
}

TEAM_KERNEL(luma_2, LumaArgs, gather<2>)
TEAM_KERNEL(luma_3, LumaArgs, gather<3>)
TEAM_KERNEL(luma_4, LumaArgs, gather<4>)
