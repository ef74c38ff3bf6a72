// What both of NPP's peers need.
#pragma once

#include <cuda_runtime.h>
#include <npp.h>

#include <cstdio>
#include <cstring>

#include "npp_job.h"

inline const char *failure(const char *call, int status) {
  static char text[200];
  snprintf(text, sizeof text, "%.*s gave status %d", int(strcspn(call, "(")), call, status);
  return text;
}

#define TRY(call)                                         \
  do {                                                    \
    if (int status = call) return failure(#call, status); \
  } while (0)

// describe fills in a zeroed context for a stream.
inline const char *describe(NppStreamContext &c, unsigned long long stream) {
  cudaDeviceProp gpu;
  TRY(cudaGetDeviceProperties(&gpu, c.nCudaDeviceId));
  c.hStream = (cudaStream_t)stream;
  c.nMultiProcessorCount = gpu.multiProcessorCount;
  c.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
  c.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
  c.nSharedMemPerBlock = gpu.sharedMemPerBlock;
  c.nCudaDevAttrComputeCapabilityMajor = gpu.major;
  c.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
  TRY(cudaStreamGetFlags(c.hStream, &c.nStreamFlags));
  return nullptr;
}
