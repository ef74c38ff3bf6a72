// What the source of a kernel stage is given; docs/kernels.md explains it. The stage puts this in
// front of the source itself. To make PTX with nvcc, include it, and define INPUTS if it is not 1.
#ifndef EGLPIPE_H
#define EGLPIPE_H

#ifndef INPUTS
#define INPUTS 1
#endif

#define EGLPIPE_INLINE __device__ __forceinline__

// All that follows of vectors is templates, so that a kernel's own function of the same name wins.
namespace eglpipe {
template <class V> struct Vector {};
template <> struct Vector<float2> {
  typedef float2 Type;
  template <class F> static EGLPIPE_INLINE Type each(Type a, Type b, F f) { return {f(a.x, b.x), f(a.y, b.y)}; }
  static EGLPIPE_INLINE Type of(float v) { return {v, v}; }
  static EGLPIPE_INLINE Type of(Type v) { return v; }
  static EGLPIPE_INLINE float sum(Type v) { return v.x + v.y; }
};
template <> struct Vector<float3> {
  typedef float3 Type;
  template <class F> static EGLPIPE_INLINE Type each(Type a, Type b, F f) { return {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z)}; }
  static EGLPIPE_INLINE Type of(float v) { return {v, v, v}; }
  static EGLPIPE_INLINE Type of(Type v) { return v; }
  static EGLPIPE_INLINE float sum(Type v) { return v.x + v.y + v.z; }
};
template <> struct Vector<float4> {
  typedef float4 Type;
  template <class F> static EGLPIPE_INLINE Type each(Type a, Type b, F f) { return {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)}; }
  static EGLPIPE_INLINE Type of(float v) { return {v, v, v, v}; }
  static EGLPIPE_INLINE Type of(Type v) { return v; }
  static EGLPIPE_INLINE float sum(Type v) { return v.x + v.y + v.z + v.w; }
};
}  // namespace eglpipe

#define EGLPIPE_VECTOR template <class V, class Of = eglpipe::Vector<V>, class = typename Of::Type> EGLPIPE_INLINE
#define EGLPIPE_OF_TWO(name, value)                                                                 \
  EGLPIPE_VECTOR V name(V u, V v) { return Of::each(u, v, [](float a, float b) { return value; }); } \
  EGLPIPE_VECTOR V name(V u, float v) { return name(u, Of::of(v)); }                                \
  EGLPIPE_VECTOR V name(float u, V v) { return name(Of::of(u), v); }
#define EGLPIPE_OF_ONE(name, value) EGLPIPE_VECTOR V name(V v) { return Of::each(v, v, [](float a, float) { return value; }); }
#define EGLPIPE_OPERATOR(op)          \
  EGLPIPE_OF_TWO(operator op, a op b) \
  template <class V, class W, class = typename eglpipe::Vector<V>::Type> EGLPIPE_INLINE V &operator op##=(V &u, W v) { return u = u op v; }

EGLPIPE_OPERATOR(+)
EGLPIPE_OPERATOR(-)
EGLPIPE_OPERATOR(*)
EGLPIPE_OPERATOR(/)
EGLPIPE_OF_TWO(min, fminf(a, b))
EGLPIPE_OF_TWO(max, fmaxf(a, b))
EGLPIPE_OF_TWO(pow, powf(a, b))
EGLPIPE_OF_ONE(operator-, -a)
EGLPIPE_OF_ONE(abs, fabsf(a))
EGLPIPE_OF_ONE(floor, floorf(a))
EGLPIPE_OF_ONE(sqrt, sqrtf(a))
EGLPIPE_VECTOR float dot(V u, V v) { return Of::sum(u * v); }
EGLPIPE_VECTOR float length(V v) { return sqrtf(dot(v, v)); }
template <class T, class L, class H> EGLPIPE_INLINE auto clamp(T v, L low, H high) -> decltype(v + low + high) {
  decltype(v + low + high) zero = {};  // brings all three to one type
  return min(max(zero + v, zero + low), zero + high);
}
template <class A, class B, class T> EGLPIPE_INLINE auto mix(A a, B b, T t) -> decltype(a + (b - a) * t) { return a + (b - a) * t; }
template <class V> EGLPIPE_INLINE float3 rgb(V c) { return {c.x, c.y, c.z}; }
template <class V> EGLPIPE_INLINE float luma(V c) { return c.y + 0.299f * (c.x - c.y) + 0.114f * (c.z - c.y); }

