// Crops, flips and quarter turns, which change no sample. One launch does every plane.
#include "ops.h"

struct MovedPlane {
  Rows to;
  u64 origin;        // the address of the source's sample for the target's first
  int along, below;  // bytes from there to the sample for the next column, and for the next row
  int size;          // bytes of a sample
  int first, end;    // its rows of the launch's work
  int band;          // rows of the target in each of those
};

struct MoveArgs {
  MovedPlane plane[3];
  int across, down;
};

#ifdef __CUDA_ARCH__

#include "gpu_machine.h"

typedef u32 Pair __attribute__((vector_size(8)));

// It reads no word that has none of the bytes.
template <int N>
INLINE void load_run(u64 at, u32 (&w)[N]) {
  u32 skip = at % 4, all[N + 1];
  UNROLL
  for (int i = 0; i < N; i++) all[i] = fetch<u32>(at - skip, i * 4);
  all[N] = skip ? fetch<u32>(at - skip, N * 4) : 0;
  UNROLL
  for (int i = 0; i < N; i++) w[i] = pick(all[i], all[i + 1], 0x3210 + skip * 0x1111);
}

// One test for all rows lets all their reads be under way at once.
template <int ROWS, int N>
INLINE void load_rows(u64 at, int pitch, u32 (&w)[ROWS][N]) {
  bool whole = N != 3 && (u32(at) | pitch) % (N * 4) == 0;
  if (whole) {
    UNROLL
    for (int y = 0; y < ROWS; y++, at += pitch) {
      if constexpr (N == 4) asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(w[y][0]), "=r"(w[y][1]), "=r"(w[y][2]), "=r"(w[y][3]) : "l"(at));
      if constexpr (N == 2) asm("ld.global.nc.v2.u32 {%0, %1}, [%2];" : "=r"(w[y][0]), "=r"(w[y][1]) : "l"(at));
    }
    return;
  }
  UNROLL
  for (int y = 0; y < ROWS; y++, at += pitch) load_run(at, w[y]);
}

template <int N>
INLINE void store_run(u64 at, bool wide, const u32 (&w)[N]) {
  if constexpr (N == 4) {
    if (wide) return store(at, Words{w[0], w[1], w[2], w[3]});
  }
  if constexpr (N == 2) {
    if (wide) return store(at, Pair{w[0], w[1]});
  }
  UNROLL
  for (int i = 0; i < N; i++) store(at + i * 4, w[i]);
}

// Makes a run whose byte i is byte where(i) of the rows, counted through all of them.
template <int ROWS, int N, class Where>
INLINE void gather(const u32 (&w)[ROWS][N], u32 (&out)[N], Where where) {
  auto word = [&](int at) { return w[at / 4 / N][at / 4 % N]; };
  auto two = [&](int a, int b) { return pick(word(a), word(b), a % 4 | (4 + b % 4) << 4); };
  UNROLL
  for (int i = 0; i < N; i++) {
    int a = where(i * 4), b = where(i * 4 + 1), c = where(i * 4 + 2), d = where(i * 4 + 3);
    bool halves = a % 2 == 0 && b == a + 1 && c % 2 == 0 && d == c + 1;
    if (halves && a % 4 == 0 && c == a + 2) {
      out[i] = word(a);
    } else {
      out[i] = halves ? pick(word(a), word(c), 0x5410 + a % 4 * 0x11 + c % 4 * 0x1100) : pick(two(a, b), two(c, d), 0x5410);
    }
  }
}

// Takes a block that hangs over the edge, or whose rows do not start on whole words.
template <int SIZE, int ROWS>
INLINE void move_bytes(const MovedPlane &p, int x, int y, int columns) {
  KEEP_LOOP
  for (int byte = x * SIZE; byte < least((x + columns) * SIZE, p.to.bytes); byte++) {
    u64 from = p.origin + (long long)(byte / SIZE) * p.along + byte % SIZE;
    u32 v[ROWS];
    UNROLL
    for (int i = 0; i < ROWS; i++) v[i] = fetch<u8>(from + (long long)least(y + i, p.to.height - 1) * p.below);
    UNROLL
    for (int i = 0; i < ROWS; i++) {
      if (y + i < p.to.height) store(p.to.at(byte, y + i), u8(v[i]));
    }
  }
}

enum Kind { COPY, MIRROR, TRANSPOSE };

