// Surfaces on a real GPU. The image that is handed out is that of an R8 texture with the luma.
// A desktop's CUDA refuses the image of an RG8 texture, so the planes are arrays of CUDA's own,
// but for the luma with JETSON_REAL_LUMA.
#define _GNU_SOURCE
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "surface.h"

#define REAL(name, ...) ((int (*)())dlsym(dlopen("libcuda-real.so", RTLD_NOW), #name))(__VA_ARGS__)
#define MUST(name, ...) require(REAL(name, __VA_ARGS__) == 0, #name " succeeds")

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static EGLDisplay display;
static EGLContext context;
static void *primary;

static void start(void) {
  EGLDeviceEXT devices[32], device = NULL;
  EGLConfig config;
  EGLint count;
  ((PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT"))(32, devices, &count);
  PFNEGLQUERYDEVICEATTRIBEXTPROC ask = (void *)eglGetProcAddress("eglQueryDeviceAttribEXT");
  for (EGLAttrib i = 0, ordinal; i < count && !device; i++)
    if (ask(devices[i], EGL_CUDA_DEVICE_NV, &ordinal) && ordinal == 0) device = devices[i];
  display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
  eglInitialize(display, NULL, NULL);
  eglChooseConfig(display, (EGLint[]){EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE}, &config, 1, &count);
  context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE});
  MUST(cuInit, 0);
  MUST(cuDevicePrimaryCtxRetain, &primary, 0);
}

static void enter(void) {
  pthread_mutex_lock(&lock);
  if (!context) start();
  require(eglMakeCurrent(display, NULL, NULL, context), "the stand-in has a context");
  MUST(cuCtxSetCurrent, primary);
}

static void leave(void) {
  glFinish();
  require(!glGetError(), "GL succeeds");
  eglMakeCurrent(display, NULL, NULL, NULL);
  pthread_mutex_unlock(&lock);
}

void storage_new(Surface *s) {
  enter();
  MUST(cuMemAlloc_v2, &s->device, (size_t)s->params.size);
  glGenTextures(1, &s->texture);
  glBindTexture(GL_TEXTURE_2D, s->texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_R8, s->params.width, s->params.height);
  for (int i = 0; i < 2; i++) {
    struct {
      size_t width, height, depth;
      unsigned format, channels, flags;
    } shape = {s->params.planes.width[i], s->params.planes.height[i], 0, 1 /* UNSIGNED_INT8 */, 1 + i, 2 /* SURFACE_LDST */};
    MUST(cuArray3DCreate_v2, &s->arrays[i], &shape);
  }
  leave();
}

void storage_free(Surface *s) {
  enter();
  MUST(cuMemFree_v2, s->device);
  for (int i = 0; i < 2; i++) MUST(cuArrayDestroy, s->arrays[i]);
  glDeleteTextures(1, &s->texture);
  leave();
}

void storage_fill(Surface *s) {
  Params *p = &s->params;
  enter();
  glBindTexture(GL_TEXTURE_2D, s->texture);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, p->pitch);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, p->width, p->height, GL_RED, GL_UNSIGNED_BYTE, s->pixels);
  if (!p->block_linear) MUST(cuMemcpyHtoD_v2, s->device, s->pixels, (size_t)p->size);
  for (int i = 0; i < 2 && p->block_linear; i++) {
    Copy copy = {{.kind = 1, .host = s->pixels + p->planes.offset[i], .pitch = p->planes.pitch[i]},
                 {.kind = 3, .array = s->arrays[i]}, p->planes.width[i] * (1 + i), p->planes.height[i]};
    MUST(cuMemcpy2D_v2, &copy);
  }
  MUST(cuStreamSynchronize, NULL);
  leave();
}

void image_new(Surface *s) {
  enter();
  EGLAttrib keep[] = {EGL_IMAGE_PRESERVED, EGL_TRUE, EGL_NONE};
  s->params.mapped.image = eglCreateImage(display, context, EGL_GL_TEXTURE_2D, (void *)(uintptr_t)s->texture, keep);
  require(s->params.mapped.image, "a texture gives an EGLImage");
  leave();
}

void image_free(void *image) { eglDestroyImage(display, image); }

void image_register(Surface *s) {
  if (getenv("JETSON_REAL_LUMA")) MUST(cuGraphicsEGLRegisterImage, &s->resource, s->params.mapped.image, 0);
}

void image_unregister(Surface *s) {
  if (s->resource) MUST(cuGraphicsUnregisterResource, s->resource);
  s->resource = NULL;
}

void *array_of(Surface *s, int plane) {
  if (plane || !s->resource) return s->arrays[plane];
  EglFrame frame;
  MUST(cuGraphicsResourceGetMappedEglFrame, &frame, s->resource, 0, 0);
  require(!frame.is_pitch, "a texture is an array");
  return frame.planes[0];
}

int other_register(void **resource, void *image) { return REAL(cuGraphicsEGLRegisterImage, resource, image, 0); }
int other_unregister(void *resource) { return REAL(cuGraphicsUnregisterResource, resource); }
int other_frame(EglFrame *frame, void *resource) { return REAL(cuGraphicsResourceGetMappedEglFrame, frame, resource, 0, 0); }
