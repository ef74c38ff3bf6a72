// What the tests and the stand-in driver tell each other.
#pragma once
#include <stddef.h>

typedef struct {
  int compute, driver, ptx;
  int integrated, map_host, concurrent_managed;
} standin_board;

// Runs a launch. In reachable, each device address of args is replaced by one that the CPU can use.
typedef void (*standin_kernel)(char *name, void *args, void *reachable, int size);

// Returns NULL, or why the libraries cannot be loaded.
const char *standin_install(const char *cuda, const char *egl, standin_board board);
