// The median. Beyond a radius of 2 it is found a bit at a time from the top: a bit is set if
// most of the window is at least the value with it.
#include "filter.h"
#include "median_network.h"

template <class T>
struct Median {
  static constexpr int margin = 4 * max_median_radius, top_bit = 1 << (8 * sizeof(T) - 1);

#ifdef __CUDA_ARCH__
  static constexpr bool mirrors = false, flips = false;
  static constexpr int near_rows = 2;

  template <int radius, int rows, class Sample>
  INLINE static void column(const FilterArgs &, Sample sample, Lanes<T> (&out)[rows]) { medians<radius>(sample, out); }

  // A thread has a column, and 4 registers of its rows. An 8-bit sample shares its word with the one
  // 4 rows down, each as a float16 of 1024 more, in which a step of the bits is a step of 1.
  static constexpr int threads = 128, rows = 4;
  static constexpr bool paired = sizeof(T) == 1;
  static constexpr u32 ones = paired ? 0x10001 : 1, zero = paired ? 0x64006400 : 0;
  typedef u32 Words[rows + 2 * max_median_radius][threads + 2 * margin];

  INLINE static u32 add(u32 a, u32 b) { return paired ? add_halves(a, b) : a + b; }

  INLINE static void search(const FilterArgs &a, const Words &words, u32 (&found)[rows]) {
    int side = 2 * a.radius + 1, channels = a.step / sizeof(T);
    KEEP_LOOP
    for (u32 bit = top_bit; bit; bit /= 2) {
      u32 counts[rows] = {zero, zero, zero, zero}, under[rows];
      UNROLL
      for (int i = 0; i < rows; i++) under[i] = found[i] + (bit - 1) * ones;
      KEEP_LOOP
      for (int y = 0; y < side + rows - 1; y++) {
        u32 in_row[rows] = {};
        const u32 *word = &words[y][thread_x()];
        for (int dx = 0; dx < side; dx++, word += channels) {
          UNROLL
          for (int i = 0; i < rows; i++) in_row[i] = add(in_row[i], paired ? excess(*word, under[i]) : *word > under[i]);
        }
        UNROLL
        for (int i = 0; i < rows; i++)
          if (u32(y - i) < u32(side)) counts[i] = add(counts[i], in_row[i]);
      }
      UNROLL
      for (int i = 0; i < rows; i++) found[i] += ((counts[i] - zero + (1023 - side * side / 2) * ones) >> 10 & ones) * bit;
    }
  }

  INLINE static void tiles(const FilterArgs &a) {
    static SHARED Words words;
    int left = block_x() * a.span, x = left + thread_x() * sizeof(T), bottom = a.to.height - 1;
    KEEP_LOOP
    for (int top = block_y() * band; top < (block_y() + 1) * band; top += paired ? band : rows) {
      KEEP_LOOP
      for (int i = thread_x(); i < threads + 2 * a.radius * a.step / int(sizeof(T)); i += threads) {
        int from = byte_inside(a, left - a.radius * a.step + i * sizeof(T));
        auto sample = [&](int y) IN_PLACE { return load_sample<T>(a.from, from, hold(top - a.radius + y, 0, bottom)); };
        for (int y = 0; y < rows + 2 * a.radius; y++) words[y][i] = paired ? zero | sample(y) | sample(y + rows) << 16 : sample(y);
      }
      __syncthreads();
      u32 found[rows] = {zero, zero, zero, zero};
      search(a, words, found);
      UNROLL
      for (int y = 0; y < (paired ? band : rows); y++)
        if (x < a.to.bytes && top + y <= bottom) store_sample<T>(a.to.at(x, top + y), found[y % rows] >> y / rows * 16);
      __syncthreads();
    }
  }
#else
  typedef typename Piece<T>::Sample Sample;

