// The EGL and GLES calls that this package makes, loaded at run time.
// Each wrapper reads the error on the thread that made the call.
#pragma once
#include <stdint.h>

typedef uintptr_t eg_handle;
// An error of 0 is success.
typedef struct { int error; eg_handle value; } eg_result;
typedef struct { eg_handle display, draw, read, context; } eg_current;

// Returns NULL, or why the library cannot be loaded.
const char *eg_load(void);
void *eg_proc_address(const char *name);

const char *eg_query(eg_handle display, int name);
int eg_devices(eg_handle *devices, int most);
const char *eg_device_extensions(eg_handle device);
// Returns -1 if the device is not CUDA's, or does not say.
int eg_cuda_ordinal(eg_handle device);
eg_handle eg_display_device(eg_handle display);
eg_result eg_open(unsigned platform, eg_handle native);

// Returns an RGBA8 config for OpenGL ES 3, or 0.
eg_handle eg_config(eg_handle display, int surface_type);
eg_result eg_context_create(eg_handle display, eg_handle config);
int eg_context_destroy(eg_handle display, eg_handle context);
eg_current eg_get_current(void);
int eg_make_current(eg_current current);

eg_result eg_surface_create(eg_handle display, eg_handle config, eg_handle stream, int width, int height);
int eg_surface_bind(eg_handle display, eg_handle context, eg_handle surface);
int eg_surface_swap(eg_handle display, eg_handle surface);
int eg_surface_destroy(eg_handle display, eg_handle surface);

eg_result eg_texture_create(int width, int height);
int eg_texture_upload(unsigned texture, int width, int height, const void *pixels, int pitch);
void eg_texture_destroy(unsigned texture);
eg_result eg_image_create(eg_handle display, eg_handle context, unsigned texture);
int eg_image_bind(eg_handle image);
int eg_image_refresh(eg_handle image);
int eg_image_destroy(eg_handle display, eg_handle image);

eg_result eg_sync_create(eg_handle display);
eg_result eg_sync_wait(eg_handle display, eg_handle sync, uint64_t nanoseconds);
int eg_sync_destroy(eg_handle display, eg_handle sync);

eg_result eg_stream_create(eg_handle display, const int32_t *attributes);
eg_result eg_stream_query(eg_handle display, eg_handle stream, unsigned name);
eg_result eg_stream_export(eg_handle display, eg_handle stream);
eg_result eg_stream_import(eg_handle display, int fd);
int eg_stream_destroy(eg_handle display, eg_handle stream);
int eg_stream_connect_texture(eg_handle display, eg_handle stream);
int eg_stream_acquire(eg_handle display, eg_handle stream);
int eg_stream_release(eg_handle display, eg_handle stream);
