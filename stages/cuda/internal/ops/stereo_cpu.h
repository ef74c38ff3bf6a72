// The passes over the volumes on the CPU, as loops over a pixel's slots that become vectors.
#pragma once

#include "stereo.h"

template <class T>
INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}

// Each byte of the signatures gets a row of its own, backwards, so that a vector counts the bits of 32 disparities.
template <int Slots>
INLINE void costs(const StereoArgs &a, Band band) {
  typedef u32 Bytes __attribute__((vector_size(32)));
  constexpr int run = 512;
  u8 right[4][run + Slots];
  for (int y = band.first; y < band.end; y++)
    for (int start = 0; start < a.width; start += run) {
      int end = least(start + run, a.width);
      for (int i = 0; i < end - start + Slots; i++) {
        u32 signature = load32(a.right.at(4 * most(end - 1 - i, 0), y));
        for (int k = 0; k < 4; k++) right[k][i] = signature >> 8 * k;
      }
      for (int x = start; x < end; x++) {
        u32 left = load32(a.left.at(4 * x, y));
        u8 *out = (u8 *)a.costs.at(x * Slots, y);
        UNROLL
        for (int d = 0; d < Slots; d += sizeof(Bytes)) {
          Bytes nibbles[2] = {};
          UNROLL
          for (int k = 0; k < 4; k++) {
            Bytes v;
            __builtin_memcpy(&v, &right[k][end - 1 - x + d], sizeof v);
            v ^= (left >> 8 * k & 255) * 0x01010101u;
            v -= v >> 1 & 0x55555555;
            nibbles[k / 2] += (v & 0x33333333) + (v >> 2 & 0x33333333);
          }
          Bytes sum = (nibbles[0] & 0x0f0f0f0f) + (nibbles[0] >> 4 & 0x0f0f0f0f) + (nibbles[1] & 0x0f0f0f0f) + (nibbles[1] >> 4 & 0x0f0f0f0f);
          __builtin_memcpy(out + d, &sum, sizeof sum);
        }
        for (int d = x + 1, count = a.count; d < count; d++) out[d] = lesser<u8>(out[d], unseen_cost);
        if (a.count < Slots) __builtin_memset(out + a.count, worst_cost, Slots - a.count);
      }
    }
}

// Walks several lines in step, so that none waits for its own last stores.
template <int Slots, int Lines, bool Adds>
INLINE void walk(u64 from, u64 to, long stride, int steps, long apart, int lines) {
  constexpr int margin = 32;
  alignas(32) u8 state[2][Lines][Slots + margin + margin];
  u8 lowest[Lines] = {};
  __builtin_memset(state, 255 - step_penalty, sizeof state);
  for (int line = 0; line < lines; line++) __builtin_memset(state[0][line] + margin, 0, Slots);
  for (int i = 0; i < steps; i++, from += stride, to += stride)
    for (int line = 0; line < lines; line++) {
      const u8 *last = state[i & 1][line] + margin, *cost = (const u8 *)(from + line * apart);
      u8 *next = state[~i & 1][line] + margin, *sum = (u8 *)(to + line * apart), before = lowest[line], own = 255;
      for (int d = 0; d < Slots; d += 64) __builtin_prefetch(cost + 2 * stride + d), __builtin_prefetch(sum + 2 * stride + d, 1);
#pragma GCC ivdep
      for (int d = 0; d < Slots; d++) {
        u8 beside = lesser(last[d - 1], last[d + 1]) + step_penalty;
        u8 v = cost[d] + lesser<u8>(lesser(last[d], beside) - before, jump_penalty);
        next[d] = v, sum[d] = Adds ? sum[d] + v : v, own = lesser(own, v);
      }
      lowest[line] = own;
    }
}

template <int Slots, int Lines>
INLINE void walk_both_ways(u64 from, u64 to, long stride, int steps, long apart, int first, int end) {
  for (long line = first, far = (steps - 1) * stride; line < end; line += Lines) {
    int lines = least(Lines, end - line);
    walk<Slots, Lines, false>(from + line * apart, to + line * apart, stride, steps, apart, lines);
    walk<Slots, Lines, true>(from + line * apart + far, to + line * apart + far, -stride, steps, apart, lines);
  }
}

// The work's rows are the picture's rows, and then its columns.
template <int Slots>
INLINE void paths(const StereoArgs &a, Band band) {
  walk_both_ways<Slots, 3>(a.costs.address, a.level.address, Slots, a.width, a.costs.pitch, band.first, least(band.end, a.height));
  walk_both_ways<Slots, 32>(a.costs.address, a.upright.address, a.costs.pitch, a.height, Slots, most(band.first - a.height, 0), band.end - a.height);
}

template <int Slots>
INLINE void choose(const StereoArgs &a, Band band) {
  u16 slot[Slots];
  for (int d = 0; d < Slots; d++) slot[d] = d;
  for (int y = band.first; y < band.end; y++)
    for (int x = 0; x < a.width; x++) {
      const u8 *level = (const u8 *)a.level.at(x * Slots, y), *upright = (const u8 *)a.upright.at(x * Slots, y);
      Rival *rival = (Rival *)a.rivals.at(0, y) + a.width - 1 - x;
      for (int d = 0; d < Slots; d += 64) __builtin_prefetch(level + 2048 + d), __builtin_prefetch(upright + 2048 + d);
      u16 score[Slots], best = 0xffff, second = 0xffff;
#pragma GCC ivdep
      for (int d = 0; d < Slots; d++) {
        u8 sum = level[d] + lesser<u8>(upright[d], ~level[d]);
        score[d] = sum << 8 | slot[d];
        best = lesser(best, score[d]), rival[d] = lesser(rival[d], score[d]);
      }
      u16 below = (best & 255) - 1;
      for (int d = 0; d < Slots; d++) second = lesser<u16>(second, score[d] | -u16(u16(slot[d] - below) <= 2));
      store(a.winners.at(4 * x, y), winner_of(best, second, a.count));
    }
}
