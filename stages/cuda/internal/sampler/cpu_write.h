// The last pass: takes vectors of source colours from a reader, tints them and stores them.
//
// A reader has a constant `channels` and a `next()` that returns Pixels. Its colours count
// in steps of its constant `unit`.
#pragma once

// The most pixels of a row that are written in one call.
constexpr int longest_span = 2048;

struct Pixels {
  Floats c[4];
};

INLINE int vectors_for(int pixels) { return (pixels + lanes - 1) / lanes; }

INLINE Byte *row_of(const Plane &p, int y) { return (Byte *)(p.address + u64(y) * p.pitch); }

// A Tint with each number in every lane.
template <class Reader>
struct Tinter {
  Floats gain[3][3], offset[3];

  // The bias is added to every channel. A half makes truncation round.
  INLINE Tinter(const Tint &t, float bias) {
    UNROLL
    for (int to = 0; to < 3; to++) {
      UNROLL
      for (int from = 0; from < 3; from++) gain[to][from] = all(t.column[from][to] * Reader::unit);
      offset[to] = all(t.column[3][to] + bias);
    }
  }

  INLINE Floats channel(const Pixels &p, int to) const {
    Floats v = multiply_add(p.c[0], gain[to][0], offset[to]);
    if (Reader::channels == 1) return v;
    return multiply_add(p.c[2], gain[to][2], multiply_add(p.c[1], gain[to][1], v));
  }

  INLINE Ints level(const Pixels &p, int to) const { return truncated(channel(p, to)); }
};

// Stores N bytes for every four pixels, of which there are count.
template <int N>
INLINE void put(Byte *&to, Ints v, int count) {
  if (count == lanes) {
    store_blocks<N>(to, v);
    to += N * lanes / 4;
    return;
  }
  Byte whole[sizeof v];
  store_blocks<N>(whole, v);
  __builtin_memcpy(to, whole, (count * N + 3) / 4);
}

// Each of these pens writes a span from (x, y), a vector at a time. Only the last may be short.

template <class Reader, int BYTES>
struct PackedPen {
  Tinter<Reader> tint;
  Byte *to;

  INLINE PackedPen(const Args &a, int x, int y, Floats *) : tint(a.tint, 0.5f), to(row_of(a.target.plane[0], y) + x * BYTES) {}

  INLINE void write(const Pixels &p, int count) {
    Ints v = tint.level(p, 0);
    if (BYTES == 1) {
      v = to_bytes(v, v, v, v);
    } else if (BYTES == 2) {
      v = shuffle(truncated(held(tint.channel(p, 0), 0, 65535)), every_block(0x05040100, 0x0d0c0908, 0, 0));
    } else if (BYTES == 3) {
      Ints last = tint.level(p, 2);
      v = shuffle(to_bytes(v, tint.level(p, 1), last, last), every_block(0x01080400, 0x06020905, 0x0b07030a, 0));
    } else {
      Ints alpha = Reader::channels == 4 ? truncated(multiply_add(p.c[3], all(Reader::unit), all(0.5f))) : Ints{} + 255;
      v = shuffle(to_bytes(v, tint.level(p, 1), tint.level(p, 2), alpha), every_block(0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703));
    }
    put<BYTES * 4>(to, v, count);
  }
};

// The chroma of an even row waits in `above` for the odd row.
template <class Reader, bool INTERLEAVED>
struct Pen420 {
  Tinter<Reader> tint;
  Byte *luma, *u, *v;
  Floats *above;
  bool odd, last;

  INLINE Pen420(const Args &a, int x, int y, Floats *above)
      : tint(a.tint, 0.5f),
        luma(row_of(a.target.plane[0], y) + x),
        u(row_of(a.target.plane[1], y / 2) + (INTERLEAVED ? x : x / 2)),
        v(INTERLEAVED ? nullptr : row_of(a.target.plane[2], y / 2) + x / 2),
        above(above),
        odd(y % 2),
        last(y == a.target.height - 1) {}

  INLINE Floats chroma(const Pixels &p, int channel, int count) const {
    Floats c = held(tint.channel(p, channel), 0.5f, 255.5f);
    return count % 2 ? lane_numbers() < count ? c : all(c[count - 1]) : c;
  }

