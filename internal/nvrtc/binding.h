#pragma once

#include <stddef.h>

// What a compilation leaves, in memory that the caller frees. A part that is absent is NULL.
typedef struct { char *data; size_t size; } ep_bytes;
typedef struct { const char *failure; ep_bytes log, ptx, cubin; } ep_compiled;

// Returns NULL and fills reason if the library cannot be loaded.
void *ep_nvrtc_open(const char *path, char *reason, size_t size);
// 12090 for 12.9, or 0 if the library is not NVRTC.
int ep_nvrtc_version(void *library);
// The newest architecture up to compute that the library knows, or 0 if it cannot say.
int ep_nvrtc_architecture(void *library, int compute);
ep_compiled ep_nvrtc_compile(void *library, const char *source, char **options, int count);
