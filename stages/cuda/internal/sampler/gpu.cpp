#include "gpu.h"

#include "gpu_cell.h"
#include "write.h"

static Cell cell(int source, int warp, int filter, int target) {
  if (source == ANY || target == ANY) return {};
  int width = cell_width(filter, target), height = cell_height(source, warp, filter, target);
  return {width, height, width / tile_width(target), height / tile_height(target)};
}

Cell sampler_cell(int variant) {
  const Cell cells[] = {
#define VARIANT(name, ...) cell(__VA_ARGS__),
#define GPU_VARIANT VARIANT
#include "variants.h"
  };
  return cells[variant];
}
