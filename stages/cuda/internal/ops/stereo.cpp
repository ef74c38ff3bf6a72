// Semi-global matching: census, costs, paths, choose, check and refine, in that order.
#ifdef __CUDA_ARCH__
#include "stereo_gpu.h"
#else
#include "stereo_cpu.h"
#endif

constexpr int reach_x = 4, reach_y = 3;

// A signature has a bit for each of the 31 pairs of pixels that face each other in a window of 9x7.
// That of a blank window is 0.
template <class T, bool AtEdge>
INLINE u32 signature(const Rows &from, int width, int x, int y) {
  auto at = [&](int dx, int dy) LAMBDA {
    return T(pixel_at<sizeof(T)>(from.at(0, hold(y + dy, 0, from.height - 1)), AtEdge ? hold(x + dx, 0, width - 1) : x + dx));
  };
  u32 all = 0;
  UNROLL
  for (int byte = 0; byte < 4; byte++) {
    u8 bits = 0;
    UNROLL
    for (int bit = 0; bit < 8; bit++) {
      int i = 8 * byte + bit, dx = i % 9 - reach_x, dy = i / 9 - reach_y;
      if (i < worst_cost) bits |= at(dx, dy) > at(-dx, -dy) ? 1 << bit : 0;
    }
    all |= u32(bits) << 8 * byte;
  }
  return all;
}

// Calls f(x, y) for each pixel: one for a GPU's thread, or a band's.
template <class F>
INLINE void each_pixel(int width, int height, Band band, F f) {
#ifdef __CUDA_ARCH__
  int x = block_x() * threads_x() + thread_x(), y = block_y() * threads_y() + thread_y();
  if (x < width && y < height) f(x, y);
#else
  for (int y = band.first; y < band.end; y++)
#pragma GCC ivdep
    for (int x = 0; x < width; x++) f(x, y);
#endif
}

template <class T>
INLINE void census(const StereoArgs &args, Band band) {
  const Rows from = args.from, to = args.census, inside = args.inside, rivals = args.rivals;
  const int width = args.width, height = args.height;
  each_pixel(width - 2 * reach_x, height, band, [&](int x, int y) LAMBDA {
    x += reach_x;
    if (!ON_GPU) store(to.at(0, y) + 4l * x, signature<T, false>(from, width, x, y));
  });
  each_pixel(width, height, band, [&](int x, int y) LAMBDA {
    // The edge of a rectified picture's black border is in neither scene.
    if (inside.address && !load8(inside.at(x, y))) return store(to.at(4 * x, y), 0u);
    if (x < reach_x || x >= width - reach_x) return store(to.at(4 * x, y), signature<T, true>(from, width, x, y));
    if (ON_GPU) store(to.at(4 * x, y), signature<T, false>(from, width, x, y));
  });
  each_pixel(width, height, band, [&](int x, int y) LAMBDA { store(rivals.at(0, y) + sizeof(Rival) * x, Rival(0xffff)); });
}

// A Pick is a disparity in its top byte, above the costs of the one after it, of itself and of the one before.
// It is 0 if there is none.
constexpr u32 picked = 0x8000, pick_name = 0xff000000 | picked;
constexpr int pick_margin = 12;

// Keeps the winners that the right picture chooses too.
INLINE void check(const StereoArgs &a, Band band) {
  each_pixel(a.width, a.height, band, [&](int x, int y) LAMBDA {
    u32 d = load32(a.winners.at(4 * x, y)), pick = 0;
    if (d <= u32(x) && load8(a.rivals.at(sizeof(Rival) * (a.width - 1 - x + d), y)) - d + 1 <= 2) {
      u64 at = a.costs.at(x * a.slots + d, y);
      bool blank = !load32(a.left.at(4 * x, y)) || !load32(a.right.at(4 * (x - d), y));
      bool between = d > 0 && int(d) < least(a.count - 1, x);
      pick = d << 24 | picked | (blank ? chance_cost : load8(at)) << 8 | (between ? load8(at + 1) << 16 | load8(at - 1) : 0);
    }
    store(a.picks.at(4 * (x + pick_margin), y + pick_margin), pick);
  });
}

// Drops a pick that few of the 5x5 around it share, or that they match little better than noise would. It
// also drops a speck, which few of a sparse grid of 25x25 share; a pole that fills one column of that stays.
// The fraction comes from the neighbours' own costs, because the paths' penalties pull towards whole numbers.
INLINE void refine(const StereoArgs &args, Band band) {
  constexpr int fewest_near = 9, fewest_far = 6, most_mean_cost = 10, grid = 4;
  const Rows picks = args.picks, to = args.to;
  each_pixel(args.width, args.height, band, [&](int x, int y) LAMBDA {
    auto at = [&](int dx, int dy) LAMBDA { return load32(picks.at(0, y + pick_margin + dy) + 4l * x + 4 * (pick_margin + dx)); };
    u32 own = at(0, 0), sides = 0;
    int d = own >> 24, near = 0, far = 0, near_cost = 0, middle = 0;
    auto agrees = [&](u32 pick) LAMBDA { return u32((pick >> 24) - d + 1 <= 2) & pick / picked; };
    UNROLL
    for (int dy = -2; dy <= 2; dy++) {
      UNROLL
      for (int dx = -2; dx <= 2; dx++) {
        u32 pick = at(dx, dy), cost = pick >> 8 & 127, same = -u32(((pick ^ own) & pick_name) == 0);
        near += agrees(pick), near_cost += cost & -agrees(pick), middle += cost & same, sides += pick & 0xff00ff & same;
      }
    }
    UNROLL
    for (int dy = -pick_margin; dy <= pick_margin; dy += grid) {
      UNROLL
      for (int dx = -pick_margin; dx <= pick_margin; dx += grid) far += agrees(at(dx, dy));
    }
    int before = sides & 0xffff, after = sides >> 16, slope = most(most(before, after) - middle, 1);
    float value = d + float(hold(before - after, -slope, slope)) / float(2 * slope);
    u32 known = -u32((own != 0) & (near >= fewest_near) & (far >= fewest_far) & (near_cost <= most_mean_cost * near));
    store(to.at(0, y) + 4l * x, (bit_cast<u32>(value) & known) | (0x7fc00000 & ~known));
  });
}

TEAM_KERNEL(stereo_census_1, StereoArgs, census<u8>)
TEAM_KERNEL(stereo_census_2, StereoArgs, census<u16>)
FOR_SLOTS(TEAM_KERNEL, costs)
FOR_SLOTS(TEAM_KERNEL, paths)
FOR_SLOTS(TEAM_KERNEL, choose)
TEAM_KERNEL(stereo_check, StereoArgs, check)
TEAM_KERNEL(stereo_refine, StereoArgs, refine)
