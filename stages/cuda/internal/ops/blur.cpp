// The Gaussian and the box filter: the same whole weights along each axis, rounded once.
#include "filter.h"

template <class T>
struct Blur {
  typedef typename Sums<T>::One One;
  typedef typename Sums<T>::Both Both;

#ifdef __CUDA_ARCH__
  static constexpr bool mirrors = true, flips = false;
  static constexpr int near_rows = 1;

  template <int radius, class Sample>
  INLINE static void column(const FilterArgs &a, Sample sample, Lanes<T> *out) {
    auto weigh = [&](u32 factor, auto at) IN_PLACE {
      auto sum = a.taps[0] * factor * at(0);
      UNROLL
      for (int d = 1; d <= radius; d++) sum += a.taps[d] * factor * (at(-d) + at(d));
      return sum;
    };
    auto across = [&](int dy) IN_PLACE { return weigh(1, [&](int dx) IN_PLACE { return sample(radius + dy, dx).bits; }); };
    if constexpr (sizeof(T) == 1) {
      auto lane = [&](int n) IN_PLACE { return (1 << 23) + weigh(a.fold, [&](int dy) IN_PLACE { return Lanes<u16>::of(across(dy), n).bits; }); };
      out->bits = pick(lane(0), lane(1), 0x0703);
    } else {
      out->bits = normalized(a, weigh(1, [&](int dy) IN_PLACE { return u64(across(dy)); }));
    }
  }

  INLINE static void tiles(const FilterArgs &a) {
    static SHARED typename Tile<T>::Shared shared;
    static SHARED u32 weights[max_radius + 1];
    if (thread_x() <= a.radius) weights[thread_x()] = a.taps[thread_x()];
    Tile<T> tile(a, shared);
    tile.down(a.radius, 0, {0}, [&](Lanes<T> sum, Lanes<T> v, int d) IN_PLACE { return Lanes<T>{sum.bits + weights[d] * v.bits}; });
    int channels = a.step / sizeof(T);
    KEEP_LOOP
    for (int n = 0; tile.writes(n); n++) {
      // An even row of 8-bit samples is summed with the odd row above it in its register,
      // which is taken off again at the end.
      Both sums[band] = {};
      auto add = [&](const Column<T> &c, u32 weight) IN_PLACE {
        UNROLL
        for (int y = 0; y < band; y++) sums[y] += Both(weight) * c.row(y);
      };
      const Column<T> *left = tile.column(n), *right = left;
      add(left->read(), weights[0]);
      KEEP_LOOP
      for (int d = 1; d <= a.radius; d++) add((left -= channels)->read(), weights[d]), add((right += channels)->read(), weights[d]);
      tile.write(n, [&](int y) IN_PLACE { return normalized<Both>(a, sizeof(T) == 1 && y % 2 == 0 ? sums[y] - (sums[y + 1] << 16) : sums[y]); });
    }
  }
#else
  typedef typename Piece<T>::Sample Sample;

  template <int radius>
  INLINE static void narrow(const FilterArgs &a, const Piece<T> &p, int y, One *line) {
    const Sample *rows[2 * radius + 1];
    for (int d = -radius; d <= radius; d++) rows[radius + d] = p.from(y + d);
    One *down = line - p.before;
    INDEPENDENT
    for (int x = 0; x < p.read; x++) {
      One sum = One(a.taps[0]) * rows[radius][x];
      UNROLL
      for (int d = 1; d <= radius; d++) sum += One(a.taps[d]) * One(rows[radius - d][x] + rows[radius + d][x]);
      down[x] = sum;
    }
    p.extend(line);
    Sample *out = p.to(y);
    if (sizeof(T) == 1 && a.multiplier == 1) {
      // A Gaussian's weights add up to 256, so the line's high and low bytes each sum to 16 bits.
      INDEPENDENT
      for (long x = 0; x < p.size; x++) {
        u16 high = u16(a.taps[0]) * u16(line[x] >> 8), all = u16(a.taps[0]) * line[x];
        UNROLL
        for (long d = 1; d <= radius; d++) {
          u16 left = line[x - d * p.channels], right = line[x + d * p.channels];
          high += u16(a.taps[d]) * u16((left >> 8) + (right >> 8)), all += u16(a.taps[d]) * u16(left + right);
        }
        out[x] = u16(high + (u16(all - (high << 8)) >> 8) + 128) >> 8;
      }
      return;
    }
    u32 fold = sizeof(T) == 1 ? a.fold : 1;
    INDEPENDENT
    for (long x = 0; x < p.size; x++) {
      Both sum = Both(a.taps[0] * fold) * line[x];
      UNROLL
      for (long d = 1; d <= radius; d++) sum += a.taps[d] * fold * (Both(line[x - d * p.channels]) + line[x + d * p.channels]);
      out[x] = sizeof(T) == 1 ? (sum + (1 << 23)) >> 24 : normalized(a, sum);
    }
  }

