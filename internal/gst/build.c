#include "pipeline.h"

#define TAIL "end_of_launch"

GstElement *eg_make(const char *factory) { return gst_element_factory_make(factory, NULL); }

void eg_set(GstElement *element, const char *name, const char *value) {
	GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name);
	if (!spec)
		return; // a later version brought it
	if (spec->value_type == G_TYPE_STRING)
		g_object_set(element, name, value, NULL); // the call below would unquote it
	else
		gst_util_set_object_arg(G_OBJECT(element), name, value);
}

void eg_append(eg_pipeline *p, GstElement *element) {
	gst_bin_add(GST_BIN(p->pipeline), element);
	if (p->last && !gst_element_link(p->last, element))
		eg_fail(p, "%s cannot give what %s takes", GST_ELEMENT_NAME(p->last), GST_ELEMENT_NAME(element));
	if (!p->first)
		p->first = element;
	p->last = element;
}

static gboolean has_source(GstBin *bin) {
	for (GList *child = bin->children; child; child = child->next)
		if (GST_ELEMENT(child->data)->numsinkpads == 0 || GST_OBJECT_FLAG_IS_SET(child->data, GST_ELEMENT_FLAG_SOURCE))
			return TRUE;
	return FALSE;
}

// The parser links the tail, because only it can wait for a pad that appears later.
GstElement *eg_parse(const char *fragment, GstElement **tail, char **cause) {
	GError *error = NULL;
	char *text = g_strconcat(fragment, " ! capsfilter name=" TAIL, NULL);
	GstElement *pipeline = gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
	g_free(text);
	*tail = GST_IS_PIPELINE(pipeline) ? gst_bin_get_by_name(GST_BIN(pipeline), TAIL) : NULL;
	if (*tail)
		gst_object_unref(*tail); // the pipeline keeps it
	if (*tail && !error && has_source(GST_BIN(pipeline)))
		return pipeline;
	*cause = g_strdup(error ? error->message : "it is not a chain that starts with a source");
	g_clear_error(&error);
	if (pipeline)
		gst_object_unref(gst_object_ref_sink(pipeline));
	return NULL;
}

gboolean eg_gives_raw(GstElement *tail) {
	GstPad *pad = gst_element_get_static_pad(tail, "sink");
	if (!gst_pad_is_linked(pad)) // among the pads to come, a sound track must not take the place
		eg_set(tail, "caps",
		       "video/x-raw; " EG_NVMM "; video/x-h264; video/x-h265; video/x-vp8; video/x-vp9; video/x-av1; "
		       "video/mpeg; image/jpeg; " EG_BAYER "; application/x-rtp,media=video");
	GstCaps *offered = gst_pad_peer_query_caps(pad, NULL);
	gboolean raw = FALSE;
	for (guint i = 0; i < gst_caps_get_size(offered); i++)
		raw |= gst_structure_has_name(gst_caps_get_structure(offered, i), "video/x-raw");
	// A camera that offers Bayer beside an encoded format is decoded.
	raw |= gst_caps_get_size(offered) > 0 && eg_is_bayer(offered);
	gst_caps_unref(offered);
	gst_object_unref(pad);
	return raw;
}
