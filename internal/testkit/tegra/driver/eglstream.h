// EGLStreams from CUDA to CUDA in one process, added to the system's EGL, whose path is
// SYSTEM_EGL. GL cannot share anything with this driver.

enum { CREATED = 0x3215, CONNECTING, EMPTY, NEW_FRAME, OLD_FRAME, DISCONNECTED };

// CUeglFrame.
struct EGLFrame {
  char *planes[3];
  unsigned width, height, depth, pitch, plane_count, channels;
  int is_pitch, color, element;
};

struct Passing {
  EGLFrame seen, frame;  // as the consumer and the producer know it
  Mark ready;  // the end of the last holder's work
};

// Like a stream, it is never deleted.
struct EGLStream {
  int state = CREATED;
  std::deque<Passing> presented, released;
  std::set<Allocation *> used;
  std::map<Allocation *, Allocation *> views;  // the consumer's
};

// The consumer sees the producer's bytes at another address, until it disconnects itself.
static char *for_consumer(EGLStream *e, char *p) {
  Allocation &a = at_device_address(p), *&view = e->views[&a];
  if (!view) view = &add(VIEW, (char *)mremap(a.bytes, 0, a.size, MREMAP_MAYMOVE), a.size);
  return view->address + (p - a.address);
}

static int connect(EGLStream **connection, EGLStream *e, int state) {
  return e->state == state ? (e->state++, *connection = e, OK) : INVALID_VALUE;
}

API cuEGLStreamConsumerConnectWithFlags(EGLStream **connection, EGLStream *e, unsigned) {
  ENTER;
  return connect(connection, e, CREATED);
}

API cuEGLStreamProducerConnect(EGLStream **connection, EGLStream *e, int, int) {
  ENTER;
  return connect(connection, e, CONNECTING);
}

API cuEGLStreamProducerPresentFrame(EGLStream **e, EGLFrame f, Stream **s) {
  ENTER;
  if ((*e)->state == DISCONNECTED) return UNKNOWN;
  if (!f.is_pitch) return INVALID_VALUE;
  Allocation &a = at_device_address(f.planes[0]);
  require(a.kind != MANAGED, "managed memory was presented to an EGLStream");
  use(*s, f.planes[0], size_t(f.pitch) * f.height);
  a.presented += (*e)->used.insert(&a).second;
  EGLFrame seen = f;
  for (unsigned i = 0; i < f.plane_count; i++) seen.planes[i] = for_consumer(*e, f.planes[i]);
  return (*e)->presented.push_back({seen, f, mark(*s)}), OK;
}

static int take(EGLStream *e, std::deque<Passing> &from, Passing *p, Stream *s) {
  if (e->state == DISCONNECTED) return UNKNOWN;
  if (from.empty()) return TIMEOUT;
  *p = from.front();
  from.pop_front();
  return wait_for(s, p->ready);
}

API cuEGLStreamConsumerAcquireFrame(EGLStream **e, Passing **resource, Stream **s, unsigned) {
  ENTER;
  Passing p;
  int status = take(*e, (*e)->presented, &p, *s);
  if (!status) *resource = new Passing(p);
  return status;
}

API cuGraphicsResourceGetMappedEglFrame(EGLFrame *f, Passing *resource, unsigned, unsigned) { return *f = resource->seen, OK; }

API cuEGLStreamConsumerReleaseFrame(EGLStream **e, Passing *resource, Stream **s) {
  ENTER;
  (*e)->released.push_back({resource->seen, resource->frame, mark(*s)});
  return delete resource, OK;
}

API cuEGLStreamProducerReturnFrame(EGLStream **e, EGLFrame *f, Stream **s) {
  ENTER;
  Passing p = {};
  int status = take(*e, (*e)->released, &p, *s);
  return *f = p.frame, status;
}

API cuEGLStreamConsumerDisconnect(EGLStream **e) {
  ENTER;
  for (auto [a, view] : (*e)->views) release(*view);
  (*e)->views.clear();
  return (*e)->state = DISCONNECTED, OK;
}

API cuEGLStreamProducerDisconnect(EGLStream **e) {
  ENTER;
  for (Allocation *a : (*e)->used) a->presented--;
  (*e)->used.clear();
  return (*e)->state = DISCONNECTED, OK;
}

static void *system_function(const char *name) {
  static auto find = (void *(*)(const char *))dlsym(dlopen(SYSTEM_EGL, RTLD_NOW), "eglGetProcAddress");
  return find(name);
}

static const char *query_string(void *display, int name) {
  enum { VENDOR = 0x3053, EXTENSIONS = 0x3055 };
  const char *answer = ((decltype(&query_string))system_function("eglQueryString"))(display, name);
  if (!display || !answer || (name != VENDOR && name != EXTENSIONS)) return answer;
  static thread_local std::string extensions;
  if (name == VENDOR) return "NVIDIA";
  extensions = std::string(answer) + " EGL_KHR_stream EGL_KHR_stream_fifo EGL_NV_stream_reset EGL_KHR_stream_cross_process_fd";
  return extensions.c_str();
}

static EGLStream *create_stream(void *, const int32_t *) { return new EGLStream; }
static unsigned destroy_stream(void *, EGLStream *) { return true; }

static unsigned query_stream(void *, EGLStream *e, unsigned, int *state) {
  std::lock_guard<std::mutex> held(driver_lock);
  return *state = e->state == EMPTY && !e->presented.empty() ? NEW_FRAME : e->state, true;
}

// A descriptor holds the stream's address, so importing it fails in any other process.
struct Exported {
  pid_t process;
  EGLStream *stream;
};

static int export_stream(void *, EGLStream *e) {
  Exported x = {getpid(), e};
  int fd = memfd_create("eglstream", MFD_CLOEXEC);
  return write(fd, &x, sizeof x) == sizeof x ? fd : -1;
}

static EGLStream *import_stream(void *, int fd) {
  Exported x;
  return pread(fd, &x, sizeof x, 0) == sizeof x && x.process == getpid() ? x.stream : nullptr;
}

extern "C" void *eglGetProcAddress(const char *name) {
  if (!strcmp(name, "eglQueryString")) return (void *)query_string;
  if (!strcmp(name, "eglCreateStreamKHR")) return (void *)create_stream;
  if (!strcmp(name, "eglDestroyStreamKHR")) return (void *)destroy_stream;
  if (!strcmp(name, "eglQueryStreamKHR")) return (void *)query_stream;
  if (!strcmp(name, "eglGetStreamFileDescriptorKHR")) return (void *)export_stream;
  if (!strcmp(name, "eglCreateStreamFromFileDescriptorKHR")) return (void *)import_stream;
  return system_function(name);
}