// An item is a block, which it turns in its registers. The 32 items of a warp transpose 8 by 4
// blocks, so that they read and write whole sectors. move.go shares the work out to match.
template <Kind KIND, int SIZE>
INLINE void move_block(const MovedPlane &p, int item_x, int item_y) {
  constexpr int rows = KIND == TRANSPOSE && SIZE == 1 ? 8 : 4;
  constexpr int columns = KIND == TRANSPOSE || SIZE == 3 ? rows : 16 / SIZE, words = columns * SIZE / 4;
  int x = (KIND == TRANSPOSE ? item_x / 32 * 8 + item_x % 8 : item_x) * columns;
  int y = (KIND == TRANSPOSE ? item_y * 4 + item_x % 32 / 8 : item_y) * rows;
  if (x * SIZE >= p.to.bytes || y >= p.to.height) return;
  if ((x + columns) * SIZE > p.to.bytes || y + rows > p.to.height || p.to.aligned < 4) return move_bytes<SIZE, rows>(p, x, y, columns);

  bool backwards = KIND == MIRROR || (KIND == TRANSPOSE && p.below < 0);
  u64 from = p.origin + (long long)x * p.along + (long long)y * p.below - (backwards ? (columns - 1) * SIZE : 0);
  u32 in[rows][words], out[words];
  load_rows(from, KIND == TRANSPOSE ? p.along : p.below, in);
  UNROLL
  for (int i = 0; i < rows; i++) {
    gather(in, out, [&](int byte) {
      int column = KIND == MIRROR ? columns - 1 - byte / SIZE : byte / SIZE;
      return (KIND == TRANSPOSE ? column * columns + i : i * columns + column) * SIZE + byte % SIZE;
    });
    store_run(p.to.at(x * SIZE, y + (KIND == TRANSPOSE && backwards ? rows - 1 - i : i)), p.to.aligned == 16, out);
  }
}

// With an index, the compiler would copy the parameter to memory.
INLINE MovedPlane plane_of(const MoveArgs &a, int y) {
  MovedPlane p = a.plane[0], second = a.plane[1], third = a.plane[2];
  if (y >= p.end) p = second;
  if (y >= p.end) p = third;
  return p;
}

template <Kind KIND>
INLINE void move_item(const MoveArgs &a, int x, int y) {
  MovedPlane p = plane_of(a, y);
  y -= p.first;
  if (KIND == COPY || p.size == 1) return move_block<KIND, 1>(p, x, y);
  if (p.size == 2) return move_block<KIND, 2>(p, x, y);
  return p.size == 3 ? move_block<KIND, 3>(p, x, y) : move_block<KIND, 4>(p, x, y);
}

KERNEL(move_copy, MoveArgs, move_item<COPY>)
KERNEL(move_mirror, MoveArgs, move_item<MIRROR>)
KERNEL(move_transpose, MoveArgs, move_item<TRANSPOSE>)

#else

// Calls rows(plane, top, bottom) for the target's rows in some rows of the work.
template <class Function>
INLINE void each_plane(const MoveArgs &a, int first, int end, Function rows) {
  for (const MovedPlane &p : a.plane) {
    int top = (most(first, p.first) - p.first) * p.band, bottom = least((least(end, p.end) - p.first) * p.band, p.to.height);
    if (top < bottom) rows(p, top, bottom);
  }
}

template <int SIZE>
INLINE void move_run(unsigned char *__restrict to, const unsigned char *__restrict from, long along, long count) {
  for (long x = 0; x < count; x++) __builtin_memcpy(to + x * SIZE, from + x * along, SIZE);
}

// Transposing goes by tiles, so that each line of the source is fetched once.
template <int SIZE, bool MIRROR>
INLINE void move_rows(const MovedPlane p, int top, int bottom) {
  constexpr int tile = 64;
  int width = p.to.bytes / SIZE, stride = MIRROR ? width : tile;
  for (int upper = top; upper < bottom; upper += tile) {
    for (int x = 0; x < width; x += stride) {
      for (int y = upper; y < least(upper + tile, bottom); y++) {
        auto to = (unsigned char *)p.to.at(x * SIZE, y), from = (unsigned char *)p.origin + long(x) * p.along + long(y) * p.below;
        move_run<SIZE>(to, from, MIRROR ? -SIZE : p.along, least(stride, width - x));
      }
    }
  }
}

template <bool MIRROR>
INLINE void move_planes(const MoveArgs &a, int first, int end) {
  each_plane(a, first, end, [](const MovedPlane &p, int top, int bottom) __attribute__((always_inline)) {
    if (p.size == 1) move_rows<1, MIRROR>(p, top, bottom);
    if (p.size == 2) move_rows<2, MIRROR>(p, top, bottom);
    if (p.size == 3) move_rows<3, MIRROR>(p, top, bottom);
    if (p.size == 4) move_rows<4, MIRROR>(p, top, bottom);
  });
}

CPU_KERNEL(move_copy, MoveArgs) {
  each_plane(a, first, end, [](const MovedPlane &p, int top, int bottom) {
    for (int y = top; y < bottom; y++) __builtin_memcpy((void *)p.to.at(0, y), (void *)(p.origin + long(y) * p.below), p.to.bytes);
  });
}

CPU_KERNEL(move_mirror, MoveArgs) { move_planes<true>(a, first, end); }
CPU_KERNEL(move_transpose, MoveArgs) { move_planes<false>(a, first, end); }

#endif
