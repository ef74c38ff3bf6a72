// PTX is only read for its version, its entry points and their parameter's size. A launch goes
// back to Go, which runs the kernel's CPU function.

struct Function {
  std::string name;
  int args_size;
};

struct Module {
  std::string ptx;
  std::deque<Function> functions;
};

static standin_kernel run_kernel;

API cuModuleLoadDataEx(Module **m, const char *ptx, unsigned, int *, void **) {
  ENTER;
  const char *version = strstr(ptx, ".version "), *target = strstr(ptx, ".target sm_");
  int major, minor, compute;
  if (!version || !target || sscanf(version, ".version %d.%d", &major, &minor) != 2 || sscanf(target, ".target sm_%d", &compute) != 1) {
    return INVALID_VALUE;
  }
  require(10 * major + minor <= board.ptx, "the PTX is newer than this board's JetPack takes");
  require(compute <= board.compute, "the PTX is for a newer GPU");
  return *m = new Module{ptx}, OK;
}

API cuModuleGetFunction(Function **f, Module *m, const char *name) {
  ENTER;
  const char *entry = strstr(m->ptx.c_str(), (".entry " + std::string(name) + "(").c_str());
  int size;
  if (!entry || sscanf(entry, "%*[^[)][%d]", &size) != 1) return NOT_FOUND;
  return *f = &m->functions.emplace_back(Function{name, size}), OK;
}

API cuModuleUnload(Module *m) {
  ENTER;
  return delete m, OK;
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Function *, int threads, size_t) {
  return *blocks = 1024 / threads, OK;
}

// Arguments have no types here, so a pointer is a word that points at something. Two small
// integers side by side are not taken for one.
static bool is_host_pointer(char *p) {
  uintptr_t word = (uintptr_t)p;
  unsigned char resident;
  return word >> 32 && uint32_t(word) >> 16 && !mincore((void *)(word & -uintptr_t(getpagesize())), 1, &resident);
}

API cuLaunchKernel(Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned, Stream *s, char **parameters, void **) {
  ENTER;
  unsigned threads = block_x * block_y * block_z;
  if (!grid_x || !grid_y || !grid_z || grid_y > 65535 || !threads || threads > 1024) return INVALID_VALUE;
  std::vector<char *> args((function->args_size + 7) / 8);
  memcpy(args.data(), parameters[0], function->args_size);
  for (char *word : args) require(is_device_address(word) || !is_host_pointer(word), "a host pointer was used as a device address");
  return enqueue(s, [f = *function, args](Stream *s) mutable {
    std::vector<char *> reachable = args;
    for (char *&word : reachable) {
      if (is_device_address(word)) word = use(s, word, 1);
    }
    run_kernel(f.name.data(), args.data(), reachable.data(), f.args_size);
  });
}
