// A device address is one that the CPU cannot touch, in an arena that is never reused. The
// bytes lie elsewhere. Managed memory maps them at its address too, while the CPU may have them.

enum Kind { DEVICE, PINNED, REGISTERED, MANAGED, VIEW };
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4, DEVICE_MAP = 2, READ_ONLY = 8 };

struct Allocation {
  Kind kind;
  char *address, *bytes;
  size_t size;
  int presented = 0;  // to this many EGLStreams whose producer is still connected
  // The rest is for managed memory.
  unsigned attached = 0, at_first = 0;
  Stream *owner = nullptr;
  int attaching = 0;  // calls that their stream has not reached
  bool open = true;   // to the CPU

  bool holds(const char *start, const char *p) const { return start <= p && p < start + size; }
};

struct Arena {
  static constexpr size_t size = size_t(1) << 36;
  char *start, *next;

  void reserve() { start = next = (char *)mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0); }
  bool holds(const void *p) const { return start <= p && p < start + size; }

  // A page is left out between allocations.
  char *take(size_t bytes) {
    size_t page = getpagesize();
    char *taken = next;
    next += (bytes + 2 * page - 1) / page * page;
    return taken;
  }
};

static const size_t total_bytes = size_t(4) << 30;
static size_t used_bytes;
static Arena device_arena, managed_arena;
static std::map<char *, Allocation> allocations;  // by device address
static struct sigaction earlier_handler;

static void on_fault(int signal, siginfo_t *info, void *context) {
  if (managed_arena.holds(info->si_addr)) report("the CPU touched managed memory that is not attached to it");
  if (device_arena.holds(info->si_addr)) report("the CPU touched a device address");
  earlier_handler.sa_sigaction(signal, info, context);
}

static void guard_memory() {
  device_arena.reserve();
  managed_arena.reserve();
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(SIGSEGV, &action, &earlier_handler);
}

