// gain.ptx is this file after go generate. "nvcc -ptx" does as well, for the drivers that are
// as new as it is.
struct Args {
  const unsigned char *from;
  unsigned char *to;
  int from_pitch, to_pitch, width, height;
  float factor;
};

extern "C" __global__ void gain(Args a) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= a.width || y >= a.height) return;
  float level = a.from[y * a.from_pitch + x] * a.factor;
  a.to[y * a.to_pitch + x] = level < 255 ? level : 255;
}
