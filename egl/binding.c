#include "binding.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

typedef eg_handle H;

enum {
  EGL_SUCCESS = 0x3000,
  EGL_BAD_ACCESS = 0x3002,
  EGL_BAD_CONFIG = 0x3005,
  EGL_NONE = 0x3038,
  GL_TEXTURE_2D = 0x0DE1,
  GL_UNSIGNED_BYTE = 0x1401,
  GL_RGBA = 0x1908,
};

#define SYMBOLS(X)                                                               \
  X(int, eglGetError, void)                                                      \
  X(const char *, eglQueryString, H, int)                                        \
  X(H, eglGetDisplay, H)                                                         \
  X(H, eglGetPlatformDisplayEXT, unsigned, H, const int32_t *)                   \
  X(unsigned, eglInitialize, H, int *, int *)                                    \
  X(unsigned, eglQueryDevicesEXT, int, H *, int *)                               \
  X(const char *, eglQueryDeviceStringEXT, H, int)                               \
  X(unsigned, eglQueryDeviceAttribEXT, H, int, intptr_t *)                       \
  X(unsigned, eglQueryDisplayAttribEXT, H, int, H *)                             \
  X(unsigned, eglChooseConfig, H, const int32_t *, H *, int, int *)              \
  X(unsigned, eglGetConfigAttrib, H, H, int, int *)                              \
  X(H, eglCreateStreamProducerSurfaceKHR, H, H, H, const int32_t *)              \
  X(unsigned, eglSwapBuffers, H, H)                                              \
  X(unsigned, eglDestroySurface, H, H)                                           \
  X(H, eglCreateContext, H, H, H, const int32_t *)                               \
  X(unsigned, eglDestroyContext, H, H)                                           \
  X(unsigned, eglMakeCurrent, H, H, H, H)                                        \
  X(H, eglGetCurrentDisplay, void)                                               \
  X(H, eglGetCurrentSurface, int)                                                \
  X(H, eglGetCurrentContext, void)                                               \
  X(H, eglCreateImageKHR, H, H, unsigned, H, const int32_t *)                    \
  X(unsigned, eglDestroyImageKHR, H, H)                                          \
  X(H, eglCreateSyncKHR, H, unsigned, const int32_t *)                           \
  X(int, eglClientWaitSyncKHR, H, H, int, uint64_t)                              \
  X(unsigned, eglDestroySyncKHR, H, H)                                           \
  X(H, eglCreateStreamKHR, H, const int32_t *)                                   \
  X(unsigned, eglQueryStreamKHR, H, H, unsigned, int *)                          \
  X(int, eglGetStreamFileDescriptorKHR, H, H)                                    \
  X(H, eglCreateStreamFromFileDescriptorKHR, H, int)                             \
  X(unsigned, eglDestroyStreamKHR, H, H)                                         \
  X(unsigned, eglStreamConsumerGLTextureExternalKHR, H, H)                       \
  X(unsigned, eglStreamConsumerAcquireKHR, H, H)                                 \
  X(unsigned, eglStreamConsumerReleaseKHR, H, H)                                 \
  X(int, glGetError, void)                                                       \
  X(void, glFlush, void)                                                         \
  X(void, glGetIntegerv, unsigned, int *)                                        \
  X(void, glMemoryBarrier, unsigned)                                             \
  X(void, glBindFramebuffer, unsigned, unsigned)                                 \
  X(void, glDrawBuffers, int, const unsigned *)                                  \
  X(void, glGenTextures, int, unsigned *)                                        \
  X(void, glDeleteTextures, int, const unsigned *)                               \
  X(void, glBindTexture, unsigned, unsigned)                                     \
  X(void, glTexStorage2D, unsigned, int, unsigned, int, int)                     \
  X(void, glTexSubImage2D, unsigned, int, int, int, int, int, unsigned, unsigned, const void *) \
  X(void, glPixelStorei, unsigned, int)                                          \
  X(void, glEGLImageTargetTexture2DOES, unsigned, H)

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
SYMBOLS(DECLARE)

static void *(*get_proc_address)(const char *);

const char *eg_load(void) {
  static char reason[256];
  void *library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library || !(get_proc_address = dlsym(library, "eglGetProcAddress"))) {
    snprintf(reason, sizeof reason, "%s", dlerror());
    return reason;
  }
