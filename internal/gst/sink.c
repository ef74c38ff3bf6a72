#include "pipeline.h"

gboolean eg_check_size(eg_pipeline *p, GstCaps *caps) {
	int width = 0, height = 0;
	gst_structure_get_int(gst_caps_get_structure(caps, 0), "width", &width);
	gst_structure_get_int(gst_caps_get_structure(caps, 0), "height", &height);
	if (width <= p->max_side && height <= p->max_side)
		return TRUE;
	eg_fail(p, "its frames are %dx%d, and the limit is %d a side; scale it down first", width, height, p->max_side);
	return FALSE;
}

// A live pipeline replaces a picture that nobody took. Any other waits for the slot.
static GstFlowReturn on_sample(GstAppSink *sink, gpointer data) {
	eg_pipeline *p = data;
	GstSample *sample = gst_app_sink_pull_sample(sink);
	if (!sample)
		return GST_FLOW_FLUSHING;
	gint64 arrival = g_get_monotonic_time() * GST_USECOND;

	g_mutex_lock(&p->lock);
	while (p->slot.sample && !p->live && !p->closing)
		g_cond_wait(&p->changed, &p->lock);
	GstSample *stale = p->closing ? sample : p->slot.sample;
	if (!p->closing)
		p->slot = (eg_slot){sample, arrival, p->orientation};
	p->dropped += stale != NULL;
	g_cond_broadcast(&p->changed);
	// A plan takes one picture and closes, so the next is not begun until it is asked for.
	while (p->pulls < 2 && !p->live && !p->closing)
		g_cond_wait(&p->changed, &p->lock);
	gboolean closing = p->closing;
	g_mutex_unlock(&p->lock);

	if (stale)
		gst_sample_unref(stale);
	return closing ? GST_FLOW_FLUSHING : GST_FLOW_OK;
}

// on_sample waits under a lock of the sink's that the change to PLAYING needs, so no picture
// may get there before eg_start is through.
static GstPadProbeReturn await_start(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	eg_pipeline *p = data;
	g_mutex_lock(&p->lock);
	while (!p->started && !p->closing)
		g_cond_wait(&p->changed, &p->lock);
	g_mutex_unlock(&p->lock);
	return GST_PAD_PROBE_REMOVE;
}

static void raise_flag(eg_pipeline *p, gboolean *flag) {
	g_mutex_lock(&p->lock);
	*flag = TRUE;
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);
}

static void on_end(GstAppSink *sink, gpointer data) {
	eg_pipeline *p = data;
	raise_flag(p, &p->ended);
}

void eg_interrupt(eg_pipeline *p) { raise_flag(p, &p->interrupted); }

// Refused caps stop a source before it allocates or draws anything.
static GstPadProbeReturn on_accept(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstCaps *caps;
	if (GST_QUERY_TYPE(info->data) != GST_QUERY_ACCEPT_CAPS)
		return GST_PAD_PROBE_OK;
	gst_query_parse_accept_caps(info->data, &caps);
	if (!gst_caps_is_fixed(caps) || eg_check_size(data, caps))
		return GST_PAD_PROBE_OK;
	gst_query_set_accept_caps_result(info->data, FALSE);
	return GST_PAD_PROBE_HANDLED;
}

void eg_watch_sink(eg_pipeline *p) {
	g_object_set(p->sink, "sync", FALSE, "async", FALSE, "enable-last-sample", FALSE, "max-buffers", 1, NULL);
	GstAppSinkCallbacks callbacks = {.eos = on_end, .new_sample = on_sample};
	gst_app_sink_set_callbacks(GST_APP_SINK(p->sink), &callbacks, p, NULL);

	GstPadProbeType queries = GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH;
	GstPad *pad = gst_element_get_static_pad(p->sink, "sink");
	gst_pad_add_probe(pad, queries, eg_answer_allocation, p, NULL);
	gst_pad_add_probe(pad, queries, on_accept, p, NULL);
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST, await_start, p, NULL);
	gst_object_unref(pad);
}

eg_status eg_pull(eg_pipeline *p, eg_picture *picture) {
	g_mutex_lock(&p->lock);
	if (p->pulls < 2 && ++p->pulls == 2)
		g_cond_broadcast(&p->changed);
	while (!p->slot.sample && !p->error && !p->ended && !p->interrupted)
		g_cond_wait(&p->changed, &p->lock);
	eg_slot slot = p->slot;
	eg_status status = slot.sample ? EG_PICTURE : p->error ? EG_FAILED : p->ended ? EG_END : EG_INTERRUPTED;
	p->slot.sample = NULL;
	GstCaps *caps = slot.sample ? gst_sample_get_caps(slot.sample) : NULL;
	p->lent += caps && eg_is_nvmm(caps);
	p->interrupted = FALSE;
	picture->dropped = p->dropped;
	picture->warned = p->warning != NULL;
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);

	if (slot.sample) {
		if (!eg_map(p, &slot, picture))
			status = EG_FAILED;
		gst_sample_unref(slot.sample);
	}
	return status;
}
