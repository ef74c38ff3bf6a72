// A stand-in for libnvbufsurface, with NV12 surfaces only. It aborts where a Jetson would
// crash or show garbage, and writes a line for each event into the file that JETSON_LOG names.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint32_t width, height, pitch;
  int color_format, block_linear;
  uint64_t descriptor;
  uint32_t size;
  void *data;
  struct {
    uint32_t count, width[4], height[4], pitch[4], offset[4], size[4], bytes[4];
    void *reserved[16];
  } planes;
  struct {
    void *address[4], *image, *reserved[4];
  } mapped;
  void *reserved[4];
} Params;

typedef struct Surface {
  uint32_t gpu, batch, filled;
  bool contiguous;
  int memory;
  Params *list;
  void *reserved[4];
  // The rest is the stand-in's own.
  Params params;
  uint8_t *pixels, *device;  // laid out as params says
  unsigned texture;
  void *arrays[2], *resource;
  bool registered;
  struct Surface *next;
} Surface;

typedef struct {
  void *planes[3];
  unsigned width, height, depth, pitch, count, channels;
  int is_pitch, color, element;
} EglFrame;

// CUDA_MEMCPY2D.
typedef struct {
  struct {
    size_t x, y;
    int kind;
    uint8_t *host, *device;
    void *array;
    size_t pitch;
  } from, to;
  size_t width, height;
} Copy;

void note(const char *format, ...);
void require(bool holds, const char *rule);
Surface *surface_new(int width, int height, int memory, bool block_linear, int color_format);
void surface_free(Surface *s);
// Byte x of row y of plane p becomes number + 3x + 7y + 50p.
void surface_draw(Surface *s, int number);

// What differs between soft.c and gpu.c.
void storage_new(Surface *s);
void storage_free(Surface *s);
void storage_fill(Surface *s);
void image_new(Surface *s);
void image_free(void *image);
void image_register(Surface *s);
void image_unregister(Surface *s);
void *array_of(Surface *s, int plane);
// These take an image or a resource that is no surface's.
int other_register(void **resource, void *image);
int other_unregister(void *resource);
int other_frame(EglFrame *frame, void *resource);
