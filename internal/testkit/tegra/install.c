#include <dlfcn.h>

#include "_cgo_export.h"

// A later dlopen of either library's bare name finds the one that is already loaded.
const char *standin_install(const char *cuda, const char *egl, standin_board board) {
  void *library = dlopen(cuda, RTLD_NOW);
  if (!library || !dlopen(egl, RTLD_NOW)) return dlerror();
  void (*start)(standin_board, standin_kernel) = dlsym(library, "standin_start");
  start(board, runKernel);
  return NULL;
}
