#include "pipeline.h"

static gboolean follow_format(eg_pipeline *p, const eg_slot *slot, eg_picture *picture) {
	GstCaps *caps = gst_sample_get_caps(slot->sample);
	gboolean same = caps && p->caps && (caps == p->caps || gst_caps_is_equal(caps, p->caps));
	if (!same && (!caps || !gst_video_info_from_caps(&p->info, caps))) {
		eg_fail(p, "its buffers are not raw video");
		return FALSE;
	}
	if (!same && !eg_check_size(p, caps))
		return FALSE;
	gst_caps_replace(&p->caps, caps);
	picture->changed = !same || slot->orientation != p->taken_orientation;
	p->taken_orientation = slot->orientation;
	return TRUE;
}

static void read_times(eg_pipeline *p, const eg_slot *slot, eg_picture *picture) {
	GstBuffer *buffer = picture->frame.buffer;
	GstSegment *segment = gst_sample_get_segment(slot->sample);
	gint64 now = g_get_monotonic_time() * GST_USECOND;
	// GST_CLOCK_TIME_NONE becomes -1.
	picture->time = GST_BUFFER_PTS(buffer);
	if (segment && segment->format == GST_FORMAT_TIME)
		picture->time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
	picture->duration = GST_BUFFER_DURATION(buffer);
	picture->offset = GST_BUFFER_OFFSET(buffer);
	picture->waited = now - slot->arrival;
	picture->age = -1;
	if (p->live && picture->time >= 0)
		picture->age = MAX(now - (gint64)gst_element_get_base_time(p->pipeline) - picture->time, picture->waited);
}

// GST_MAP_CUDA. Without it, mapping CUDA memory downloads it.
#define MAP_DEVICE (GST_MAP_FLAG_LAST << 1)

gboolean eg_is_bayer(GstCaps *caps) {
	for (guint i = 0; i < gst_caps_get_size(caps); i++)
		if (!gst_structure_has_name(gst_caps_get_structure(caps, i), EG_BAYER))
			return FALSE;
	return TRUE;
}

gsize eg_bayer_stride(GstCaps *caps, int width) {
	const char *format = gst_structure_get_string(gst_caps_get_structure(caps, 0), "format");
	return GST_ROUND_UP_4((gsize)width) * (format && g_str_has_suffix(format, "le") ? 2 : 1);
}

// Without a meta, a buffer is taken to be whole rows, because a driver pads them as it likes.
static void locate_bayer(eg_pipeline *p, eg_picture *picture) {
	GstVideoFrame *frame = &picture->frame;
	GstVideoMeta *meta = gst_buffer_get_video_meta(frame->buffer);
	gsize size = frame->map[0].size, height = MAX(p->info.height, 1);
	gsize stride = size % height ? eg_bayer_stride(p->caps, p->info.width) : size / height;
	gboolean told = meta && meta->stride[0] > 0 && meta->offset[0] < size;
	frame->info.stride[0] = told ? meta->stride[0] : (int)MIN(stride, G_MAXINT);
	frame->info.offset[0] = told ? meta->offset[0] : 0;
	frame->data[0] = frame->map[0].data + frame->info.offset[0];
	picture->sizes[0] = size - frame->info.offset[0];
}

// Maps a buffer that GstVideoFrame cannot: NVMM or Bayer.
static gboolean map_whole(eg_pipeline *p, const eg_slot *slot, eg_picture *picture) {
	GstBuffer *buffer = gst_sample_get_buffer(slot->sample);
	if (!buffer || !gst_buffer_n_memory(buffer) || !gst_buffer_map(buffer, &picture->frame.map[0], GST_MAP_READ)) {
		eg_fail(p, "%s buffer cannot be mapped", picture->nvmm ? "an NVMM" : "a Bayer");
		return FALSE;
	}
	picture->frame.buffer = gst_buffer_ref(buffer);
	picture->cuda = picture->on_gpu = FALSE;
	picture->origin = (eg_origin){0};
	if (picture->bayer)
		locate_bayer(p, picture);
	read_times(p, slot, picture);
	return TRUE;
}

void eg_unmap(eg_picture *picture) {
	if (!picture->nvmm && !picture->bayer) {
		gst_video_frame_unmap(&picture->frame);
		return;
	}
	gst_buffer_unmap(picture->frame.buffer, &picture->frame.map[0]);
	gst_buffer_unref(picture->frame.buffer);
}

gboolean eg_map(eg_pipeline *p, const eg_slot *slot, eg_picture *picture) {
	if (!follow_format(p, slot, picture))
		return FALSE;
	picture->bayer = eg_is_bayer(p->caps);
	if ((picture->nvmm = eg_is_nvmm(p->caps)) || picture->bayer)
		return map_whole(p, slot, picture);
	GstVideoFrame *frame = &picture->frame;
	GstBuffer *buffer = gst_sample_get_buffer(slot->sample);
	GstMemory *only = buffer && gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
	picture->cuda = only && eg_is_cuda(only);
	picture->on_gpu = picture->cuda && p->on_gpu && eg_in_our_context(only);
	if (!buffer || !gst_video_frame_map(frame, &p->info, buffer, GST_MAP_READ | (picture->on_gpu ? MAP_DEVICE : 0))) {
		eg_fail(p, "a buffer is too small for its format, or cannot be mapped");
		return FALSE;
	}
	for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(frame); i++) {
		GstMapInfo *map = &frame->map[frame->meta ? i : 0];
		picture->sizes[i] = MAX(map->data + map->size - (guint8 *)frame->data[i], 0);
	}
	picture->origin = only ? eg_store_origin(frame->map[0].memory) : (eg_origin){0};
	read_times(p, slot, picture);
	return TRUE;
}

static gboolean has_fixed_pool(GstBuffer *buffer) {
	guint most = 0;
	if (buffer->pool) {
		GstStructure *config = gst_buffer_pool_get_config(buffer->pool);
		gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &most);
		gst_structure_free(config);
	}
	return most > 0;
}

eg_format eg_describe(eg_pipeline *p, eg_picture *picture) {
	// GstVideoInfo would drop a range that comes without a matrix.
	GstVideoColorimetry color = {0};
	const char *tag = gst_structure_get_string(gst_caps_get_structure(p->caps, 0), "colorimetry");
	if (tag)
		gst_video_colorimetry_from_string(&color, tag);
	GstVideoInfo *v = &p->info;
	return (eg_format){
	    .format = picture->bayer ? gst_structure_get_string(gst_caps_get_structure(p->caps, 0), "format") : GST_VIDEO_INFO_NAME(v),
	    .width = v->width,
	    .height = v->height,
	    .fps_n = v->fps_n,
	    .fps_d = v->fps_d,
	    .par_n = v->par_n,
	    .par_d = v->par_d,
	    .yuv = GST_VIDEO_INFO_IS_YUV(v),
	    .scarce = picture->nvmm || has_fixed_pool(picture->frame.buffer),
	    .range = color.range,
	    .matrix = color.matrix,
	    .transfer = color.transfer,
	};
}