#define RESOLVE(result, name, ...) name = get_proc_address(#name);
  SYMBOLS(RESOLVE)
  return NULL;
}

void *eg_proc_address(const char *name) { return get_proc_address(name); }

// Some drivers fail without setting an error.
static int status(int ok) {
  if (ok) return 0;
  int error = eglGetError();
  return error == EGL_SUCCESS ? EGL_BAD_ACCESS : error;
}

static eg_result made(H value) { return (eg_result){status(value != 0), value}; }

const char *eg_query(H display, int name) { return eglQueryString(display, name); }

int eg_devices(H *devices, int most) {
  int count = 0;
  return eglQueryDevicesEXT && eglQueryDevicesEXT(most, devices, &count) ? count : 0;
}

const char *eg_device_extensions(H device) { return eglQueryDeviceStringEXT(device, 0x3055 /* EXTENSIONS */); }

int eg_cuda_ordinal(H device) {
  intptr_t ordinal = -1;
  return device && eglQueryDeviceAttribEXT(device, 0x323A /* CUDA_DEVICE_NV */, &ordinal) ? (int)ordinal : -1;
}

H eg_display_device(H display) {
  H device = 0;
  return eglQueryDisplayAttribEXT && eglQueryDisplayAttribEXT(display, 0x322C /* DEVICE_EXT */, &device) ? device : 0;
}

// Libraries in one process get the same display, and any one's eglTerminate ends it for all:
// GStreamer's NVIDIA decoder does that. A display that counts references is safe from it.
eg_result eg_open(unsigned platform, H native) {
  const int32_t counted[] = {0x3352 /* TRACK_REFERENCES_KHR */, 1, EGL_NONE};
  H display = platform ? eglGetPlatformDisplayEXT(platform, native, counted) : eglGetDisplay(native);
  if (!display && platform) display = eglGetPlatformDisplayEXT(platform, native, NULL);
  return made(display && eglInitialize(display, NULL, NULL) ? display : 0);
}

// EGL lists deeper colours first, so the first config need not have 8 bits.
H eg_config(H display, int surface_type) {
  enum { BUFFER_SIZE = 0x3020, ALPHA_SIZE, BLUE_SIZE, GREEN_SIZE, RED_SIZE };
  const int32_t wanted[] = {0x3040 /* RENDERABLE_TYPE */, 0x40 /* ES3 */, 0x3033 /* SURFACE_TYPE */, surface_type,
                            RED_SIZE, 8, GREEN_SIZE, 8, BLUE_SIZE, 8, ALPHA_SIZE, 8, EGL_NONE};
  H configs[256];
  int count = 0, bits;
  eglChooseConfig(display, wanted, configs, sizeof configs / sizeof *configs, &count);
  for (int i = 0; i < count; i++)
    if (eglGetConfigAttrib(display, configs[i], BUFFER_SIZE, &bits) && bits == 32) return configs[i];
  return 0;
}

eg_result eg_context_create(H display, H config) {
  const int32_t version[] = {0x3098 /* CONTEXT_CLIENT_VERSION */, 3, EGL_NONE};
  return config ? made(eglCreateContext(display, config, 0, version)) : (eg_result){EGL_BAD_CONFIG};
}

int eg_context_destroy(H display, H context) { return status(eglDestroyContext(display, context)); }

eg_current eg_get_current(void) {
  return (eg_current){eglGetCurrentDisplay(), eglGetCurrentSurface(0x3059 /* DRAW */),
                      eglGetCurrentSurface(0x305A /* READ */), eglGetCurrentContext()};
}

int eg_make_current(eg_current c) { return status(eglMakeCurrent(c.display, c.draw, c.read, c.context)); }

eg_result eg_surface_create(H display, H config, H stream, int width, int height) {
  const int32_t size[] = {0x3057 /* WIDTH */, width, 0x3056 /* HEIGHT */, height, EGL_NONE};
  return made(eglCreateStreamProducerSurfaceKHR(display, config, stream, size));
}

// A context that was first current without a surface may have no draw buffer.
int eg_surface_bind(H display, H context, H surface) {
  int error = eglGetCurrentSurface(0x3059 /* DRAW */) == surface ? 0 : eg_make_current((eg_current){display, surface, surface, context});
  if (error) return error;
  glBindFramebuffer(0x8D40 /* FRAMEBUFFER */, 0);
  glDrawBuffers(1, (const unsigned[]){0x0405 /* BACK */});
  return glGetError();
}

