// What the passes of semi-global matching share. All but the last division is in whole numbers,
// so both backends give the same bits.
#pragma once

#include "patch.h"

// A volume has a byte for each disparity of each pixel, in 64, 128 or 256 slots.
struct StereoArgs {
  Rows from, inside;    // one eye's picture, and where that shows anything, if not everywhere
  Rows census;          // that eye's signatures
  Rows left, right;     // both eyes'
  Rows costs;           // the volume of differing bits
  Rows level, upright;  // the volumes of both paths along a row, and along a column
  Rows winners;         // a u32 for each left pixel: its disparity, or no_winner
  Rows rivals;          // a Rival for each right pixel, from the last to the first and on for as many as slots
  Rows picks;           // a Pick for each left pixel, within a margin of zeros
  Rows to;
  int width, height, count, slots;
};

constexpr int worst_cost = 31, chance_cost = 16;
// The most that a match beyond the right picture's edge costs, so that paths carry a surface on there.
constexpr int unseen_cost = 10;
// What a path pays for a change of one disparity, and of more. A dearer jump loses thin poles.
constexpr int step_penalty = 10, jump_penalty = 32;
constexpr u32 no_winner = ~0u;

// A score is the sum of the four paths, held to a byte, above its disparity. The lowest wins.
#ifdef __CUDA_ARCH__
typedef u32 Rival;  // the narrowest that has an atomic minimum
#else
typedef u16 Rival;
#endif

// A winner must be well below every disparity that is not its neighbour.
INLINE u32 winner_of(u32 best, u32 second, int count) {
  return int(best & 255) < count && (second >> 8) * 8 > (best >> 8) * 9 + 16 ? best & 255 : no_winner;
}

#define FOR_SLOTS(KIND, name)                  \
  KIND(stereo_##name##_64, StereoArgs, name<64>)   \
  KIND(stereo_##name##_128, StereoArgs, name<128>) \
  KIND(stereo_##name##_256, StereoArgs, name<256>)
