// A libcuda.so.1 without a GPU, which ends the process when one of Tegra's rules is broken.
// This file is the board; it includes the rest, so that one short compilation builds it all.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "../standin.h"

enum { OK, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT = 201, NOT_FOUND = 500, NOT_READY = 600, TIMEOUT = 702,
       ALREADY_REGISTERED = 712, NOT_REGISTERED = 713, UNKNOWN = 999 };

static standin_board board;
static std::mutex driver_lock;
static thread_local void *current_context;

#define API extern "C" int
#define ENTER                                   \
  if (!current_context) return INVALID_CONTEXT; \
  std::lock_guard<std::mutex> held(driver_lock)

static void report(const char *rule) { dprintf(STDERR_FILENO, "Tegra's rules are broken: %s\n", rule); }

// Go answers the signal with the stack of the caller.
static void require(bool kept, const char *rule) {
  if (kept) return;
  report(rule);
  abort();
}

#include "stream.h"
#include "memory.h"
#include "copy.h"
#include "launch.h"
#include "eglstream.h"

extern "C" void standin_start(standin_board b, standin_kernel run) {
  board = b;
  run_kernel = run;
  guard_memory();
}

API cuInit(unsigned) { return OK; }
API cuGetErrorName(int, const char **name) { return *name = "CUDA_ERROR", OK; }
API cuGetErrorString(int, const char **text) { return *text = "the stand-in driver refuses", OK; }
API cuDriverGetVersion(int *version) { return *version = board.driver, OK; }
API cuDeviceGet(int *device, int) { return *device = 0, OK; }
API cuDeviceGetName(char *name, int size, int) { return snprintf(name, size, "a stand-in"), OK; }
API cuDeviceTotalMem_v2(size_t *bytes, int) { return *bytes = total_bytes, OK; }
API cuDevicePrimaryCtxRetain(void **context, int) { return *context = &board, OK; }
API cuCtxSetCurrent(void *context) { return current_context = context, OK; }

API cuDeviceGetAttribute(int *value, int which, int) {
  switch (which) {
    case 16: return *value = 2, OK;  // multiprocessors
    case 18: return *value = board.integrated, OK;
    case 19: return *value = board.map_host, OK;
    case 75: return *value = board.compute / 10, OK;
    case 76: return *value = board.compute % 10, OK;
    case 83: return *value = 1, OK;  // managed memory
    case 89: return *value = board.concurrent_managed, OK;
    case 99: return *value = registers_host_memory(), OK;
  }
  return INVALID_VALUE;
}
