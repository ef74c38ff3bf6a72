// Compares each pixel with the rounded mean of the square around it. Beyond the plane, its edges repeat.
// Sums of columns slide down the plane, and a square's is the difference of two running totals of those,
// so a larger radius costs little more.
#include "luma.h"

struct AdaptiveArgs {
  Rows from, to;
  int radius, offset;
  int margin;     // on the GPU: the next multiple of 16 above the radius
  int warp_rows;  // and the rows that a warp does
  u32 above;      // what pixels above the level become: 255 or 0
};

template <int Bytes, bool Limited>
struct Adaptive {
  static INLINE u32 gray(u32 stored) { return Limited ? gray_of_luma(stored) : stored; }

  static INLINE u8 verdict(const AdaptiveArgs &a, int gray, u32 sum) {
    int area = (2 * a.radius + 1) * (2 * a.radius + 1);
    bool above = Bytes == 1 ? int(sum) < (gray + a.offset) * area - area / 2 : sum < (long long)(gray + a.offset) * area - area / 2;
    return above ? a.above : ~a.above;
  }

#ifdef __CUDA_ARCH__
  static INLINE Strip<Bytes, 16> read(const Rows &from, int x, int y) {
    Strip<Bytes, 16> in;
    int width = from.bytes / Bytes;
    u64 row = from.at(0, hold(y, 0, from.height - 1));
    if (from.aligned == 16 && x >= 0 && x + 16 <= width) {
      in.read(row + x * Bytes);
    } else if (x < 0 || x >= width) {
      u32 edge = pixel_at<Bytes>(row, x < 0 ? 0 : width - 1) * (Bytes == 1 ? 0x1010101 : 0x10001);
      UNROLL
      for (u32 &w : in.word) w = edge;
    } else {
      UNROLL
      for (int i = 0; i < 16; i++) in.set(i, pixel_at<Bytes>(row, least(x + i, width - 1)));
    }
    return in;
  }

  // A lane sums 16 columns. Those within the margin of a warp's sides only serve their neighbours.
  static INLINE void run(const AdaptiveArgs &a, Band) {
    SHARED u32 all_totals[team_size / 32][32 * 17];  // a gap after each lane's puts them in different banks
    u32 *totals = all_totals[member() / 32];
    int lane = member() % 32, x = block_x() * (512 - 2 * a.margin) - a.margin + 16 * lane;
    int top = (block_y() * (team_size / 32) + member() / 32) * a.warp_rows, bottom = least(top + a.warp_rows, a.to.height);
    if (top >= bottom) return;
    u32 columns[16] = {};
    KEEP_LOOP
    for (int y = top - a.radius - 1; y < top + a.radius; y += 4) {
      Strip<Bytes, 16> in[4];
      UNROLL
      for (int r = 0; r < 4; r++) in[r] = read(a.from, x, y + r);
      UNROLL
      for (int r = 0; r < 4; r++) {
        if (y + r >= top + a.radius) continue;
        UNROLL
        for (int i = 0; i < 16; i++) columns[i] += gray(in[r].get(i));
      }
    }
    auto coming = read(a.from, x, top + a.radius), going = read(a.from, x, top - a.radius - 1);
    KEEP_LOOP
    for (int y = top; y < bottom; y++) {
      u32 own = 0;
      UNROLL
      for (int i = 0; i < 16; i++) own += columns[i] += gray(coming.get(i)) - gray(going.get(i));
      auto middle = read(a.from, x, y);
      coming = read(a.from, x, y + a.radius + 1), going = read(a.from, x, y - a.radius);
      u32 total = warp_fold(own, [](u32 a, u32 b) LAMBDA { return a + b; }) - own;
      __nvvm_bar_warp_sync(~0u);
      UNROLL
      for (int i = 0; i < 16; i++) totals[17 * lane + i] = total, total += columns[i];
      __nvvm_bar_warp_sync(~0u);
      if (16 * lane < a.margin || 16 * lane >= 512 - a.margin || x >= a.to.bytes) continue;
      Strip<1, 16> out;
      UNROLL
      for (int i = 0; i < 16; i++) {
        int left = i - a.radius, right = i + a.radius + 1;
        u32 sum = totals[17 * lane + right + (right >> 4)] - totals[17 * lane + left + (left >> 4)];
        out.set(i, verdict(a, gray(middle.get(i)), sum));
      }
      if (a.to.aligned == 16 && x + 16 <= a.to.bytes) {
        out.write(a.to.at(x, y));
        continue;
      }
      UNROLL
      for (int i = 0; i < 16; i++)
        if (x + i < a.to.bytes) store<u8>(a.to.at(x + i, y), out.get(i));
    }
  }
#else
  static INLINE void run(const AdaptiveArgs a, Band band) {
    constexpr int widest = 16384, longest_radius = 127;
    u32 columns[widest], totals[widest + 2 * longest_radius + 1];
    int width = a.to.bytes, r = a.radius;
    auto row = [&](int y) LAMBDA { return a.from.at(0, hold(y, 0, a.from.height - 1)); };
    for (int x = 0; x < width; x++) columns[x] = 0;
    for (int y = band.first - r - 1; y < band.first + r; y++) {
      u64 in = row(y);
      for (int x = 0; x < width; x++) columns[x] += gray(pixel_at<Bytes>(in, x));
    }
    for (int y = band.first; y < band.end; y++) {
      u64 coming = row(y + r), going = row(y - r - 1), middle = row(y), out = a.to.at(0, y);
      for (int x = 0; x < width; x++) columns[x] += gray(pixel_at<Bytes>(coming, x)) - gray(pixel_at<Bytes>(going, x));
      u32 total = totals[0] = 0, *next = totals + 1;
      for (int i = 0; i < r; i++) *next++ = total += columns[0];
      UNROLL
      for (int x = 0; x < width; x++) *next++ = total += columns[x];
      for (int i = 0; i < r; i++) *next++ = total += columns[width - 1];
#pragma GCC ivdep
      for (int x = 0; x < width; x++) set_pixel<1>(out, x, verdict(a, gray(pixel_at<Bytes>(middle, x)), totals[x + 2 * r + 1] - totals[x]));
    }
  }
#endif
};

TEAM_KERNEL(adaptive_1, AdaptiveArgs, Adaptive<1, false>::run)
TEAM_KERNEL(adaptive_2, AdaptiveArgs, Adaptive<2, false>::run)
TEAM_KERNEL(adaptive_limited, AdaptiveArgs, Adaptive<1, true>::run)
