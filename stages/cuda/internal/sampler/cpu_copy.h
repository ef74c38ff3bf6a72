// Conversion without a map: each channel is shuffled straight out of the source's row.
#pragma once

#include "cpu_write.h"

// SPLIT is for pixels so large that each block needs a load of its own.
template <int CHANNELS, bool SPLIT>
struct CopyReader {
  static constexpr int channels = CHANNELS;
  static constexpr float unit = 1;

  Ints order[CHANNELS];
  const Byte *from[CHANNELS];
  long stride[CHANNELS];

  INLINE explicit CopyReader(const Source &s) {
    for (int i = 0; i < CHANNELS; i++) {
      const Channel &c = s.channel[i];
      Ints byte = ((lane_numbers() & (SPLIT ? 3 : 7)) >> c.shift_x) * c.step + c.offset;
      order[i] = s.wide ? byte * 0x101 + int(0x80800100) : byte | int(0x80808000);
      stride[i] = (lanes >> c.shift_x) * c.step;
    }
  }

  INLINE Pixels next() {
    Pixels p;
    UNROLL
    for (int i = 0; i < CHANNELS; i++) {
      int plane = SPLIT ? 0 : i;
      Ints bytes = SPLIT ? load_blocks(from[0], from[0] + stride[0] / 2) : load_block(from[plane]);
      p.c[i] = to_floats(shuffle(bytes, order[i]));
    }
    UNROLL
    for (int i = 0; i < CHANNELS; i++) from[i] += stride[i];
    return p;
  }
};

template <int CHANNELS, bool SPLIT>
void copy_rows(const Args &a, int first, int end, int tall) {
  // A load covers up to 32 pixels, so those at the end of a row are read from a copy.
  constexpr int margin = 32;
  Byte tail[CHANNELS][(margin + lanes) * 4 + 16] = {};
  CopyReader<CHANNELS, SPLIT> reader(a.source);
  Spans spans(a);
  int width = a.target.width, direct = most(width - margin, 0) / lanes * lanes;
  for (int top = first; top < end; top += tall) {
    for (int x = 0, count; x < width; x += count) {
      count = least((x < direct ? direct : width) - x, longest_span - x % longest_span);
      for (int y = top; y < least(top + tall, end); y++) {
        for (int i = 0; i < CHANNELS; i++) {
          const Channel &c = a.source.channel[i];
          reader.from[i] = row_of(c.plane, y >> c.shift_y) + (x >> c.shift_x) * c.step;
          if (x < direct) continue;
          __builtin_memcpy(tail[i], reader.from[i], (((count - 1) >> c.shift_x) + 1) * c.step);
          reader.from[i] = tail[i];
        }
        spans.write(reader, x, y, count);
      }
    }
  }
}

template <int CHANNELS>
void copy_rows(const Args &a, int first, int end, int tall) {
  // Only RGB, RGBA and their kin have such a step, and all their channels share a plane.
  if constexpr (CHANNELS > 1) {
    if (a.source.channel[0].step > 2) return copy_rows<CHANNELS, true>(a, first, end, tall);
  }
  if constexpr (CHANNELS < 4) copy_rows<CHANNELS, false>(a, first, end, tall);
}
