// What differs between the GPU and the CPU in the plain source. Both round every operation
// as IEEE 754 says and neither fuses a multiply with an add, so it gives the same bits on
// both. Tuned code is held to within one level of it.
#pragma once

typedef unsigned u32;
typedef unsigned long long u64;
typedef float Color __attribute__((vector_size(16)));

#ifdef __CUDA_ARCH__

#define INLINE __attribute__((device, always_inline)) inline
#define UNROLL _Pragma("unroll")
#define KEEP_LOOP _Pragma("nounroll")
#define ON_GPU true

INLINE u32 load8(u64 at) {
  u32 v;
  asm("ld.global.nc.u8 %0, [%1];" : "=r"(v) : "l"(at));
  return v;
}

INLINE u32 load32(u64 at) {
  u32 v;
  asm("ld.global.nc.u32 %0, [%1];" : "=r"(v) : "l"(at));
  return v;
}

template <class T>
INLINE void store(u64 at, T v) {
  *(__attribute__((address_space(1))) T *)at = v;
}

// A surface counts x in bytes, so this suits texels of any size, and never passes a row's end.
INLINE u32 load_surface8(u64 surface, int byte_x, int y) {
  unsigned short v;
  asm volatile("suld.b.2d.b8.trap {%0}, [%1, {%2, %3}];" : "=h"(v) : "l"(surface), "r"(byte_x), "r"(y));
  return v & 255;
}

INLINE u32 load_texel(u64 surface, int byte_x, int y) {
  u32 v;
  asm volatile("suld.b.2d.b32.trap {%0}, [%1, {%2, %3}];" : "=r"(v) : "l"(surface), "r"(byte_x), "r"(y));
  return v;
}

INLINE void store_texel(u64 surface, int byte_x, int y, u32 v) {
  asm volatile("sust.b.2d.b32.trap [%0, {%1, %2}], {%3};" : : "l"(surface), "r"(byte_x), "r"(y), "r"(v));
}

INLINE u32 half_bits(float v) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
}

INLINE float root(float v) { return __nvvm_sqrt_rn_f(v); }

// A NaN gives low.
INLINE float clamp(float v, float low, float high) { return __builtin_fminf(__builtin_fmaxf(v, low), high); }

INLINE Color clamp(Color c, float low, float high) {
  return Color{clamp(c[0], low, high), clamp(c[1], low, high), clamp(c[2], low, high), clamp(c[3], low, high)};
}

INLINE Color unpack(u32 v) { return Color{float(v & 255), float(v >> 8 & 255), float(v >> 16 & 255), float(v >> 24)}; }

#else

#ifdef __clang__
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif

#define INLINE __attribute__((always_inline)) inline
#define UNROLL _Pragma("GCC unroll 16")
#define KEEP_LOOP
#define ON_GPU false

INLINE u32 load8(u64 at) { return *(const unsigned char *)at; }

INLINE u32 load32(u64 at) {
  u32 v;
  __builtin_memcpy(&v, (const void *)at, sizeof v);
  return v;
}

template <class T>
INLINE void store(u64 at, T v) {
  __builtin_memcpy((void *)at, &v, sizeof v);
}

// The CPU has no surfaces. These are named only in code that is compiled away.
u32 load_surface8(u64 surface, int byte_x, int y);
u32 load_texel(u64 surface, int byte_x, int y);
void store_texel(u64 surface, int byte_x, int y, u32 v);

// Rounds to the nearest float16, and a tie to the even one.
INLINE u32 half_bits(float v) {
  u32 bits;
  __builtin_memcpy(&bits, &v, sizeof bits);
  u32 sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff;
  if (size >= 0x47800000) return sign | 0x7c00;  // 65536 and above
  if (size < 0x38800000) {
    // Below 2^-14 a float16 counts in steps of 2^-24, as does a float near 0.5.
    float shifted = __builtin_fabsf(v) + 0.5f;
    __builtin_memcpy(&bits, &shifted, sizeof bits);
    return sign | (bits - 0x3f000000);
  }
  return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
}

INLINE Color root(Color v) {
  return Color{__builtin_sqrtf(v[0]), __builtin_sqrtf(v[1]), __builtin_sqrtf(v[2]), __builtin_sqrtf(v[3])};
}

// A NaN gives low.
INLINE float clamp(float v, float low, float high) {
  v = v > low ? v : low;
  return v < high ? v : high;
}

INLINE Color clamp(Color c, float low, float high) {
  Color lows = {low, low, low, low}, highs = {high, high, high, high};
  c = c > lows ? c : lows;
  return c < highs ? c : highs;
}

// Masking in place and scaling by a power of two keeps all four channels in one register.
INLINE Color unpack(u32 v) {
  typedef int Lanes __attribute__((vector_size(16)));
  Lanes i = Lanes{int(v), int(v), int(v), int(v >> 8)} & Lanes{0xff, 0xff00, 0xff0000, 0xff0000};
  return Color{float(i[0]), float(i[1]), float(i[2]), float(i[3])} * Color{1, 0x1p-8f, 0x1p-16f, 0x1p-16f};
}

#endif

INLINE int least(int a, int b) { return a < b ? a : b; }
INLINE int most(int a, int b) { return a > b ? a : b; }
INLINE int hold(int v, int low, int high) { return least(most(v, low), high); }

// Rounds down a position, which is never below -2.
INLINE int whole(float v) { return int(v + 2) - 2; }

INLINE Color color(const float (&v)[4]) { return Color{v[0], v[1], v[2], v[3]}; }
INLINE Color mix(Color a, Color b, float t) { return a + (b - a) * t; }
