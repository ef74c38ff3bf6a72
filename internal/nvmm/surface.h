// The fields of NVIDIA's NvBufSurface that have kept their places since JetPack 4. The real
// structs are longer, so these are only ever reached through a pointer.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint32_t width, height, pitch, color_format, layout;
  uint64_t descriptor;
  uint32_t size;
  uintptr_t data;
  uint32_t planes, widths[4], heights[4], pitches[4], offsets[4];
  char unused[196];
  uintptr_t egl_image;
} nv_picture;

typedef struct {
  uint32_t gpu, batch, filled, contiguous, memory;
  nv_picture *pictures;
} nv_surface;

// Returns NULL, or why the library cannot be loaded.
const char *nv_load(void);
// Both return 0 for success.
int nv_map_image(nv_surface *surface);
int nv_unmap_image(nv_surface *surface);
