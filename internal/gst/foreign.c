// Pictures whose memory is a driver's, which may be imported once and used many times.
#include "pipeline.h"

#include "_cgo_export.h"

#include <gst/allocators/gstdmabuf.h>

static GQuark attachment(void) { return g_quark_from_static_string("eglpipe-import"); }

// A pool keeps the memory, while an element may wrap it anew for each picture.
static GstMiniObject *root_of(eg_picture *picture) {
	GstMemory *memory = gst_buffer_peek_memory(picture->frame.buffer, 0);
	return GST_MINI_OBJECT(memory->parent ? memory->parent : memory);
}

static void detach(gpointer handle) { egDetach((uintptr_t)handle); }

void eg_attach(eg_picture *picture, uintptr_t handle) {
	gst_mini_object_set_qdata(root_of(picture), attachment(), (gpointer)handle, detach);
}

uintptr_t eg_attached(eg_picture *picture) { return (uintptr_t)gst_mini_object_get_qdata(root_of(picture), attachment()); }

eg_dmabuf eg_dmabuf_of(eg_picture *picture, int plane) {
	GstVideoFrame *frame = &picture->frame;
	guint index, count;
	gsize skip;
	if (picture->nvmm || !gst_buffer_find_memory(frame->buffer, frame->info.offset[plane], 1, &index, &count, &skip))
		return (eg_dmabuf){-1};
	GstMemory *memory = gst_buffer_peek_memory(frame->buffer, index);
	return (eg_dmabuf){gst_is_dmabuf_memory(memory) ? gst_dmabuf_memory_get_fd(memory) : -1, memory->offset + skip};
}
