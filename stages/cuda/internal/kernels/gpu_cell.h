// The size of a cell: the pixels that one thread takes in the GPU's tuned code.
#pragma once

#include "form.h"

// A conversion takes a word of each row of luma. A filter takes a column, so that the
// threads of a warp read neighbouring taps. A grey or 4:2:0 target has whole tiles.
constexpr int cell_width(int filter, int target) {
  return target == LAYOUT_I420 ? 8 : target == LAYOUT_NV12 || target == LAYOUT_GRAY8 || filter == FILTER_COPY ? 4 : 1;
}

// Taller cells share more arithmetic and have more reads under way, as far as the registers
// go. Shorter ones give more threads, which a tensor needs to fill a GPU.
constexpr int cell_height(int source, int warp, int filter, int target) {
  if (source == LAYOUT_BAYER) return 4;
  if (filter == FILTER_COPY) return target == LAYOUT_RGB ? 2 : source == LAYOUT_NV12 ? 8 : 4;
  if (target != LAYOUT_RGBA) return 2;
  return source == LAYOUT_RGBA && warp == WARPED ? 8 : 4;
}
