#include "ops.h"

struct ThresholdArgs {
  Rows from, to;
  int across, down;
  int level;
};

INLINE void threshold_item(const ThresholdArgs &a, int x, int y) {
  store<unsigned char>(a.to.at(x, y), int(load8(a.from.at(x, y))) > a.level ? 255 : 0);
}

KERNEL(threshold_fixed, ThresholdArgs, threshold_item)