enum class Format { rgb, bgr, rgba, bgra, rgbx, bgrx, gray8, gray16, nv12, i420, tensor };

struct Image {
  unsigned char *data[3];  // of each plane
  int pitch[3];            // bytes from one row to the next
  int width, height;
  Format format;
  int channels;  // of a tensor

  template <class T> EGLPIPE_INLINE T *row(int y, int plane = 0) const { return (T *)(data[plane] + (long long)y * pitch[plane]); }

  // Red, green, blue and alpha, from 0 to 1. Beyond the edges, the nearest pixel.
  EGLPIPE_INLINE float4 at(int x, int y) const {
    x = min(max(x, 0), width - 1), y = min(max(y, 0), height - 1);
    float4 c = {0, 0, 0, 1};
    if (format == Format::gray8) {
      c.x = c.y = c.z = unit(row<unsigned char>(y)[x], 255);
    } else if (format == Format::gray16) {
      c.x = c.y = c.z = unit(row<unsigned short>(y)[x], 65535);
    } else if (format <= Format::bgr) {
      const unsigned char *p = row<unsigned char>(y) + 3 * x;
      c = {unit(p[0], 255), unit(p[1], 255), unit(p[2], 255), 1};
    } else if (format <= Format::bgrx) {
      unsigned p = row<unsigned>(y)[x];
      c = {unit(p & 255, 255), unit(p >> 8 & 255, 255), unit(p >> 16 & 255, 255), format <= Format::bgra ? unit(p >> 24, 255) : 1};
    } else {
      __trap();
    }
    return reversed() ? float4{c.z, c.y, c.x, c.w} : c;
  }

  // The same between pixels, whose centres are the whole numbers.
  EGLPIPE_INLINE float4 sample(float x, float y) const {
    x = within(x, width - 1), y = within(y, height - 1);
    int left = x, top = y;
    x -= left, y -= top;
    return mix(mix(at(left, top), at(left + 1, top), x), mix(at(left, top + 1), at(left + 1, top + 1), x), y);
  }

  // Rounds and clips a colour, and writes it if the pixel exists.
  EGLPIPE_INLINE void set(int x, int y, float4 c) const {
    if (unsigned(x) >= unsigned(width) || unsigned(y) >= unsigned(height)) return;
    if (reversed()) c = {c.z, c.y, c.x, c.w};
    if (format == Format::gray8) {
      row<unsigned char>(y)[x] = level(gray(c), 255);
    } else if (format == Format::gray16) {
      row<unsigned short>(y)[x] = level(gray(c), 65535);
    } else if (format <= Format::bgr) {
      unsigned char *p = row<unsigned char>(y) + 3 * x;
      p[0] = level(c.x, 255), p[1] = level(c.y, 255), p[2] = level(c.z, 255);
    } else if (format <= Format::bgrx) {
      row<unsigned>(y)[x] = level(c.x, 255) | level(c.y, 255) << 8 | level(c.z, 255) << 16 | level(c.w, 255) << 24;
    } else {
      __trap();
    }
  }
  EGLPIPE_INLINE void set(int x, int y, float3 c) const { set(x, y, float4{c.x, c.y, c.z, 1}); }
  EGLPIPE_INLINE void set(int x, int y, float v) const { set(x, y, float4{v, v, v, 1}); }

 private:
  EGLPIPE_INLINE bool reversed() const { return format == Format::bgr || format == Format::bgra || format == Format::bgrx; }
  static EGLPIPE_INLINE float within(float v, float most) { return v > 0 ? v < most ? v : most : 0; }
  static EGLPIPE_INLINE float gray(float4 c) { return luma(float3{__saturatef(c.x), __saturatef(c.y), __saturatef(c.z)}); }
  // A float from 2^23 has a whole number in its low bits, and a GPU adds faster than it converts.
  static EGLPIPE_INLINE float unit(unsigned v, float most) { return (__uint_as_float(v | 0x4B000000) - 8388608.f) * (1 / most); }
  static EGLPIPE_INLINE unsigned level(float v, unsigned most) { return __float_as_uint(__saturatef(v) * most + 8388608.f) & most; }
};

struct Frames {
  Image out;
  unsigned long long seq;  // the source's number for the frame, from 0
  float time;              // seconds on the source's clock
  int inputs;
  Image in[INPUTS];
};

#endif
