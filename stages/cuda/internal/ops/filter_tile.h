// The GPU's separable filters of any radius. A block takes 1024 bytes of a band's rows. Each
// thread first filters a word down the rows, into shared memory, and then samples across them.
#pragma once

#include "lanes.h"

constexpr int tile_threads = 256;

template <class T>
INLINE u32 load_sample(const Rows &r, int x, int y) {
  u64 at = r.at(x, y);
  return sizeof(T) == 1 ? fetch<u8>(at) : fetch<u8>(at) | fetch<u8>(at, 1) << 8;
}

template <class T>
INLINE void store_sample(u64 at, u32 v) {
  store<u8>(at, v);
  if (sizeof(T) == 2) store<u8>(at + 1, v >> 8);
}

// One sample of each row of a band. A register has two rows of 8-bit samples.
template <class T>
struct alignas(16) Column {
  static constexpr int size = band / 2 * sizeof(T);
  Lanes<T> rows[size];

  INLINE Column read() const {
    Column c;
    UNROLL
    for (int i = 0; i < size; i++) c.rows[i].bits = ((const Words *)rows)[i / 4][i % 4];
    return c;
  }

  INLINE u32 row(int y) const { return sizeof(T) == 2 ? rows[y].bits : rows[y / 2].bits >> y % 2 * 16; }
};

template <class T>
struct Tile {
  static constexpr int per_word = 4 / sizeof(T);
  struct Shared {
    Column<T> columns[tile_threads * per_word];
    int rows[2 * max_radius + 3 * band];  // of the plane, from radius above the band
  };

  const FilterArgs &a;
  Shared &shared;
  int left, top, margin;
  int bytes[4];  // where in a row those of the thread's word are
  bool whole, needed;

  INLINE Tile(const FilterArgs &a, Shared &shared) : a(a), shared(shared) {
    left = block_x() * a.span, top = block_y() * band, margin = (a.radius * a.step + 3) & ~3;
    int x = left - margin + 4 * thread_x();
    whole = a.from.aligned >= 4 && x >= 0 && x + 4 <= a.from.bytes;
    needed = x < least(left + a.span, a.from.bytes) + margin;
    UNROLL
    for (int i = 0; i < 4; i++) bytes[i] = needed ? byte_inside(a, x + i) : 0;
    if (thread_x() < 2 * a.radius + 3 * band) shared.rows[thread_x()] = inside(top - a.radius + thread_x(), a.from.height, a.mirror);
    __syncthreads();
  }

  INLINE void load(int first, u32 flip, Lanes<T> (*to)[2]) const {
    u32 words[band];
    if (whole) {
      UNROLL
      for (int i = 0; i < band; i++) words[i] = fetch<u32>(a.from.at(bytes[0], shared.rows[first + i]));
    } else {
      UNROLL
      for (int i = 0; i < band; i++) {
        auto byte = [&](int n) IN_PLACE { return fetch<u8>(a.from.at(bytes[n], shared.rows[first + i])) << 8 * n; };
        words[i] = byte(0) | byte(1) | byte(2) | byte(3);
      }
    }
    UNROLL
    for (int i = 0; i < band; i++) to[i][0] = Lanes<T>::of(words[i] ^ flip, 0), to[i][1] = Lanes<T>::of(words[i] ^ flip, 1);
  }

  // Fills the columns with so_far = add(so_far, samples, distance), over the rows within reach.
  template <class Add>
  INLINE void down(int reach, u32 flip, Lanes<T> start, Add add) const {
    if (needed) {
      Lanes<T> in[2 * band][2], out[band][2];
      UNROLL
      for (auto &row : out) row[0] = row[1] = start;
      load(a.radius - reach, flip, in + band);
      KEEP_LOOP
      for (int dy = -reach; dy <= reach; dy += band) {
        UNROLL
        for (int i = 0; i < band; i++) in[i][0] = in[band + i][0], in[i][1] = in[band + i][1];
        load(a.radius + dy + band, flip, in + band);
        UNROLL
        for (int tap = 0; tap < band; tap++) {
          if (dy + tap > reach) continue;
          UNROLL
          for (int i = 0; i < 2 * band; i++) out[i / 2][i % 2] = add(out[i / 2][i % 2], in[tap + i / 2][i % 2], __builtin_abs(dy + tap));
        }
      }
      Words *to = (Words *)&shared.columns[per_word * thread_x()];
      UNROLL
      for (int i = 0; i < 4; i++) {
        auto part = [&](int n) IN_PLACE {
          if (sizeof(T) == 2) return out[i % 2 * 4 + n][i / 2].bits;
          return pick(out[2 * n][i % 2].bits, out[2 * n + 1][i % 2].bits, i < 2 ? 0x5410 : 0x7632);
        };
        to[i] = Words{part(0), part(1), part(2), part(3)};
      }
    }
    __syncthreads();
  }

  // A thread writes per_word columns. These take the number of one, from 0.
  INLINE int offset(int n) const { return (n * tile_threads + thread_x()) * sizeof(T); }
  INLINE bool writes(int n) const { return offset(n) < least(a.span, a.to.bytes - left); }
  INLINE const Column<T> *column(int n) const { return shared.columns + u32(margin + offset(n)) / sizeof(T); }

  template <class Value>
  INLINE void write(int n, Value value) const {
    u64 at = a.to.at(left + offset(n), top);
    UNROLL
    for (int y = 0; y < band; y++, at += a.to.pitch)
      if (top + y < a.to.height) store_sample<T>(at, value(y));
  }
};
