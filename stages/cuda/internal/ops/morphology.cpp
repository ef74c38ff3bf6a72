// The least or the greatest sample under a shape, whose columns never grow away from its centre.
#include "filter.h"

template <class T>
struct Extreme {
#ifdef __CUDA_ARCH__
  static constexpr bool mirrors = false, flips = true;
  static constexpr int near_rows = 1;

  // Each row of a shape this small is either whole or only its centre.
  template <int radius, class Sample>
  INLINE static void column(const FilterArgs &a, Sample sample, Lanes<T> *out) {
    UNROLL
    for (int y = 0; y <= 2 * radius; y++) {
      Lanes<T> v = sample(y, -radius);
      UNROLL
      for (int d = 1 - radius; d <= radius; d++) v = lower(v, sample(y, d));
      if (u32(__builtin_abs(y - radius)) > a.taps[radius]) v = sample(y, 0);
      *out = y ? lower(*out, v) : v;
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

  // to may be the first of the rows, if no other starts left of it.
  template <bool greatest, class... More>
  INLINE static void extreme(Sample *to, int size, const Sample *first, More... more) {
    INDEPENDENT
    for (int x = 0; x < size; x++) {
      T v = first[x];
      ((v = greatest ? (v > more[x] ? v : more[x]) : (v < more[x] ? v : more[x])), ...);
      to[x] = v;
    }
  }

  // The line grows to the height of each of the shape's columns in turn, from the outermost.
  template <bool greatest>
  INLINE static void row(const FilterArgs &a, const Piece<T> &p, int y, Sample *line) {
    Sample *down = line - p.before, *out = p.to(y);
    const Sample *tall = p.from(y), *wide = line;
    bool square = a.taps[0] == a.taps[a.radius];
    if (a.taps[a.radius] == 0) __builtin_memcpy(down, tall, p.read * sizeof(T)), p.extend(line);
    for (int d = a.radius, reach = 0; d >= 0; d--) {
      int needed = a.taps[d];
      bool grows = reach < needed;
      for (; reach + 2 <= needed; tall = down, reach += 2)
        extreme<greatest>(down, p.read, tall, p.from(y - reach - 1), p.from(y + reach + 1), p.from(y - reach - 2), p.from(y + reach + 2));
      if (reach < needed) reach++, extreme<greatest>(down, p.read, tall, p.from(y - reach), p.from(y + reach)), tall = down;
      if (grows) p.extend(line);
      if (square) return across<greatest>(a, p, line, out);
      extreme<greatest>(out, p.size, wide, line - d * p.channels, line + d * p.channels);
      wide = out;
    }
  }

  // Each pass makes an element of the line stand for three times as many pixels.
  template <bool greatest>
  INLINE static void across(const FilterArgs &a, const Piece<T> &p, Sample *line, Sample *out) {
    int side = (2 * a.radius + 1) * p.channels, covered = p.channels;
    line -= a.radius * p.channels;
    for (; 3 * covered < side; covered *= 3) extreme<greatest>(line, p.size + side - 3 * covered, line, line + covered, line + 2 * covered);
    extreme<greatest>(out, p.size, line, line + least(covered, side - covered), line + side - covered);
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
