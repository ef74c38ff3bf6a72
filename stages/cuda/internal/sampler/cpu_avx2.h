// The vector layer for AVX2. cpu_neon.h has the same names.
//
// A vector is made of blocks of 16 bytes, or four lanes. Bytes move only within a block.
#pragma once

#include "machine.h"

constexpr int lanes = 8;

typedef float Floats __attribute__((vector_size(32)));
typedef int Ints __attribute__((vector_size(32)));
typedef unsigned char Byte;

INLINE Ints lane_numbers() { return Ints{0, 1, 2, 3, 4, 5, 6, 7}; }
INLINE Floats all(float v) { return _mm256_set1_ps(v); }
INLINE Floats to_floats(Ints v) { return _mm256_cvtepi32_ps(__m256i(v)); }
INLINE Ints truncated(Floats v) { return Ints(_mm256_cvttps_epi32(v)); }
INLINE Ints least(Ints a, int b) { return Ints(_mm256_min_epi32(__m256i(a), _mm256_set1_epi32(b))); }
INLINE Floats root(Floats v) { return _mm256_sqrt_ps(v); }

// A NaN gives low.
INLINE Floats clamp(Floats v, float low, float high) { return _mm256_min_ps(_mm256_max_ps(v, all(low)), all(high)); }
INLINE Floats held(Floats v, float low, float high) { return clamp(v, low, high); }

INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

// Multiplies the 16-bit halves of two lanes, low by low and high by high, and adds them.
INLINE Ints dot_halves(Ints a, Ints b) { return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b))); }

// Each block becomes a0 + a1, a2 + a3, b0 + b1, b2 + b3.
INLINE Floats add_neighbours(Floats a, Floats b) { return _mm256_hadd_ps(a, b); }

// Each block becomes the bytes a0 to a3, b0 to b3, c0 to c3 and d0 to d3, held from 0 to 255.
INLINE Ints to_bytes(Ints a, Ints b, Ints c, Ints d) {
  return Ints(_mm256_packus_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)), _mm256_packs_epi32(__m256i(c), __m256i(d))));
}

INLINE Ints every_block(int a, int b, int c, int d) { return Ints{a, b, c, d, a, b, c, d}; }

// Each byte of order names a byte of its block. From 128 it gives zero, and from 16 anything.
INLINE Ints shuffle(Ints v, Ints order) { return Ints(_mm256_shuffle_epi8(__m256i(v), __m256i(order))); }

// Each block becomes a0, a1, b2, b3.
INLINE Ints join_halves(Ints a, Ints b) { return Ints(_mm256_blend_epi32(__m256i(a), __m256i(b), 0xcc)); }

// Loads the first block from one place and the second from another.
INLINE Ints load_blocks(const Byte *first, const Byte *second) {
  __m256i low = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)first));
  return Ints(_mm256_inserti128_si256(low, _mm_loadu_si128((const __m128i *)second), 1));
}

// Loads the same 16 bytes into every block.
INLINE Ints load_block(const Byte *from) { return Ints(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from))); }

// The gather instruction is left alone: AMD's is slow, and so is Intel's since the
// microcode against Downfall.
INLINE __m256i spread32(const Byte *from) { return _mm256_set1_epi32(load32(u64(from))); }

INLINE __m256i spread64(const Byte *from) {
  long long v;
  __builtin_memcpy(&v, from, sizeof v);
  return _mm256_set1_epi64x(v);
}

// Lane i gets the 4 bytes at base + at[i].
INLINE Ints gather32(const Byte *base, const u32 *at) {
  __m256i a = _mm256_blend_epi32(spread32(base + at[0]), spread32(base + at[1]), 0x02);
  __m256i b = _mm256_blend_epi32(spread32(base + at[2]), spread32(base + at[3]), 0x08);
  __m256i c = _mm256_blend_epi32(spread32(base + at[4]), spread32(base + at[5]), 0x20);
  __m256i d = _mm256_blend_epi32(spread32(base + at[6]), spread32(base + at[7]), 0x80);
  return Ints(_mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x0c), _mm256_blend_epi32(c, d, 0xc0), 0xf0));
}

// Block i gets the 8 bytes at base + at[4i], then the 8 at base + at[4i + 1].
INLINE Ints gather64(const Byte *base, const u32 *at) {
  __m256i a = _mm256_blend_epi32(spread64(base + at[0]), spread64(base + at[1]), 0x0c);
  __m256i b = _mm256_blend_epi32(spread64(base + at[4]), spread64(base + at[5]), 0xc0);
  return Ints(_mm256_blend_epi32(a, b, 0xf0));
}

// Stores the first N bytes of each block, back to back.
template <int N>
INLINE void store_blocks(Byte *to, Ints v) {
  __m256i w = __m256i(v);
  if (N % 4 == 0 && N < 16) {
    w = _mm256_permutevar8x32_epi32(w, __m256i(lane_numbers() + ((lane_numbers() >= N / 4) & (4 - N / 4))));
  }
  __m128i low = _mm256_castsi256_si128(w), high = _mm256_extracti128_si256(w, 1);
  if (N == 16) {
    _mm256_storeu_si256((__m256i *)to, w);
  } else if (N == 12) {
    _mm_storeu_si128((__m128i *)to, low);
    _mm_storel_epi64((__m128i *)(to + 16), high);
  } else if (N == 8) {
    _mm_storeu_si128((__m128i *)to, low);
  } else if (N == 4) {
    _mm_storel_epi64((__m128i *)to, low);
  } else {
    store(u64(to), _mm_cvtsi128_si32(_mm_unpacklo_epi16(low, high)));
  }
}
