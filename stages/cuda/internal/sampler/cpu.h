// The sampler on the CPU, and the choice of a variant for either backend.
#pragma once

#include "args.h"

#ifdef __cplusplus
extern "C" {
#endif

// Fills in the count of tiles, and returns the number of the first variant that fits.
int sampler_prepare(Args *args);
const char *sampler_name(int variant);
// Writes rows first to end - 1 of the tiles. The Args may lie at any address.
void sampler_run(int variant, const void *args, int first, int end);

int sampler_has_vectors(void);
// Is sampler_run within a level, for a CPU that has vectors. It returns 0, having written
// nothing, for a job that it leaves to the plain source.
int sampler_run_tuned(const void *args, int first, int end);

#ifdef __cplusplus
}
#endif
