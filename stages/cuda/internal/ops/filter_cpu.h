// The CPU's filters are plain loops along rows, which the compiler turns into vector code.
#pragma once

// Promises that a loop writes nothing that another of its turns reads.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#ifdef __x86_64__
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

// A piece of a row is filtered at a time, so that what lies between the passes stays in the
// first cache. It is a whole number of pixels, of any size.
constexpr int piece_samples = 3840, max_margin = 4 * max_radius;

template <class T> struct Unaligned { typedef T Sample __attribute__((aligned(1), may_alias)); };

template <class T>
struct Piece {
  typedef typename Unaligned<T>::Sample Sample;
  const FilterArgs &a;
  int channels, width;  // width is the row's, in samples
  int left, size;       // what is written
  int before, read;     // the samples that are read start this far left of those, and are this many

  INLINE Piece(const FilterArgs &a, int left, int limit) : a(a), channels(a.step / sizeof(T)), width(a.from.bytes / sizeof(T)), left(left) {
    size = least(limit, width - left), before = least(left, a.radius * channels);
    read = before + least(size + a.radius * channels, width - left);
  }

  INLINE const Sample *from(int y) const { return (const Sample *)a.from.at(0, inside(y, a.from.height, a.mirror)) + left - before; }
  INLINE Sample *to(int y) const { return (Sample *)a.to.at(0, y) + left; }

  // Adds the border to a line whose element 0 belongs to the sample at left.
  template <class V>
  INLINE void extend(V *line) const {
    if (before == a.radius * channels && read == size + 2 * before) return;
    int pixels = width / channels;
    auto copy = [&](int pixel) IN_PLACE {
      int to = pixel * channels - left, from = inside(pixel, pixels, a.mirror) * channels - left;
      UNROLL
      for (int c = 0; c < 4; c++)
        if (c < channels) line[to + c] = line[from + c];
    };
    for (int pixel = left / channels - a.radius; pixel < 0; pixel++) copy(pixel);
    for (int pixel = pixels, end = (left + size) / channels + a.radius; pixel < end; pixel++) copy(pixel);
  }
};

// A piece's values with room for the margins.
template <class V>
struct Line {
  alignas(64) V room[256 + piece_samples + max_margin];
  INLINE V *start() { return room + 256; }
};

template <class T, class Do>
INLINE void each_piece(const FilterArgs &a, int limit, Do work) {
  for (int left = 0; left * int(sizeof(T)) < a.from.bytes; left += limit) work(Piece<T>(a, left, limit));
}
