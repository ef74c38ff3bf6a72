// Turns disparities into metres, and counts the points of a depth picture by sector and range.
#include "patch.h"

INLINE float float_at(const Rows &r, int x, int y) { return bit_cast<float>(load32(r.at(4 * x, y))); }

struct DepthArgs {
  Rows from, to;
  int across, down;
  float product, offset;  // focal length times baseline, and what is added to a disparity
};

// Rays that part by less than a pixel are parallel within the error of a match. More than that is no point at all.
INLINE void to_metres(const DepthArgs &a, int x, int y) {
  float d = float_at(a.from, x, y) + a.offset;
  store(a.to.at(4 * x, y), d > 0 && d < __builtin_inff() ? a.product / d : d <= 0 && d > -1 ? __builtin_inff() : __builtin_nanf(""));
}

KERNEL(depth_metres, DepthArgs, to_metres)

// As in obstacles_worker.go. A sector's row of counts has its bins of range, and then the rays that are
// in the slab at the greatest range: those that end sooner or nowhere, and those that get there.
constexpr int sectors = 72, bins = 512, stopped = bins, through = bins + 1, run = 16;

struct ObstaclesArgs {
  Rows from, counts;
  int across, down;
  float ray[3][3], eye[3];  // from a pixel to level axes (ahead, right, down) at a depth of 1, and the camera in them
  float top, bottom;        // of the slab, downwards
  float nearest, farthest;
};

INLINE float length(float a, float b) { return __builtin_sqrtf(a * a + b * b); }

// The arc tangent is within 0.1 degree.
INLINE int sector_of(float ahead, float right) {
  float a = __builtin_fabsf(ahead), r = __builtin_fabsf(right), t = a > r ? r / a : r > 0 ? a / r : 0;
  float degrees = 45 * t + t * (1 - t) * (14.02f + 3.8f * t);
  if (a <= r) degrees = 90 - degrees;
  if (ahead < 0) degrees = 180 - degrees;
  return int((right < 0 ? 360 - degrees : degrees) * (sectors / 360.f) + 0.5f) % sectors;
}

// A depth counts if two of its four neighbours are within a tenth of it, or are as far out of range.
INLINE bool supported(const ObstaclesArgs &a, int x, int y, float z) {
  float low = 0.9f * (z < a.farthest ? z : a.farthest), high = z < a.farthest ? 1.1f * z : __builtin_inff();
  auto agrees = [&](int x, int y) LAMBDA {
    if (x < 0 || x >= a.across || y < 0 || y >= a.from.height) return 0;
    float other = float_at(a.from, x, y);
    return int(other >= low && other <= high);
  };
  return z > 0 && agrees(x - 1, y) + agrees(x + 1, y) + agrees(x, y - 1) + agrees(x, y + 1) >= 2;
}

// Neighbours mostly fall in one count, which is then raised once for all.
struct Tally {
  u64 at;
  u32 pending;

  INLINE void add(u64 next) {
    if (next != at && pending) add_atomically((u32 *)at, pending), pending = 0;
    at = next, pending++;
  }
};

INLINE void count_points(const ObstaclesArgs &a, int x, int part) {
  Tally points = {}, rays = {};
  KEEP_LOOP
  for (int y = part * run; y < least(part * run + run, a.from.height); y++) {
    float ray[3], z = float_at(a.from, x, y);
    UNROLL
    for (int i = 0; i < 3; i++) ray[i] = a.ray[i][0] * x + a.ray[i][1] * y + a.ray[i][2];
    auto along = [&](int axis, float depth) LAMBDA { return a.eye[axis] + ray[axis] * depth; };
    auto in_slab = [&](float depth) LAMBDA { return along(2, depth) >= a.top && along(2, depth) <= a.bottom; };
    auto count = [&](float depth, int bin) LAMBDA { return a.counts.at(4 * bin, sector_of(along(0, depth), along(1, depth))); };

    // The depth at which the ray leaves the circle of the greatest range, which the camera is inside.
    float flat = length(ray[0], ray[1]), out = (a.eye[0] * ray[0] + a.eye[1] * ray[1]) / flat, aside = (a.eye[0] * ray[1] - a.eye[1] * ray[0]) / flat;
    float end = (__builtin_sqrtf(a.farthest * a.farthest - aside * aside) - out) / flat;
    if (in_slab(end)) rays.add(count(end, z >= end && supported(a, x, y, z) ? through : stopped));
    if (z < end && in_slab(z) && supported(a, x, y, z)) {
      float range = length(along(0, z), along(1, z));
      if (range >= a.nearest) points.add(count(z, least(int(__builtin_sqrtf(range / a.farthest) * bins), bins - 1)));
    }
  }
  points.add(0), rays.add(0);
}

KERNEL(obstacles_count, ObstaclesArgs, count_points)
