// The vector layer for NEON, where a vector is one block. cpu_avx2.h says what each name does.
#pragma once

#include "machine.h"

constexpr int lanes = 4;

typedef Color Floats;  // so machine.h already has its clamp and root
typedef int Ints __attribute__((vector_size(16)));
typedef unsigned char Byte;

INLINE Ints lane_numbers() { return Ints{0, 1, 2, 3}; }
INLINE Floats all(float v) { return Floats{v, v, v, v}; }
INLINE Floats to_floats(Ints v) { return Floats(vcvtq_f32_s32(int32x4_t(v))); }
INLINE Ints truncated(Floats v) { return Ints(vcvtq_s32_f32(float32x4_t(v))); }
INLINE Ints least(Ints a, int b) { return Ints(vminq_s32(int32x4_t(a), vdupq_n_s32(b))); }

INLINE Floats held(Floats v, float low, float high) {
  return Floats(vminq_f32(vmaxq_f32(float32x4_t(v), vdupq_n_f32(low)), vdupq_n_f32(high)));
}

INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
  return Floats(vfmaq_f32(float32x4_t(c), float32x4_t(a), float32x4_t(b)));
}

INLINE Ints dot_halves(Ints a, Ints b) {
  int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

INLINE Floats add_neighbours(Floats a, Floats b) { return Floats(vpaddq_f32(float32x4_t(a), float32x4_t(b))); }

INLINE Ints to_bytes(Ints a, Ints b, Ints c, Ints d) {
  int16x8_t low = vqmovn_high_s32(vqmovn_s32(int32x4_t(a)), int32x4_t(b));
  int16x8_t high = vqmovn_high_s32(vqmovn_s32(int32x4_t(c)), int32x4_t(d));
  return Ints(vqmovun_high_s16(vqmovun_s16(low), high));
}

INLINE Ints every_block(int a, int b, int c, int d) { return Ints{a, b, c, d}; }
INLINE Ints shuffle(Ints v, Ints order) { return Ints(vqtbl1q_u8(uint8x16_t(v), uint8x16_t(order))); }
INLINE Ints join_halves(Ints a, Ints b) { return Ints(vcopyq_laneq_u64(uint64x2_t(a), 1, uint64x2_t(b), 1)); }
INLINE Ints load_block(const Byte *from) { return Ints(vld1q_u8(from)); }
INLINE Ints load_blocks(const Byte *first, const Byte *) { return load_block(first); }

INLINE Ints gather32(const Byte *base, const u32 *at) {
  u64 from = u64(base);
  return Ints{int(load32(from + at[0])), int(load32(from + at[1])), int(load32(from + at[2])), int(load32(from + at[3]))};
}

INLINE Ints gather64(const Byte *base, const u32 *at) { return Ints(vcombine_u8(vld1_u8(base + at[0]), vld1_u8(base + at[1]))); }

template <int N>
INLINE void store_blocks(Byte *to, Ints v) {
  if (N == 16) store(u64(to), v);
  if (N & 8) store(u64(to), uint64x2_t(v)[0]);
  if constexpr ((N & 4) != 0) store(u64(to) + (N & 8), v[N / 4 - 1]);
  if (N == 2) store(u64(to), uint16x8_t(v)[0]);
}
