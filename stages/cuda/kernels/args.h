// The sampler's one parameter. It is plain C, because Go fills it in.
#pragma once

// How the samples of a frame lie in memory. The order of the channels is not part of it:
// the colour matrix takes care of that.
enum Layout {
  LAYOUT_OTHER,  // a source that only its table of channels describes
  LAYOUT_GRAY8,
  LAYOUT_GRAY16,
  LAYOUT_RGB,
  LAYOUT_RGBA,
  LAYOUT_NV12,
  LAYOUT_I420,
  LAYOUT_CHW32,  // the usual tensor: float32, one channel after another
  LAYOUT_TENSOR,
};

enum Filter { FILTER_COPY, FILTER_NEAREST, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_AREA };

enum Lens { LENS_NONE, LENS_POLYNOMIAL, LENS_RATIONAL, LENS_FISHEYE };

typedef struct {
  unsigned long long address;  // of the first row, or a surface object
  unsigned pitch;
  int is_surface;
} Plane;

// Sample (x, y) starts at byte offset + (x >> shift_x) * step of row y >> shift_y.
typedef struct {
  Plane plane;
  int offset, step, shift_x, shift_y;
} Channel;

// Both ends are inside.
typedef struct {
  int left, top, right, bottom;
} Box;

typedef struct {
  Channel channel[4];
  int layout, channels;
  int wide;  // samples have 16 bits
  Box taps;  // a filter repeats the pixels at its edge
} Source;

typedef struct {
  Plane plane[3];
  int row_bytes[3];
  int layout, width, height;
  Box window;  // pixels outside it are black
  // The rest is for tensors. Channel c starts c * channel_x numbers and c * channel_y rows
  // further on, and pixels are pixel_x numbers apart.
  int channels, number_bytes, pixel_x, channel_x, channel_y;
  float scale[3], offset[3];
} Target;

// Takes x to x * scale + offset, held between low and high.
typedef struct {
  float scale, offset, low, high;
} Axis;

// Takes a pixel to a ray, and that through a lens to a picture with black all round it.
typedef struct {
  int lens;
  float ray[3][3];
  float d[8];  // in OpenCV's order
  float k[2][3];
  float width, height;  // of the picture
  Axis x, y;            // from the picture to the source
} Warp;

typedef struct {
  Axis x, y;  // from the target to the warp, or to the source if there is no lens
  // The same in 32.32 fixed point and rounded, so that nearest never picks a neighbour.
  long long step_x, first_x, step_y, first_y;
  Warp warp;
} Map;

// Colours are in the units and the channel order of their own frame.
typedef struct {
  float black[4];      // of the source
  float column[4][4];  // what each source channel adds to the target's, then the constant
  float top;           // the target's largest value
  int keep_alpha;
} Tint;

typedef struct {
  Source source;
  Target target;
  Map map;
  Tint tint;
  int filter;
  int tiles_x, tiles_y;
  int plain;  // there is no surface, and every row starts on a multiple of 4 bytes
} Args;
