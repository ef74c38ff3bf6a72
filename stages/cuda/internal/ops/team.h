// Work that the threads of a block share. On the GPU a team is a block of 16 by 16 threads, and on
// the CPU it is the one caller, so that the same loops serve both.
#pragma once

#include "ops.h"

// The rows that a CPU's call does. A GPU's thread finds its own.
struct Band {
  int first, end;
};

// What a fold gives a member: the result of the members before it, and that of all.
struct Folded {
  u64 before, all;
};

#ifdef __CUDA_ARCH__

// A kernel that calls body(a, band) on either side.
#define TEAM_KERNEL(name, Args, ...) \
  GPU_KERNEL(name, Args) { __VA_ARGS__(a, Band{}); }
#define TEAM_SHARED SHARED

constexpr int team_side = 16, team_size = team_side * team_side;

INLINE int member() { return thread_y() * team_side + thread_x(); }
INLINE void meet() { __nvvm_bar_sync(0); }
INLINE void publish() { __nvvm_membar_gl(); }
INLINE u32 add_atomically(u32 *to, u32 v) { return __nvvm_atom_add_gen_i((int *)to, v); }
INLINE void raise_atomically(u64 *to, u64 v) { __nvvm_atom_max_gen_ull(to, v); }

INLINE u32 from_lane_below(u32 v, int by) { return __nvvm_shfl_sync_up_i32(~0u, v, by, 0); }
INLINE u64 from_lane_below(u64 v, int by) { return u64(from_lane_below(u32(v >> 32), by)) << 32 | from_lane_below(u32(v), by); }

// Joins a lane's value with those of the lanes below it.
template <class T, class Join>
INLINE T warp_fold(T v, Join join) {
  UNROLL
  for (int by = 1; by < 32; by *= 2) {
    T other = from_lane_below(v, by);
    if (member() % 32 >= by) v = join(v, other);
  }
  return v;
}

// Every member calls it. Joining with 0 must change nothing.
template <class T, class Join>
INLINE Folded fold(T v, Join join) {
  SHARED T warps[team_size / 32];
  int lane = member() % 32, warp = member() / 32;
  v = warp_fold(v, join);
  T before = from_lane_below(v, 1), all = 0;
  if (lane == 0) before = 0;
  meet();  // an earlier fold may still be reading
  if (lane == 31) warps[warp] = v;
  meet();
  UNROLL
  for (int i = 0; i < team_size / 32; i++) {
    if (i == warp) before = join(before, all);
    all = join(all, warps[i]);
  }
  return {before, all};
}

#else

#define TEAM_KERNEL(name, Args, ...) \
  CPU_KERNEL(name, Args) { __VA_ARGS__(a, Band{first, end}); }
#define TEAM_SHARED

constexpr int team_size = 1;

INLINE int member() { return 0; }
INLINE void meet() {}
INLINE void publish() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
INLINE u32 add_atomically(u32 *to, u32 v) { return __atomic_fetch_add(to, v, __ATOMIC_RELAXED); }

INLINE void raise_atomically(u64 *to, u64 v) {
  u64 seen = __atomic_load_n(to, __ATOMIC_RELAXED);
  while (seen < v && !__atomic_compare_exchange_n(to, &seen, v, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

template <class T, class Join>
INLINE Folded fold(T v, Join) {
  return {0, v};
}

#endif

// A lambda that is not inlined would miss the vectors of the kernel around it.
#define LAMBDA __attribute__((always_inline))

template <class T>
INLINE Folded team_sum(T v) {
  return fold(v, [](T a, T b) LAMBDA { return a + b; });
}

template <class T>
INLINE T team_most(T v) {
  return fold(v, [](T a, T b) LAMBDA { return a > b ? a : b; }).all;
}
