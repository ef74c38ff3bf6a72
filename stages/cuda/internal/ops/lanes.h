// The GPU's arithmetic on the samples in a word. A word of a row is split into its even and
// its odd samples, so that each has as many bits again to grow into: two 8-bit samples to a
// register, or one of 16 bits.
#pragma once

#include "gpu_machine.h"

typedef u32 TwoWords __attribute__((vector_size(8)));

template <class T>
struct Lanes {
  u32 bits;

  INLINE static Lanes of(u32 word, int odd) {
    return {sizeof(T) == 1 ? pick(word, 0, odd ? 0x4341 : 0x4240) : pick(word, 0, odd ? 0x4432 : 0x4410)};
  }

  // The spare bits may hold anything.
  INLINE static u32 word(Lanes even, Lanes odd) { return pick(even.bits, odd.bits, sizeof(T) == 1 ? 0x6240 : 0x5410); }
};

// Returns a - b for two float16 at once, held between 0 and 1.
INLINE u32 excess(u32 a, u32 b) {
  u32 v;
  asm("sub.sat.f16x2 %0, %1, %2;" : "=r"(v) : "r"(a), "r"(b));
  return v;
}

INLINE u32 add_halves(u32 a, u32 b) {
  u32 v;
  asm("add.f16x2 %0, %1, %2;" : "=r"(v) : "r"(a), "r"(b));
  return v;
}

INLINE u32 subtract_halves(u32 a, u32 b) {
  u32 v;
  asm("sub.f16x2 %0, %1, %2;" : "=r"(v) : "r"(a), "r"(b));
  return v;
}

INLINE u32 multiply_halves(u32 a, u32 b) {
  u32 v;
  asm("mul.f16x2 %0, %1, %2;" : "=r"(v) : "r"(a), "r"(b));
  return v;
}

INLINE float half_at(u32 two, int n) {
  float low, high;
  asm("{ .reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b; }" : "=f"(low), "=f"(high) : "r"(two));
  return n ? high : low;
}

// Small integers are evenly spaced float16, so their excess is an integer too. The GPU's own
// minimum of a word's parts is a dozen instructions.
INLINE Lanes<u8> lower(Lanes<u8> a, Lanes<u8> b) { return {a.bits - excess(a.bits, b.bits)}; }
INLINE Lanes<u8> higher(Lanes<u8> a, Lanes<u8> b) { return {b.bits + excess(a.bits, b.bits)}; }
INLINE Lanes<u16> lower(Lanes<u16> a, Lanes<u16> b) { return {a.bits < b.bits ? a.bits : b.bits}; }
INLINE Lanes<u16> higher(Lanes<u16> a, Lanes<u16> b) { return {a.bits < b.bits ? b.bits : a.bits}; }

// These loads stay where they are written, so that the source decides how many are in flight.
INLINE TwoWords fetch_two_here(u64 at) {
  u32 a, b;
  asm volatile("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "l"(at));
  return TwoWords{a, b};
}

// These give anything if skipped, and need no branch.
template <int offset>
INLINE u32 fetch_unless(bool skip, u64 at) {
  u32 v;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1+%3]; }" : "=r"(v) : "l"(at), "r"(u32(skip)), "n"(offset));
  return v;
}

template <int offset>
INLINE TwoWords fetch_two_unless(bool skip, u64 at) {
  u32 a, b;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %3, 0; @p ld.global.nc.v2.u32 {%0, %1}, [%2+%4]; }" : "=r"(a), "=r"(b) : "l"(at), "r"(u32(skip)), "n"(offset));
  return TwoWords{a, b};
}
