#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

typedef ep_handle H;
typedef struct { ep_side src, dst; size_t width, height; } copy_2d;
// CUDA_RESOURCE_DESC, of which only an array's fields are used.
typedef struct { int kind; H array; int unused[30]; unsigned flags; } resource_desc;

_Static_assert(sizeof(ep_egl_frame) == 64, "CUeglFrame");
_Static_assert(sizeof(copy_2d) == 128, "CUDA_MEMCPY2D");
_Static_assert(sizeof(resource_desc) == 144, "CUDA_RESOURCE_DESC");

// Each symbol is named with its ABI version, because later versions change arguments.
#define SYMBOLS(X)                                                                     \
  X(cuInit, unsigned)                                                                  \
  X(cuGetErrorName, int, const char **)                                                \
  X(cuGetErrorString, int, const char **)                                              \
  X(cuDriverGetVersion, int *)                                                         \
  X(cuDeviceGet, int *, int)                                                           \
  X(cuDeviceGetName, char *, int, int)                                                 \
  X(cuDeviceGetAttribute, int *, int, int)                                             \
  X(cuDeviceTotalMem_v2, size_t *, int)                                                \
  X(cuDevicePrimaryCtxRetain, H *, int)                                                \
  X(cuCtxSetCurrent, H)                                                                \
  X(cuMemGetInfo_v2, size_t *, size_t *)                                               \
  X(cuMemAlloc_v2, H *, size_t)                                                        \
  X(cuMemAllocManaged, H *, size_t, unsigned)                                          \
  X(cuMemHostAlloc, H *, size_t, unsigned)                                             \
  X(cuMemHostGetDevicePointer_v2, H *, H, unsigned)                                    \
  X(cuMemHostRegister_v2, H, size_t, unsigned)                                         \
  X(cuMemHostUnregister, H)                                                            \
  X(cuMemFree_v2, H)                                                                   \
  X(cuMemFreeHost, H)                                                                  \
  X(cuStreamAttachMemAsync, H, H, size_t, unsigned)                                    \
  X(cuMemPrefetchAsync, H, size_t, int, H)                                             \
  X(cuMemcpyAsync, H, H, size_t, H)                                                    \
  X(cuMemcpy2DAsync_v2, const copy_2d *, H)                                            \
  X(cuSurfObjectCreate, H *, const resource_desc *)                                    \
  X(cuSurfObjectDestroy, H)                                                            \
  X(cuStreamCreate, H *, unsigned)                                                     \
  X(cuStreamSynchronize, H)                                                            \
  X(cuStreamWaitEvent, H, H, unsigned)                                                 \
  X(cuStreamDestroy_v2, H)                                                             \
  X(cuEventCreate, H *, unsigned)                                                      \
  X(cuEventRecord, H, H)                                                               \
  X(cuEventQuery, H)                                                                   \
  X(cuEventDestroy_v2, H)                                                              \
  X(cuEventElapsedTime, float *, H, H)                                                 \
  X(cuStreamBeginCapture_v2, H, int)                                                   \
  X(cuStreamEndCapture, H, H *)                                                        \
  X(cuGraphInstantiate, H *, H, H *, char *, size_t)                                   \
  X(cuGraphDestroy, H)                                                                 \
  X(cuGraphLaunch, H, H)                                                               \
  X(cuGraphExecDestroy, H)                                                             \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, H, int, size_t)                \
  X(cuModuleLoadDataEx, H *, const void *, unsigned, int *, void **)                   \
  X(cuModuleGetFunction, H *, H, const char *)                                         \
  X(cuModuleUnload, H)                                                                 \
  X(cuLaunchKernel, H, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, H, void **, void **)                                                     \
  X(cuGraphicsEGLRegisterImage, H *, H, unsigned)                                      \
  X(cuGraphicsGLRegisterImage, H *, unsigned, unsigned, unsigned)                      \
  X(cuGraphicsUnregisterResource, H)                                                   \
  X(cuGraphicsMapResources, unsigned, H *, H)                                          \
  X(cuGraphicsUnmapResources, unsigned, H *, H)                                        \
  X(cuGraphicsSubResourceGetMappedArray, H *, H, unsigned, unsigned)                   \
  X(cuGraphicsResourceGetMappedEglFrame, ep_egl_frame *, H, unsigned, unsigned)        \
  X(cuEGLStreamProducerConnect, H *, H, int, int)                                      \
  X(cuEGLStreamProducerPresentFrame, H *, ep_egl_frame, H *)                           \
  X(cuEGLStreamProducerReturnFrame, H *, ep_egl_frame *, H *)                          \
  X(cuEGLStreamProducerDisconnect, H *)                                                \
  X(cuEGLStreamConsumerConnectWithFlags, H *, H, unsigned)                             \
  X(cuEGLStreamConsumerAcquireFrame, H *, H *, H *, unsigned)                          \
  X(cuEGLStreamConsumerReleaseFrame, H *, H, H *)                                      \
  X(cuEGLStreamConsumerDisconnect, H *)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
