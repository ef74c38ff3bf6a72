// Go ends the process when C code crashes. This handler stands in front of Go's, and takes only
// the signals of a thread that is inside a user's kernel.
#include "guard.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

static struct sigaction earlier[NSIG];
static __thread sigjmp_buf *volatile way_out;

void *usercode_open(const char *path, char *reason, size_t size) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) snprintf(reason, size, "%s", dlerror());
  return library;
}

static void on_crash(int number, siginfo_t *info, void *context) {
  if (way_out && info->si_code > 0) siglongjmp(*way_out, number);  // else somebody has sent it
  earlier[number].sa_sigaction(number, info, context);
}

void usercode_guard(void) {
  const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
    struct sigaction action;
    if (sigaction(crashes[i], NULL, &action) || !(action.sa_flags & SA_SIGINFO)) continue;
    earlier[crashes[i]] = action;
    action.sa_sigaction = on_crash;  // with the mask and the stack that Go's needs
    sigaction(crashes[i], &action, NULL);
  }
}

int usercode_run(void *function, const void *args, int first, int end) {
  sigjmp_buf here;
  int number = sigsetjmp(here, 1);
  if (!number) {
    way_out = &here;
    ((void (*)(const void *, int, int))function)(args, first, end);
  }
  way_out = NULL;
  return number;
}
