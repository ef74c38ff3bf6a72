// The CPU forms of the kernels, which list themselves as the program starts.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ops_kernel {
  const char *name;
  unsigned long args_size;
  void (*run)(const void *args, int first, int end);
  struct ops_kernel *next;
} ops_kernel;

void ops_register(ops_kernel *k);
// Returns NULL for an unknown name.
const ops_kernel *ops_find(const char *name);
void ops_run(const ops_kernel *k, const void *args, int first, int end);

#ifdef __cplusplus
}
#endif
