#include "pipeline.h"

// The values of GST_TAG_IMAGE_ORIENTATION, in EXIF's order.
static const char *const names[] = {
    "rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
    "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270",
};

int eg_orientation_of(const GstTagList *tags) {
	const char *name;
	if (tags && gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &name))
		for (guint i = 0; i < G_N_ELEMENTS(names); i++)
			if (g_str_equal(name, names[i]))
				return i + 1;
	return 0;
}

void eg_set_orientation(eg_pipeline *p, int orientation) {
	g_mutex_lock(&p->lock);
	p->orientation = orientation;
	g_mutex_unlock(&p->lock);
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstTagList *tags = NULL;
	if (GST_EVENT_TYPE(info->data) == GST_EVENT_TAG)
		gst_event_parse_tag(info->data, &tags);
	int orientation = eg_orientation_of(tags);
	if (orientation)
		eg_set_orientation(data, orientation);
	return GST_PAD_PROBE_OK;
}

void eg_watch_tags(eg_pipeline *p) {
	GstPad *pad = gst_element_get_static_pad(p->sink, "sink");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, p, NULL);
	gst_object_unref(pad);
}
