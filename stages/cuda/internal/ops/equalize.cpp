// Equalises with one table for the whole frame.
#include "equalize.h"

template <int Bytes>
INLINE void look_up(const EqualizeArgs &a, Band band) {
  if constexpr (Bytes == 2) {
    relight<2>(a, band, [at = a.table](u32 v, int, int) LAMBDA { return entry<u16>(at, v); });
  } else {
    TEAM_SHARED u8 table[256];
    for (int i = member(); i < 256; i += team_size) table[i] = load8(a.table + i);
    meet();
    relight<Bytes>(a, band, [&](u32 v, int, int) LAMBDA { return table[v]; });
  }
}

TEAM_KERNEL(equalize_1, EqualizeArgs, look_up<1>)
TEAM_KERNEL(equalize_2, EqualizeArgs, look_up<2>)
TEAM_KERNEL(equalize_3, EqualizeArgs, look_up<3>)
TEAM_KERNEL(equalize_4, EqualizeArgs, look_up<4>)
