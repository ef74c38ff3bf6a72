// A video pool that only lays pictures out. The store keeps the idle memory, because a block
// can outlive its buffer, and elements replace their pools at every negotiation.
#include "store.h"

#include <gst/video/video.h>

enum { ROW_MASK = 127 }; // rows start on a GPU's cache line

typedef struct {
	GstVideoBufferPool parent;
	GstAllocator *store;
	eg_pool_kind kind;
	gboolean aligned; // by us, because the element named no alignment
	gboolean direct;
} EgPool;

typedef GstVideoBufferPoolClass EgPoolClass;

G_DEFINE_TYPE(EgPool, eg_pool, GST_TYPE_VIDEO_BUFFER_POOL)

static const char **get_options(GstBufferPool *pool) {
	static const char *all[] = {GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT, GST_BUFFER_POOL_OPTION_VIDEO_META, NULL};
	return ((EgPool *)pool)->kind == EG_POOL_UNPADDED ? all + 1 : all;
}

// An element's own alignment stands: libav leaves a pool whose rows are not the ones it chose.
static gboolean set_config(GstBufferPool *pool, GstStructure *config) {
	EgPool *p = (EgPool *)pool;
	GstAllocationParams params;
	gst_allocation_params_init(&params);
	gst_buffer_pool_config_get_allocator(config, NULL, &params);
	if (gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT)) {
		p->direct = p->kind == EG_POOL_DIRECT && !p->aligned;
	} else if (gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META)) {
		GstVideoAlignment rows = {.stride_align = {ROW_MASK, ROW_MASK, ROW_MASK, ROW_MASK}};
		gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
		gst_buffer_pool_config_set_video_alignment(config, &rows);
		p->aligned = TRUE;
	}
	if (p->aligned)
		params.align |= ROW_MASK;
	gst_buffer_pool_config_set_allocator(config, p->store, &params);
	return GST_BUFFER_POOL_CLASS(eg_pool_parent_class)->set_config(pool, config);
}

static gboolean start(GstBufferPool *pool) { return TRUE; } // allocates nothing ahead

static GstFlowReturn acquire(GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params) {
	if (GST_BUFFER_POOL_IS_FLUSHING(pool))
		return GST_FLOW_FLUSHING;
	GstFlowReturn result = GST_BUFFER_POOL_GET_CLASS(pool)->alloc_buffer(pool, buffer, params);
	if (result == GST_FLOW_OK && ((EgPool *)pool)->direct)
		eg_store_lend(gst_buffer_peek_memory(*buffer, 0));
	return result;
}

static void release(GstBufferPool *pool, GstBuffer *buffer) { gst_buffer_unref(buffer); }

static void finalize(GObject *object) {
	gst_object_unref(((EgPool *)object)->store);
	G_OBJECT_CLASS(eg_pool_parent_class)->finalize(object);
}

static void eg_pool_class_init(EgPoolClass *class) {
	GstBufferPoolClass *pool = GST_BUFFER_POOL_CLASS(class);
	pool->get_options = get_options;
	pool->set_config = set_config;
	pool->start = start;
	pool->acquire_buffer = acquire;
	pool->reset_buffer = NULL;
	pool->release_buffer = release;
	G_OBJECT_CLASS(class)->finalize = finalize;
}

static void eg_pool_init(EgPool *p) {}

GstBufferPool *eg_pool_new(GstAllocator *store, eg_pool_kind kind) {
	EgPool *p = gst_object_ref_sink(g_object_new(eg_pool_get_type(), NULL));
	p->store = gst_object_ref(store);
	p->kind = kind;
	return GST_BUFFER_POOL(p);
}
