// What NVIDIA's elements need from the application. Their libraries are loaded at run time.
#include "pipeline.h"

#include <dlfcn.h>

#define GL_DISPLAY "gst.gl.GLDisplay"

// The start of a GstCudaMemory in 1.22.
typedef struct {
	GstMemory memory;
	gpointer context;
} cuda_memory;

// Both last as long as the process, as the primary context does.
static gpointer wrapped;
static GstContext *shared;

const char *eg_cuda_wrap(uintptr_t context) {
	void *library = dlopen("libgstcuda-1.0.so.0", RTLD_NOW);
	if (!library)
		return "libgstcuda-1.0 is not installed";
	gboolean (*load)(void) = dlsym(library, "gst_cuda_load_library");
	gpointer (*wrap)(uintptr_t context, int device) = dlsym(library, "gst_cuda_context_new_wrapped");
	GstContext *(*announce)(gpointer) = dlsym(library, "gst_context_new_cuda_context");
	if (!load || !wrap || !announce || !load() || !(wrapped = wrap(context, 0)))
		return "libgstcuda-1.0 cannot share a CUDA context";
	shared = announce(wrapped);
	return NULL;
}

void eg_cuda_share(eg_pipeline *p) { gst_element_set_context(p->pipeline, shared); }

gboolean eg_is_cuda(GstMemory *memory) { return gst_memory_is_type(memory, "gst.cuda.memory"); }

gboolean eg_in_our_context(GstMemory *memory) { return ((cuda_memory *)memory)->context == wrapped; }

// An NVDEC element opens the desktop's GL display if no neighbour has one, in case it should
// be asked for textures. That takes time, and Wayland complains where there is no desktop.
// The base class is a display that connects to nothing.
void eg_spare_display(GstMessage *message) {
	const char *type;
	if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_NEED_CONTEXT || !gst_message_parse_context_type(message, &type) ||
	    !g_str_equal(type, GL_DISPLAY) || !GST_IS_VIDEO_DECODER(message->src))
		return;
	GstElement *decoder = GST_ELEMENT(message->src);
	GstElementFactory *factory = gst_element_get_factory(decoder);
	if (!factory || g_strcmp0(gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)), "nvcodec") != 0)
		return;
	void *library = dlopen("libgstgl-1.0.so.0", RTLD_NOW | RTLD_NOLOAD);
	if (!library)
		return;
	GType (*display_type)(void) = dlsym(library, "gst_gl_display_get_type");
	if (display_type && !G_TYPE_IS_ABSTRACT(display_type())) {
		gpointer display = gst_object_ref_sink(g_object_new(display_type(), NULL));
		GstContext *context = gst_context_new(GL_DISPLAY, TRUE);
		gst_structure_set(gst_context_writable_structure(context), GL_DISPLAY, display_type(), display, NULL);
		gst_element_set_context(decoder, context);
		gst_context_unref(context);
		gst_object_unref(display);
	}
	dlclose(library);
}

static GstPadProbeReturn drain(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS)
		return GST_PAD_PROBE_OK;
	GstVideoDecoder *decoder = data;
	GstCaps *next, *current = gst_pad_get_current_caps(pad);
	gst_event_parse_caps(info->data, &next);
	if (current && !gst_caps_is_equal(current, next)) {
		GST_VIDEO_DECODER_STREAM_LOCK(decoder);
		GST_VIDEO_DECODER_GET_CLASS(decoder)->drain(decoder); // a failure recurs with the next buffer
		GST_VIDEO_DECODER_STREAM_UNLOCK(decoder);
	}
	gst_caps_replace(&current, NULL);
	return GST_PAD_PROBE_OK;
}

// New caps make a GstNvDec destroy its parser, with the pictures that wait in it.
void eg_drain_at_changes(GstElement *decoder) {
	GType nvdec = g_type_from_name("GstNvDec");
	if (nvdec && G_TYPE_CHECK_INSTANCE_TYPE(decoder, nvdec) && GST_VIDEO_DECODER_GET_CLASS(decoder)->drain)
		gst_pad_add_probe(GST_VIDEO_DECODER_SINK_PAD(decoder), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, drain, decoder, NULL);
}