SYMBOLS(DECLARE)

static int device;
static H context;

#define TRY(name, ...) (name ? name(__VA_ARGS__) : EP_MISSING)
#define CALL(name, ...) (ep_bind(), TRY(name, __VA_ARGS__))
// The body of a function whose driver call puts its result in a first argument.
#define RETURN_MADE(name, ...)                \
  ep_result r = {0};                          \
  r.status = CALL(name, &r.value, __VA_ARGS__); \
  return r

const char *ep_load(void) {
  static char reason[256];
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    snprintf(reason, sizeof reason, "%s", dlerror());
    return reason;
  }
#define RESOLVE(name, ...) name = dlsym(library, #name);
  SYMBOLS(RESOLVE)
  return NULL;
}

int ep_start(void) {
  int status = TRY(cuInit, 0);
  if (!status) status = TRY(cuDeviceGet, &device, 0);
  if (!status) status = TRY(cuDevicePrimaryCtxRetain, &context, device);
  return status;
}

ep_handle ep_context(void) { return context; }

int ep_bind(void) { return TRY(cuCtxSetCurrent, context); }

const char *ep_error_name(int status) {
  const char *name = NULL;
  return TRY(cuGetErrorName, status, &name) ? "" : name;
}

const char *ep_error_text(int status) {
  const char *text = NULL;
  return TRY(cuGetErrorString, status, &text) ? "" : text;
}

// An attribute that an older driver does not know reads as 0.
int ep_attribute(int which) {
  int value = 0;
  return TRY(cuDeviceGetAttribute, &value, which, device) ? 0 : value;
}

int ep_driver_version(void) {
  int version = 0;
  return TRY(cuDriverGetVersion, &version) ? 0 : version;
}

size_t ep_total_memory(void) {
  size_t total = 0;
  return TRY(cuDeviceTotalMem_v2, &total, device) ? 0 : total;
}

ep_result ep_free_memory(void) {
  size_t total;
  RETURN_MADE(cuMemGetInfo_v2, &total);
}

int ep_device_name(char *name, int size) { return TRY(cuDeviceGetName, name, size, device); }

ep_result ep_alloc_device(size_t size) { RETURN_MADE(cuMemAlloc_v2, size); }
ep_result ep_alloc_managed(size_t size, unsigned attach) { RETURN_MADE(cuMemAllocManaged, size, attach); }
ep_result ep_alloc_pinned(size_t size) { RETURN_MADE(cuMemHostAlloc, size, 2 /* DEVICEMAP */); }
ep_result ep_pinned_address(H host) { RETURN_MADE(cuMemHostGetDevicePointer_v2, host, 0); }
void *ep_pointer(H address) { return (void *)address; }
int ep_free_device(H ptr) { return CALL(cuMemFree_v2, ptr); }
int ep_free_pinned(H host) { return CALL(cuMemFreeHost, host); }
int ep_register_host(H host, size_t size, unsigned flags) { return CALL(cuMemHostRegister_v2, host, size, flags); }
int ep_unregister_host(H host) { return CALL(cuMemHostUnregister, host); }
int ep_attach(H stream, H ptr, unsigned to) { return CALL(cuStreamAttachMemAsync, stream, ptr, 0, to); }
int ep_prefetch(H stream, H ptr, size_t size) { return CALL(cuMemPrefetchAsync, ptr, size, device, stream); }
int ep_copy(H stream, H dst, H src, size_t size) { return CALL(cuMemcpyAsync, dst, src, size, stream); }

int ep_copy_2d(H stream, ep_side dst, ep_side src, size_t width, size_t height) {
  copy_2d copy = {src, dst, width, height};
  return CALL(cuMemcpy2DAsync_v2, &copy, stream);
}

ep_result ep_surface_create(H array) {
  resource_desc desc = {.array = array};
  RETURN_MADE(cuSurfObjectCreate, &desc);
}

int ep_surface_destroy(H surface) { return CALL(cuSurfObjectDestroy, surface); }

ep_result ep_stream_create(void) { RETURN_MADE(cuStreamCreate, 1 /* NON_BLOCKING */); }
int ep_stream_sync(H stream) { return CALL(cuStreamSynchronize, stream); }
int ep_stream_wait(H stream, H event) { return CALL(cuStreamWaitEvent, stream, event, 0); }
int ep_stream_destroy(H stream) { return CALL(cuStreamDestroy_v2, stream); }
ep_result ep_event_create(unsigned flags) { RETURN_MADE(cuEventCreate, flags); }
int ep_event_record(H event, H stream) { return CALL(cuEventRecord, event, stream); }
int ep_event_destroy(H event) { return CALL(cuEventDestroy_v2, event); }

static int64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

