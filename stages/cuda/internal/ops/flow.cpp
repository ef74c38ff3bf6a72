// Pyramidal Lucas-Kanade at the points of a grid. docs/flow.md describes it.
#include "patch.h"

struct FlowLevelArgs {
  Rows from, to;  // to has floats
};

// A sample of 4 bytes is a float.
template <int Bytes>
INLINE float sample_at(u64 row, int x) {
  u32 v = Bytes == 4 ? load32(row + 4L * x) : pixel_at<Bytes>(row, x);
  float f = int(v);
  if (Bytes == 4) __builtin_memcpy(&f, &v, sizeof f);
  return f;
}

// Smooths by 1 2 1, or with a Step of 2 halves by 1 3 3 1, which keeps the pixels' centres aligned.
template <int Bytes, int Step>
INLINE void make_level(const FlowLevelArgs &a, Band band) {
  int width = a.to.bytes / 4, last = a.from.bytes / Bytes - 1;
  auto weigh = [](auto tap) LAMBDA { return Step == 1 ? (tap(0) + tap(2) + 2 * tap(1)) * 0.25f : (tap(0) + tap(3) + 3 * (tap(1) + tap(2))) * 0.125f; };
  auto column = [&](int x, int y) LAMBDA {
    return weigh([&](int i) LAMBDA { return sample_at<Bytes>(a.from.at(0, hold(y * Step - 1 + i, 0, a.from.height - 1)), x); });
  };
#ifdef __CUDA_ARCH__
  int x = block_x() * team_side + thread_x(), y = block_y() * team_side + thread_y();
  if (x < width && y < a.to.height) store(a.to.at(4 * x, y), weigh([&](int i) LAMBDA { return column(hold(x * Step - 1 + i, 0, last), y); }));
#else
  constexpr int run = 512, taps = Step + 2;
  float columns[run * Step + taps];
  for (int y = band.first; y < band.end; y++)
    for (int x = 0; x < width; x += run) {
      int count = least(run, width - x), left = x * Step - 1, right = left + (count - 1) * Step + taps - 1;
      for (int i = left + 1; i < right; i++) columns[i - left] = column(i, y);
      columns[0] = column(most(left, 0), y), columns[right - left] = column(least(right, last), y);
      float *out = (float *)a.to.at(4 * x, y);
      for (int k = 0; k < count; k++) out[k] = weigh([&](int i) LAMBDA { return columns[k * Step + i]; });
    }
#endif
}

TEAM_KERNEL(flow_smooth_1, FlowLevelArgs, make_level<1, 1>)
TEAM_KERNEL(flow_smooth_2, FlowLevelArgs, make_level<2, 1>)
TEAM_KERNEL(flow_halve_1, FlowLevelArgs, make_level<1, 2>)
TEAM_KERNEL(flow_halve_2, FlowLevelArgs, make_level<2, 2>)
TEAM_KERNEL(flow_halve_4, FlowLevelArgs, make_level<4, 2>)

// In pixels of the finest level.
struct FlowTrack {
  float x, y, dx, dy;
  float doubt;  // the square of the move that would explain what still differs; 0 if it is lost
};

struct FlowArgs {
  Rows before, now;  // the finest levels; each coarser one follows in the rows below
  Rows tracks;       // of FlowTrack
  int levels;
};

constexpr int side = 16;         // of a window
constexpr int most_steps = 10;   // at one level
constexpr float grain = 0.05f;   // the least variance of a difference, which rounding to whole levels leaves

// A window's columns are a GPU's threads, or the lanes of the CPU's vectors. Both add in one order.
#ifdef __CUDA_ARCH__
constexpr int columns = 1;
INLINE int first_column() { return thread_x(); }
INLINE float total(const float (&part)[columns]) {
  float v = part[0];
  UNROLL
  for (int by = side / 2; by > 0; by /= 2) v += __nvvm_shfl_sync_bfly_f32(0xffff, v, by, 31);
  return v;
}
#else
constexpr int columns = side;
INLINE int first_column() { return 0; }
INLINE float total(const float (&part)[columns]) {
  float v[side / 2];
  for (int i = 0; i < side / 2; i++) v[i] = part[i] + part[i + side / 2];
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}
INLINE float root(float v) { return __builtin_sqrtf(v); }
#endif

#ifdef __CUDA_ARCH__
#define EACH_SAMPLE(r, c) UNROLL for (int r = 0, c = 0; r < side; r++)
#else
#define EACH_SAMPLE(r, c) for (int r = 0; r < side; r++) _Pragma("GCC unroll 1") for (int c = 0; c < columns; c++)
#endif

// The samples of a level from a place on, with this thread's column first.
struct Corner {
  u64 address;
  int pitch;

  INLINE Corner(const Rows &level, int x, int y) : address(level.at(4 * (x + first_column()), y)), pitch(level.pitch) {}
  INLINE float operator()(int c, int r) const { return ((const float *)(address + (long long)r * pitch))[c]; }
};

// A window of the earlier frame, and its slopes. Each is less its mean, so an offset of the
// brightness changes nothing and an even ramp counts as no texture.
struct Window {
  float v[side][columns], gx[side][columns], gy[side][columns];
  float vv, xx, xy, yy, vx, vy;  // sums of products