static void protect_managed() {
  if (board.concurrent_managed) return;
  for (auto &[address, a] : allocations) {
    bool open = !a.attaching && (a.attached == ATTACH_HOST || (a.attached == ATTACH_GLOBAL && !unfinished));
    if (a.kind == MANAGED && open != a.open) mprotect(address, a.size, (a.open = open) ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

static void forget_stream(Stream *s) {
  for (auto &[address, a] : allocations) {
    if (a.attached == ATTACH_SINGLE && a.owner == s) a.attached = a.at_first;
  }
  protect_managed();
}

static bool is_device_address(const void *p) { return device_arena.holds(p) || managed_arena.holds(p); }

static Allocation &at_device_address(char *p) {
  require(is_device_address(p), "a host pointer was used as a device address");
  auto after = allocations.upper_bound(p);
  require(after != allocations.begin() && (--after)->second.holds(after->first, p), "the GPU was given memory that is not allocated");
  return after->second;
}

static Allocation *at_host_address(char *p) {
  for (auto &[address, a] : allocations) {
    if ((a.kind == PINNED || a.kind == REGISTERED) && a.holds(a.bytes, p)) return &a;
  }
  return nullptr;
}

// Gives the bytes at a device address to the work that a stream is doing now.
static char *use(Stream *s, char *p, size_t size) {
  Allocation &a = at_device_address(p);
  require(p + size <= a.address + a.size, "the GPU went past the end of an allocation");
  require(a.kind != MANAGED || board.concurrent_managed || a.attached == ATTACH_GLOBAL || (a.attached == ATTACH_SINGLE && a.owner == s),
          "a stream used managed memory that is not attached to it");
  return a.bytes + (p - a.address);
}

static Allocation &add(Kind kind, char *bytes, size_t size) {
  char *address = (kind == MANAGED ? managed_arena : device_arena).take(size);
  return allocations[address] = {kind, address, bytes, size};
}

static Allocation *allocate(Kind kind, size_t size) {
  if (!size || size > total_bytes - used_bytes) return nullptr;
  used_bytes += size;
  char *bytes = (char *)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  memset(bytes, 0xA5, size);  // CUDA does not clear memory
  return &add(kind, bytes, size);
}

// As in CUDA, freeing waits for the whole GPU.
static int release(Allocation &a) {
  require(!a.presented, "memory was freed before the EGLStream that it was presented to had disconnected");
  finish_all();
  if (a.kind == MANAGED) mmap(a.address, a.size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (a.kind != REGISTERED) munmap(a.bytes, a.size);
  if (a.kind != REGISTERED && a.kind != VIEW) used_bytes -= a.size;
  allocations.erase(allocations.find(a.address));
  return OK;
}

static void require_mapping() { require(board.map_host, "host memory was mapped although canMapHostMemory is 0"); }
static bool registers_host_memory() { return !board.integrated || board.compute >= 72; }

API cuMemGetInfo_v2(size_t *free, size_t *total) {
  ENTER;
  return *free = total_bytes - used_bytes, *total = total_bytes, OK;
}

API cuMemAlloc_v2(char **address, size_t size) {
  ENTER;
  Allocation *a = allocate(DEVICE, size);
  return a ? (*address = a->address, OK) : OUT_OF_MEMORY;
}

API cuMemAllocManaged(char **address, size_t size, unsigned attach) {
  ENTER;
  Allocation *a = allocate(MANAGED, size);
  if (!a) return OUT_OF_MEMORY;
  *address = (char *)mremap(a->bytes, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, a->address);  // a second view
  a->attached = a->at_first = attach;
  return protect_managed(), OK;
}

API cuMemHostAlloc(char **host, size_t size, unsigned flags) {
  ENTER;
  if (flags & DEVICE_MAP) require_mapping();
  Allocation *a = allocate(PINNED, size);
  return a ? (*host = a->bytes, OK) : OUT_OF_MEMORY;
}

API cuMemHostRegister_v2(char *host, size_t size, unsigned flags) {
  ENTER;
  require(registers_host_memory(), "cuMemHostRegister was called below compute capability 7.2");
  if (flags & DEVICE_MAP) require_mapping();
  if (flags & READ_ONLY && board.driver < 11010) return INVALID_VALUE;  // the flag came with CUDA 11.1
  if (at_host_address(host) || at_host_address(host + size - 1)) return ALREADY_REGISTERED;
  return add(REGISTERED, host, size), OK;
}

API cuMemHostGetDevicePointer_v2(char **address, char *host, unsigned) {
  ENTER;
  require_mapping();
  Allocation *a = at_host_address(host);
  return a ? (*address = a->address + (host - a->bytes), OK) : INVALID_VALUE;
}

API cuMemFree_v2(char *address) {
  ENTER;
  Allocation &a = at_device_address(address);
  return a.address == address && (a.kind == DEVICE || a.kind == MANAGED) ? release(a) : INVALID_VALUE;
}

API cuMemFreeHost(char *host) {
  ENTER;
  Allocation *a = at_host_address(host);
  return a && a->bytes == host && a->kind == PINNED ? release(*a) : INVALID_VALUE;
}

API cuMemHostUnregister(char *host) {
  ENTER;
  Allocation *a = at_host_address(host);
  return a && a->bytes == host && a->kind == REGISTERED ? release(*a) : NOT_REGISTERED;
}

// The CPU loses the memory at the call, and gets it back only when the stream has got that far.
API cuStreamAttachMemAsync(Stream *s, char *address, size_t size, unsigned to) {
  ENTER;
  Allocation *a = &at_device_address(address);
  if (a->kind != MANAGED || a->address != address || (size && size != a->size) || !streams.count(s) || s->capture) return INVALID_VALUE;
  a->attaching++;
  return enqueue(s, [a, to](Stream *s) { a->attached = to, a->owner = s, a->attaching--; });
}

API cuMemPrefetchAsync(char *address, size_t size, int, Stream *s) {
  ENTER;
  require(board.concurrent_managed, "managed memory was prefetched although concurrentManagedAccess is 0");
  if (at_device_address(address).kind != MANAGED) return INVALID_VALUE;
  return enqueue(s, [=](Stream *s) { use(s, address, size); });
}
