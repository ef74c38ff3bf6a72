// What Go and npp.cu say to each other.
#pragma once

typedef struct {
  int width, height, small_width, small_height;
  // The maps have the size that the remap writes, which is the frame's or the small one.
  int map_width, map_height;
  unsigned long long stream;
  // These change with every frame. The tensor has no padding.
  unsigned long long luma, chroma, tensor;
  int pitch;
  void *state;  // npp.cu's own
} NppJob;

// npp_open, npp_run and npp_close. Only npp_open reads the maps, x and then y. Each returns
// an error's text or NULL.
typedef const char *NppCall(NppJob *job, const float *maps);

static inline const char *npp_call(void *call, NppJob *job, const float *maps) { return ((NppCall *)call)(job, maps); }
