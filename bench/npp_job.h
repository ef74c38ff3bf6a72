// What Go and the .cu files say to each other.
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

// One operator of npp_operators.cu, whose three functions have the same names.
typedef struct {
  char job[32];  // such as "crop" or "median"
  int width, height, bytes, out_width, out_height;  // bytes of an input pixel
  int x, y, radius, value, offset;
  double sigma, matrix[3][3];
  unsigned char palette[1024];  // 256 RGBA pixels
  unsigned long long stream;
  // npp_open lists the ways in which NPP can do the job, and npp_run takes one.
  char ways[8][64];
  int way_count, way;
  unsigned long long from, to;
  int from_pitch, to_pitch;
  void *state;
} NppOperator;

typedef const char *NppOperatorCall(NppOperator *job);

static inline const char *npp_operator_call(void *call, NppOperator *job) { return ((NppOperatorCall *)call)(job); }
