// Loops over the pixels of a plane, each held as a little-endian number of 1 to 4 bytes. A GPU's
// thread does a patch: 4 rows of 16 bytes, or of 4 pixels if those have 3 bytes. Patches in patch.go
// gives the launch's shape.
#pragma once

#include "team.h"

typedef unsigned char u8;
typedef unsigned short u16;

constexpr int patch_rows = 4;

#ifdef __CUDA_ARCH__

template <int Bytes>
INLINE u32 pixel_at(u64 row, int x) {
  u32 v = 0;
  UNROLL
  for (int i = 0; i < Bytes; i++) v |= load8(row + x * Bytes + i) << 8 * i;
  return v;
}

template <int Bytes>
INLINE void set_pixel(u64 row, int x, u32 v) {
  UNROLL
  for (int i = 0; i < Bytes; i++) store(row + x * Bytes + i, u8(v >> 8 * i));
}

#else

template <int Bytes>
INLINE u32 pixel_at(u64 row, int x) {
  const u8 *p = (const u8 *)row + long(x) * Bytes;
  if constexpr (Bytes == 1) return *p;
  if constexpr (Bytes == 3) return p[0] | p[1] << 8 | p[2] << 16;
  if constexpr (Bytes == 4) return load32(u64(p));
  u16 v;
  __builtin_memcpy(&v, p, sizeof v);
  return v;
}

template <int Bytes>
INLINE void set_pixel(u64 row, int x, u32 v) {
  u8 *p = (u8 *)row + long(x) * Bytes;
  u16 half = v;
  if constexpr (Bytes == 1) *p = v;
  if constexpr (Bytes == 2) __builtin_memcpy(p, &half, sizeof half);
  if constexpr (Bytes == 3) p[0] = v, p[1] = v >> 8, p[2] = v >> 16;
  if constexpr (Bytes == 4) __builtin_memcpy(p, &v, sizeof v);
}

#endif

// Pixels side by side in whole words. On the GPU, they must lie in rows that are aligned to 16.
template <int Bytes, int Count>
struct Strip {
  static constexpr int words = Bytes * Count / 4;
  u32 word[words];

#ifndef __CUDA_ARCH__
  INLINE void read(u64 at) { __builtin_memcpy(word, (const void *)at, sizeof word); }
#else
  static constexpr int at_once = words % 4 == 0 ? 4 : words == 2 ? 2 : 1;
  typedef u32 Part __attribute__((vector_size(4 * at_once)));

  INLINE void read(u64 at) {
    UNROLL
    for (int i = 0; i < words; i += at_once) {
      Part part = ((const __attribute__((address_space(1))) Part *)at)[i / at_once];
      UNROLL
      for (int k = 0; k < at_once; k++) word[i + k] = part[k];
    }
  }

  INLINE void write(u64 at) const {
    UNROLL
    for (int i = 0; i < words; i += at_once) {
      Part part;
      UNROLL
      for (int k = 0; k < at_once; k++) part[k] = word[i + k];
      store(at + 4 * i, part);
    }
  }

  INLINE u32 get(int i) const {
    int w = i * Bytes / 4, byte = i * Bytes % 4;
    if (Bytes == 4) return word[w];
    if (Bytes == 3) return __nvvm_prmt(word[w], word[least(w + 1, words - 1)], 0x210 + 0x111 * byte) & 0xffffff;
    return __nvvm_prmt(word[w], 0, Bytes == 1 ? 0x4440 + byte : 0x4410 + 0x11 * byte);
  }

  // Pixels are set in order. Only the low bytes of v count.
  INLINE void set(int i, u32 v) {
    int w = i * Bytes / 4, byte = i * Bytes % 4;
    word[w] = byte == 0 ? v : __nvvm_prmt(word[w], v, byte == 1 ? 0x6540 : byte == 2 ? 0x5410 : 0x4210);
    if (byte + Bytes > 4) word[w + 1] = v >> 8 * (4 - byte);
  }
#endif
};

// Calls f(v, x, y) for each pixel, and stores its result unless Out is 0. From bytes to bytes, a GPU
// prefers four(word) if it is given, which does the same to each byte of a word.
template <int In, int Out, class F, class Four = int>
INLINE void map_pixels(const Rows from, const Rows to, Band band, F f, Four four = 0) {
  int width = from.bytes / In;
#ifdef __CUDA_ARCH__
  constexpr int count = In > 2 || Out > 2 ? 4 : In == 2 || Out == 2 ? 8 : 16;
  int x = (block_x() * team_side + thread_x()) * count, y = (block_y() * team_side + thread_y()) * patch_rows;
  if (x >= width || y >= from.height) return;
  int rows = least(from.height - y, patch_rows);
  if (from.aligned == 16 && to.aligned == 16 && x + count <= width) {
    Strip<In, count> in[patch_rows];  // all loads are under way before the first is needed
    UNROLL
    for (int r = 0; r < patch_rows; r++) in[r].read(from.at(x * In, y + least(r, rows - 1)));
    UNROLL
    for (int r = 0; r < patch_rows; r++) {
      if (r >= rows) continue;  // a break would keep the loop, and put the strips on the stack
      Strip<Out ? Out : 1, count> out;
      if constexpr (In == 1 && Out == 1 && __is_class(Four)) {
        UNROLL
        for (int i = 0; i < 4; i++) out.word[i] = four(in[r].word[i]);
      } else {
        UNROLL
        for (int i = 0; i < count; i++) out.set(i, f(in[r].get(i), x + i, y + r));
      }
      if (Out) out.write(to.at(x * Out, y + r));
    }
    return;
  }
  KEEP_LOOP
  for (int r = 0; r < rows; r++) {
    u32 in[count];
    UNROLL
    for (int i = 0; i < count; i++) in[i] = pixel_at<In>(from.at(0, y + r), least(x + i, width - 1));
    UNROLL
    for (int i = 0; i < count; i++)
      if (x + i < width) set_pixel<Out>(to.at(0, y + r), x + i, f(in[i], x + i, y + r));
  }
#else
  for (int y = band.first; y < least(band.end, from.height); y++) {
    u64 in = from.at(0, y), out = to.at(0, y);
#pragma GCC ivdep
#pragma GCC unroll 4
    for (int x = 0; x < width; x++) set_pixel<Out>(out, x, f(pixel_at<In>(in, x), x, y));
  }
#endif
}

// Copies a plane that has no more rows or patches than the launch.
INLINE void keep_plane(const Rows from, const Rows to, Band band) {
#ifdef __CUDA_ARCH__
  map_pixels<1, 1>(from, to, band, [](u32 v, int, int) LAMBDA { return v; }, [](u32 word) LAMBDA { return word; });
#else
  for (int y = band.first; y < least(band.end, from.height); y++) __builtin_memcpy((void *)to.at(0, y), (void *)from.at(0, y), from.bytes);
#endif
}
