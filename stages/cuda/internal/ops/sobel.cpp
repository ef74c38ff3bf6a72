// The size of the 3x3 Sobel gradient of one channel, as 8 bits. A gain of 0 leaves an axis out.
#include "filter.h"

// Adding it to a small float leaves the nearest integer in the low bits, and a tie goes to the even one.
constexpr float rounder = 0x1p23f;

// These smooth one column or one row of the window.
template <class Sample>
INLINE auto column_sum(Sample s, int dx) { return s(0, dx) + s(2, dx) + 2 * s(1, dx); }

template <class Sample>
INLINE auto row_sum(Sample s, int y) { return s(y, -1) + s(y, 1) + 2 * s(y, 0); }

template <class Sample>
INLINE int slope_x(Sample s) { return column_sum(s, 1) - column_sum(s, -1); }

template <class Sample>
INLINE int slope_y(Sample s) { return row_sum(s, 2) - row_sum(s, 0); }

#ifdef __CUDA_ARCH__
// Only the low byte counts.
INLINE u32 length(float x, float y, float scale) {
  float size = mad(x, x, y * y);
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(size));
  return as_bits(mad(mad_unit(size, scale * (1.0f / 255), 0), 255, rounder));
}

// A lane's sum is below 1024, so its bits are also a float16 of 2^-24 times as much.
template <bool along_x, bool along_y>
struct NearSobel {
  static constexpr bool mirrors = true, flips = false;
  static constexpr int near_rows = 1;

  template <int radius, class Sample>
  INLINE static void column(const FilterArgs &a, Sample sample, Lanes<u8> *out) {
    auto bits = [&](int y, int dx) IN_PLACE { return sample(y, dx).bits; };
    u32 across = subtract_halves(column_sum(bits, 1), column_sum(bits, -1)), down = subtract_halves(row_sum(bits, 2), row_sum(bits, 0));
    if constexpr (along_x && along_y) {
      auto lane = [&](int n) IN_PLACE { return length(half_at(across, n), half_at(down, n), a.scale * 0x1p24f); };
      out->bits = pick(lane(0), lane(1), 0x0400);
    } else {
      u32 size = multiply_halves((along_x ? across : down) & 0x7fff7fff, half_bits(a.scale) * 0x10001);
      *out = lower(Lanes<u8>{0xff00ff}, Lanes<u8>{size});
    }
  }
};

template <class> using SobelXY = NearSobel<true, true>;
template <class> using SobelX = NearSobel<true, false>;
template <class> using SobelY = NearSobel<false, true>;
#endif

template <class T>
struct Sobel {
#ifdef __CUDA_ARCH__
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
      if (top + y < a.to.height) store<u8>(a.to.at(x, top + y), length(slope_x(sample) * a.gain_x, slope_y(sample) * a.gain_y, a.scale));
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
      for (long x = 0; x < p.size; x++) out[x] = least(bit_cast<int>(size(x) * a.scale + rounder) - bit_cast<int>(rounder), 255);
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
NEAR_KERNEL(sobel, sobel_xy, SobelXY, u8, 1, 1)
NEAR_KERNEL(sobel, sobel_x, SobelX, u8, 1, 1)
NEAR_KERNEL(sobel, sobel_y, SobelY, u8, 1, 1)
