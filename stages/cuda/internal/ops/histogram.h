// What is concluded from the counts of a tile.
#pragma once

#include "luma.h"

// What a histogram's result holds. Goals are numbered as in histogram.go.
enum Goal {
  OTSU,    // a u32: the highest stored level of the darker of two classes
  MEDIAN,  // a u32 for each tile
  SPREAD,  // a sample for each level
  CLAHE,   // see Tally::put_corners
};

struct HistogramArgs {
  Rows from;
  u64 counts;  // for each tile, a u32 for each level and 32 more; all 0 between launches
  u64 result;
  int tile_width, tile_height, columns, rows;
  int team_rows;  // of a tile, that a GPU's block counts
  int limited;
  int goal;
  u32 clip;  // the most that a level counts for in CLAHE
};

// Each member of the team takes a run of levels.
template <int Bytes>
struct Tally {
  static constexpr int levels = 1 << 8 * Bytes, share = levels / team_size;
  const HistogramArgs &a;
  u32 *counts;
  int column, row;

  template <class F>
  INLINE void each(F f) const {
    for (int i = 0; i < share; i++) f(member() * share + i, counts[member() * share + i]);
  }

  INLINE u32 area() const { return a.tile_width * a.tile_height; }

  INLINE void conclude() const {
    u32 own = 0, clip = a.goal == CLAHE ? a.clip : ~0u;
    each([&](int, u32 n) LAMBDA { own += n < clip ? n : clip; });
    Folded pixels = team_sum(own);
    switch (a.goal) {
      case OTSU: otsu(pixels.before); break;
      case MEDIAN: median(pixels.before); break;
      case SPREAD: spread(pixels.before); break;
      case CLAHE: clahe(pixels.before, area() - pixels.all); break;
    }
    for (int i = 0; i < share; i++) counts[member() * share + i] = 0;
  }

  INLINE void otsu(u32 below) const {
    u64 own = 0, best = 0;
    each([&](int level, u32 n) LAMBDA { own += u64(level) * n; });
    Folded mass = team_sum(own);
    each([&](int level, u32 n) LAMBDA {
      below += n, mass.before += u64(level) * n;
      double variance = 0, gap = double(mass.all) * below - double(mass.before) * area();
      if (n && below < area()) variance = gap * gap / (double(below) * (area() - below));
      // Positive doubles sort as their bits do. The lowest level wins a tie.
      u64 key = (bit_cast<u64>(variance) | 0xffff) - level;
      best = key > best ? key : best;
    });
    best = team_most(best);
    int gray = ~best & 0xffff;
    if (member() == 0) store<u32>(a.result, a.limited ? last_luma(gray) : gray);
  }

  INLINE void median(u32 below) const {
    each([&](int level, u32 n) LAMBDA {
      if (below <= area() / 2 && area() / 2 < below + n) store<u32>(a.result + 4 * (row * a.columns + column), level);
      below += n;
    });
  }

  // Rounds to the nearest, and a tie to the even one.
  static INLINE int nearest(float v) { return least(int(v + 0x1p23f - 0x1p23f), levels - 1); }

  // Calls put(stored, result) for each stored value that stands for a gray, with the result as it is stored.
  template <class Put>
  INLINE void as_stored(int gray, int result, Put put) const {
    if (Bytes == 2 || !a.limited) return put(gray, result);
    KEEP_LOOP
    for (int luma = first_luma(gray); luma < first_luma(gray + 1); luma++) put(luma, luma_of_gray(result));
  }

  // The darkest level in use becomes black. A picture of one level stays as it is.
  INLINE void spread(u32 below) const {
    u32 own = 0, seen = below;
    each([&](int, u32 n) LAMBDA { own = seen ? own : n, seen += n; });
    u32 darkest = team_most(own);
    float scale = float(levels - 1) / most(area() - darkest, 1);
    each([&](int level, u32 n) LAMBDA {
      below += n;
      int result = darkest == area() ? level : nearest(most(below - darkest, 0) * scale);
      as_stored(level, result, [&](int stored, int v) LAMBDA { set_pixel<Bytes>(a.result, stored, v); });
    });
  }

  // What was clipped is shared out evenly, and the remainder at even steps from black.
  INLINE void clahe(u32 below, u32 clipped) const {
    int batch = clipped / levels, rest = clipped % levels, step = levels / most(rest, 1);
    float scale = float(levels - 1) / area();
    each([&](int level, u32 n) LAMBDA {
      below += least(n, a.clip);
      int result = nearest((below + batch * (level + 1) + least(rest, level / step + 1)) * scale);
      as_stored(level, result, [&](int stored, int v) LAMBDA { put_corners(stored, v); });
    });
  }

  // The centres of the tiles cut the plane into columns + 1 by rows + 1 regions. A region has four samples
  // for each level, from the tiles at its corners in reading order, so that one load finds them all.
  // Beyond the outer centres, the outer tiles stand in for the missing ones.
  INLINE void put_corners(int level, int v) const {
    KEEP_LOOP
    for (int y = row ? 2 * row + 1 : 0; y <= 2 * row + 2 + (row == a.rows - 1); y++) {
      KEEP_LOOP
      for (int x = column ? 2 * column + 1 : 0; x <= 2 * column + 2 + (column == a.columns - 1); x++)
        set_pixel<Bytes>(a.result, ((y / 2 * (a.columns + 1) + x / 2) * levels + level) * 4 + y % 2 * 2 + x % 2, v);
    }
  }
};
