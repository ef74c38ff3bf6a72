#include "dmabuf.h"

typedef eg_handle H;

eg_result eg_image_import(H display, int32_t drm_format, int32_t width, int32_t height, int32_t fd, int32_t offset,
                          int32_t pitch) {
  H (*create)(H, H, unsigned, H, const int32_t *) = eg_proc_address("eglCreateImageKHR");
  int (*last_error)(void) = eg_proc_address("eglGetError");
  const int32_t attributes[] = {
      0x3057 /* WIDTH */,     width, 0x3056 /* HEIGHT */,        height, 0x3271 /* LINUX_DRM_FOURCC */, drm_format,
      0x3272 /* PLANE0_FD */, fd,    0x3273 /* PLANE0_OFFSET */, offset, 0x3274 /* PLANE0_PITCH */,     pitch,
      0x3038 /* NONE */,
  };
  H image = create(display, 0, 0x3270 /* LINUX_DMA_BUF_EXT */, 0, attributes);
  return (eg_result){image ? 0 : last_error(), image};
}
