#include "store.h"

#include "_cgo_export.h"

#include <string.h>

enum {
	PAGE = 4096,
	// An idle block of another size is freed after so many requests. Freeing it at once
	// would allocate for each frame of an element that takes two sizes in turn.
	PATIENCE = 32,
};

typedef struct block {
	eg_allocation at;
	gsize size;
	gint users;
	guint64 idle_since; // in requests
	struct block *next;
} block;

typedef struct {
	GstAllocator parent;
	uintptr_t handle;
	GMutex lock; // guards the rest
	block *idle; // the latest first, since the caches may still hold it
	guint64 requests;
	gboolean closed;
} EgStore;

typedef GstAllocatorClass EgStoreClass;

G_DEFINE_TYPE(EgStore, eg_store, GST_TYPE_ALLOCATOR)

// A memory. Several may show one block.
typedef struct {
	GstMemory memory;
	block *block;
	gboolean direct;
	gint lent; // until libav unmaps it
} view;

static void free_blocks(EgStore *s, block *list) {
	while (list) {
		block *next = list->next;
		egFreeBlock(s->handle, list->at.handle);
		g_free(list);
		list = next;
	}
}

static block *take_block(EgStore *s, gsize size) {
	block *found = NULL, *stale = NULL;
	g_mutex_lock(&s->lock);
	s->requests++;
	for (block **link = &s->idle, *b; (b = *link);) {
		block **into = b->size == size ? (found ? NULL : &found) : (s->requests - b->idle_since > PATIENCE ? &stale : NULL);
		if (into) {
			*link = b->next;
			b->next = *into;
			*into = b;
		} else {
			link = &b->next;
		}
	}
	g_mutex_unlock(&s->lock);
	free_blocks(s, stale);
	if (found)
		return found;

	eg_allocation at = egAllocBlock(s->handle, size);
	if (!at.data)
		return NULL;
	found = g_new(block, 1);
	*found = (block){.at = at, .size = size};
	return found;
}

static void put_block(EgStore *s, block *b) {
	g_mutex_lock(&s->lock);
	gboolean closed = s->closed;
	b->idle_since = s->requests;
	b->next = s->idle;
	if (!closed)
		s->idle = b;
	g_mutex_unlock(&s->lock);
	if (closed)
		free_blocks(s, b);
}

static view *new_view(GstAllocator *store, block *b, GstMemoryFlags flags, GstMemory *parent, gsize align, gsize offset, gsize size) {
	view *v = g_new0(view, 1);
	gst_memory_init(&v->memory, flags, store, parent, b->size, align, offset, size);
	g_atomic_int_inc(&b->users);
	v->block = b;
	return v;
}

static GstMemory *allocate(GstAllocator *store, gsize size, GstAllocationParams *params) {
	gsize slack = params->align > 255 ? params->align : 0;
	block *b = take_block((EgStore *)store, GST_ROUND_UP_N(MAX(slack + params->prefix + size + params->padding, 1), (gsize)PAGE));
	if (!b)
		return NULL;
	guint8 *data = (guint8 *)b->at.data;
	gsize offset = (-b->at.data & params->align) + params->prefix;
	if (params->flags & GST_MEMORY_FLAG_ZERO_PREFIXED)
		memset(data, 0, offset);
	if (params->flags & GST_MEMORY_FLAG_ZERO_PADDED)
		memset(data + offset + size, 0, b->size - offset - size);
	return &new_view(store, b, params->flags, NULL, params->align, offset, size)->memory;
}

static void release(GstAllocator *store, GstMemory *memory) {
	block *b = ((view *)memory)->block;
	if (g_atomic_int_dec_and_test(&b->users))
		put_block((EgStore *)store, b);
	g_free(memory);
}

static gpointer map(GstMemory *memory, gsize size, GstMapFlags flags) { return (gpointer)((view *)memory)->block->at.data; }

static void unmap(GstMemory *memory) { g_atomic_int_set(&((view *)memory)->lent, FALSE); }

static GstMemory *read_only(GstMemory *memory, GstMemory *parent, gssize offset, gssize size) {
	view *from = (view *)memory;
	view *v = new_view(memory->allocator, from->block, GST_MEMORY_FLAG_READONLY, parent, memory->align, memory->offset + offset,
	                   size < 0 ? memory->size - offset : (gsize)size);
	v->direct = from->direct;
	return &v->memory;
}

static GstMemory *share(GstMemory *memory, gssize offset, gssize size) {
	return read_only(memory, memory->parent ? memory->parent : memory, offset, size);
}

// libav keeps a reference picture mapped for writing, so GStreamer asks for a copy before it
// passes that on. A second view does as well: whoever writes to it gets a real copy first.
static GstMemory *copy(GstMemory *memory, gssize offset, gssize size) {
	view *from = (view *)memory;
	if (g_atomic_int_get(&from->lent))
		return read_only(memory, NULL, offset, size);
	if (size < 0)
		size = memory->size - offset;
	view *to = (view *)allocate(memory->allocator, size, &(GstAllocationParams){.align = memory->align});
	if (!to)
		return NULL;
	memcpy((guint8 *)to->block->at.data + to->memory.offset, (guint8 *)from->block->at.data + memory->offset + offset, size);
	return &to->memory;
}

static void finalize(GObject *object) {
	EgStore *s = (EgStore *)object;
	egForgetStore(s->handle);
	g_mutex_clear(&s->lock);
	G_OBJECT_CLASS(eg_store_parent_class)->finalize(object);
}

static void eg_store_class_init(EgStoreClass *class) {
	class->alloc = allocate;
	class->free = release;
	G_OBJECT_CLASS(class)->finalize = finalize;
}

static void eg_store_init(EgStore *s) {
	g_mutex_init(&s->lock);
	s->parent.mem_type = "EglpipeMemory";
	s->parent.mem_map = map;
	s->parent.mem_unmap = unmap;
	s->parent.mem_share = share;
	s->parent.mem_copy = copy;
}

GstAllocator *eg_store_new(uintptr_t handle) {
	EgStore *s = gst_object_ref_sink(g_object_new(eg_store_get_type(), NULL));
	s->handle = handle;
	return &s->parent;
}

void eg_store_close(GstAllocator *store) {
	EgStore *s = (EgStore *)store;
	g_mutex_lock(&s->lock);
	s->closed = TRUE;
	block *idle = g_steal_pointer(&s->idle);
	g_mutex_unlock(&s->lock);
	free_blocks(s, idle);
	gst_object_unref(store);
}

eg_origin eg_store_origin(GstMemory *memory) {
	if (!memory->allocator || memory->allocator->mem_map != map)
		return (eg_origin){0};
	view *v = (view *)memory;
	eg_allocation *at = &v->block->at;
	return (eg_origin){TRUE, v->direct, at->device - at->data, at->device != 0};
}

void eg_store_lend(GstMemory *memory) {
	view *v = (view *)memory;
	v->direct = v->lent = TRUE;
}
