#include "surface.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Surface *all;

void note(const char *format, ...) {
  char line[256];
  va_list args;
  va_start(args, format);
  vsnprintf(line, sizeof line, format, args);
  va_end(args);
  int fd = getenv("JETSON_LOG") ? open(getenv("JETSON_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0600) : -1;
  dprintf(fd, "%s\n", line);
  close(fd);
}

void require(bool holds, const char *rule) {
  if (holds) return;
  fprintf(stderr, "a Jetson's rule is broken: %s\n", rule);
  abort();
}

// A surface is its own CUDA resource.
static Surface *find(void *handle) {
  pthread_mutex_lock(&lock);
  Surface *s = all;
  while (s && s != handle && s->params.mapped.image != handle) s = s->next;
  pthread_mutex_unlock(&lock);
  return s;
}

Surface *surface_new(int width, int height, int memory, bool block_linear, int color_format) {
  Surface *s = malloc(sizeof *s);
  *s = (Surface){.batch = 1, .filled = 1, .memory = memory, .list = &s->params};
  Params *p = &s->params;
  *p = (Params){width, height, 0, color_format, block_linear, .planes.count = 2};
  for (int i = 0; i < 2; i++) {  // each plane has a pitch of its own, and a gap before it
    p->planes.width[i] = (width + i) >> i, p->planes.height[i] = (height + i) >> i, p->planes.bytes[i] = 1 + i;
    p->planes.pitch[i] = (width + 255) / 256 * 256 + 256 * i;
    p->planes.offset[i] = p->size + 4096 * i;
    p->size = p->planes.offset[i] + p->planes.pitch[i] * p->planes.height[i];
  }
  p->pitch = p->planes.pitch[0];
  s->pixels = calloc(1, p->size);
  storage_new(s);
  p->data = memory == 2 ? s->device : NULL;
  pthread_mutex_lock(&lock);
  s->next = all, all = s;
  pthread_mutex_unlock(&lock);
  note("create");
  return s;
}

void surface_free(Surface *s) {
  require(!s->params.mapped.image, "a surface's EGLImage is destroyed before the surface");
  pthread_mutex_lock(&lock);
  Surface **at = &all;
  while (*at != s) at = &(*at)->next;
  *at = s->next;
  pthread_mutex_unlock(&lock);
  storage_free(s);
  free(s->pixels);
  free(s);
  note("destroy");
}

void surface_draw(Surface *s, int number) {
  for (int i = 0; i < 2; i++)
    for (uint32_t y = 0; y < s->params.planes.height[i]; y++)
      for (uint32_t x = 0; x < s->params.planes.width[i] * (1 + i); x++)
        s->pixels[s->params.planes.offset[i] + y * s->params.planes.pitch[i] + x] = number + 3 * x + 7 * y + 50 * i;
  storage_fill(s);
}

int NvBufSurfaceMapEglImage(Surface *s, int index) {
  require(find(s) && index == 0 && !s->params.mapped.image, "only a live, unmapped surface is mapped");
  if (s->memory != 4 || getenv("JETSON_FORWARDED")) return -1;
  note("map");
  image_new(s);
  return 0;
}

int NvBufSurfaceUnMapEglImage(Surface *s, int index) {
  require(find(s) && s->params.mapped.image && !s->registered, "only a live, mapped, unregistered surface is unmapped");
  void *image = s->params.mapped.image;
  s->params.mapped.image = NULL;
  image_free(image);
  return 0;
}

// Only Tegra's driver has EGLImages of several planes, or of pointers. These three calls
// pretend to them.
int cuGraphicsEGLRegisterImage(void **resource, void *image, unsigned flags) {
  require(image && !flags, "an image is registered with flags 0");
  note("register");
  Surface *s = find(image);
  if (!s) return other_register(resource, image);
  require(!s->registered, "an image is registered once");
  image_register(s);
  s->registered = true, *resource = s;
  return 0;
}

int cuGraphicsUnregisterResource(void *resource) {
  note("unregister");
  Surface *s = find(resource);
  if (!s) return other_unregister(resource);
  image_unregister(s);
  s->registered = false;
  return 0;
}

int cuGraphicsResourceGetMappedEglFrame(EglFrame *frame, void *resource, unsigned index, unsigned level) {
  Surface *s = find(resource);
  if (!s) return other_frame(frame, resource);
  Params *p = &s->params;
  *frame = (EglFrame){{0}, p->width, p->height, 1, p->block_linear ? 0 : p->pitch, 2, 1, !p->block_linear, 1, 1};
  for (int i = 0; i < 2; i++) frame->planes[i] = p->block_linear ? array_of(s, i) : s->device + p->planes.offset[i];
  return 0;
}
