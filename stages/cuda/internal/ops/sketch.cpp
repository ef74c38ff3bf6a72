// Paints a list of shapes over a picture while it is copied, or where it lies.
#include "ops.h"

enum { FILL, LINE, MASK };
enum { BIN_WIDTH = 64, BIN_HEIGHT = 32, CHUNK = 16 };

// As shape in the package sketch.
struct Shape {
  int left, top, right, bottom;  // it stays within these pixels; right and bottom are outside
  int kind;
  u32 color;  // a byte for each channel, as the planes store them
  int opacity;
  int origin, pitch;  // of a mask: pixel (x, y) is byte origin + y * pitch + x of the atlas
  float x, y, dx, dy, per_square, reach;  // of a line: its start, its run, 1 / its length squared, and where it has faded
};

struct Layer {
  Rows from, to;
  int step;      // bytes in a pixel of the plane
  u32 per_step;  // 2^17 / step, rounded up
  int channel;   // the first of a colour's that the plane holds
  int shift_x, shift_y;
  int wide;  // its one channel has 16 bits
};

struct SketchArgs {
  Layer layer[3];
  // Bin i has the shapes whose numbers stand in entries, from bins[i] up to bins[i + 1].
  u64 shapes, bins, entries, atlas;
  int bins_across, width, height;
  int across, down;  // chunks in the longest row, and the rows of all planes
  int in_place;
};

// How much of a pixel of the picture the shape covers, from 0 to 255.
INLINE int cover(const SketchArgs &a, const Shape &s, int x, int y) {
  x = least(x, a.width - 1), y = least(y, a.height - 1);  // chroma reaches past an odd edge
  if (x < s.left || x >= s.right || y < s.top || y >= s.bottom) return 0;
  if (s.kind == FILL) return 255;
  if (s.kind == MASK) return load8(a.atlas + (s.origin + y * s.pitch + x));
  float px = x - s.x, py = y - s.y, along = clamp((px * s.dx + py * s.dy) * s.per_square, 0, 1);
  px -= along * s.dx, py -= along * s.dy;
#ifdef __CUDA_ARCH__
  float distance = root(px * px + py * py);
#else
  float distance = __builtin_sqrtf(px * px + py * py);
#endif
  return int(clamp(s.reach - distance, 0, 1) * 255 + 0.5f);
}

// The shape's share of a pixel of a plane, from 0 to 255.
INLINE u32 share(const SketchArgs &a, const Layer &l, const Shape &s, int x, int y) {
  u32 sum = 0, shift = l.shift_x + l.shift_y;
  KEEP_LOOP
  for (int i = 0; i < 1 << shift; i++) sum += cover(a, s, (x << l.shift_x) + (i & l.shift_x), (y << l.shift_y) + (i >> l.shift_x));
  return ((sum * s.opacity >> shift) + 127) / 255;
}

INLINE u32 ink(const Layer &l, const Shape &s, int byte) { return l.wide ? (s.color & 255) * 257 : s.color >> (l.channel + byte) * 8 & 255; }

INLINE u32 blend(u32 under, u32 over, u32 share) { return (under * (255 - share) + over * share + 127) / 255; }

INLINE u64 bin_of(const SketchArgs &a, const Layer &l, u32 x, u32 y) {
  return a.bins + ((y << l.shift_y) / BIN_HEIGHT * a.bins_across + (x << l.shift_x) / BIN_WIDTH) * 4;
}

INLINE bool crosses(const Layer &l, const Shape &s, int y) { return (y + 1) << l.shift_y > s.top && y << l.shift_y < s.bottom; }

// The pixels of a plane's row that the shape may touch are first_of up to end_of.
INLINE int first_of(const Layer &l, const Shape &s) { return s.left >> l.shift_x; }
INLINE int end_of(const Layer &l, const Shape &s) { return (s.right + l.shift_x) >> l.shift_x; }

#ifdef __CUDA_ARCH__

typedef u32 Chunk __attribute__((vector_size(CHUNK)));

