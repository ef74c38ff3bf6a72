// The sampler in vectors, for CPUs with AVX2 or NEON. It keeps nothing between calls,
// and takes up to about 120 KB of the C stack.
#include "cpu.h"

#if defined(__x86_64__) || defined(__aarch64__)

// cgo refuses -mfma, and the program must start on any x86-64, so only this part is built
// for AVX2. Everything in it is inlined or local, so no other file can link to it.
#ifdef __aarch64__
#include <arm_neon.h>

#include "cpu_neon.h"
#else
#include <immintrin.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#endif
#include "cpu_avx2.h"
#endif

#include "filter.h"

namespace {

#include "cpu_bayer.h"
#include "cpu_convolve.h"
#include "cpu_copy.h"
#include "cpu_resize.h"
#include "cpu_warp.h"

template <int CHANNELS>
bool run_channels(const Args &a, int first, int end) {
  int tall = a.target.layout == LAYOUT_NV12 || a.target.layout == LAYOUT_I420 ? 2 : 1;
  first *= tall, end = least(end * tall, a.target.height);
  if (a.source.layout == LAYOUT_BAYER) {
    bayer_rows(a, first, end);
    return true;
  }
  if (a.filter == FILTER_COPY) {
    copy_rows<CHANNELS>(a, first, end, tall);
    return true;
  }
  Groups groups(a.source, CHANNELS);
  if (a.source.wide || !groups.fit()) return false;
  if (a.map.warp.lens != LENS_NONE) {
    if (a.filter == FILTER_BILINEAR) warp_rows<CHANNELS>(a, groups, first, end, tall);
    return a.filter == FILTER_BILINEAR;
  }
  if (a.filter == FILTER_AREA || a.filter == FILTER_BICUBIC) return resize_rows<ConvolveStrip, CHANNELS>(a, groups, first, end);
  return resize_rows<ResizeStrip, CHANNELS>(a, groups, first, end);
}

// Reports whether the target needs only the first channel, as the grey of YUV does.
bool first_suffices(const Args &a) {
  const Target &t = a.target;
  bool gray = t.layout == LAYOUT_GRAY8 || t.layout == LAYOUT_GRAY16 || t.channels == 1;
  return a.source.channels == 1 || (gray && __builtin_fabsf(a.tint.column[1][0]) + __builtin_fabsf(a.tint.column[2][0]) < 1e-9f);
}

bool run(const void *args, int first, int end) {
  Args a;
  __builtin_memcpy(&a, args, sizeof a);
  if (first_suffices(a)) return run_channels<1>(a, first, end);
  return a.tint.keep_alpha ? run_channels<4>(a, first, end) : run_channels<3>(a, first, end);
}

}  // namespace

#ifdef __aarch64__
int sampler_has_vectors(void) { return 1; }
#else
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif
int sampler_has_vectors(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#endif

int sampler_run_tuned(const void *args, int first, int end) { return run(args, first, end); }

#else

int sampler_has_vectors(void) { return 0; }
int sampler_run_tuned(const void *, int, int) { return 0; }

#endif
