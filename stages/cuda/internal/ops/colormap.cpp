// Finds the range of a plane's levels, and paints them from a palette.
#include "luma.h"

struct ColormapArgs {
  Rows from, to;
  u64 palette;    // 256 pixels of RGBA
  u64 extremes;   // two u64: the turn, and below it 16 bits that are largest for the lowest and the highest level
  u64 turn;       // rises with each frame, so that the extremes need no clearing
  int low, high;  // grays, or -1 for the frame's own
  int limited;
  u32 unknown;  // the pixel for a gray of 0, or 0 if that is a level like any other

  INLINE int first_known() const { return !unknown ? 0 : limited ? first_luma(1) : 1; }
  INLINE int gray(int stored) const { return limited ? gray_of_luma(stored) : stored; }
};

template <class T>
INLINE void find_range(const ColormapArgs &a, Band band) {
  // Unknown levels wrap round to the top, where they are never the lowest.
  T skipped = a.first_known(), lowest = T(~0), highest = 0;
  map_pixels<sizeof(T), 0>(a.from, a.from, band, [&](T v, int, int) LAMBDA {
    T known = v - skipped;
    lowest = known < lowest ? known : lowest, highest = v > highest ? v : highest;
    return 0;
  });
  u32 depth = team_most<u32>(0xffff - lowest), height = team_most<u32>(highest);
  if (member() != 0) return;
  raise_atomically((u64 *)a.extremes, a.turn << 16 | depth);
  raise_atomically((u64 *)a.extremes + 1, a.turn << 16 | height);
}

template <int Bytes>
INLINE void paint(const ColormapArgs &a, Band band) {
  int low = a.low, high = a.high;
  if (high < 0) high = a.gray(load32(a.extremes + 8) & 0xffff);
  if (low < 0) low = a.gray((~load32(a.extremes) & 0xffff) + a.first_known());
  if (a.high >= 0) low = least(low, high - 1);
  float scale = 255.f / most(high - low, 1);
  auto shade = [=](int gray) LAMBDA { return hold(int((gray - low) * scale + 0.5f), 0, 255); };
  u32 unknown = a.unknown;

  // For 8 bits the table goes from a stored level to its pixel. For 16 it is the palette.
  TEAM_SHARED u32 table[256];
  for (int i = member(); i < 256; i += team_size)
    table[i] = Bytes == 1 && i < a.first_known() ? unknown : load32(a.palette + 4 * (Bytes == 1 ? shade(a.gray(i)) : i));
  meet();
  map_pixels<Bytes, 4>(a.from, a.to, band, [&](u32 v, int, int) LAMBDA {
    u32 known = table[Bytes == 1 ? v : shade(v)];
    return Bytes == 2 && unknown && v == 0 ? unknown : known;
  });
}

TEAM_KERNEL(range_1, ColormapArgs, find_range<u8>)
TEAM_KERNEL(range_2, ColormapArgs, find_range<u16>)
TEAM_KERNEL(colormap_1, ColormapArgs, paint<1>)
TEAM_KERNEL(colormap_2, ColormapArgs, paint<2>)

struct FloatMapArgs {
  Rows from, to;
  u64 palette, extremes, turn;  // as for levels, but with 32 bits below the turn
  float low, high;              // NaN for the frame's own
  u32 unknown;                  // the pixel for NaN
};

// A float's rank rises with it, and none that is finite has 0.
INLINE u32 rank_of(u32 bits) { return bits >> 31 ? ~bits : bits | 1u << 31; }
INLINE float of_rank(u32 rank) { return bit_cast<float>(rank >> 31 ? rank & ~(1u << 31) : ~rank); }

INLINE void find_float_range(const FloatMapArgs &a, Band band) {
  u32 depth = 0, height = 0;
  map_pixels<4, 0>(a.from, a.from, band, [&](u32 bits, int, int) LAMBDA {
    u32 finite = -u32((bits & 0x7f800000) != 0x7f800000), down = ~rank_of(bits) & finite, up = rank_of(bits) & finite;
    depth = down > depth ? down : depth, height = up > height ? up : height;
    return 0;
  });
  depth = team_most(depth), height = team_most(height);
  if (member() != 0) return;
  raise_atomically((u64 *)a.extremes, a.turn << 32 | depth);
  raise_atomically((u64 *)a.extremes + 1, a.turn << 32 | height);
}

INLINE void paint_floats(const FloatMapArgs &a, Band band) {
  float low = a.low == a.low ? a.low : of_rank(~load32(a.extremes)), high = a.high == a.high ? a.high : of_rank(load32(a.extremes + 8));
  // Where the range is empty or unknown, what is above its one fixed end gets the last colour.
  bool spread = high > low;
  float scale = spread ? 255 / (high - low) : __builtin_inff(), origin = spread || a.low == a.low ? low : high == high ? high : 0;
  u64 palette = a.palette;
  u32 unknown = a.unknown;
  map_pixels<4, 4>(a.from, a.to, band, [=](u32 bits, int, int) LAMBDA {
    float v = bit_cast<float>(bits);
    return v == v ? load32(palette + 4 * int(clamp((v - origin) * scale + 0.5f, 0, 255))) : unknown;
  });
}

TEAM_KERNEL(range_floats, FloatMapArgs, find_float_range)
TEAM_KERNEL(colormap_floats, FloatMapArgs, paint_floats)
