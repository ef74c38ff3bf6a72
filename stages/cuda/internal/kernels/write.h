// Stores pixels. One thread writes one tile: the fewest pixels that fill whole 4-byte words
// in every plane. So no two threads share a word, and a surface is written in whole texels.
#pragma once

#include "read.h"

INLINE bool is_tensor(int layout) { return layout == LAYOUT_CHW32 || layout == LAYOUT_TENSOR; }

INLINE int tile_height(int layout) { return layout == LAYOUT_NV12 || layout == LAYOUT_I420 ? 2 : 1; }

INLINE int tile_width(int layout) {
  if (layout == LAYOUT_RGBA || is_tensor(layout)) return 1;
  return layout == LAYOUT_GRAY16 ? 2 : layout == LAYOUT_I420 ? 8 : 4;
}

// Stores the low count bytes of v.
template <class F>
INLINE void write_bytes(u64 at, u32 v, int count) {
  if (count >= 4 && (F::plain || at % 4 == 0)) return store(at, v);
  KEEP_LOOP
  for (int i = 0; i < least(count, 4); i++) store(at + i, (unsigned char)(v >> i * 8));
}

// Stores as much of a word as lies inside the row.
template <class F>
INLINE void write_word(const Plane &p, int row_bytes, int byte_x, int y, u32 v) {
  if (F::plain || !p.is_surface) return write_bytes<F>(address(p, byte_x, y), v, row_bytes - byte_x);
  if (byte_x < row_bytes) store_texel(p.address, byte_x, y, v);
}

INLINE u32 level(float v) { return int(v + 0.5f); }

template <class F>
INLINE void write_numbers(const Args &a, int x, int y, Color c) {
  const Target &t = a.target;
  bool usual = F::target(a) == LAYOUT_CHW32;
  int bytes = usual ? 4 : t.number_bytes;
  UNROLL
  for (int i = 0; i < 3; i++) {
    if (!usual && i >= t.channels) break;
    float v = c[i] * t.scale[i] + t.offset[i];
    u32 bits;
    __builtin_memcpy(&bits, &v, sizeof bits);
    if (bytes != 4) bits = bytes == 2 ? half_bits(v) : level(clamp(v, 0, 255));
    int column = usual ? x : x * t.pixel_x + i * t.channel_x;
    write_bytes<F>(address(t.plane[0], column * bytes, y + i * t.channel_y), bits, bytes);
  }
}

// Gathers the pixels of a tile into words. They come column by column.
template <class F>
struct Writer {
  u64 pending = 0;                 // packed bytes that do not yet fill a word
  u32 upper = 0, lower = 0;        // luma; like the next two, filled from the top byte down
  u32 chroma = 0, chroma_v = 0;
  Color sum = {};

  // Takes pixel i of a tile. It is pixel (x, y) of the target, or would be if that were larger.
  INLINE void put(const Args &a, int i, int x, int y, Color c) {
    int layout = F::target(a);
    if (is_tensor(layout)) return write_numbers<F>(a, x, y, c);
    if (tile_height(layout) == 2) return put_420(a.target, layout == LAYOUT_NV12, i, x, y, c);
    int bytes = layout == LAYOUT_RGBA ? 4 : layout == LAYOUT_RGB ? 3 : layout == LAYOUT_GRAY16 ? 2 : 1;
    c += 0.5f;
    u32 v = int(c[0]);
    if (bytes >= 3) v |= int(c[1]) << 8 | int(c[2]) << 16;
    if (bytes == 4) v |= u32(int(c[3])) << 24;
    int held = i * bytes % 4, byte_x = x * bytes - held;
    pending |= u64(v) << held * 8;
    if (held + bytes < 4) return;
    write_word<F>(a.target.plane[0], bytes == 4 ? byte_x + 4 : a.target.row_bytes[0], byte_x, y, u32(pending));
    pending >>= 32;
  }

  INLINE void put_420(const Target &t, bool interleaved, int i, int x, int y, Color c) {
    u32 luma = level(c[0]) << 24;
    sum = i % 4 == 0 ? c : sum + c;
    if (i % 2 == 0) {
      upper = upper >> 8 | luma;
      return;
    }
    lower = lower >> 8 | luma;
    if (i % 4 != 3) return;
    u32 u = level(sum[1] * 0.25f), v = level(sum[2] * 0.25f);
    chroma = interleaved ? chroma >> 16 | u << 16 | v << 24 : chroma >> 8 | u << 24;
    chroma_v = chroma_v >> 8 | v << 24;
    if (i % 8 != 7) return;
    write_word<F>(t.plane[0], t.row_bytes[0], x - 3, y - 1, upper);
    if (y < t.height) write_word<F>(t.plane[0], t.row_bytes[0], x - 3, y, lower);
    if (!interleaved && i != 15) return;
    write_word<F>(t.plane[1], t.row_bytes[1], interleaved ? x - 3 : (x - 7) >> 1, y >> 1, chroma);
    if (!interleaved) write_word<F>(t.plane[2], t.row_bytes[2], (x - 7) >> 1, y >> 1, chroma_v);
  }
};
