// The part of the CUDA driver API that eglpipe uses, loaded at run time.
// Handles cross to Go as integers, and results by value, so that no call allocates.
// Every function first makes the primary context current on its thread.
#pragma once
#include <stddef.h>
#include <stdint.h>

// The status of a call that this driver does not export: CUDA_ERROR_NOT_SUPPORTED.
enum { EP_MISSING = 801 };

typedef uintptr_t ep_handle;
typedef struct { int status; ep_handle value; } ep_result;

// CUDA_MEMCPY2D is two of these, a width and a height.
typedef struct {
  size_t x, y;
  int kind;
  uintptr_t host, device, array;
  size_t pitch;
} ep_side;

// CUeglFrame.
typedef struct {
  ep_handle planes[3];
  unsigned width, height, depth, pitch, plane_count, channels;
  int is_pitch, color, element;
} ep_egl_frame;
typedef struct { int status; ep_egl_frame frame; } ep_frame_result;

// A connection to an EGLStream. The driver takes both fields by address.
typedef struct { ep_handle connection, stream; } ep_endpoint;

// Returns NULL, or why the library cannot be loaded.
const char *ep_load(void);
int ep_start(void);
ep_handle ep_context(void);
int ep_bind(void);
const char *ep_error_name(int status);
const char *ep_error_text(int status);
int ep_attribute(int which);
int ep_driver_version(void);
size_t ep_total_memory(void);
ep_result ep_free_memory(void);
int ep_device_name(char *name, int size);

ep_result ep_alloc_device(size_t size);
ep_result ep_alloc_managed(size_t size, unsigned attach);
ep_result ep_alloc_pinned(size_t size);
ep_result ep_pinned_address(ep_handle host);
void *ep_pointer(ep_handle address);
int ep_free_device(ep_handle ptr);
int ep_free_pinned(ep_handle host);
int ep_register_host(ep_handle host, size_t size, unsigned flags);
int ep_unregister_host(ep_handle host);
int ep_attach(ep_handle stream, ep_handle ptr, unsigned to);
int ep_prefetch(ep_handle stream, ep_handle ptr, size_t size);
int ep_copy(ep_handle stream, ep_handle dst, ep_handle src, size_t size);
int ep_copy_2d(ep_handle stream, ep_side dst, ep_side src, size_t width, size_t height);
ep_result ep_surface_create(ep_handle array);
int ep_surface_destroy(ep_handle surface);

ep_result ep_stream_create(void);
int ep_stream_sync(ep_handle stream);
int ep_stream_wait(ep_handle stream, ep_handle event);
int ep_stream_destroy(ep_handle stream);
ep_result ep_event_create(unsigned flags);
int ep_event_record(ep_handle event, ep_handle stream);
int ep_event_poll(ep_handle event, int64_t nanoseconds);
int ep_event_destroy(ep_handle event);

// Gives nanoseconds.
ep_result ep_event_elapsed(ep_handle start, ep_handle end);

int ep_capture_begin(ep_handle stream);
ep_result ep_capture_end(ep_handle stream);
int ep_graph_launch(ep_handle graph, ep_handle stream);
int ep_graph_destroy(ep_handle graph);

ep_result ep_module_load(const char *ptx, char *log, size_t log_size);
ep_result ep_module_function(ep_handle module, const char *name);
ep_result ep_blocks_per_processor(ep_handle function, int threads);
int ep_module_unload(ep_handle module);
int ep_launch(ep_handle function, ep_handle stream, unsigned grid_x, unsigned grid_y,
              unsigned block_x, unsigned block_y, void *args);

ep_result ep_register_egl_image(ep_handle image);
ep_result ep_register_texture(unsigned texture);
ep_result ep_register_drawn_texture(unsigned texture);
int ep_unregister(ep_handle resource);
ep_result ep_map_array(ep_handle resource, ep_handle stream);
int ep_unmap(ep_handle resource, ep_handle stream);
ep_frame_result ep_mapped_frame(ep_handle resource);

int ep_producer_connect(ep_endpoint *e, ep_handle egl_stream, int width, int height);
int ep_producer_present(ep_endpoint *e, ep_egl_frame frame);
ep_frame_result ep_producer_return(ep_endpoint *e);
int ep_producer_disconnect(ep_endpoint *e);
int ep_consumer_connect(ep_endpoint *e, ep_handle egl_stream, unsigned location);
ep_result ep_consumer_acquire(ep_endpoint *e, unsigned microseconds);
int ep_consumer_release(ep_endpoint *e, ep_handle resource);
int ep_consumer_disconnect(ep_endpoint *e);
