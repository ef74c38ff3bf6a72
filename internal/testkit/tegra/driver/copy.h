// Copies of linear memory. There are no arrays.

enum { IN_HOST = 1, IN_DEVICE = 2, IN_ARRAY = 3, UNIFIED = 4 };

// Half of a CUDA_MEMCPY2D.
struct Side {
  size_t x, y;
  int kind;
  char *host, *device, *array;
  size_t pitch;
};

struct Copy2D {
  Side from, to;
  size_t width, height;
};

// Gives pinned memory its device address, so that only pageable memory is left without one.
static char *first_byte(const Side &side) {
  char *p = (side.kind == IN_HOST ? side.host : side.device) + side.y * side.pitch + side.x;
  if (side.kind == IN_DEVICE) at_device_address(p);
  Allocation *pinned = at_host_address(p);
  return pinned ? pinned->address + (p - pinned->bytes) : p;
}

// Pageable memory is finished with on return: it is staged as a source, and waited for as a target.
static int copy(Copy2D c, Stream *s) {
  if (c.from.kind == IN_ARRAY || c.to.kind == IN_ARRAY || c.width > c.from.pitch || c.width > c.to.pitch) return INVALID_VALUE;
  char *from = first_byte(c.from), *to = first_byte(c.to);
  if (!from || !to) return INVALID_VALUE;
  size_t from_size = (c.height - 1) * c.from.pitch + c.width, to_size = (c.height - 1) * c.to.pitch + c.width;
  std::string staged;
  if (!is_device_address(from)) staged.assign(from, from_size);
  int status = enqueue(s, [=](Stream *s) {
    const char *source = is_device_address(from) ? use(s, from, from_size) : staged.data();
    char *target = is_device_address(to) ? use(s, to, to_size) : to;
    for (size_t y = 0; y < c.height; y++) memcpy(target + y * c.to.pitch, source + y * c.from.pitch, c.width);
  });
  if (!status && !is_device_address(to)) reach(mark(s));
  return status;
}

API cuMemcpy2DAsync_v2(const Copy2D *c, Stream *s) {
  ENTER;
  return copy(*c, s);
}

API cuMemcpyAsync(char *to, char *from, size_t size, Stream *s) {
  ENTER;
  return copy({{0, 0, UNIFIED, nullptr, from, nullptr, size}, {0, 0, UNIFIED, nullptr, to, nullptr, size}, size, 1}, s);
}
