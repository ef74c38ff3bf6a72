// What the filters share, whose output at a pixel comes from a window round it.
#pragma once

#include "ops.h"

// Without it a lambda could stay out of line, where it would miss the AVX2 of its caller.
#define IN_PLACE __attribute__((always_inline))

typedef unsigned char u8;
typedef unsigned short u16;

// These are as in filter.go. A row of any filter's launch is one band of the plane's rows.
constexpr int band = 8, max_radius = 63, max_median_radius = 15;

struct FilterArgs {
  Rows from, to;
  int across, down;  // the GPU's threads, and bands
  int radius;
  int step;    // bytes in a pixel
  int mirror;  // the border is OpenCV's BORDER_REFLECT_101, or else BORDER_REPLICATE
  int span;    // bytes of a row that a block writes
  int ahead;   // 256ths of a row that a near kernel asks for early, for each multiprocessor
  // A weighted sum becomes (sum + bias) * multiplier >> shift. Up to a radius of 2, the top
  // byte of sum * fold is as exact, once it is rounded.
  u32 bias, multiplier, shift, fold;
  u32 flip;  // all ones to find the greatest, as the least of the complements
  float gain_x, gain_y, scale;
  u32 taps[max_radius + 1];  // by distance from the centre: a weight, or the reach of a shape's column
};

// Returns the one of n rows or columns that stands for i.
INLINE int inside(int i, int n, bool mirror) {
  if (!mirror || n == 1) return hold(i, 0, n - 1);
  KEEP_LOOP
  while (u32(i) >= u32(n)) i = i < 0 ? -i : 2 * n - 2 - i;
  return i;
}

// The same for a byte of a row.
INLINE int byte_inside(const FilterArgs &a, int x) {
  if (u32(x) < u32(a.from.bytes)) return x;
  int pixel = (x + 256 * a.step) / a.step - 256;
  return x + (inside(pixel, a.from.bytes / a.step, a.mirror) - pixel) * a.step;
}

// These hold a weighted sum of samples along one axis, and along both.
template <class T> struct Sums { typedef u16 One; typedef u32 Both; };
template <> struct Sums<u16> { typedef u32 One; typedef u64 Both; };

template <class Sum>
INLINE u32 normalized(const FilterArgs &a, Sum sum) { return u64(Sum(sum + a.bias)) * a.multiplier >> a.shift; }

#ifdef __CUDA_ARCH__
#include "filter_near.h"
#include "filter_tile.h"
#else
#include "filter_cpu.h"
#endif

// A filter is a class template of the sample's type. Its kernel for any radius and any rows
// is tiles on the GPU and rows on the CPU. The near kernels are the GPU's for a radius of 1
// or 2, and are named for the bits of a sample, the channels and the radius. The lightest are held to
// 64 registers, with which a large GPU starts a whole 4K frame at once.
#ifdef __CUDA_ARCH__
#define ANY_KERNEL(name, Filter, T) GPU_KERNEL(name##_##T, FilterArgs) { Filter<T>::tiles(a); }
#define NEAR_KERNEL(any, name, Filter, T, channels, radius) \
  extern "C" __attribute__((global, launch_bounds(128, channels * radius == 1 ? 8 : 0))) void \
  name##_##T##x##channels##_r##radius(const FilterArgs a) { near<Filter<T>, T, channels, radius>(a); }
#else
#define ANY_KERNEL(name, Filter, T) \
  CPU_KERNEL(name##_##T, FilterArgs) { Filter<T>::rows(a, first * band, least(end * band, a.to.height)); }
#define NEAR_KERNEL(any, name, Filter, T, channels, radius) \
  CPU_KERNEL(name##_##T##x##channels##_r##radius, FilterArgs) { any##_##T##_entry.run(&a, first, end); }
#endif

#define NEAR_KERNELS(name, Filter, T, channels) \
  NEAR_KERNEL(name, name, Filter, T, channels, 1) NEAR_KERNEL(name, name, Filter, T, channels, 2)
#define FILTER_KERNELS(name, Filter)                                  \
  ANY_KERNEL(name, Filter, u8) ANY_KERNEL(name, Filter, u16)          \
  NEAR_KERNELS(name, Filter, u8, 1) NEAR_KERNELS(name, Filter, u8, 2) \
  NEAR_KERNELS(name, Filter, u8, 3) NEAR_KERNELS(name, Filter, u8, 4) NEAR_KERNELS(name, Filter, u16, 1)
