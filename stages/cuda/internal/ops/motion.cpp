// A background model over square cells. docs/operators.md describes it.
#include "patch.h"

// What is known of a cell, in grays.
struct alignas(8) MotionCell {
  float now, background;
  float low, high;      // of the backgrounds of the cell and its eight neighbours, which a shaking camera mixes
  float held, seconds;  // a level that is not the background's, and how long the cell has stayed near it
};

struct MotionArgs {
  Rows from, to;
  Rows cells;    // of MotionCell
  Rows changes;  // a byte for each cell's gain, and below those a byte for each cell's step
  Rows moved;    // a byte for each cell: 255 or 0
  u64 medians;   // two u32: of the gains and of the steps
  int shift;     // a cell's side is 1 << shift
  float black, stretch, white;  // a gray is (sample - black) * stretch, and at most white
  float threshold, settle;
  float elapsed;  // seconds since the frame before, or negative for the first

  // Gains are measured from below black, so that the noise of dark cells does not decide them.
  INLINE float pedestal() const { return white * 0.0625f; }
  INLINE MotionCell &cell(int x, int y) const { return *(MotionCell *)cells.at(x * sizeof(MotionCell), y); }
};

constexpr float gain_steps = 512, gain_one = 128;  // the byte for a gain of g is (g - 1) * 512 + 128
constexpr float threshold_steps = 16;              // the byte for a step as large as the threshold
constexpr float noise_margin = 7;                  // in median steps, each of which is about one deviation

template <int Bytes, int Side>
INLINE u32 cell_sum(const Rows &from, int x, int y) {
  u32 sum = 0;
  int width = from.bytes / Bytes;
  if ((ON_GPU && from.aligned != 16) || width < Side || from.height < Side) {
    KEEP_LOOP
    for (int i = 0; i < Side * Side; i++)
      sum += pixel_at<Bytes>(from.at(0, least(y * Side + i / Side, from.height - 1)), least(x * Side + i % Side, width - 1));
    return sum;
  }
  UNROLL
  for (int r = 0; r < Side; r++) {
    Strip<Bytes, Side> in;
    in.read(from.at(x * Side * Bytes, y * Side + r));
    // Bytes are summed in the two halves of a word. Each takes 128 at most.
    UNROLL
    for (u32 w : in.word) sum += Bytes == 1 ? (w & 0xff00ff) + (w >> 8 & 0xff00ff) : (w & 0xffff) + (w >> 16);
  }
  return Bytes == 1 ? (sum & 0xffff) + (sum >> 16) : sum;
}

template <class F>
INLINE void each_cell(const MotionArgs &a, Band band, F f) {
#ifdef __CUDA_ARCH__
  int x = block_x() * team_side + thread_x(), y = block_y() * team_side + thread_y();
  if (x < a.moved.bytes && y < a.moved.height) f(x, y);
#else
  for (int y = band.first; y < band.end; y++)
    for (int x = 0; x < a.moved.bytes; x++) f(x, y);
#endif
}

template <int Bytes>
INLINE void measure(const MotionArgs &a, Band band) {
  each_cell(a, band, [&](int x, int y) LAMBDA {
    float before = a.cell(x, y).now, background = a.cell(x, y).background, low = background, high = background;
    UNROLL
    for (int i = 0; i < 9; i++) {
      float near = a.cell(hold(x + i % 3 - 1, 0, a.moved.bytes - 1), hold(y + i / 3 - 1, 0, a.moved.height - 1)).background;
      low = near < low ? near : low, high = near > high ? near : high;
    }
    float mean = a.shift == 2   ? cell_sum<Bytes, 4>(a.from, x, y) * 0x1p-4f
                 : a.shift == 3 ? cell_sum<Bytes, 8>(a.from, x, y) * 0x1p-6f
                                : cell_sum<Bytes, 16>(a.from, x, y) * 0x1p-8f;
    float now = clamp((mean - a.black) * a.stretch, 0, a.white);
    float gain = ((now + a.pedestal()) / (background + a.pedestal()) - 1) * gain_steps + gain_one;
    float step = __builtin_fabsf(now - before) * (threshold_steps / a.threshold);
    a.cell(x, y).now = now, a.cell(x, y).low = low, a.cell(x, y).high = high;
    store<u8>(a.changes.at(x, y), int(clamp(gain, 0, 255) + 0.5f));
    store<u8>(a.changes.at(x, a.moved.height + y), int(clamp(step, 0, 255) + 0.5f));
  });
}

INLINE void judge(const MotionArgs &a, Band band) {
  float gain = (load32(a.medians) - gain_one) / gain_steps + 1, step = load32(a.medians + 4) / threshold_steps;
  float limit = a.threshold * (step * noise_margin > 1 ? step * noise_margin : 1), rate = clamp(a.elapsed / a.settle, 0, 0.5f);
  bool afresh = a.elapsed < 0 || step >= 1;
  each_cell(a, band, [&](int x, int y) LAMBDA {
    MotionCell c = a.cell(x, y);
    auto relit = [&](float v) LAMBDA { return afresh ? c.now : clamp((v + a.pedestal()) * gain - a.pedestal(), 0, a.white); };
    c.background = relit(c.background), c.held = relit(c.held);
    bool moved = c.now < relit(c.low) - limit || c.now > relit(c.high) + limit;
    if (moved && __builtin_fabsf(c.now - c.held) <= limit) {
      c.seconds += a.elapsed;
    } else {
      c.held = c.now, c.seconds = 0;
    }
    if (c.seconds >= a.settle) c.background = c.now, moved = false;
    if (!moved) c.background += (c.now - c.background) * rate;
    a.cell(x, y) = c;
    store<u8>(a.moved.at(x, y), moved ? 255 : 0);
  });
}

// The last cells of a row or a column also cover the pixels that are left over.
INLINE void draw_mask(const MotionArgs &a, Band band) {
#ifdef __CUDA_ARCH__
  // No cell is smaller than 4 by 4, so the compiler sees that a patch needs four loads.
  map_pixels<1, 1>(a.to, a.to, band, [&](u32, int x, int y) LAMBDA {
    return load8(a.moved.at(least(x >> 2 >> (a.shift - 2), a.moved.bytes - 1), least(y >> 2 >> (a.shift - 2), a.moved.height - 1)));
  });
#else
  for (int y = band.first; y < band.end; y++) {
    u8 *out = (u8 *)a.to.at(0, y);
    if (y > band.first && y % (1 << a.shift)) {
      __builtin_memcpy(out, out - a.to.pitch, a.to.bytes);
      continue;
    }
    const u8 *moved = (const u8 *)a.moved.at(0, least(y >> a.shift, a.moved.height - 1));
    for (int x = 0; x < a.to.bytes; x++) out[x] = moved[least(x >> a.shift, a.moved.bytes - 1)];
  }
#endif
}

TEAM_KERNEL(motion_measure_1, MotionArgs, measure<1>)
TEAM_KERNEL(motion_measure_2, MotionArgs, measure<2>)
TEAM_KERNEL(motion_judge, MotionArgs, judge)
TEAM_KERNEL(motion_mask, MotionArgs, draw_mask)
