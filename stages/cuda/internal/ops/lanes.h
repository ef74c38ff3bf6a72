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

// Small integers are evenly spaced float16, so their excess is an integer too. The GPU's own
// minimum of a word's parts is a dozen instructions.
INLINE Lanes<u8> lower(Lanes<u8> a, Lanes<u8> b) { return {a.bits - excess(a.bits, b.bits)}; }
INLINE Lanes<u8> higher(Lanes<u8> a, Lanes<u8> b) { return {b.bits + excess(a.bits, b.bits)}; }
INLINE Lanes<u16> lower(Lanes<u16> a, Lanes<u16> b) { return {a.bits < b.bits ? a.bits : b.bits}; }
INLINE Lanes<u16> higher(Lanes<u16> a, Lanes<u16> b) { return {a.bits < b.bits ? b.bits : a.bits}; }

INLINE TwoWords fetch_two(u64 at) { return __builtin_bit_cast(TwoWords, __nvvm_ldg_ull((const u64 *)at)); }