INLINE Shape shape_of(const SketchArgs &a, u32 entry) {
  u64 at = a.shapes + load32(a.entries + entry * 4) * sizeof(Shape);
  u32 words[sizeof(Shape) / 4];
  UNROLL
  for (u32 i = 0; i < sizeof(Shape) / 4; i++) words[i] = load32(at + i * 4);
  Shape s;
  __builtin_memcpy(&s, words, sizeof s);
  return s;
}

INLINE Chunk read_chunk(const Rows &r, int byte_x, int y, int count) {
  u64 at = r.at(byte_x, y);
  if (count == CHUNK && r.aligned == CHUNK) return *(const __attribute__((address_space(1))) Chunk *)at;
  Chunk c = {};
  UNROLL
  for (int w = 0; w < 4; w++) {
    if (r.aligned >= 4 && w * 4 + 4 <= count) {
      c[w] = load32(at + w * 4);
      continue;
    }
    KEEP_LOOP
    for (int i = w * 4; i < least(w * 4 + 4, count); i++) c[w] |= load8(at + i) << i % 4 * 8;
  }
  return c;
}

INLINE void write_chunk(const Rows &r, int byte_x, int y, int count, Chunk c) {
  u64 at = r.at(byte_x, y);
  if (count == CHUNK && r.aligned == CHUNK) return store(at, c);
  KEEP_LOOP
  for (int i = 0; i < count; i++) {
    store(at + i, (unsigned char)(c[0] >> i % 4 * 8));
    if (i % 4 == 3) c = Chunk{c[1], c[2], c[3], c[0]};
  }
}

INLINE u32 paint_word(const SketchArgs &a, const Layer &l, const Shape &s, int byte_x, int y, u32 word) {
  u32 part = 0, top = l.wide ? 0xffff : 0xff;
  KEEP_LOOP
  for (int i = 0; i < 4; i += 1 + l.wide) {
    int x = (byte_x + i) * l.per_step >> 17, byte = byte_x + i - x * l.step;
    if (i == 0 || byte == 0) part = share(a, l, s, x, y);
    word = (word & ~(top << i * 8)) | blend(word >> i * 8 & top, ink(l, s, byte), part) << i * 8;
  }
  return word;
}

INLINE void paint_chunk(const SketchArgs &a, const Layer &l, int byte_x, int y) {
  int count = least(l.to.bytes - byte_x, CHUNK);
  if (count <= 0) return;
  u64 bin = bin_of(a, l, byte_x * l.per_step >> 17, y);
  u32 entry = load32(bin), end = load32(bin + 4);
  if (a.in_place) {
    asm volatile("");  // or a copy, too, would wait for its bin before it starts to read
    if (entry == end) return;
  }
  Chunk c = read_chunk(l.from, byte_x, y, count);
  KEEP_LOOP
  for (; entry < end; entry++) {
    Shape s = shape_of(a, entry);
    int first = first_of(l, s) * l.step - byte_x, last = end_of(l, s) * l.step - byte_x;
    if (!crosses(l, s, y) || first >= CHUNK || last <= 0) continue;
    // The words take turns in the first register, because registers cannot be indexed.
    KEEP_LOOP
    for (int i = 0; i < CHUNK; i += 4) c = Chunk{c[1], c[2], c[3], first < i + 4 && last > i ? paint_word(a, l, s, byte_x + i, y, c[0]) : c[0]};
  }
  write_chunk(l.to, byte_x, y, count, c);
}

INLINE void sketch_item(const SketchArgs &a, int x, int y) {
  UNROLL
  for (int i = 0; i < 3; i++) {
    if (y >= 0 && y < a.layer[i].to.height) paint_chunk(a, a.layer[i], x * CHUNK, y);
    y -= a.layer[i].to.height;
  }
}

KERNEL(sketch, SketchArgs, sketch_item)

#else

