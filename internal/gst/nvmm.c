// What Jetson's elements need from the application.
#include "pipeline.h"

#include <stdio.h>

gboolean eg_is_nvmm(GstCaps *caps) {
	guint count = gst_caps_get_size(caps);
	for (guint i = 0; i < count; i++) {
		GstCapsFeatures *features = gst_caps_get_features(caps, i);
		if (gst_caps_features_is_any(features) || !gst_caps_features_contains(features, "memory:NVMM"))
			return FALSE;
	}
	return count > 0;
}

gboolean eg_gives_only_nvmm(GstPad *pad) {
	GstCaps *offered = gst_pad_get_current_caps(pad);
	if (!offered)
		offered = gst_pad_query_caps(pad, NULL);
	gboolean only = eg_is_nvmm(offered);
	gst_caps_unref(offered);
	return only;
}

static GstElement *make_downloader(eg_pipeline *p) {
	GstElement *element = eg_make(p->downloader = "nvvidconv");
	if (!element && !(element = eg_make(p->downloader = "nvvideoconvert"))) // DeepStream's
		eg_fail(p, "its frames are in NVMM memory, and there is no nvvidconv to bring them into RAM");
	return element;
}

void eg_download_late(eg_pipeline *p, GstPad *pad) {
	GstElement *element = make_downloader(p);
	if (!element)
		return;
	gst_bin_add(GST_BIN(p->pipeline), element);
	GstPad *input = gst_element_get_static_pad(element, "sink");
	if (!gst_element_link(element, p->sink) || !gst_element_sync_state_with_parent(element) || gst_pad_link(pad, input))
		eg_fail(p, "%s does not take its frames", p->downloader);
	gst_object_unref(input);
}

static gboolean is_a(GstElement *element, const char *name) {
	GstElementFactory *factory = gst_element_get_factory(element);
	return factory && g_str_equal(GST_OBJECT_NAME(factory), name);
}

// JetPack 4's nvvidconv reads only the older kind of buffer.
static void find_converter(const GValue *element, gpointer data) {
	((eg_pipeline *)data)->old_buffers |= is_a(g_value_get_object(element), "nvvidconv");
}

static void prepare(GstBin *pipeline, GstBin *bin, GstElement *element, eg_pipeline *p) {
	if (!p->old_buffers)
		eg_set(element, "bufapi-version", "true");
	if (!is_a(element, "nvv4l2decoder"))
		return;
	guint extra = 0; // beyond those that it needs itself
	g_object_get(element, "num-extra-surfaces", &extra, NULL);
	g_object_set(element, "num-extra-surfaces", MAX(extra, (guint)p->surfaces + 1), NULL);
}

static void prepare_present(const GValue *element, gpointer p) { prepare(NULL, NULL, g_value_get_object(element), p); }

static void for_each_element(eg_pipeline *p, GstIteratorForeachFunction visit) {
	GstIterator *present = gst_bin_iterate_recurse(GST_BIN(p->pipeline));
	gst_iterator_foreach(present, visit, p);
	gst_iterator_free(present);
}

static void take_nvmm(eg_pipeline *p, int surfaces) {
	p->surfaces = surfaces;
	GstCaps *caps = gst_app_sink_get_caps(GST_APP_SINK(p->sink));
	caps = gst_caps_merge(caps, gst_caps_from_string(EG_NVMM));
	gst_app_sink_set_caps(GST_APP_SINK(p->sink), caps);
	gst_caps_unref(caps);
	for_each_element(p, find_converter);
	for_each_element(p, prepare_present);
	g_signal_connect(p->pipeline, "deep-element-added", G_CALLBACK(prepare), p);
}

void eg_end_nvmm(eg_pipeline *p, int surfaces, gboolean encoded) {
	GstPad *pad = encoded ? NULL : gst_element_get_static_pad(p->last, "src");
	gboolean only = pad && eg_gives_only_nvmm(pad);
	g_clear_object(&pad);
	GstElement *downloader;
	if (surfaces && (only || encoded))
		take_nvmm(p, surfaces);
	else if (only && (downloader = make_downloader(p)))
		eg_append(p, downloader);
}

void eg_return_surface(eg_pipeline *p) {
	g_mutex_lock(&p->lock);
	p->lent--;
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);
}

// The limit is for a stage that keeps a frame until the next comes.
void eg_await_surfaces(eg_pipeline *p) {
	while ((p->lent || p->slot.sample) && !p->closing)
		if (!g_cond_wait_until(&p->changed, &p->lock, g_get_monotonic_time() + G_TIME_SPAN_SECOND))
			return;
}

void eg_divert_printf(void) {
	fflush(stdout);
	stdout = stderr;
}