  INLINE static void gaussian(const FilterArgs &a, const Piece<T> &p, int y, One *line) {
    One *down = line - p.before;
    const Sample *centre = p.from(y);
    INDEPENDENT
    for (int x = 0; x < p.read; x++) down[x] = One(a.taps[0]) * centre[x];
    for (int d = 1; d <= a.radius; d++) {
      const Sample *above = p.from(y - d), *below = p.from(y + d);
      One weight = a.taps[d];
      INDEPENDENT
      for (int x = 0; x < p.read; x++) down[x] += weight * One(above[x] + below[x]);
    }
    p.extend(line);
    alignas(64) Both sums[piece_samples];
    for (int x = 0; x < p.size; x++) sums[x] = a.bias + Both(a.taps[0]) * line[x];
    for (int d = 1; d <= a.radius; d++) {
      const One *left = line - d * p.channels, *right = line + d * p.channels;
      u32 weight = a.taps[d];
      for (int x = 0; x < p.size; x++) sums[x] += weight * (Both(left[x]) + right[x]);
    }
    Sample *out = p.to(y);
    INDEPENDENT
    for (int x = 0; x < p.size; x++) out[x] = sums[x] >> 16 * sizeof(T);
  }

  // Running sums make its time the same for any radius.
  INLINE static void box(const FilterArgs &a, const Piece<T> &p, int first, int end, One *line) {
    One *down = line - p.before;
    for (int x = 0; x < p.read; x++) down[x] = 0;
    for (int d = -a.radius - 1; d < a.radius; d++) {
      const Sample *row = p.from(first + d);
      INDEPENDENT
      for (int x = 0; x < p.read; x++) down[x] += row[x];
    }
    int margin = a.radius * p.channels;
    for (int y = first; y < end; y++) {
      const Sample *old = p.from(y - a.radius - 1), *row = p.from(y + a.radius);
      INDEPENDENT
      for (int x = 0; x < p.read; x++) down[x] += row[x] - old[x];
      p.extend(line);
      u32 before[piece_samples + 2 * max_margin + 4];  // the sum of a channel's columns left of each
      for (int c = 0; c < p.channels; c++) {
        u32 sum = before[c] = 0;
        _Pragma("GCC unroll 4")
        for (long x = c; x < p.size + 2 * margin; x += p.channels) before[x + p.channels] = sum += line[x - margin];
      }
      const u32 *after = before + 2 * margin + p.channels;
      Sample *out = p.to(y);
      INDEPENDENT
      for (int x = 0; x < p.size; x++) out[x] = normalized(a, after[x] - before[x]);
    }
  }

  INLINE static void rows(const FilterArgs &a, int first, int end) {
    Line<One> line;
    if (a.radius > 2 && a.multiplier != 1) return each_piece<T>(a, piece_samples, [&](Piece<T> p) IN_PLACE { box(a, p, first, end, line.start()); });
    for (int y = first; y < end; y++)
      each_piece<T>(a, piece_samples, [&](Piece<T> p) IN_PLACE {
        if (a.radius == 1) narrow<1>(a, p, y, line.start());
        else if (a.radius == 2) narrow<2>(a, p, y, line.start());
        else gaussian(a, p, y, line.start());
      });
  }
#endif
};

FILTER_KERNELS(blur, Blur)
