// The GPU's filters for a radius of 1 or 2, where a thread keeps 8 bytes of each row of a band
// in registers, with the pixels beside them. suitsNear in filter.go says which planes suit.
#pragma once

#include "lanes.h"

template <class T, int channels, int radius>
struct NearRow {
  static constexpr int step = channels * sizeof(T);
  static constexpr int side = (radius * step + 3) / 4;  // words to the left, and to the right
  u32 words[side + 2 + side];

  INLINE void load(u64 left, u64 own, u64 right) {
    TwoWords two = fetch_two(own);
    words[side] = two[0], words[side + 1] = two[1];
    if constexpr (side == 1) {
      words[0] = fetch<u32>(left, 4), words[3] = fetch<u32>(right);
    } else {
      two = fetch_two(left), words[0] = two[0], words[1] = two[1];
      two = fetch_two(right), words[4] = two[0], words[5] = two[1];
    }
  }

  // Makes up the words beyond the row's left or right end.
  template <bool right, bool mirror>
  INLINE void border() {
    UNROLL
    for (int w = 0; w < side; w++) {
      int to = right ? side + 2 + w : w, from[4];
      UNROLL
      for (int i = 0; i < 4; i++) {
        int at = 4 * to + i, pixels = least((right ? at - 4 * side - 8 : 4 * side - 1 - at) / step + 1, radius);
        from[i] = at + (right ? -step : step) * (mirror ? 2 * pixels : pixels);
      }
      auto two = [&](int i) IN_PLACE { return pick(words[from[i] / 4], words[from[i + 1] / 4], 0x40 + from[i] % 4 + from[i + 1] % 4 * 16); };
      words[to] = step == 4 ? words[from[0] / 4] : pick(two(0), two(2), 0x5410);
    }
  }

  // Returns the samples dx pixels from the even or odd ones of the thread's word w.
  INLINE Lanes<T> at(int w, int odd, int dx) const {
    int byte = 4 * (side + w) + odd * sizeof(T) + dx * step;
    if (sizeof(T) == 2 || byte % 4 < 2) return Lanes<T>::of(words[byte / 4], byte % 4);
    return {pick(Lanes<T>::of(words[byte / 4], byte % 2).bits, Lanes<T>::of(words[byte / 4 + 1], byte % 2).bits, 0x5432)};
  }
};

// Filter::column(a, sample, out) makes some rows of one column from sample(y, dx), where y is 0
// at the top of the first row's window.
template <class Filter, class T, int channels, int radius>
INLINE void near(const FilterArgs &a) {
  constexpr int rows = Filter::near_rows(radius);
  int x = block_x() * threads_x() + thread_x(), top = (block_y() * threads_y() + thread_y()) * band;
  if (x >= a.across || top >= a.to.height) return;
  bool first = x == 0, last = x == a.across - 1;
  u64 own = a.from.address + 8 * x, left = first ? own : own - 8, right = last ? own : own + 8;
  int bottom = a.to.height - 1;
  KEEP_LOOP
  for (int part = 0; part < band; part += rows, top += rows) {
    NearRow<T, channels, radius> in[rows + 2 * radius];
    UNROLL
    for (int i = 0; i < rows + 2 * radius; i++) {
      int y = top + i - radius;
      if (i < radius) y = most(y, Filter::mirrors ? -y : 0);
      if (i > radius || rows < band) y = least(y, Filter::mirrors ? 2 * bottom - y : bottom);
      long long offset = (long long)y * a.from.pitch;
      in[i].load(left + offset, own + offset, right + offset);
    }
    if (first) {
      UNROLL
      for (auto &row : in) row.template border<false, Filter::mirrors>();
    } else if (last) {
      UNROLL
      for (auto &row : in) row.template border<true, Filter::mirrors>();
    }
    if constexpr (Filter::flips) {
      UNROLL
      for (auto &row : in) {
        UNROLL
        for (u32 &word : row.words) word ^= a.flip;
      }
    }
    Lanes<T> out[4][rows];
    auto column = [&](int i) IN_PLACE {
      Filter::template column<radius>(a, [&](int y, int dx) IN_PLACE { return in[y].at(i / 2, i % 2, dx); }, out[i]);
    };
    column(0), column(1), column(2), column(3);
    UNROLL
    for (int i = 0; i < rows; i++) {
      TwoWords words = {Lanes<T>::word(out[0][i], out[1][i]), Lanes<T>::word(out[2][i], out[3][i])};
      if (top + i <= bottom) store(a.to.at(8 * x, top + i), Filter::flips ? words ^ a.flip : words);
    }
  }
}
