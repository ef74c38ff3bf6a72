// The study's kernels, on square matrices of floats without padding. scripts/build-ptx
// builds study.ptx from this file.

struct Args {
  const float *a, *b;
  float *c;
  long long side;  // a multiple of 64
};

#define KERNEL extern "C" __attribute__((global)) void
#define UNROLL _Pragma("unroll")

// c = a times b. A block of 16 by 16 threads makes 64 by 64 numbers, so every number of a
// and b is read side / 64 times: memory that the GPU does not cache shows.
KERNEL multiply(const Args args) {
  constexpr int threads = 16, each = 4, tile = threads * each;
  __attribute__((shared)) float a[tile][tile + 1], b[tile][tile];
  int x = __nvvm_read_ptx_sreg_tid_x(), y = __nvvm_read_ptx_sreg_tid_y(), side = args.side;
  int left = __nvvm_read_ptx_sreg_ctaid_x() * tile, top = __nvvm_read_ptx_sreg_ctaid_y() * tile;
  float sum[each][each] = {};
  for (int start = 0; start < side; start += tile) {
    UNROLL
    for (int i = 0; i < each * each; i++) {
      int at = (i * threads + y) * threads + x, row = at / tile, column = at % tile;
      a[row][column] = args.a[(top + row) * side + start + column];
      b[row][column] = args.b[(start + row) * side + left + column];
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < tile; k++) {
      UNROLL
      for (int i = 0; i < each * each; i++) {
        float &s = sum[i / each][i % each];
        s = __builtin_fmaf(a[y + i / each * threads][k], b[k][x + i % each * threads], s);
      }
    }
    __syncthreads();
  }
  UNROLL
  for (int i = 0; i < each * each; i++) {
    args.c[(top + y + i / each * threads) * side + left + x + i % each * threads] = sum[i / each][i % each];
  }
}

// c = a + 2 b, which touches every number once. A thread takes four.
KERNEL stream(const Args args) {
  typedef float Four __attribute__((vector_size(16)));
  int i = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
  ((Four *)args.c)[i] = ((const Four *)args.a)[i] + 2 * ((const Four *)args.b)[i];
}