int eg_surface_swap(H display, H surface) { return status(eglSwapBuffers(display, surface)); }

// EGL puts off destroying a surface for as long as it is current.
int eg_surface_destroy(H display, H surface) {
  eg_current now = eg_get_current();
  int error = now.draw == surface ? eg_make_current((eg_current){display, 0, 0, now.context}) : 0;
  return error ? error : status(eglDestroySurface(display, surface));
}

eg_result eg_texture_create(int width, int height) {
  unsigned texture;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  glTexStorage2D(GL_TEXTURE_2D, 1, 0x8058 /* RGBA8 */, width, height);
  int error = glGetError();
  if (error) glDeleteTextures(1, &texture);
  return (eg_result){error, texture};
}

int eg_texture_upload(unsigned texture, int width, int height, const void *pixels, int pitch) {
  // GL counts a row's length in whole pixels, so any other pitch goes row by row.
  int rows = pitch % 4 ? 1 : height;
  glBindTexture(GL_TEXTURE_2D, texture);
  glPixelStorei(0x0CF2 /* UNPACK_ROW_LENGTH */, pitch / 4);
  for (int y = 0; y < height; y += rows)
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, y, width, rows, GL_RGBA, GL_UNSIGNED_BYTE, (const char *)pixels + (size_t)y * pitch);
  glPixelStorei(0x0CF2, 0);
  return glGetError();
}

void eg_texture_destroy(unsigned texture) { glDeleteTextures(1, &texture); }

eg_result eg_image_create(H display, H context, unsigned texture) {
  const int32_t level[] = {0x30BC /* GL_TEXTURE_LEVEL_KHR */, 0, EGL_NONE};
  return made(eglCreateImageKHR(display, context, 0x30B1 /* GL_TEXTURE_2D_KHR */, texture, level));
}

int eg_image_bind(H image) {
  glEGLImageTargetTexture2DOES(GL_TEXTURE_2D, image);
  return glGetError();
}

// The barrier needs OpenGL ES 3.1. Binding the image again has the same effect.
int eg_image_refresh(H image) {
  int minor = 0;
  glGetIntegerv(0x821C /* MINOR_VERSION */, &minor);
  if (!minor) return eg_image_bind(image);
  glMemoryBarrier(0x8 /* TEXTURE_FETCH_BARRIER_BIT */);
  return glGetError();
}

int eg_image_destroy(H display, H image) { return status(eglDestroyImageKHR(display, image)); }

// The flush lets a thread without this context wait for the fence.
eg_result eg_sync_create(H display) {
  eg_result r = made(eglCreateSyncKHR(display, 0x30F9 /* SYNC_FENCE_KHR */, NULL));
  glFlush();
  return r;
}

eg_result eg_sync_wait(H display, H sync, uint64_t nanoseconds) {
  return made(eglClientWaitSyncKHR(display, sync, 0, nanoseconds));
}

int eg_sync_destroy(H display, H sync) { return status(eglDestroySyncKHR(display, sync)); }

eg_result eg_stream_create(H display, const int32_t *attributes) { return made(eglCreateStreamKHR(display, attributes)); }

eg_result eg_stream_query(H display, H stream, unsigned name) {
  int value = 0;
  int error = status(eglQueryStreamKHR(display, stream, name, &value));
  return (eg_result){error, value};
}

eg_result eg_stream_export(H display, H stream) {
  int fd = eglGetStreamFileDescriptorKHR(display, stream);
  return (eg_result){status(fd >= 0), fd};
}

eg_result eg_stream_import(H display, int fd) { return made(eglCreateStreamFromFileDescriptorKHR(display, fd)); }
int eg_stream_destroy(H display, H stream) { return status(eglDestroyStreamKHR(display, stream)); }
int eg_stream_connect_texture(H display, H stream) { return status(eglStreamConsumerGLTextureExternalKHR(display, stream)); }
int eg_stream_acquire(H display, H stream) { return status(eglStreamConsumerAcquireKHR(display, stream)); }
int eg_stream_release(H display, H stream) { return status(eglStreamConsumerReleaseKHR(display, stream)); }
