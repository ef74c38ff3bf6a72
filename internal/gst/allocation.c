// The answer to the ALLOCATION query, and what particular decoders need of it.
#include "pipeline.h"

// libav asks twice for each format. More often means that it drops the pool at each picture.
enum { MOST_QUERIES = 4 };

// libav decodes into a pool only if no columns are cropped. Otherwise it takes a padded pool
// and drops it again for each picture. The codec's unit foretells that for most streams.
// These two decoders are known never to write to a picture that they have given out.
static eg_pool_kind pool_for(const char *decoder, int width, int queries) {
	int unit = !g_strcmp0(decoder, "avdec_h264") ? 16 : !g_strcmp0(decoder, "avdec_h265") ? 8 : 0;
	if (queries > MOST_QUERIES && decoder && g_str_has_prefix(decoder, "avdec_"))
		return EG_POOL_UNPADDED;
	return !unit ? EG_POOL_ANY : width % unit ? EG_POOL_UNPADDED : EG_POOL_DIRECT;
}

static gboolean in_ram(GstCaps *caps) {
	return gst_caps_features_is_equal(gst_caps_get_features(caps, 0), GST_CAPS_FEATURES_MEMORY_SYSTEM_MEMORY);
}

GstPadProbeReturn eg_answer_allocation(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	eg_pipeline *p = data;
	GstQuery *query = info->data;
	if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
		return GST_PAD_PROBE_OK;
	GstCaps *caps;
	GstVideoInfo video;
	gboolean wants_pool;
	gst_query_parse_allocation(query, &caps, &wants_pool);
	if (!caps || !gst_video_info_from_caps(&video, caps))
		return GST_PAD_PROBE_OK;

	if (eg_is_bayer(caps))
		video.size = (gsize)eg_bayer_stride(caps, video.width) * video.height;

	g_mutex_lock(&p->lock);
	// Before new caps, Jetson's decoder asks without need, and takes the answer to mean that its pool may go.
	if (!wants_pool && !g_strcmp0(p->decoder, "nvv4l2decoder") && eg_is_nvmm(caps))
		eg_await_surfaces(p);
	p->queries = p->queried && gst_caps_is_equal(caps, p->queried) ? p->queries + 1 : 1;
	gst_caps_replace(&p->queried, caps);
	eg_pool_kind kind = pool_for(p->decoder, video.width, p->queries);
	gboolean vp9 = !g_strcmp0(p->decoder, "vp9dec");
	g_mutex_unlock(&p->lock);

	GstBufferPool *pool = NULL;
	if (p->store && in_ram(caps) && !eg_is_bayer(caps)) {
		pool = eg_pool_new(p->store, kind);
		gst_query_add_allocation_param(query, p->store, &(GstAllocationParams){0});
	}
	// Without the meta, an element copies each picture to default strides. With it, vp9dec
	// passes on its own buffers, which are still mapped and so are copied to ordinary memory.
	if (!pool || !vp9)
		gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
	// The count sizes a source's own pool, and keeps v4l2src from copying. One is in the slot.
	if (pool || p->holds > 0)
		gst_query_add_allocation_pool(query, pool, video.size, p->holds > 0 ? p->holds + 1 : 0, 0);
	g_clear_object(&pool);
	return GST_PAD_PROBE_HANDLED;
}