  // Does rows y and y + 1, or only y if the next is the end.
  template <int radius>
  INLINE static void sorted(const Piece<T> &p, int y, int end) {
    T spare[piece_samples];
    const Sample *in[2 * radius + 2];
    for (int i = 0; i < 2 * radius + 2; i++) in[i] = p.from(y - radius + i) + p.before;
    Sample *upper = p.to(y), *lower = y + 1 < end ? p.to(y + 1) : spare;
    auto both = [&](long x, auto beside) IN_PLACE {
      T two[2];
      medians<radius>([&](int dy, int dx) IN_PLACE { return T(in[dy][beside(dx)]); }, two);
      upper[x] = two[0], lower[x] = two[1];
    };
    long channels = p.channels, first = radius * channels - p.before, last = p.read - p.before - radius * channels;
    INDEPENDENT
    for (long x = first; x < last; x++) both(x, [&](int dx) IN_PLACE { return x + dx * channels; });
    for (long x = 0; x < p.size; x++) {
      if (x >= first && x < last && (x = last) == p.size) break;
      both(x, [&](int dx) IN_PLACE { return byte_inside(p.a, (p.left + x + dx * channels) * sizeof(T)) / int(sizeof(T)) - p.left; });
    }
  }

  // For a search, a band is copied with its border, in pieces that are whole runs.
  static constexpr int width = 768, run = 64 / sizeof(T);
  typedef T Row[margin + width + margin];

  INLINE static void search(const Row *in, const Piece<T> &p, int radius, T *out) {
    typedef T Vector __attribute__((vector_size(vector_bytes), aligned(1), may_alias));
    constexpr int lanes = vector_bytes / sizeof(T), vectors = run / lanes;
    int side = 2 * radius + 1;
    for (int x = 0; x < p.size; x += run) {
      Vector found[vectors] = {};
      for (int bit = top_bit; bit; bit /= 2) {
        // The samples that are missing for a majority are counted down to 0, in two halves that each fit a byte.
        int majority = side * side / 2 + 1;
        Vector missing[vectors], reserve[vectors];
        for (int i = 0; i < vectors; i++) missing[i] = Vector{} + T(majority / 2), reserve[i] = Vector{} + T(majority - majority / 2);
        for (int y = 0; y < side; y++) {
          Vector count[vectors] = {};
          const T *at = in[y] + margin + x - radius * p.channels;
          for (int dx = 0; dx < side; dx++, at += p.channels) {
            UNROLL
            for (int i = 0; i < vectors; i++) count[i] -= Vector(((const Vector *)at)[i] >= (found[i] | T(bit)));
          }
          UNROLL
          for (int i = 0; i < vectors; i++) {
            Vector taken = count[i] < missing[i] ? count[i] : missing[i], rest = count[i] - taken;
            missing[i] -= taken, reserve[i] -= rest < reserve[i] ? rest : reserve[i];
          }
        }
        for (int i = 0; i < vectors; i++) found[i] |= Vector(reserve[i] == 0) & T(bit);
      }
      __builtin_memcpy(out + x, found, sizeof found);
    }
  }

  INLINE static void rows(const FilterArgs &a, int first, int end) {
    if (a.radius <= 2) {
      for (int y = first; y < end; y += 2)
        each_piece<T>(a, piece_samples, [&](Piece<T> p) IN_PLACE { a.radius == 1 ? sorted<1>(p, y, end) : sorted<2>(p, y, end); });
      return;
    }
    alignas(64) Row in[band + 2 * max_median_radius] = {};
    alignas(64) T out[width];
    for (int top = first; top < end; top += band)
      each_piece<T>(a, width, [&](Piece<T> p) IN_PLACE {
        for (int y = 0; y < band + 2 * a.radius; y++) {
          __builtin_memcpy(in[y] + margin - p.before, p.from(top - a.radius + y), p.read * sizeof(T));
          p.extend(in[y] + margin);
        }
        for (int y = 0; y < band && top + y < end; y++) {
          search(in + y, p, a.radius, out);
          __builtin_memcpy(p.to(top + y), out, p.size * sizeof(T));
        }
      });
  }
#endif
};

FILTER_KERNELS(median, Median)
