// The instructions behind the GPU's tuned code.
#pragma once

#include "machine.h"

typedef unsigned char u8;
typedef unsigned short u16;
typedef u32 Words __attribute__((vector_size(16)));

// A Level is a sample from 0 to 255 in 8.16 fixed point, whose bits are read as a float.
// Floats that small are evenly spaced, and a GPU multiplies them at full speed. So a byte
// goes in and out of float arithmetic by being moved, which costs less than a conversion.
typedef float Level;

INLINE float as_float(u32 bits) { return __builtin_bit_cast(float, bits); }
INLINE u32 as_bits(float v) { return __builtin_bit_cast(u32, v); }

// Each hex digit of the choice picks a byte: 0 to 3 of a, or 4 to 7 of b.
INLINE u32 pick(u32 a, u32 b, u32 choice) {
  u32 v;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(v) : "r"(a), "r"(b), "r"(choice));
  return v;
}

INLINE u32 byte_of(u32 word, int i) { return pick(word, 0, 0x4440 + i); }
INLINE Level level_of(u32 word, int i) { return as_float(pick(word, 0, 0x4044 + (i << 8))); }

constexpr Level half_level = 0x1p-134f, top_level = 255 * 0x1p-133f;

// These put the whole parts of Levels side by side. A pair's upper half is undefined.
INLINE u32 pair(Level a, Level b) { return pick(as_bits(a), as_bits(b), 0x62); }
INLINE u32 word(Level a, Level b, Level c, Level d) { return pick(pair(a, b), pair(c, d), 0x5410); }

INLINE float mad(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

// Takes a number from 0 to 1.
INLINE Level rounded(float shade) { return mad(shade, top_level, half_level); }

// Holds a * b + c between 0 and 1 at no cost. A NaN gives 0.
INLINE float mad_unit(float a, float b, float c) {
  float v;
  asm("fma.rn.sat.f32 %0, %1, %2, %3;" : "=f"(v) : "f"(a), "f"(b), "f"(c));
  return v;
}

INLINE float multiply_down(float a, float b) {
  float v;
  asm("mul.rm.f32 %0, %1, %2;" : "=f"(v) : "f"(a), "f"(b));
  return v;
}

// These two are within two units in the last place.
INLINE float reciprocal(float v) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
}

INLINE float reciprocal_root(float v) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
}

INLINE float raised_roughly(float v, float power) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(v));
  v *= power;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
}

// The address is a multiple of 4.
INLINE void store_words(u64 at, Words words) {
  if (at % sizeof words == 0) return store(at, words);
  UNROLL
  for (int i = 0; i < 4; i++) store(at + i * 4, u32(words[i]));
}

// The compiler cannot fold an offset into the address of machine.h's loads, as it can here.
template <class T>
INLINE u32 fetch(u64 at, int offset = 0) {
  auto p = (const T *)((const char *)at + offset);
  if constexpr (sizeof(T) == 1) return __nvvm_ldg_uc(p);
  if constexpr (sizeof(T) == 2) return __nvvm_ldg_us(p);
  if constexpr (sizeof(T) == 4) return __nvvm_ldg_ui(p);
}

INLINE void prefetch(u64 at) { asm volatile("prefetch.global.L2 [%0];" : : "l"(at)); }