// Gives what share does for a run of pixels, with the choice of kind outside the loops.
INLINE void shares(const SketchArgs &a, const Layer &l, const Shape &s, int first, int count, int y, unsigned char *parts) {
  int shift = l.shift_x + l.shift_y, left = first << l.shift_x, top = y << l.shift_y;
  bool whole_rows = top >= s.top && top + l.shift_y < s.bottom;
  if (s.kind == LINE || !whole_rows) {
    for (int i = 0; i < count; i++) parts[i] = share(a, l, s, first + i, y);
    return;
  }
  // At either end, a subsampled pixel may lie half outside.
  int from = left < s.left, to = count - (left + (count << l.shift_x) > s.right), opacity = s.opacity;
  const unsigned char *upper = (const unsigned char *)(a.atlas + (s.origin + top * s.pitch + left)), *lower = upper + l.shift_y * s.pitch;
  if (s.kind == FILL) {
    __builtin_memset(parts, opacity, count);
  } else if (shift == 0 && opacity == 255) {
    __builtin_memcpy(parts, upper, count);
  } else {
    for (int i = from; i < to; i++) {
      int x = i << l.shift_x;
      parts[i] = ((u32(upper[x] + upper[x + l.shift_x] + lower[x] + lower[x + l.shift_x]) * opacity >> 2) + 127) / 255;
    }
  }
  if (from > 0) parts[0] = share(a, l, s, first, y);
  if (to < count) parts[to] = share(a, l, s, first + to, y);
}

template <int STEP>
INLINE void paint_span(const SketchArgs &a, const Layer &l, const Shape &s, int first, int end, int y) {
  unsigned char *__restrict row = (unsigned char *)l.to.at(first * STEP, y), color[STEP], parts[BIN_WIDTH];
  for (int i = 0; i < STEP; i++) color[i] = ink(l, s, i);
  int count = end - first;
  if (s.kind == FILL && s.opacity == 255 && l.shift_x == 0) {
    for (int x = 0; x < count; x++) __builtin_memcpy(row + x * STEP, color, STEP);
    return;
  }
  shares(a, l, s, first, count, y, parts);
  if (STEP == 2 && l.wide) {
    for (int x = 0; x < count; x++) store<unsigned short>(u64(row + x * 2), blend(row[x * 2] | row[x * 2 + 1] << 8, ink(l, s, 0), parts[x]));
    return;
  }
  // This is blend in 16 bits, of which a vector holds twice as many.
  for (int x = 0; x < count; x++) {
    UNROLL
    for (int i = 0; i < STEP; i++) row[x * STEP + i] = (unsigned short)(row[x * STEP + i] * (255 - parts[x]) + color[i] * parts[x] + 127) / 255;
  }
}

// A row is painted while its copy is still in the cache.
INLINE void paint_row(const SketchArgs &a, const Layer &l, int y) {
  if (!a.in_place) __builtin_memcpy((void *)l.to.at(0, y), (const void *)l.from.at(0, y), l.to.bytes);
  int span = BIN_WIDTH >> l.shift_x;
  u64 bin = bin_of(a, l, 0, y);
  for (int x = 0; x * l.step < l.to.bytes; x += span, bin += 4) {
    for (u32 entry = load32(bin); entry < load32(bin + 4); entry++) {
      const Shape &s = ((const Shape *)a.shapes)[load32(a.entries + entry * 4)];
      if (!crosses(l, s, y)) continue;
      int first = most(first_of(l, s), x), end = least(end_of(l, s), x + span);
      switch (l.step) {
        case 1: paint_span<1>(a, l, s, first, end, y); break;
        case 2: paint_span<2>(a, l, s, first, end, y); break;
        case 3: paint_span<3>(a, l, s, first, end, y); break;
        default: paint_span<4>(a, l, s, first, end, y);
      }
    }
  }
}

CPU_KERNEL(sketch, SketchArgs) {
  for (const Layer &l : a.layer) {
    for (int y = most(first, 0); y < least(end, l.to.height); y++) paint_row(a, l, y);
    first -= l.to.height, end -= l.to.height;
  }
}

#endif
