// As much of an Orin's CUDA and EGL as importing and copying take, in RAM. It runs no kernel.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "surface.h"

enum { INVALID = 1 };

// An array, or the image of a dma-buf.
typedef struct {
  uint8_t *rows;
  size_t pitch, row_bytes, height, texel;
  void *mapping;
  size_t size;
} Array;

void storage_new(Surface *s) {
  s->device = s->pixels;
  for (int i = 0; i < 2; i++) {
    Array *a = s->arrays[i] = malloc(sizeof *a);
    *a = (Array){s->pixels + s->params.planes.offset[i], s->params.planes.pitch[i], s->params.planes.width[i] * (1 + i),
                 s->params.planes.height[i], 1 + i};
  }
}

void storage_free(Surface *s) { free(s->arrays[0]), free(s->arrays[1]); }
void storage_fill(Surface *s) {}
void image_new(Surface *s) { s->params.mapped.image = malloc(1); }
void image_free(void *image) { free(image); }
void image_register(Surface *s) {}
void image_unregister(Surface *s) {}
void *array_of(Surface *s, int plane) { return s->arrays[plane]; }

int other_register(void **resource, void *image) { return *resource = image, 0; }
int other_unregister(void *resource) { return 0; }

int other_frame(EglFrame *frame, void *resource) {
  Array *a = resource;
  bool array = getenv("JETSON_ARRAYS");
  *frame = (EglFrame){{array ? resource : a->rows}, a->row_bytes / a->texel, a->height, 1, a->pitch, 1, a->texel, !array};
  return 0;
}

#define SUCCEEDS(name) \
  int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuDeviceGetName) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuSurfObjectDestroy)

int cuSurfObjectCreate(uintptr_t *surface, void *description) { return *surface = 1, 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { return *value = which == 75 ? 8 : which == 76 ? 7 : 1, 0; }
int cuMemcpyAsync(void *to, void *from, size_t size, void *stream) { return memcpy(to, from, size), 0; }

int cuMemcpy2DAsync_v2(const Copy *c, void *stream) {
  Array *a = c->from.array;
  if (c->to.kind != 1 || (a && (c->width > a->row_bytes || c->width % a->texel || c->height > a->height))) return INVALID;
  for (size_t y = 0; y < c->height; y++)
    memcpy(c->to.host + y * c->to.pitch, a ? a->rows + y * a->pitch : c->from.device + y * c->from.pitch, c->width);
  return 0;
}

void *eglGetDisplay(void *native) { return "display"; }
int eglInitialize() { return 1; }
int eglGetError() { return 0x300C; }

const char *eglQueryString(void *display, int name) {
  return !display ? "" : name == 0x3053 ? "NVIDIA" : "EGL_KHR_image_base EGL_EXT_image_dma_buf_import";
}

void *eglCreateImageKHR(void *display, void *context, unsigned target, void *buffer, const int32_t *list) {
  int32_t width = 0, height = 0, fourcc = 0, fd = -1, offset = 0, pitch = 0;
  for (; *list != 0x3038; list += 2)
    *(*list == 0x3057 ? &width : *list == 0x3056 ? &height : *list == 0x3271 ? &fourcc : *list == 0x3272 ? &fd : *list == 0x3273 ? &offset : &pitch) = list[1];
  size_t texel = !memcmp(&fourcc, "R8  ", 4) ? 1 : !memcmp(&fourcc, "AB24", 4) ? 4 : 0;
  size_t size = lseek(fd, 0, SEEK_END);
  if (target != 0x3270 || context || buffer || !texel || offset + (height - 1) * pitch + width * texel > size) return NULL;
  uint8_t *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
  if (mapping == MAP_FAILED) return NULL;
  Array *a = malloc(sizeof *a);
  *a = (Array){mapping + (getenv("JETSON_NO_OFFSET") ? 0 : offset), pitch, width * texel, height, texel, mapping, size};
  return a;
}

int eglDestroyImageKHR(void *display, Array *a) { return munmap(a->mapping, a->size), free(a), 1; }

void *eglGetProcAddress(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name); }