  INLINE explicit Window(Corner at) {
    float sum[3][columns] = {}, product[6][columns] = {};
    EACH_SAMPLE(r, c) {
      sum[0][c] += v[r][c] = at(c, r);
      sum[1][c] += gx[r][c] = (at(c + 1, r) - at(c - 1, r)) * 0.5f;
      sum[2][c] += gy[r][c] = (at(c, r + 1) - at(c, r - 1)) * 0.5f;
    }
    float mean = total(sum[0]) / (side * side), mean_x = total(sum[1]) / (side * side), mean_y = total(sum[2]) / (side * side);
    EACH_SAMPLE(r, c) {
      float s = v[r][c] -= mean, x = gx[r][c] -= mean_x, y = gy[r][c] -= mean_y;
      product[0][c] += s * s, product[1][c] += x * x, product[2][c] += x * y, product[3][c] += y * y, product[4][c] += s * x, product[5][c] += s * y;
    }
    vv = total(product[0]), xx = total(product[1]), xy = total(product[2]), yy = total(product[3]), vx = total(product[4]), vy = total(product[5]);
  }

  // The slopes' energy in the direction that has least.
  INLINE float texture() const { return (xx + yy - root((xx - yy) * (xx - yy) + 4 * xy * xy)) * 0.5f; }
};

struct Step {
  float dx, dy;
  float misfit;  // the sum of the squared differences
};

// Compares a window with the later frame at (x, y), whose contrast is first made the same.
INLINE Step compare(const Window &w, const Rows &now, float x, float y) {
  int left = int(x), top = int(y);
  float right = x - left, down = y - top, sum[5][columns] = {};
  Corner at(now, left, top);
  float base = at(-first_column(), 0);  // keeps the squares small
  EACH_SAMPLE(r, c) {
    float upper = at(c, r) + (at(c + 1, r) - at(c, r)) * right, lower = at(c, r + 1) + (at(c + 1, r + 1) - at(c, r + 1)) * right;
    float s = upper - base + (lower - upper) * down;
    sum[0][c] += s, sum[1][c] += s * s, sum[2][c] += s * w.v[r][c], sum[3][c] += s * w.gx[r][c], sum[4][c] += s * w.gy[r][c];
  }
  float all = total(sum[0]), spread = total(sum[1]) - all * all / (side * side);
  float gain = spread > 0 ? root(w.vv / spread) : 0, det = w.xx * w.yy - w.xy * w.xy;
  float ex = w.vx - gain * total(sum[3]), ey = w.vy - gain * total(sum[4]), misfit = 2 * (w.vv - gain * total(sum[2]));
  return {clamp((w.yy * ex - w.xy * ey) / det, -2, 2), clamp((w.xx * ey - w.xy * ex) / det, -2, 2), misfit > 0 ? misfit : 0};
}

// Moves a window's start inwards, until it lies within a level both before and after a move.
INLINE int fit_in(float centre, float move, int size, int margin) {
  int start = hold(int(centre) - side / 2, margin - int(move), size - side - margin - int(move));
  return hold(start, 1, size - side - 1);
}

INLINE FlowTrack track(const FlowArgs &a, float x, float y) {
  FlowTrack found = {};
  float dx = 0, dy = 0;
  KEEP_LOOP
  for (int level = a.levels - 1; level >= 0; level--, dx *= 2, dy *= 2) {
    Rows before = a.before, now = a.now;
    int width = a.now.bytes / 4 >> level, height = a.now.height >> level, row = 0;
    KEEP_LOOP
    for (int i = 0; i < level; i++) row += a.now.height >> i;
    before.address = before.at(0, row), now.address = now.at(0, row);
    float scale = 1 << level;
    int margin = level == a.levels - 1 ? 6 : 3, left = fit_in(x / scale, dx, width, margin), top = fit_in(y / scale, dy, height, margin);
    Window w(Corner(before, left, top));
    float texture = w.texture();
    if (!(texture > grain * side * side / 4)) continue;

    float to_x = left + dx, to_y = top + dy, near = level > 1 ? 0.1f : 0.01f;
    Step step = {0, 0, 2 * w.vv};
    bool settled = false;
    KEEP_LOOP
    for (int i = 0; i < most_steps && !settled && to_x >= 0 && to_y >= 0 && to_x < width - side && to_y < height - side; i++) {
      Step last = step;
      step = compare(w, now, to_x, to_y);
      // Slopes from neighbours are too gentle for fine texture, so steps overshoot there.
      if (step.dx * last.dx + step.dy * last.dy < 0) step.dx *= 0.6f, step.dy *= 0.6f;
      to_x += step.dx, to_y += step.dy;
      settled = step.dx * step.dx + step.dy * step.dy < near * near;
    }
    if (step.misfit < w.vv) dx = to_x - left, dy = to_y - top;  // they correlate by more than a half

    // Noise alone, or with an edge or a ramp, gives a doubt of about 3. Coarser levels would trust a lens's shading.
    float doubt = (step.misfit + grain * side * side) / texture;
    if (settled && level <= 1 && doubt < 1 && step.misfit < w.vv / 2)
      found = {(left + side / 2) * scale - 0.5f, (top + side / 2) * scale - 0.5f, dx * scale, dy * scale, doubt * scale * scale};
  }
  return found;
}

INLINE void track_grid(const FlowArgs &a, Band band) {
  int across = a.tracks.bytes / sizeof(FlowTrack);
  auto point = [&](int i, int j) LAMBDA {
    FlowTrack t = track(a, (i + 0.5f) * (a.now.bytes / 4) / across, (j + 0.5f) * a.now.height / a.tracks.height);
    if (first_column() == 0) *(FlowTrack *)a.tracks.at(i * sizeof t, j) = t;
  };
#ifdef __CUDA_ARCH__
  point(block_x(), block_y());
#else
  for (int j = band.first; j < band.end; j++)
    for (int i = 0; i < across; i++) point(i, j);
#endif
}

TEAM_KERNEL(flow_track, FlowArgs, track_grid)
