// A parser passes a container's colorimetry on unread, and qtdemux says limited range
// whatever the file says. So the container's is kept from the parser, and is put back
// only if the bitstream names none.
#include "pipeline.h"

#define FIELD "colorimetry"

// Returns a copy of the caps that a probe sees, or NULL for any other event.
static GstCaps *copy_caps(GstPadProbeInfo *info) {
	GstCaps *caps;
	if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS)
		return NULL;
	gst_event_parse_caps(info->data, &caps);
	return gst_caps_copy(caps);
}

static void replace_caps(GstPadProbeInfo *info, GstCaps *caps) {
	gst_event_unref(info->data);
	info->data = gst_event_new_caps(caps);
	gst_caps_unref(caps);
}

static GstPadProbeReturn withhold(GstPad *pad, GstPadProbeInfo *info, gpointer parser) {
	GstCaps *caps = copy_caps(info);
	if (caps) {
		GstStructure *s = gst_caps_get_structure(caps, 0);
		g_object_set_data_full(parser, FIELD, g_strdup(gst_structure_get_string(s, FIELD)), g_free);
		gst_structure_remove_field(s, FIELD);
		replace_caps(info, caps);
	}
	return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn restore(GstPad *pad, GstPadProbeInfo *info, gpointer parser) {
	const char *withheld = g_object_get_data(parser, FIELD);
	GstCaps *caps = withheld ? copy_caps(info) : NULL;
	if (caps) {
		if (!gst_structure_has_field(gst_caps_get_structure(caps, 0), FIELD))
			gst_caps_set_simple(caps, FIELD, G_TYPE_STRING, withheld, NULL);
		replace_caps(info, caps);
	}
	return GST_PAD_PROBE_OK;
}

static void watch(GstElement *parser, const char *side, GstPadProbeCallback callback) {
	GstPad *pad = gst_element_get_static_pad(parser, side);
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, callback, parser, NULL);
	gst_object_unref(pad);
}

void eg_trust_bitstream(GstElement *parser) {
	watch(parser, "sink", withhold);
	watch(parser, "src", restore);
}
