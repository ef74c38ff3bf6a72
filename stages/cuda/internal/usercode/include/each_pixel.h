// Follows a function of a pixel, and calls it for the whole output. EGLPIPE_FORMATS lists the
// output's format and the inputs', so that the compiler drops the code for all others.
EGLPIPE_INLINE Frames eglpipe_settled(Frames f) {
  const Format formats[] = {EGLPIPE_FORMATS};
  f.out.format = formats[0], f.inputs = INPUTS;
#pragma unroll
  for (int i = 0; i < INPUTS; i++) f.in[i].format = formats[i + 1];
  return f;
}

#ifdef __CUDA_ARCH__

// A thread reads for all its rows before it writes any, which keeps the memory busy.
extern "C" __global__ void eglpipe_each_pixel(const Frames given) {
  const Frames f = eglpipe_settled(given);
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = (blockIdx.y * blockDim.y + threadIdx.y) * EGLPIPE_ROWS;
  if (x >= f.out.width) return;
  if (y + EGLPIPE_ROWS > f.out.height) {
#pragma unroll 1
    for (; y < f.out.height; y++) f.out.set(x, y, pixel(x, y, f));
    return;
  }
  decltype(pixel(x, y, f)) values[EGLPIPE_ROWS];
#pragma unroll
  for (int i = 0; i < EGLPIPE_ROWS; i++) values[i] = pixel(x, y + i, f);
#pragma unroll
  for (int i = 0; i < EGLPIPE_ROWS; i++) f.out.set(x, y + i, values[i]);
}

#else

extern "C" __attribute__((visibility("default"), flatten)) void eglpipe_each_pixel(const Frames *given, int first, int end) {
  const Frames f = eglpipe_settled(*given);
  for (int y = first; y < end; y++)
    for (int x = 0; x < f.out.width; x++) f.out.set(x, y, pixel(x, y, f));
}

#endif
