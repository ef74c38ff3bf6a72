// The size of the 3x3 Sobel gradient of one channel, as 8 bits. A gain of 0 leaves an axis out.
#include "filter.h"

// Adding it to a small float leaves the nearest integer in the low bits, and a tie goes to the even one.
constexpr float rounder = 0x1p23f;

template <class Sample>
INLINE auto slope_x(Sample s) { return s(0, 1) - s(0, -1) + 2 * (s(1, 1) - s(1, -1)) + (s(2, 1) - s(2, -1)); }

template <class Sample>
INLINE auto slope_y(Sample s) { return (s(2, -1) + 2 * s(2, 0) + s(2, 1)) - (s(0, -1) + 2 * s(0, 0) + s(0, 1)); }

template <class T>
struct Sobel {
#ifdef __CUDA_ARCH__
  static constexpr bool mirrors = true, flips = false;
  static constexpr int near_rows(int) { return band; }

  // Only the low byte counts.
  INLINE static u32 level(const FilterArgs &a, float x, float y) {
    float size = mad(x, x, y * y);
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(size));
    return as_bits(__builtin_fminf(mad(size, a.scale, rounder), rounder + 255));
  }

  template <int radius, class Sample>
  INLINE static void column(const FilterArgs &a, Sample sample, Lanes<T> (&out)[band]) {
    UNROLL
    for (int y = 0; y < band; y++) {
      auto bits = [&](int dy, int dx) IN_PLACE { return sample(y + dy, dx).bits; };
      // 1024 more keeps each lane from borrowing.
      u32 across = slope_x(bits) + 0x4000400, down = slope_y(bits) + 0x4000400;
      auto lane = [](u32 two, int n, float gain) IN_PLACE {
        return mad(as_float(pick(two, as_bits(rounder), n ? 0x7632 : 0x7610)), gain, -(rounder + 1024) * gain);
      };
      auto both = [&](int n) IN_PLACE { return level(a, lane(across, n, a.gain_x), lane(down, n, a.gain_y)); };
      out[y].bits = pick(both(0), both(1), 0x0400);
    }
  }

  INLINE static void tiles(const FilterArgs &a) {
    int x = block_x() * threads_x() + thread_x(), top = block_y() * band;
    if (x >= a.to.bytes) return;
    int in[band + 2][3], left = inside(x - 1, a.to.bytes, true), right = inside(x + 1, a.to.bytes, true);
    UNROLL
    for (int i = 0; i < band + 2; i++) {
      int y = inside(top + i - 1, a.to.height, true);
      auto sample = [&](int column) IN_PLACE { return load_sample<T>(a.from, column * sizeof(T), y); };
      in[i][0] = sample(left), in[i][1] = sample(x), in[i][2] = sample(right);
    }
    UNROLL
    for (int y = 0; y < band; y++) {
      auto sample = [&](int dy, int dx) IN_PLACE { return in[y + dy][1 + dx]; };
      if (top + y < a.to.height) store<u8>(a.to.at(x, top + y), level(a, slope_x(sample) * a.gain_x, slope_y(sample) * a.gain_y));
    }
  }
#else
  // A loop of sqrtf stays scalar, because it may set errno.
  INLINE static void roots(float *v, int size) {
    for (int x = 0; x < size; x += 4) {
      Color &four = *(Color *)(v + x);
#if defined(__x86_64__)
      four = __builtin_ia32_sqrtps(four);
#elif defined(__aarch64__)
      asm("fsqrt %0.4s, %0.4s" : "+w"(four));
#else
      four = root(four);
#endif
    }
  }

  INLINE static void row(const FilterArgs &a, const Piece<T> &p, int y, Line<T> (&lines)[3], float *sizes) {
    const T *in[3] = {lines[(y + 2) % 3].start(), lines[y % 3].start(), lines[(y + 1) % 3].start()};
    u8 *out = (u8 *)a.to.at(p.left, y);
    auto write = [&](auto size) IN_PLACE {
      INDEPENDENT
      for (long x = 0; x < p.size; x++) out[x] = least(__builtin_bit_cast(int, size(x) * a.scale + rounder) - __builtin_bit_cast(int, rounder), 255);
    };
    auto around = [&](long x) IN_PLACE { return [&in, x](int dy, int dx) IN_PLACE { return int(in[dy][x + dx]); }; };
    if (a.gain_y == 0) return write([&](long x) IN_PLACE { return __builtin_fabsf(slope_x(around(x))); });
    if (a.gain_x == 0) return write([&](long x) IN_PLACE { return __builtin_fabsf(slope_y(around(x))); });
    INDEPENDENT
    for (long x = 0; x < p.size; x++) {
      float across = slope_x(around(x)), down = slope_y(around(x));
      sizes[x] = across * across + down * down;
    }
    roots(sizes, p.size);
    write([&](long x) IN_PLACE { return sizes[x]; });
  }

  INLINE static void rows(const FilterArgs &a, int first, int end) {
    Line<T> lines[3];  // row y is in y % 3
    alignas(64) float sizes[piece_samples] = {};
    each_piece<T>(a, piece_samples, [&](Piece<T> p) IN_PLACE {
      for (int y = first - 1; y <= end; y++) {
        T *line = lines[(y + 3) % 3].start();
        __builtin_memcpy(line - p.before, p.from(y), p.read * sizeof(T));
        p.extend(line);
        if (y > first) row(a, p, y - 1, lines, sizes);
      }
    });
  }
#endif
};

ANY_KERNEL(sobel, Sobel, u8)
ANY_KERNEL(sobel, Sobel, u16)
NEAR_KERNEL(sobel, Sobel, u8, 1, 1)
