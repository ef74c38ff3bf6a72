// The passes over the volumes on a GPU, where a warp holds a pixel's slots.
#pragma once

#include "stereo.h"

// A lane's part of a pixel.
template <int Slots>
struct Share {
  static constexpr int count = Slots / 32, words = (count + 3) / 4;
  u32 word[words];

  INLINE void read(u64 at) {
    if constexpr (count == 2) word[0] = *(const __attribute__((address_space(1))) u16 *)at;
    if constexpr (count == 4) word[0] = *(const __attribute__((address_space(1))) u32 *)at;
    if constexpr (count == 8) {
      u64 both = *(const __attribute__((address_space(1))) u64 *)at;
      word[0] = both, word[1] = both >> 32;
    }
  }

  INLINE void write(u64 at) const {
    if constexpr (count == 2) store(at, u16(word[0]));
    if constexpr (count == 4) store(at, word[0]);
    if constexpr (count == 8) store(at, u64(word[1]) << 32 | word[0]);
  }

  INLINE int get(int i) const { return __nvvm_prmt(word[i / 4], 0, 0x4440 + i % 4); }
  INLINE void add(int i, u32 v) { word[i / 4] += v << i % 4 * 8; }
};

INLINE int warp_least(int v) {
  UNROLL
  for (int by = 16; by > 0; by /= 2) v = least(v, __nvvm_shfl_sync_bfly_i32(~0u, v, by, 31));
  return v;
}

// A warp does four pixels, which share most of their partners.
template <int Slots>
INLINE void costs(const StereoArgs &a, Band) {
  constexpr int count = Slots / 32, pixels = 4;
  int x = (block_x() * threads_y() + thread_y()) * pixels, y = block_y(), first = thread_x() * count;
  if (x >= a.width) return;
  u32 right[pixels + count - 1];
  UNROLL
  for (int i = 0; i < pixels + count - 1; i++) right[i] = load32(a.right.at(4 * hold(x + pixels - 1 - first - i, 0, a.width - 1), y));
  UNROLL
  for (int p = 0; p < pixels; p++) {
    if (x + p >= a.width) continue;
    u32 left = load32(a.left.at(4 * (x + p), y));
    Share<Slots> out = {};
    UNROLL
    for (int i = 0; i < count; i++) {
      int cost = __builtin_popcount(left ^ right[pixels - 1 - p + i]);
      out.add(i, first + i >= a.count ? worst_cost : first + i > x + p ? least(cost, unseen_cost) : cost);
    }
    out.write(a.costs.at((x + p) * Slots + first, y));
  }
}

template <int Slots>
struct Path {
  static constexpr int count = Slots / 32, ahead = 8;
  u64 from, to;
  long long stride;
  int last[count], lowest;

  INLINE void step(Share<Slots> cost, Share<Slots> sum) {
    constexpr int never = 255;
    int below = __nvvm_shfl_sync_up_i32(~0u, last[count - 1], 1, 0), above = __nvvm_shfl_sync_down_i32(~0u, last[0], 1, 31);
    if (thread_x() == 0) below = never;
    if (thread_x() == 31) above = never;
    int own = never;
    UNROLL
    for (int i = 0; i < count; i++) {
      int beside = least(below, i + 1 < count ? last[i + 1] : above);
      below = last[i];
      last[i] = cost.get(i) + least(least(below, beside + step_penalty) - lowest, jump_penalty);
      own = least(own, last[i]);
      sum.add(i, last[i]);
    }
    lowest = warp_least(own);
    sum.write(to);
    from += stride, to += stride;
  }

  // Each step needs the one before, so the loads of several are started first.
  template <bool Adds>
  INLINE void walk(int steps) {
    KEEP_LOOP
    for (; steps >= ahead; steps -= ahead) {
      Share<Slots> cost[ahead], sum[ahead] = {};
      UNROLL
      for (int i = 0; i < ahead; i++) {
        cost[i].read(from + i * stride);
        if (Adds) sum[i].read(to + i * stride);
      }
      UNROLL
      for (int i = 0; i < ahead; i++) step(cost[i], sum[i]);
    }
    KEEP_LOOP
    for (; steps > 0; steps--) {
      Share<Slots> cost, sum = {};
      cost.read(from);
      if (Adds) sum.read(to);
      step(cost, sum);
    }
  }
};

// A block does a row or a column, with a warp from each end. Past the middle, each adds to what the other wrote.
template <int Slots>
INLINE void paths(const StereoArgs &a, Band) {
  int line = block_x(), back = thread_y();
  bool level = line < a.height;
  int length = level ? a.width : a.height, start = back ? length - 1 : 0;
  int x = (level ? start : line - a.height) * Slots + thread_x() * (Slots / 32), y = level ? line : start;
  Path<Slots> path = {a.costs.at(x, y), level ? a.level.at(x, y) : a.upright.at(x, y), (level ? Slots : a.costs.pitch) * (back ? -1 : 1)};
  int half = (length + back) / 2;
  path.template walk<false>(half);
  meet();
  path.template walk<true>(length - half);
}

// A warp does a run of pixels. A right pixel's best score moves up a slot with each of them.
template <int Slots>
INLINE void choose(const StereoArgs &a, Band) {
  constexpr int count = Slots / 32, run = 32, none = 0xffff;
  int start = (block_x() * threads_y() + thread_y()) * run, end = least(start + run, a.width), y = block_y(), first = thread_x() * count;
  if (start >= end) return;
  auto offer = [&](int x, int slot, int score) LAMBDA {
    asm volatile("red.global.min.u32 [%0], %1;" : : "l"(a.rivals.at(4 * (a.width - 1 - x + slot), y)), "r"(score));
  };
  int rival[count];
  UNROLL
  for (int i = 0; i < count; i++) rival[i] = none;
  u32 winner = no_winner;
  Share<Slots> level, upright;
  level.read(a.level.at(start * Slots + first, y)), upright.read(a.upright.at(start * Slots + first, y));
  KEEP_LOOP
  for (int x = start; x < end; x++) {
    int score[count], best = none, second = none, below = __nvvm_shfl_sync_up_i32(~0u, rival[count - 1], 1, 0);
    if (thread_x() == 0) below = none;
    UNROLL
    for (int i = count - 1; i >= 0; i--) {
      score[i] = least(level.get(i) + upright.get(i), 255) << 8 | (first + i);
      best = least(best, score[i]), rival[i] = least(i ? rival[i - 1] : below, score[i]);
    }
    int next = least(x + 1, end - 1) * Slots + first;
    level.read(a.level.at(next, y)), upright.read(a.upright.at(next, y));
    if (thread_x() == 31) offer(x, Slots - 1, rival[count - 1]);
    best = warp_least(best);
    UNROLL
    for (int i = 0; i < count; i++) second = least(second, u32(first + i + 1 - (best & 255)) > 2 ? score[i] : none);
    second = warp_least(second);
    if (thread_x() == x - start) winner = winner_of(best, second, a.count);
  }
  if (start + thread_x() < end) store(a.winners.at(4 * (start + thread_x()), y), winner);
  UNROLL
  for (int i = 0; i < count; i++) offer(end - 1, first + i, rival[i]);
}
