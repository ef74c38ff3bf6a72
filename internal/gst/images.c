#define _GNU_SOURCE // memmem
#include "pipeline.h"

#include <gst/tag/tag.h>
#include <string.h>

static gboolean is_whole_png(const guint8 *data, gsize size) {
	return size > 8 && memcmp(data, "\x89PNG", 4) == 0 && memmem(data, size, "IEND\xae\x42\x60\x82", 8);
}

static int read_exif(const guint8 *tiff, gsize size) {
	GstBuffer *buffer = gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, (gpointer)tiff, size, 0, size, NULL, NULL);
	GstTagList *tags = gst_tag_list_from_exif_buffer_with_tiff_header(buffer);
	int orientation = eg_orientation_of(tags);
	g_clear_pointer(&tags, gst_tag_list_unref);
	gst_buffer_unref(buffer);
	return orientation;
}

// Walks the segments up to the scan, so that a thumbnail's end is not taken for the file's.
// Each is 0xff, a marker, and a length that counts itself.
static gboolean is_whole_jpeg(const guint8 *data, gsize size, int *orientation) {
	enum { APP1 = 0xe1, SCAN = 0xda, PADDING = 0xff, EXIF_START = 10 };
	if (size < 2 || memcmp(data, "\xff\xd8", 2) != 0)
		return FALSE;
	gsize at = 2;
	while (at + EXIF_START < size && data[at] == 0xff && data[at + 1] != SCAN) {
		gsize length = data[at + 1] == PADDING ? 1 : 2 + GST_READ_UINT16_BE(data + at + 2);
		if (length > size - at)
			return FALSE;
		if (data[at + 1] == APP1 && length > EXIF_START && memcmp(data + at + 4, "Exif\0", 6) == 0)
			*orientation = read_exif(data + at + EXIF_START, length - EXIF_START);
		at += length;
	}
	return memmem(data + at, size - at, "\xff\xd9", 2) != NULL;
}

// A decoder would skip a damaged file in silence, or join it to the next.
static GstPadProbeReturn end_here(GstPadProbeInfo *info) {
	gst_buffer_unref(info->data);
	GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_EOS;
	return GST_PAD_PROBE_HANDLED;
}

static GstPadProbeReturn on_png(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstMapInfo map;
	if (!gst_buffer_map(info->data, &map, GST_MAP_READ))
		return end_here(info);
	gboolean whole = is_whole_png(map.data, map.size);
	gst_buffer_unmap(info->data, &map);
	return whole ? GST_PAD_PROBE_OK : end_here(info);
}

static GstPadProbeReturn on_jpeg(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstMapInfo map;
	if (!gst_buffer_map(info->data, &map, GST_MAP_READ))
		return end_here(info);
	int orientation = 0;
	gboolean whole = is_whole_jpeg(map.data, map.size, &orientation);
	gst_buffer_unmap(info->data, &map);
	// No queue stands between here and the sink, so the next picture is this file's.
	eg_set_orientation(data, MAX(orientation, 1));
	return whole ? GST_PAD_PROBE_OK : end_here(info);
}

void eg_watch_images(eg_pipeline *p, gboolean jpeg) {
	gst_tag_register_musicbrainz_tags(); // registers the EXIF tags as well
	GstPad *pad = gst_element_get_static_pad(p->first, "src");
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, jpeg ? on_jpeg : on_png, p, NULL);
	gst_object_unref(pad);
}
