// The part of CUDA that a function of a pixel may use, for a C++ compiler.
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __trap __builtin_trap
#define assert(holds) ((holds) ? void() : __builtin_trap())

#define EGLPIPE_VECTORS(name, T)                                         \
  struct name##2 { T x, y; };                                            \
  struct name##3 { T x, y, z; };                                         \
  struct name##4 { T x, y, z, w; };                                      \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }             \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }     \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EGLPIPE_VECTORS(float, float)
EGLPIPE_VECTORS(double, double)
EGLPIPE_VECTORS(int, int)
EGLPIPE_VECTORS(uint, unsigned)
EGLPIPE_VECTORS(short, short)
EGLPIPE_VECTORS(ushort, unsigned short)
EGLPIPE_VECTORS(uchar, unsigned char)

// As in CUDA, a number wins over a NaN.
#define EGLPIPE_EXTREMES(A, B)                                                      \
  inline auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; } \
  inline auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
EGLPIPE_EXTREMES(int, int)
EGLPIPE_EXTREMES(unsigned, unsigned)
EGLPIPE_EXTREMES(int, unsigned)
EGLPIPE_EXTREMES(unsigned, int)
EGLPIPE_EXTREMES(long long, long long)
EGLPIPE_EXTREMES(unsigned long long, unsigned long long)
EGLPIPE_EXTREMES(float, float)
EGLPIPE_EXTREMES(double, double)
EGLPIPE_EXTREMES(float, double)
EGLPIPE_EXTREMES(double, float)

template <class To, class From> inline To eglpipe_bits(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}
#define __uint_as_float eglpipe_bits<float, unsigned>
#define __int_as_float eglpipe_bits<float, int>
#define __float_as_uint eglpipe_bits<unsigned, float>
#define __float_as_int eglpipe_bits<int, float>

inline float __saturatef(float v) { return v = v > 0 ? v : 0, v < 1 ? v : 1; }
inline int __float2int_rn(float v) { return rintf(v); }
inline int __float2int_rd(float v) { return floorf(v); }
inline int __float2int_ru(float v) { return ceilf(v); }
inline int __float2int_rz(float v) { return v; }

// These are macros because some C libraries declare the names.
#define fminf(a, b) min(float(a), float(b))
#define fmaxf(a, b) max(float(a), float(b))
#define rsqrtf(v) (1 / sqrtf(v))
#define rsqrt(v) (1 / sqrt(v))
#define sinpif(v) float(sin(M_PI * (v)))
#define cospif(v) float(cos(M_PI * (v)))
#define __fdividef(a, b) (float(a) / float(b))
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __sincosf sincosf
#define __expf expf
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __popc __builtin_popcount
