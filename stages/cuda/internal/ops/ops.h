// What every operator's kernel file starts with. cgo compiles each .cpp file here for the CPU,
// and scripts/build-ptx compiles the same file for the GPU.
#pragma once

#include "machine.h"

// One plane of a frame, as Rows in rows.go. Its rows may start anywhere, and the last has no padding.
struct Rows {
  u64 address;
  int pitch;
  int bytes, height;  // in a row, and of rows
  int aligned;        // the largest of 16, 4 and 1 that divides the address of every row

  INLINE u64 at(int byte_x, int y) const { return address + (long long)y * pitch + byte_x; }
};

// GCC has its own only from 11, and JetPack 4 and 5 have 7 and 9.
template <class To, class From>
INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

#ifdef __CUDA_ARCH__

#define SHARED __attribute__((shared))
#define ON_AXES(name, sreg)                                  \
  INLINE int name##_x() { return __nvvm_read_ptx_sreg_##sreg##_x(); } \
  INLINE int name##_y() { return __nvvm_read_ptx_sreg_##sreg##_y(); }
ON_AXES(thread, tid)
ON_AXES(threads, ntid)
ON_AXES(block, ctaid)
ON_AXES(blocks, nctaid)

// The body that follows is one side's form of a kernel, whose parameter is a.
#define GPU_KERNEL(name, Args) extern "C" __attribute__((global)) void name(const Args a)

// A kernel that calls item(a, x, y) for each of a.across by a.down items, on either side.
#define KERNEL(name, Args, item)                                                                 \
  GPU_KERNEL(name, Args) {                                                                       \
    KEEP_LOOP                                                                                    \
    for (int y = block_y() * threads_y() + thread_y(); y < a.down; y += blocks_y() * threads_y()) { \
      KEEP_LOOP                                                                                  \
      for (int x = block_x() * threads_x() + thread_x(); x < a.across; x += blocks_x() * threads_x()) item(a, x, y); \
    }                                                                                            \
  }

#else

#include "registry.h"

// The loader picks the copy for the processor. Every arm64 has NEON.
#ifdef __x86_64__
#define VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define VECTORS
#endif

// The body that follows does rows first to end - 1 of the launch's work.
#define CPU_KERNEL(name, Args)                                                                  \
  VECTORS static void name(const Args a, int first, int end);                                   \
  static ops_kernel name##_entry = {#name, sizeof(Args), [](const void *args, int first, int end) { \
                                      name(*(const Args *)args, first, end);                    \
                                    }};                                                         \
  __attribute__((constructor)) static void name##_register() { ops_register(&name##_entry); }   \
  VECTORS static void name(const Args a, int first, int end)

#define KERNEL(name, Args, item)                         \
  CPU_KERNEL(name, Args) {                               \
    for (int y = first; y < end; y++)                    \
      for (int x = 0; x < a.across; x++) item(a, x, y);  \
  }

#endif
