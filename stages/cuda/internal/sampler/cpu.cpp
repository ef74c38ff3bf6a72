#include "cpu.h"

#include "sampler.h"

namespace {

template <class F>
void run_rows(const void *args, int first, int end) {
  // A local copy cannot alias the pixels, so its fields stay in registers.
  Args a;
  __builtin_memcpy(&a, args, sizeof a);
  for (int y = first; y < end; y++) {
    for (int x = 0; x < a.tiles_x; x++) run_tile<F>(a, x, y);
  }
}

const struct {
  const char *name;
  int source, warp, filter, target;
  void (*run)(const void *args, int first, int end);
} variants[] = {
#define VARIANT(name, ...) {#name, __VA_ARGS__, run_rows<Form<__VA_ARGS__>>},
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
