#include "registry.h"

#include <string.h>

static ops_kernel *all;

void ops_register(ops_kernel *k) {
  k->next = all;
  all = k;
}

const ops_kernel *ops_find(const char *name) {
  const ops_kernel *k = all;
  while (k && strcmp(k->name, name)) k = k->next;
  return k;
}

void ops_run(const ops_kernel *k, const void *args, int first, int end) { k->run(args, first, end); }
