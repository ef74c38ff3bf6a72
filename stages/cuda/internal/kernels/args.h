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
  LAYOUT_YUV422,  // YUY2 or UYVY, a source only; its table of channels says which
  LAYOUT_BAYER,   // a source only, and only for FILTER_COPY
};

enum Filter { FILTER_COPY, FILTER_NEAREST, FILTER_BILINEAR, FILTER_BICUBIC, FILTER_AREA };

enum Lens { LENS_NONE, LENS_POLYNOMIAL, LENS_RATIONAL, LENS_FISHEYE, LENS_PLANE };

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

// How a Bayer source of at least 3x3 pixels becomes three channels from 0 to 255: the colour
// that shares the even rows with green, then green, then that of the odd rows.
typedef struct {
  int green_first;           // pixel (0, 0) is green
  float gain[3], offset[3];  // from a sample
  float power;               // 1 / gamma
} Mosaic;

typedef struct {
  Channel channel[4];
  int layout, channels;
  int wide;  // samples have 16 bits
  Box taps;  // a filter repeats the pixels at its edge
  Mosaic mosaic;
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
// LENS_PLANE only divides the ray by its z, of either sign, and has no d or k.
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
  Warp front;  // none, or a plane that comes before the warp, to which its axes lead
  Warp warp;
} Map;

// Colours are in the units and the channel order of their own frame.
typedef struct {
  float black[4];      // of the source
  float column[4][4];  // what each source channel adds to the target's, then the constant
  float top;           // the target's largest value
  int keep_alpha;
} Tint;

// The GPU's share-out of the target. A thread takes a cell, which is a block of tiles.
typedef struct {
  int across, down;
  int tiles_x, tiles_y;  // in each
  Box tuned;             // these cells take the tuned code, and the rest the plain
} Cells;

// In the GPU's tuned code a pixel of the source measures 2^-22. That times 2^-127 is the
// smallest float, so one multiplication leaves a pixel's number in the bits.
enum { PLACE_SHIFT = 22 };

// The Map, the Tint and a tensor's numbers as the GPU's tuned code wants them, with every
// step that is the same for all pixels already taken.
typedef struct {
  // To the source, from the target or from the lens's picture as a square from 0 to 1. They
  // follow PLACE_SHIFT, and end just short of the last tap, so that there is one beyond.
  Axis x, y;
  // The rest of the map is for a lens. Holding a number between 0 and 1 is free, so both
  // ends go by way of such a square: x and y each times a scale, plus an offset.
  float from_target[2][2], from_picture[2][2];
  float ray[3][3];  // from the target's square; no z is above 1
  int lens;
  int upright;  // a polynomial lens whose rows and columns run like the target's; z is 1
  float d[8];
  float k[2][3];   // to the picture, counted from its middle
  float reach[2];  // from there to where it has faded to black
  // With a front, the target's square leads through these to a square from which ray starts.
  int has_front;
  float front_ray[3][3], front_reach[2], from_front[2][2];
  // From Levels of the source to the target's channels, which run from 0 to 1, less black.
  float tint[3][4], black[3];
  float scale[3], offset[3];  // from those to a tensor
  int swap;                   // the first and third channel change places
} Folded;

typedef struct {
  Source source;
  Target target;
  Map map;
  Tint tint;
  int filter;
  int tiles_x, tiles_y;
  int plain;  // there is no surface, and every row starts on a multiple of 4 bytes
  Cells cells;
  Folded folded;
} Args;
