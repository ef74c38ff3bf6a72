// The GPU's filters for a radius of 1 or 2, where a thread keeps 8 bytes of each row of a band
// in registers, with the pixels beside them. suitsNear in filter.go says which planes suit.
#pragma once

#include "lanes.h"

INLINE int processors() { return __nvvm_read_ptx_sreg_nsmid(); }

template <class T, int channels, int radius>
struct NearRow {
  static constexpr int step = channels * sizeof(T);
  static constexpr int side = (radius * step + 3) / 4;  // words to the left, and to the right
  u32 words[side + 2 + side];
  u64 address;

  INLINE void load(u64 at) {
    TwoWords two = fetch_two_here(address = at);
    words[side] = two[0], words[side + 1] = two[1];
  }

  // The neighbours have brought these words into the cache by now, so they need not take up
  // registers for long. The row's first and last threads have no neighbour to read.
  INLINE void load_sides(bool first, bool last) {
    if constexpr (side == 1) {
      words[0] = fetch_unless<-4>(first, address), words[3] = fetch_unless<8>(last, address);
    } else {
      TwoWords left = fetch_two_unless<-8>(first, address), right = fetch_two_unless<8>(last, address);
      words[0] = left[0], words[1] = left[1], words[4] = right[0], words[5] = right[1];
    }
  }

  // Makes up word w, which is beyond the row's left or right end.
  INLINE u32 border(int w, bool mirror) const {
    bool right = w >= side;
    int from[4], low = 2 * side + 1, choice = 0;
    UNROLL
    for (int i = 0; i < 4; i++) {
      int at = right ? least(4 * w + i, 4 * side + 7 + radius * step) : most(4 * w + i, 4 * side - radius * step);
      int pixels = (right ? at - 4 * side - 8 : 4 * side - 1 - at) / step + 1;
      from[i] = at + (right ? -step : step) * (mirror ? 2 * pixels : pixels), low = least(low, from[i] / 4);
    }
    if (step == 4) return words[low];
    UNROLL
    for (int i = 0; i < 4; i++) choice |= (from[i] - 4 * low) << 4 * i;
    auto two = [&](int i) IN_PLACE { return pick(words[from[i] / 4], words[from[i + 1] / 4], 0x40 + from[i] % 4 + from[i + 1] % 4 * 16); };
    return choice & 0x8888 ? pick(two(0), two(2), 0x5410) : pick(words[low], words[low + 1], choice);
  }

  INLINE void finish(bool first, bool last, bool mirror, u32 flip) {
    NearRow loaded = *this;
    UNROLL
    for (int w = 0; w < side + 2 + side; w++) {
      bool beyond = w < side ? first : w >= side + 2 && last;
      words[w] = (beyond ? loaded.border(w, mirror) : words[w]) ^ flip;
    }
  }

  // Returns the samples dx pixels from the even or odd ones of the thread's word w.
  INLINE Lanes<T> at(int w, int odd, int dx) const {
    int byte = 4 * (side + w) + odd * sizeof(T) + dx * step;
    if (sizeof(T) == 2 || byte % 4 < 2) return Lanes<T>::of(words[byte / 4], byte % 4);
    return {pick(Lanes<T>::of(words[byte / 4], byte % 2).bits, Lanes<T>::of(words[byte / 4 + 1], byte % 2).bits, 0x5432)};
  }
};

// Filter::column(a, sample, out) makes Filter::near_rows rows of one column from sample(y, dx),
// where y is 0 at the top of the first row's window. The compiler keeps what the next rows can
// use again. A thread does a band, or as many parts of it in turn as keep its code small.
template <class Filter, class T, int channels, int radius>
INLINE void near(const FilterArgs &a) {
  constexpr int rows = Filter::near_rows, part_rows = rows == 2 && radius == 2 ? 2 : band, read = part_rows + 2 * radius;
  int x = block_x() * threads_x() + thread_x(), top = (block_y() * threads_y() + thread_y()) * band, bottom = a.to.height - 1;
  if (x >= a.across || top > bottom) return;
  bool first = x == 0, last = x == a.across - 1;
  u32 flip = Filter::flips ? a.flip : 0;
  u64 to = a.to.at(8 * x, top);
  KEEP_LOOP
  for (int part = 0; part < band; part += part_rows, top += part_rows) {
    NearRow<T, channels, radius> in[read];
    UNROLL
    for (int i = 0; i < read; i++) {
      int y = top + i - radius;
      if (i < radius) y = most(y, Filter::mirrors ? -y : 0);
      if (i > radius || part_rows < band) y = least(y, Filter::mirrors ? 2 * bottom - y : bottom);
      in[i].load(a.from.at(8 * x, y));
    }
    // Too few threads fit at once to keep the memory busy, so eight ask for a later band's rows.
    int later = top + (processors() * a.ahead >> 8);
    if (part == 0 && later + band <= bottom) prefetch(a.from.at(8 * (x & ~7), later + x % band));
    UNROLL
    for (int i = 0; i < rows + 2 * radius; i++) in[i].load_sides(first, last);
    UNROLL
    for (int i = 0; i < 2 * radius; i++) in[i].finish(first, last, Filter::mirrors, flip);
    UNROLL
    for (int y = 0; y < part_rows; y += rows) {
      UNROLL
      for (int i = y + 2 * radius; i < y + 2 * radius + rows; i++) {
        if (i + rows < read) in[i + rows].load_sides(first, last);
        in[i].finish(first, last, Filter::mirrors, flip);
      }
      Lanes<T> out[4][rows];
      auto column = [&](int i) IN_PLACE {
        Filter::template column<radius>(a, [&](int dy, int dx) IN_PLACE { return in[y + dy].at(i / 2, i % 2, dx); }, out[i]);
      };
      column(0), column(1), column(2), column(3);
      UNROLL
      for (int i = 0; i < rows; i++, to += a.to.pitch) {
        store(to, TwoWords{Lanes<T>::word(out[0][i], out[1][i]), Lanes<T>::word(out[2][i], out[3][i])} ^ flip);
        if (top + y + i == bottom) return;
      }
    }
  }
}
