// Counts the levels in each tile of a plane. Whichever team adds a tile's last rows also draws the
// conclusion and clears the counts, so a frame takes one launch.
#include "histogram.h"

// Tiles may reach beyond the plane, which is then mirrored about its last pixel.
INLINE int mirrored(int i, int size) {
  if (i < size) return i;
  if (size == 1) return 0;
  i %= 2 * size - 2;
  return i < size ? i : 2 * size - 2 - i;
}

#ifdef __CUDA_ARCH__

template <int Bytes, class Count>
INLINE void visit(const Rows &from, int left, int right, int top, int bottom, Count count) {
  constexpr int step = 16 / Bytes, at_once = 4;
  int width = from.bytes / Bytes;
  // Whole strips lie between start and stop. Pixels on either side are read one by one.
  int start = (left + step - 1) / step * step, stop = least(right, width) / step * step;
  if (from.aligned != 16 || stop <= start) start = stop = right;
  u32 across = (stop - start) / step, strips = across * (bottom - top);
  KEEP_LOOP
  for (u32 first = member(); first < strips; first += at_once * team_size) {
    Strip<Bytes, step> in[at_once];
    UNROLL
    for (int k = 0; k < at_once; k++) {
      u32 i = least(first + k * team_size, strips - 1);
      int y = top + i / across;
      in[k].read(from.at(start * Bytes + i % across * 16, __builtin_expect(y < from.height, 1) ? y : mirrored(y, from.height)));
    }
    UNROLL
    for (int k = 0; k < at_once; k++) {
      if (first + k * team_size >= strips) continue;
      UNROLL
      for (int i = 0; i < step; i++) count(in[k].get(i));
    }
  }
  u32 loose = right - left - (stop - start);
  KEEP_LOOP
  for (u32 i = member(); i < loose * (bottom - top); i += team_size) {
    int x = left + i % loose;
    if (x >= start) x += stop - start;
    count(pixel_at<Bytes>(from.at(0, mirrored(top + i / loose, from.height)), mirrored(x, width)));
  }
}

template <int Bytes>
INLINE void count(const HistogramArgs &a, u32 *counts, int left, int top, int bottom) {
  if constexpr (Bytes == 2) {
    visit<2>(a.from, left, left + a.tile_width, top, bottom, [=](u32 v) LAMBDA { add_atomically(counts + v, 1); });
  } else {
    // Each lane counts in a bank of its own, so no picture makes lanes wait for each other.
    typedef u32 Four __attribute__((vector_size(16)));
    SHARED Four banks[256 * 8];
    UNROLL
    for (int i = 0; i < 8; i++) banks[i * team_size + member()] = Four{};
    meet();
    u32 *own = (u32 *)banks + member() % 32;
    visit<1>(a.from, left, left + a.tile_width, top, bottom, [=](u32 v) LAMBDA { add_atomically(own + v * 32, 1); });
    meet();
    Four sums = {};
    UNROLL
    for (int i = 0; i < 8; i++) sums += banks[member() * 8 + (member() + i) % 8];
    if (u32 sum = sums[0] + sums[1] + sums[2] + sums[3]) add_atomically(counts + (a.limited ? gray_of_luma(member()) : member()), sum);
  }
}

#else

template <int Bytes>
INLINE void count(const HistogramArgs &a, u32 *counts, int left, int top, int bottom) {
  // Neighbours are often equal, and would wait for each other in one set of counts.
  constexpr int levels = 1 << 8 * Bytes, sets = Bytes == 1 ? 4 : 1;
  u32 own[sets][levels + 16] = {};
  int width = a.from.bytes / Bytes, right = left + a.tile_width, inside = least(right, width);
  for (int y = top; y < bottom; y++) {
    u64 row = a.from.at(0, mirrored(y, a.from.height));
    int x = left;
    for (; x + 8 <= inside; x += 8) {
      UNROLL
      for (int i = 0; i < 8; i++) own[i % sets][pixel_at<Bytes>(row, x + i)]++;
    }
    for (; x < right; x++) own[0][pixel_at<Bytes>(row, mirrored(x, width))]++;
  }
  for (int v = 0; v < levels; v++) {
    u32 sum = 0;
    for (int i = 0; i < sets; i++) sum += own[i][v];
    if (sum) add_atomically(counts + (a.limited ? gray_of_luma(v) : v), sum);
  }
}

#endif

// Adds some rows of a tile, counted from the tile's top.
template <int Bytes>
INLINE void add_rows(const HistogramArgs &a, int column, int row, int first, int end) {
  constexpr int levels = 1 << 8 * Bytes;
  u32 *counts = (u32 *)a.counts + (row * a.columns + column) * (levels + 32), *rows_done = counts + levels;
  count<Bytes>(a, counts, column * a.tile_width, row * a.tile_height + first, row * a.tile_height + end);
  TEAM_SHARED bool last;
  meet();
  if (member() == 0) {
    publish();
    last = int(add_atomically(rows_done, end - first)) + end - first == a.tile_height;
    publish();
  }
  meet();
  if (!last) return;
  Tally<Bytes>{a, counts, column, row}.conclude();
  if (member() == 0) *rows_done = 0;
}

template <int Bytes>
INLINE void histogram(const HistogramArgs &a, Band band) {
#ifdef __CUDA_ARCH__
  int first = block_x() * a.team_rows;
  add_rows<Bytes>(a, block_y() % a.columns, block_y() / a.columns, first, least(first + a.team_rows, a.tile_height));
#else
  for (int row = band.first / a.tile_height, top = row * a.tile_height; top < band.end; row++, top += a.tile_height)
    for (int column = 0; column < a.columns; column++)
      add_rows<Bytes>(a, column, row, most(band.first - top, 0), least(band.end - top, a.tile_height));
#endif
}

TEAM_KERNEL(histogram_1, HistogramArgs, histogram<1>)
TEAM_KERNEL(histogram_2, HistogramArgs, histogram<2>)
