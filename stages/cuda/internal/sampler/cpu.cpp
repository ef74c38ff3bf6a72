#include "cpu.h"

#include "sampler.h"

namespace {

// Holds the places for a run of tiles. Mapping them ahead, four at a time, keeps the long
// chain of a lens's arithmetic from stalling every read.
template <class F>
struct Strip {
  static constexpr int width = 64;
  Places<Color> places[2][width / 4];

  INLINE void fill(const Args &a, int left, int top, int rows) {
    for (int y = top; y < top + rows; y++) {
      for (int i = 0; i < width / 4; i++) {
        places[y & 1][i] = locate<F>(a, Color{0, 1, 2, 3} + float(left + i * 4), Color{} + float(y));
      }
    }
  }

  INLINE Place at(const Args &, int x, int y) const {
    const Places<Color> &p = places[y & 1][(x & (width - 1)) >> 2];
    return {p.x[x & 3], p.y[x & 3], p.cover[x & 3]};
  }
};

template <class F>
void run_rows(const void *args, int first, int end) {
  // A local copy cannot alias the pixels, so its fields stay in registers.
  Args a;
  __builtin_memcpy(&a, args, sizeof a);
  Strip<F> strip;
  int width = tile_width(F::target(a)), height = tile_height(F::target(a)), tiles = strip.width / width;
  for (int y = first; y < end; y++) {
    for (int left = 0; left < a.tiles_x; left += tiles) {
      if (interpolates(F::filter(a))) strip.fill(a, left * width, y * height, height);
      for (int x = left; x < least(left + tiles, a.tiles_x); x++) run_tile<F>(a, strip, x, y);
    }
  }
}

typedef Form<ANY, ANY, ANY, ANY> Any;
typedef Form<LAYOUT_BAYER, FLAT, FILTER_COPY, ANY> AnyBayer;

const struct {
  const char *name;
  int source, warp, filter, target;
  void (*run)(const void *args, int first, int end);
} variants[] = {
#define VARIANT(name, ...) {#name, __VA_ARGS__, run_rows<Form<__VA_ARGS__>>},
#define GPU_VARIANT(name, source, ...) {#name, source, __VA_ARGS__, source == LAYOUT_BAYER ? run_rows<AnyBayer> : run_rows<Any>},
#include "variants.h"
};

bool fits(int fixed, int wanted) { return fixed == ANY || fixed == wanted; }

}  // namespace

int sampler_prepare(Args *a) {
  const Target &t = a->target;
  a->tiles_x = (t.width - 1) / tile_width(t.layout) + 1;
  a->tiles_y = (t.height - 1) / tile_height(t.layout) + 1;
  int warp = a->map.warp.lens == LENS_NONE ? FLAT : WARPED;
  for (int i = 0;; i++) {  // the last variant fits everything
    const auto &v = variants[i];
    if (fits(v.source, a->source.layout) && fits(v.warp, warp) && fits(v.filter, a->filter) && fits(v.target, t.layout)) {
      return i;
    }
  }
}

const char *sampler_name(int variant) { return variants[variant].name; }

void sampler_run(int variant, const void *args, int first, int end) { variants[variant].run(args, first, end); }
