// The GPU's entry point. scripts/build-ptx compiles it once for each line of variants.h,
// with NAME and FORM defined.
#include "sampler.h"

template <class F>
struct Locator {
  INLINE Place at(const Args &a, int x, int y) const { return locate<F, float>(a, x, y); }
};

template <class F>
INLINE void run_grid(const Args &a) {
  int first_x = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
  int first_y = __nvvm_read_ptx_sreg_ctaid_y() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  int stride_x = __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x();
  int stride_y = __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_ntid_y();
  KEEP_LOOP
  for (int y = first_y; y < a.tiles_y; y += stride_y) {
    KEEP_LOOP
    for (int x = first_x; x < a.tiles_x; x += stride_x) run_tile<F>(a, Locator<F>{}, x, y);
  }
}

extern "C" __attribute__((global)) void NAME(const Args a) {
  typedef Form<FORM> F;
  if (!F::generic && a.plain) {
    run_grid<F::Plain>(a);
  } else {
    run_grid<F>(a);
  }
}