int ep_event_poll(H event, int64_t nanoseconds) {
  enum { NOT_READY = 600 };
  int status = CALL(cuEventQuery, event);
  for (int64_t end = now() + nanoseconds; status == NOT_READY && now() < end;) status = cuEventQuery(event);
  return status;
}

ep_result ep_event_elapsed(H start, H end) {
  float milliseconds = 0;
  int status = CALL(cuEventElapsedTime, &milliseconds, start, end);
  return (ep_result){status, (int64_t)(milliseconds * 1e6)};
}

// A capture of any other kind would forbid allocation on other threads.
int ep_capture_begin(H stream) { return CALL(cuStreamBeginCapture_v2, stream, 2 /* RELAXED */); }

ep_result ep_capture_end(H stream) {
  H graph = 0;
  ep_result r = {CALL(cuStreamEndCapture, stream, &graph)};
  if (r.status) return r;
  r.status = TRY(cuGraphInstantiate, &r.value, graph, NULL, NULL, 0);
  cuGraphDestroy(graph);
  return r;
}

int ep_graph_launch(H graph, H stream) { return CALL(cuGraphLaunch, graph, stream); }
int ep_graph_destroy(H graph) { return CALL(cuGraphExecDestroy, graph); }

ep_result ep_blocks_per_processor(H function, int threads) {
  int blocks = 0;
  int status = CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, function, threads, 0);
  return (ep_result){status, blocks};
}

ep_result ep_module_load(const char *ptx, char *log, size_t log_size) {
  int options[] = {5 /* ERROR_LOG_BUFFER */, 6 /* its size */};
  void *values[] = {log, (void *)log_size};
  RETURN_MADE(cuModuleLoadDataEx, ptx, 2, options, values);
}

ep_result ep_module_function(H module, const char *name) { RETURN_MADE(cuModuleGetFunction, module, name); }
int ep_module_unload(H module) { return CALL(cuModuleUnload, module); }

int ep_launch(H function, H stream, unsigned grid_x, unsigned grid_y, unsigned block_x,
              unsigned block_y, void *args) {
  return CALL(cuLaunchKernel, function, grid_x, grid_y, 1, block_x, block_y, 1, 0, stream, &args, NULL);
}

ep_result ep_register_egl_image(H image) { RETURN_MADE(cuGraphicsEGLRegisterImage, image, 0); }

ep_result ep_register_texture(unsigned texture) {
  RETURN_MADE(cuGraphicsGLRegisterImage, texture, 0x0DE1 /* GL_TEXTURE_2D */, 2 /* WRITE_DISCARD */);
}

ep_result ep_register_drawn_texture(unsigned texture) {
  RETURN_MADE(cuGraphicsGLRegisterImage, texture, 0x0DE1 /* GL_TEXTURE_2D */, 4 /* SURFACE_LDST */);
}

int ep_unregister(H resource) { return CALL(cuGraphicsUnregisterResource, resource); }

ep_result ep_map_array(H resource, H stream) {
  int status = CALL(cuGraphicsMapResources, 1, &resource, stream);
  if (status) return (ep_result){status};
  RETURN_MADE(cuGraphicsSubResourceGetMappedArray, resource, 0, 0);
}

int ep_unmap(H resource, H stream) { return CALL(cuGraphicsUnmapResources, 1, &resource, stream); }

ep_frame_result ep_mapped_frame(H resource) {
  ep_frame_result r = {0};
  r.status = CALL(cuGraphicsResourceGetMappedEglFrame, &r.frame, resource, 0, 0);
  return r;
}

int ep_producer_connect(ep_endpoint *e, H egl_stream, int width, int height) {
  return CALL(cuEGLStreamProducerConnect, &e->connection, egl_stream, width, height);
}

int ep_producer_present(ep_endpoint *e, ep_egl_frame frame) {
  return CALL(cuEGLStreamProducerPresentFrame, &e->connection, frame, &e->stream);
}

ep_frame_result ep_producer_return(ep_endpoint *e) {
  ep_frame_result r = {0};
  r.status = CALL(cuEGLStreamProducerReturnFrame, &e->connection, &r.frame, &e->stream);
  return r;
}

int ep_producer_disconnect(ep_endpoint *e) { return CALL(cuEGLStreamProducerDisconnect, &e->connection); }

int ep_consumer_connect(ep_endpoint *e, H egl_stream, unsigned location) {
  return CALL(cuEGLStreamConsumerConnectWithFlags, &e->connection, egl_stream, location);
}

ep_result ep_consumer_acquire(ep_endpoint *e, unsigned microseconds) {
  ep_result r = {0};
  r.status = CALL(cuEGLStreamConsumerAcquireFrame, &e->connection, &r.value, &e->stream, microseconds);
  return r;
}

int ep_consumer_release(ep_endpoint *e, H resource) {
  return CALL(cuEGLStreamConsumerReleaseFrame, &e->connection, resource, &e->stream);
}

int ep_consumer_disconnect(ep_endpoint *e) { return CALL(cuEGLStreamConsumerDisconnect, &e->connection); }
