// The GPU's entry point. scripts/build-ptx compiles it once for each line of variants.h,
// with NAME and FORM defined.
#include "gpu_sampler.h"
#include "sampler.h"

template <class F>
struct Locator {
  INLINE Place at(const Args &a, int x, int y) const { return locate<F, float>(a, x, y); }
};

template <class F>
INLINE void run_cell(const Args &a, int x, int y) {
  const Cells &c = a.cells;
  bool tuned = (x >= c.tuned.left) & (x <= c.tuned.right) & (y >= c.tuned.top) & (y <= c.tuned.bottom);
  if constexpr (F::source == ANY || F::generic) {
    run_tile<F>(a, Locator<F>{}, x, y);
  } else if (__builtin_expect(tuned, true)) {
    run_tuned<F>(a, x, y);
  } else {
    KEEP_LOOP
    for (int tile_y = y * c.tiles_y; tile_y < least((y + 1) * c.tiles_y, a.tiles_y); tile_y++) {
      KEEP_LOOP
      for (int tile_x = x * c.tiles_x; tile_x < least((x + 1) * c.tiles_x, a.tiles_x); tile_x++) {
        run_tile<F>(a, Locator<F>{}, tile_x, tile_y);
      }
    }
  }
}

template <class F>
INLINE void run_grid(const Args &a) {
  int first_x = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
  int first_y = __nvvm_read_ptx_sreg_ctaid_y() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  int stride_x = __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
  int stride_y = __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_ntid_y();
  KEEP_LOOP
  for (int y = first_y; y < a.cells.down; y += stride_y) {
    KEEP_LOOP
    for (int x = first_x; x < a.cells.across; x += stride_x) run_cell<F>(a, x, y);
  }
}

// Without the bounds the assembler aims for 32 registers, and gets there by waiting for each
// read before it starts the next.
extern "C" __attribute__((global, launch_bounds(1024, 1))) void NAME(const Args a) {
  typedef Form<FORM> F;
  // Tuned code has taken the place of the plain form, where there is any.
  if (F::source == ANY && !F::generic && a.plain) {
    run_grid<F::Plain>(a);
  } else {
    run_grid<F>(a);
  }
}
