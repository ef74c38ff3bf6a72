// The least or the greatest sample under a shape, whose columns never grow away from its centre.
#include "filter.h"

template <class T>
struct Extreme {
#ifdef __CUDA_ARCH__
  static constexpr bool mirrors = false, flips = true;
  static constexpr int near_rows(int) { return band; }

  // Each row of a shape this small is either whole or only its centre.
  template <int radius, class Sample>
  INLINE static void column(const FilterArgs &a, Sample sample, Lanes<T> (&out)[band]) {
    Lanes<T> whole[band + 2 * radius];
    UNROLL
    for (int y = 0; y < band + 2 * radius; y++) {
      whole[y] = sample(y, -radius);
      UNROLL
      for (int d = 1 - radius; d <= radius; d++) whole[y] = lower(whole[y], sample(y, d));
    }
    UNROLL
    for (int y = radius; y < band + radius; y++) {
      Lanes<T> v = whole[y];
      UNROLL
      for (int d = -radius; d <= radius; d++)
        if (d) v = lower(v, {u32(__builtin_abs(d)) <= a.taps[radius] ? whole[y + d].bits : sample(y + d, 0).bits});
      out[y - radius] = v;
    }
  }

  INLINE static void tiles(const FilterArgs &a) {
    static SHARED typename Tile<T>::Shared shared;
    Tile<T> tile(a, shared);
    const Lanes<T> top = Lanes<T>::of(~0u, 0);
    Column<T> out[tile.per_word];
    UNROLL
    for (auto &c : out) {
      UNROLL
      for (auto &v : c.rows) v = top;
    }
    int channels = a.step / sizeof(T);
    // Each turn takes the shape's columns of one height.
    KEEP_LOOP
    for (int first = 0, end = 0; first <= a.radius; first = end) {
      KEEP_LOOP
      while (end <= a.radius && a.taps[end] == a.taps[first]) end++;
      tile.down(a.taps[first], a.flip, top, [](Lanes<T> so_far, Lanes<T> v, int) IN_PLACE { return lower(so_far, v); });
      UNROLL
      for (int n = 0; n < tile.per_word; n++) {
        if (!tile.writes(n)) continue;
        KEEP_LOOP
        for (int d = first; d < end; d++) {
          Column<T> left = tile.column(n)[-d * channels].read(), right = tile.column(n)[d * channels].read();
          UNROLL
          for (int i = 0; i < left.size; i++) out[n].rows[i] = lower(out[n].rows[i], lower(left.rows[i], right.rows[i]));
        }
      }
      __syncthreads();
    }
    UNROLL
    for (int n = 0; n < tile.per_word; n++)
      if (tile.writes(n)) tile.write(n, [&](int y) IN_PLACE { return out[n].row(y) ^ a.flip; });
  }
#else
  typedef typename Piece<T>::Sample Sample;

  template <bool greatest>
  INLINE static void of_three(Sample *to, const Sample *a, const Sample *b, const Sample *c, int size) {
    auto extreme = [](T u, T v) IN_PLACE { return greatest ? (u > v ? u : v) : (u < v ? u : v); };
    INDEPENDENT
    for (int x = 0; x < size; x++) to[x] = extreme(a[x], extreme(b[x], c[x]));
  }

  // The line grows to the height of each of the shape's columns in turn, from the outermost.
  template <bool greatest>
  INLINE static void row(const FilterArgs &a, const Piece<T> &p, int y, Sample *line) {
    Sample *down = line - p.before, *out = p.to(y);
    const Sample *tall = p.from(y), *wide = line;
    if (a.taps[a.radius] == 0) __builtin_memcpy(down, tall, p.read * sizeof(T)), p.extend(line);
    for (int d = a.radius, reach = 0; d >= 0; d--) {
      bool grows = reach < int(a.taps[d]);
      for (; reach < int(a.taps[d]); tall = down) reach++, of_three<greatest>(down, tall, p.from(y - reach), p.from(y + reach), p.read);
      if (grows) p.extend(line);
      // The first turn has taken the centre, which only matters again if it has grown.
      if (d || a.taps[0] != a.taps[a.radius]) of_three<greatest>(out, wide, line - d * p.channels, line + d * p.channels, p.size);
      wide = out;
    }
  }

  INLINE static void rows(const FilterArgs &a, int first, int end) {
    Line<T> line;
    for (int y = first; y < end; y++)
      each_piece<T>(a, piece_samples, [&](Piece<T> p) IN_PLACE { a.flip ? row<true>(a, p, y, line.start()) : row<false>(a, p, y, line.start()); });
  }
#endif
};

FILTER_KERNELS(morphology, Extreme)

struct SubtractArgs {
  Rows from, to;
  int across, down;  // runs of 16 bytes, and rows
};

// Takes from off to. No sample of from is the larger, so none borrows from the next.
INLINE void subtract_item(const SubtractArgs &a, int x, int y) {
  typedef u32 Run __attribute__((vector_size(16)));
  u64 from = a.from.at(16 * x, y), to = a.to.at(16 * x, y);
  int size = least(16, a.to.bytes - 16 * x);
  if (size == 16 && a.to.aligned == 16 && a.from.aligned == 16) return store(to, *(const Run *)to - *(const Run *)from);
  KEEP_LOOP
  for (int i = 0, difference = 0; i < size; i++) {
    difference = *(const u8 *)(to + i) - int(load8(from + i)) - (difference < 0);
    store<u8>(to + i, difference);
  }
}

KERNEL(morphology_subtract, SubtractArgs, subtract_item)
