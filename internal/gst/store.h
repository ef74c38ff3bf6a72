// The memory that elements write their pictures into: an allocator whose blocks come from
// Go, and a pool on top of it. Any thread may call these functions.
#pragma once

#include "gst.h"

#include <stdint.h>

// One allocation, as Go describes it.
typedef struct {
	uintptr_t data;   // on a multiple of 256; 0 if there is no memory
	uintptr_t device; // where the GPU sees data; 0 in ordinary memory
	uintptr_t handle;
} eg_allocation;

// store.c

// The store takes the handle over, and gives it back after its last block.
GstAllocator *eg_store_new(uintptr_t handle);
// Ends the caller's reference. Blocks that are in use are freed when they come back.
void eg_store_close(GstAllocator *store);

// What a store knows of a memory.
typedef struct {
	gboolean stored;    // the rest is set only then
	gboolean direct;    // it comes from a pool that libav has agreed to decode into
	uintptr_t distance; // from a mapped address to the GPU's, modulo the word
	gboolean pinned;
} eg_origin;

eg_origin eg_store_origin(GstMemory *memory);
// Says that libav gets this fresh memory, and will change nothing in it after giving it out.
void eg_store_lend(GstMemory *memory);

// pool.c

typedef enum {
	EG_POOL_ANY,     // the element may choose the padding
	EG_POOL_DIRECT,  // likewise, and if it does, eg_store_lend applies
	EG_POOL_UNPADDED // it may not, so libav copies into the pool
} eg_pool_kind;

GstBufferPool *eg_pool_new(GstAllocator *store, eg_pool_kind kind);
