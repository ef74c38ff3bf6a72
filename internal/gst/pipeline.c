#include "pipeline.h"

#include <string.h>

// Takes the text over.
static void record_failure(eg_pipeline *p, char *text, gboolean of_element) {
	g_mutex_lock(&p->lock);
	if (!p->error) {
		p->error = g_steal_pointer(&text);
		p->element_failed = of_element;
	}
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);
	g_free(text);
}

void eg_fail(eg_pipeline *p, const char *format, ...) {
	va_list args;
	va_start(args, format);
	record_failure(p, g_strdup_vprintf(format, args), FALSE);
	va_end(args);
}

char *eg_text(eg_pipeline *p, char **field, gboolean clear) {
	g_mutex_lock(&p->lock);
	char *copy = g_strdup(*field);
	if (clear)
		g_clear_pointer(field, g_free);
	g_mutex_unlock(&p->lock);
	return copy;
}

// The text for users is often vague, and the cause stands in the debug text, after a line
// that gives its place in GStreamer's source.
static char *explain(GstMessage *message, void (*parse)(GstMessage *, GError **, char **)) {
	GError *error;
	char *debug;
	parse(message, &error, &debug);
	const char *detail = debug ? strchr(debug, '\n') : NULL;
	char *text = g_strdup_printf("%s: %s%s", GST_MESSAGE_SRC_NAME(message), error->message, detail ? detail : "");
	g_error_free(error);
	g_free(debug);
	return g_strstrip(g_strdelimit(text, "\n", ' '));
}

void eg_fail_on(eg_pipeline *p, GstMessage *message) {
	if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
		record_failure(p, explain(message, gst_message_parse_error), TRUE);
}

// No message is queued, since nobody would ever take it from the bus.
static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer data) {
	eg_pipeline *p = data;
	eg_fail_on(p, message);
	eg_spare_display(message);
	if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
		char *text = explain(message, gst_message_parse_warning);
		g_mutex_lock(&p->lock);
		g_free(p->warning);
		p->warning = text;
		g_mutex_unlock(&p->lock);
	}
	gst_message_unref(message);
	return GST_BUS_DROP;
}

static void set_handler(eg_pipeline *p, GstBusSyncHandler handler) {
	GstBus *bus = gst_element_get_bus(p->pipeline);
	gst_bus_set_sync_handler(bus, handler, p, NULL);
	gst_object_unref(bus);
}

eg_pipeline *eg_new(GstElement *pipeline, GstElement *sink, int max_side, int holds) {
	eg_pipeline *p = g_new0(eg_pipeline, 1);
	g_mutex_init(&p->lock);
	g_cond_init(&p->changed);
	p->pipeline = gst_object_ref_sink(pipeline);
	p->sink = sink;
	p->max_side = max_side;
	p->holds = holds;
	p->orientation = 1;
	gst_bin_add(GST_BIN(pipeline), sink);
	set_handler(p, on_message);
	eg_watch_sink(p);
	eg_watch_tags(p);
	eg_watch_decoders(p);

	// The system clock is the monotonic one, so timestamps can be compared with Go's.
	GstClock *clock = gst_system_clock_obtain();
	gst_pipeline_use_clock(GST_PIPELINE(pipeline), clock);
	gst_object_unref(clock);
	return p;
}

gboolean eg_start(eg_pipeline *p) {
	if (p->last && !gst_element_link(p->last, p->sink))
		eg_fail(p, "%s gives no raw video in ordinary memory", GST_ELEMENT_NAME(p->last));
	if (p->error)
		return FALSE;
	GstStateChangeReturn result = gst_element_set_state(p->pipeline, GST_STATE_PAUSED);
	g_mutex_lock(&p->lock);
	p->live = result == GST_STATE_CHANGE_NO_PREROLL;
	g_mutex_unlock(&p->lock);
	if (result != GST_STATE_CHANGE_FAILURE)
		result = gst_element_set_state(p->pipeline, GST_STATE_PLAYING);
	g_mutex_lock(&p->lock);
	p->started = TRUE;
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);
	if (result == GST_STATE_CHANGE_FAILURE)
		eg_fail(p, "the GStreamer pipeline does not start; GST_DEBUG=2 shows why");
	return result != GST_STATE_CHANGE_FAILURE;
}

void eg_free(eg_pipeline *p) {
	g_mutex_lock(&p->lock);
	p->closing = TRUE;
	GstSample *waiting = g_steal_pointer(&p->slot.sample);
	g_cond_broadcast(&p->changed);
	g_mutex_unlock(&p->lock);
	g_clear_pointer(&waiting, gst_sample_unref); // while its pool is still there

	gst_element_set_state(p->pipeline, GST_STATE_NULL);
	set_handler(p, NULL);
	gst_object_unref(p->pipeline);
	g_clear_object(&p->store);
	gst_caps_replace(&p->caps, NULL);
	gst_caps_replace(&p->queried, NULL);
	g_free(p->error);
	g_free(p->missing);
	g_free(p->warning);
	g_free(p->decoder);
	g_cond_clear(&p->changed);
	g_mutex_clear(&p->lock);
	g_free(p);
}

gint64 eg_duration(eg_pipeline *p) {
	gint64 duration;
	return gst_element_query_duration(p->sink, GST_FORMAT_TIME, &duration) ? duration : -1;
}

void eg_push(eg_pipeline *p, eg_picture *picture) {
	if (gst_app_src_push_buffer(GST_APP_SRC(p->first), gst_buffer_ref(picture->frame.buffer)) != GST_FLOW_OK)
		eg_fail(p, "the converter takes no more frames");
}

void eg_feed(GstElement *source, const char *new_caps, const void *data, gsize size, gint64 pts, gint64 dts) {
	if (new_caps)
		gst_util_set_object_arg(G_OBJECT(source), "caps", new_caps);
	GstBuffer *buffer = gst_buffer_new_allocate(NULL, size, NULL);
	gst_buffer_fill(buffer, 0, data, size);
	GST_BUFFER_PTS(buffer) = pts;
	GST_BUFFER_DTS(buffer) = dts;
	gst_app_src_push_buffer(GST_APP_SRC(source), buffer);
}