  INLINE void write(const Pixels &p, int count) {
    Ints y = tint.level(p, 0);
    Floats sums = add_neighbours(chroma(p, 1, count), chroma(p, 2, count));
    if (!odd) *above = sums;
    if (!odd && !last) {
      above++;
      return put<4>(luma, to_bytes(y, y, y, y), count);
    }
    Ints means = truncated((*above++ + sums) * 0.25f), bytes = to_bytes(y, means, y, means);
    put<4>(luma, bytes, count);
    if (INTERLEAVED) return put<4>(u, shuffle(bytes, Ints{} + 0x07050604), count + count % 2);
    put<2>(u, shuffle(bytes, Ints{} + 0x0504), count);
    put<2>(v, shuffle(bytes, Ints{} + 0x0706), count);
  }
};

// USUAL is LAYOUT_CHW32. Other tensors are stored a number at a time.
template <class Reader, bool USUAL>
struct TensorPen {
  Tinter<Reader> tint;
  Floats scale[3], offset[3];
  Byte *to[3];
  int channels, bytes, stride;

  INLINE TensorPen(const Args &a, int x, int y, Floats *)
      : tint(a.tint, 0), channels(a.target.channels), bytes(a.target.number_bytes), stride(a.target.pixel_x * bytes) {
    const Target &t = a.target;
    UNROLL
    for (int i = 0; i < 3; i++) {
      scale[i] = all(t.scale[i]), offset[i] = all(t.offset[i]);
      to[i] = row_of(t.plane[0], y + i * t.channel_y) + x * stride + i * t.channel_x * bytes;
    }
  }

  INLINE void write(const Pixels &p, int count) {
    UNROLL
    for (int i = 0; i < 3; i++) {
      Floats v = multiply_add(held(tint.channel(p, i), 0, 255), scale[i], offset[i]);
      if (USUAL) {
        put<16>(to[i], Ints(v), count);
      } else if (i < channels) {
        scatter(u64(to[i]), v, count);
        to[i] += lanes * stride;
      }
    }
  }

  INLINE void scatter(u64 at, Floats v, int count) const {
    if (bytes == 4) {
      for (int i = 0; i < count; i++) store(at + i * stride, v[i]);
    } else if (bytes == 2) {
      for (int i = 0; i < count; i++) store(at + i * stride, (unsigned short)half_bits(v[i]));
    } else {
      Ints levels = truncated(held(v, 0, 255) + 0.5f);
      for (int i = 0; i < count; i++) store(at + i * stride, Byte(levels[i]));
    }
  }
};

// The reader comes by value so that it cannot alias the pixels, and stays in registers.
template <class Pen, class Reader>
__attribute__((noinline)) void draw(const Args &a, Reader given, int x, int y, int count, Floats *above) {
  Reader reader = given;
  Pen pen(a, x, y, above);
  for (; count >= lanes; count -= lanes) pen.write(reader.next(), lanes);
  if (count > 0) pen.write(reader.next(), count);
}

// Writes spans of a target. In 4:2:0, the span of an odd row follows the one above it.
class Spans {
  const Args &a;
  Floats above[longest_span / lanes + 1];  // the last span of a Bayer row may end one pixel later

 public:
  INLINE explicit Spans(const Args &a) : a(a) {}

  // x is a multiple of lanes.
  template <class R>
  INLINE void write(const R &reader, int x, int y, int count) {
    Floats *kept = above + x % longest_span / lanes;
    if constexpr (R::channels == 4) {
      draw<PackedPen<R, 4>>(a, reader, x, y, count, kept);
    } else {
      switch (a.target.layout) {
        case LAYOUT_GRAY8: return draw<PackedPen<R, 1>>(a, reader, x, y, count, kept);
        case LAYOUT_GRAY16: return draw<PackedPen<R, 2>>(a, reader, x, y, count, kept);
        case LAYOUT_RGB: return draw<PackedPen<R, 3>>(a, reader, x, y, count, kept);
        case LAYOUT_RGBA: return draw<PackedPen<R, 4>>(a, reader, x, y, count, kept);
        case LAYOUT_NV12: return draw<Pen420<R, true>>(a, reader, x, y, count, kept);
        case LAYOUT_I420: return draw<Pen420<R, false>>(a, reader, x, y, count, kept);
        case LAYOUT_CHW32: return draw<TensorPen<R, true>>(a, reader, x, y, count, kept);
        default: return draw<TensorPen<R, false>>(a, reader, x, y, count, kept);
      }
    }
  }
};
