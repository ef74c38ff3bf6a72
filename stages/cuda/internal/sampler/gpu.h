// What Go needs to know of the GPU's tuned code.
#pragma once

#include "args.h"

#ifdef __cplusplus
extern "C" {
#endif

// A cell of a variant, in pixels and in tiles. It is empty if the variant has no tuned code.
typedef struct {
  int width, height, tiles_x, tiles_y;
} Cell;

Cell sampler_cell(int variant);

#ifdef __cplusplus
}
#endif
