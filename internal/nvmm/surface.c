#include "surface.h"

#include <dlfcn.h>
#include <stdio.h>

_Static_assert(offsetof(nv_surface, memory) == 16 && offsetof(nv_surface, pictures) == 24, "NvBufSurface");
_Static_assert(offsetof(nv_picture, data) == 40 && offsetof(nv_picture, pitches) == 84, "NvBufSurfaceParams");
_Static_assert(offsetof(nv_picture, egl_image) == 312, "NvBufSurfaceMappedAddr");

static int (*map_image)(nv_surface *, int), (*unmap_image)(nv_surface *, int);

const char *nv_load(void) {
  static char reason[256];
  void *library = dlopen("libnvbufsurface.so.1.0.0", RTLD_NOW | RTLD_LOCAL);
  if (library && (map_image = dlsym(library, "NvBufSurfaceMapEglImage")) &&
      (unmap_image = dlsym(library, "NvBufSurfaceUnMapEglImage")))
    return NULL;
  snprintf(reason, sizeof reason, "%s", dlerror());
  return reason;
}

int nv_map_image(nv_surface *surface) { return map_image(surface, 0); }
int nv_unmap_image(nv_surface *surface) { return unmap_image(surface, 0); }
