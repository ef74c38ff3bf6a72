#include "pipeline.h"

#include <gst/tag/tag.h>
#include <string.h>

// The values of GST_TAG_IMAGE_ORIENTATION, in EXIF's order.
static const char *const names[] = {
    "rotate-0",        "flip-rotate-0", "rotate-180",     "flip-rotate-180",
    "flip-rotate-270", "rotate-90",     "flip-rotate-90", "rotate-270",
};

// Returns 0 if the tags name no orientation.
static int orientation_of(const GstTagList *tags) {
	const char *name;
	if (tags && gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &name))
		for (guint i = 0; i < G_N_ELEMENTS(names); i++)
			if (g_str_equal(name, names[i]))
				return i + 1;
	return 0;
}

static void set_orientation(eg_pipeline *p, int orientation) {
	g_mutex_lock(&p->lock);
	p->orientation = orientation;
	g_mutex_unlock(&p->lock);
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstTagList *tags = NULL;
	if (GST_EVENT_TYPE(info->data) == GST_EVENT_TAG)
		gst_event_parse_tag(info->data, &tags);
	int orientation = orientation_of(tags);
	if (orientation)
		set_orientation(data, orientation);
	return GST_PAD_PROBE_OK;
}

void eg_watch_tags(eg_pipeline *p) {
	GstPad *pad = gst_element_get_static_pad(p->sink, "sink");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_event, p, NULL);
	gst_object_unref(pad);
}

// Walks a JPEG's segments up to its scan. Each is 0xff, a marker, and a length that
// counts itself.
static GstTagList *read_exif(GstBuffer *file) {
	enum { APP1 = 0xe1, SCAN = 0xda };
	guint8 head[10];
	gsize at = 2, size = gst_buffer_get_size(file);
	while (at < size && gst_buffer_extract(file, at, head, sizeof head) == sizeof head && head[0] == 0xff &&
	       head[1] != SCAN) {
		gsize end = at + 2 + GST_READ_UINT16_BE(head + 2), start = at + sizeof head;
		if (head[1] == APP1 && memcmp(head + 4, "Exif\0", 6) == 0 && start < end && end <= size) {
			GstBuffer *tiff = gst_buffer_copy_region(file, GST_BUFFER_COPY_MEMORY, start, end - start);
			GstTagList *tags = gst_tag_list_from_exif_buffer_with_tiff_header(tiff);
			gst_buffer_unref(tiff);
			return tags;
		}
		at = end;
	}
	return NULL;
}

// No queue stands between a JPEG file and the sink, so the next picture is this file's.
static GstPadProbeReturn on_file(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstTagList *tags = read_exif(info->data);
	set_orientation(data, MAX(orientation_of(tags), 1));
	g_clear_pointer(&tags, gst_tag_list_unref);
	return GST_PAD_PROBE_OK;
}

void eg_watch_exif(eg_pipeline *p) {
	gst_tag_register_musicbrainz_tags(); // registers the EXIF tags as well
	GstPad *pad = gst_element_get_static_pad(p->first, "src");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_file, p, NULL);
	gst_object_unref(pad);
}
