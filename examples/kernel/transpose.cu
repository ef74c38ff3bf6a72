#include "eglpipe.h"

// Swaps x and y. A tile goes through shared memory, so that both sides are read along their rows.
__global__ void transpose(const Frames f) {
  __shared__ uchar4 tile[32][33];
  int left = blockIdx.x * 32, top = blockIdx.y * 32, i = threadIdx.x;
  for (int j = threadIdx.y; j < 32; j += blockDim.y) {
    if (top + i < f.in[0].width && left + j < f.in[0].height) tile[j][i] = f.in[0].row<uchar4>(left + j)[top + i];
  }
  __syncthreads();
  for (int j = threadIdx.y; j < 32; j += blockDim.y) {
    if (left + i < f.out.width && top + j < f.out.height) f.out.row<uchar4>(top + j)[left + i] = tile[i][j];
  }
}
