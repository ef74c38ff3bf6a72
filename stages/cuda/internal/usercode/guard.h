#pragma once

#include <stddef.h>

// Returns NULL and fills reason if the library cannot be loaded.
void *usercode_open(const char *path, char *reason, size_t size);
// Lets usercode_run survive a crash. Call it once.
void usercode_guard(void);
// Calls a kernel for some rows, and returns the signal that ended it, or 0.
int usercode_run(void *function, const void *args, int first, int end);
