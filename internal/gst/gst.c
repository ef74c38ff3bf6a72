#include "gst.h"

#include <gst/base/gsttypefindhelper.h>

// GLib's own handler writes to standard error, which belongs to the program. What matters
// also arrives on a pipeline's bus.
static void hush(const char *domain, GLogLevelFlags level, const char *text, gpointer data) {
	if (level & (G_LOG_FLAG_FATAL | G_LOG_LEVEL_ERROR))
		g_log_default_handler(domain, level, text, data);
}

// NVDEC and libav have the same rank in 1.22, so decodebin would go by their names and take libav.
static void break_tie(const char *name) {
	guint major, minor, micro, nano;
	gst_version(&major, &minor, &micro, &nano);
	GstElementFactory *factory = minor == 22 ? gst_element_factory_find(name) : NULL;
	if (!factory)
		return;
	if (gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(factory)) == GST_RANK_PRIMARY)
		gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(factory), GST_RANK_PRIMARY + 1);
	gst_object_unref(factory);
}

char *eg_init(void) {
	if (!g_getenv("GST_DEBUG")) {
		GLogFunc previous = g_log_set_default_handler(hush, NULL);
		if (previous != g_log_default_handler)
			g_log_set_default_handler(previous, NULL); // the program has its own
	}
	// While a plugin loads, GStreamer would replace the SIGSEGV handler that Go relies on.
	gst_segtrap_set_enabled(FALSE);

	GError *error = NULL;
	if (gst_init_check(NULL, NULL, &error)) {
		break_tie("nvh264dec");
		break_tie("nvh265dec");
		return NULL;
	}
	char *cause = g_strdup(error ? error->message : "it gives no reason");
	g_clear_error(&error);
	return cause;
}

gboolean eg_has(const char *factory) {
	GstElementFactory *found = gst_element_factory_find(factory);
	if (found)
		gst_object_unref(found);
	return found != NULL;
}

char *eg_media_type(const void *head, gsize size) {
	GstCaps *caps = gst_type_find_helper_for_data(NULL, head, size, NULL);
	if (!caps)
		return NULL;
	char *name = g_strdup(gst_structure_get_name(gst_caps_get_structure(caps, 0)));
	gst_caps_unref(caps);
	return name;
}
