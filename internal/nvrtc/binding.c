#include "binding.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define FIND(result, name, ...) result (*name)(__VA_ARGS__) = dlsym(library, #name)

void *ep_nvrtc_open(const char *path, char *reason, size_t size) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) snprintf(reason, size, "%s", dlerror());
  return library;
}

int ep_nvrtc_version(void *library) {
  FIND(int, nvrtcVersion, int *, int *);
  int major, minor;
  return !nvrtcVersion || nvrtcVersion(&major, &minor) ? 0 : 1000 * major + 10 * minor;
}

int ep_nvrtc_architecture(void *library, int compute) {
  FIND(int, nvrtcGetNumSupportedArchs, int *);  // from CUDA 11.2
  FIND(int, nvrtcGetSupportedArchs, int *);
  int count, best = 0;
  if (!nvrtcGetNumSupportedArchs || nvrtcGetNumSupportedArchs(&count)) return 0;
  int known[count];
  if (nvrtcGetSupportedArchs(known)) return 0;
  for (int i = 0; i < count; i++) {
    if (known[i] <= compute && known[i] > best) best = known[i];
  }
  return best;
}

static ep_bytes take(void *library, void *program, const char *size_name, const char *data_name) {
  int (*get_size)(void *, size_t *) = dlsym(library, size_name);
  int (*get_data)(void *, char *) = dlsym(library, data_name);
  ep_bytes b = {0};
  if (!get_size || get_size(program, &b.size) || !b.size) return (ep_bytes){0};
  if (!(b.data = malloc(b.size)) || get_data(program, b.data)) b.size = 0;
  return b;
}

ep_compiled ep_nvrtc_compile(void *library, const char *source, char **options, int count) {
  FIND(int, nvrtcCreateProgram, void **, const char *, const char *, int, char **, char **);
  FIND(int, nvrtcCompileProgram, void *, int, char **);
  FIND(int, nvrtcDestroyProgram, void **);
  FIND(const char *, nvrtcGetErrorString, int);
  ep_compiled c = {0};
  void *program;
  int status = nvrtcCreateProgram(&program, source, "program", 0, NULL, NULL);
  if (!status) {
    status = nvrtcCompileProgram(program, count, options);
    c.log = take(library, program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
    if (!status) {
      c.ptx = take(library, program, "nvrtcGetPTXSize", "nvrtcGetPTX");
      c.cubin = take(library, program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN");
    }
    nvrtcDestroyProgram(&program);
  }
  if (status) c.failure = nvrtcGetErrorString(status);
  return c;
}
