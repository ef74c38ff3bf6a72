#include "encode.h"

#include <string.h>

// Takes the text over.
static void fail(eg_encoder *e, char *text) {
	g_mutex_lock(&e->lock);
	if (!e->error)
		e->error = g_steal_pointer(&text);
	g_cond_broadcast(&e->changed);
	g_mutex_unlock(&e->lock);
	g_free(text);
}

static void add(eg_encoder *e, int *count, int step) {
	g_mutex_lock(&e->lock);
	*count += step;
	g_cond_broadcast(&e->changed);
	g_mutex_unlock(&e->lock);
}

static GstBusSyncReply on_message(GstBus *bus, GstMessage *message, gpointer e) {
	if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
		GError *error;
		char *debug;
		gst_message_parse_error(message, &error, &debug);
		const char *detail = debug ? strchr(debug, '\n') : NULL; // its first line is a place in the source
		char *text = g_strdup_printf("%s%s", error->message, detail ? detail : "");
		fail(e, g_strstrip(g_strdelimit(text, "\n", ' ')));
		g_error_free(error);
		g_free(debug);
	}
	gst_message_unref(message);
	return GST_BUS_DROP;
}

static GstFlowReturn on_packet(GstAppSink *sink, gpointer e) {
	add(e, &((eg_encoder *)e)->owed, -1);
	return GST_FLOW_OK;
}

static void on_end(GstAppSink *sink, gpointer e) { add(e, &((eg_encoder *)e)->ended, 1); }

static void on_return(gpointer e) { add(e, &((eg_encoder *)e)->lent, -1); }

eg_encoder *eg_encoder_new(GstElement *source) {
	eg_encoder *e = g_new0(eg_encoder, 1);
	g_mutex_init(&e->lock);
	g_cond_init(&e->changed);
	e->pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
	e->source = e->last = source;
	gst_bin_add(GST_BIN(e->pipeline), source);

	GstCaps *caps = gst_app_src_get_caps(GST_APP_SRC(source));
	gst_video_info_from_caps(&e->info, caps);
	gst_caps_unref(caps);
	GstBus *bus = gst_element_get_bus(e->pipeline);
	gst_bus_set_sync_handler(bus, on_message, e, NULL);
	gst_object_unref(bus);
	return e;
}

void eg_encoder_append(eg_encoder *e, GstElement *element) {
	gst_bin_add(GST_BIN(e->pipeline), element);
	if (!gst_element_link(e->last, element))
		fail(e, g_strdup_printf("%s cannot give what %s takes", GST_ELEMENT_NAME(e->last), GST_ELEMENT_NAME(element)));
	e->last = element;
}

void eg_encoder_start(eg_encoder *e) {
	e->sink = e->last;
	GstAppSinkCallbacks callbacks = {.eos = on_end, .new_sample = on_packet};
	gst_app_sink_set_callbacks(GST_APP_SINK(e->sink), &callbacks, e, NULL);
	if (!e->error && gst_element_set_state(e->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
		fail(e, g_strdup("it does not start; GST_DEBUG=2 shows why"));
}

static void drop_packet(eg_encoder *e) {
	if (e->sample)
		gst_buffer_unmap(gst_sample_get_buffer(e->sample), &e->map);
	g_clear_pointer(&e->sample, gst_sample_unref);
}

void eg_encoder_free(eg_encoder *e) {
	drop_packet(e);
	gst_element_set_state(e->pipeline, GST_STATE_NULL);
	gst_object_unref(e->pipeline);
	if (e->lent)
		return; // an element has leaked a picture, whose return would still come here
	g_free(e->error);
	g_cond_clear(&e->changed);
	g_mutex_clear(&e->lock);
	g_free(e);
}

char *eg_encoder_error(eg_encoder *e) {
	g_mutex_lock(&e->lock);
	char *copy = g_strdup(e->error);
	g_mutex_unlock(&e->lock);
	return copy;
}

// Jetson's encoders have a signal in place of the event.
static void force_key(eg_encoder *e) {
	for (GList *child = GST_BIN(e->pipeline)->children; child; child = child->next)
		if (g_signal_lookup("force-IDR", G_OBJECT_TYPE(child->data))) {
			g_signal_emit_by_name(child->data, "force-IDR");
			return;
		}
	gst_element_send_event(e->sink, gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, TRUE, 0));
}

void eg_encoder_lend(eg_encoder *e, eg_plane *planes, gint64 time, gboolean key) {
	GstBuffer *buffer = gst_buffer_new();
	int count = GST_VIDEO_INFO_N_PLANES(&e->info), pitches[GST_VIDEO_MAX_PLANES];
	gsize offsets[GST_VIDEO_MAX_PLANES], total = 0, block = 0;
	for (int i = 0; i < count; i++) {
		offsets[i] = total;
		pitches[i] = planes[i].pitch;
		total += planes[i].size;
		block += planes[i].size;
		// Neighbours share a block, because an element that maps several at once copies them.
		guint8 *end = planes[i].data + planes[i].size;
		if (i + 1 < count && planes[i + 1].data == end)
			continue;
		add(e, &e->lent, 1);
		gst_buffer_append_memory(buffer, gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, end - block, block, 0, block, e, on_return));
		block = 0;
	}
	gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&e->info), e->info.width, e->info.height,
	                               count, offsets, pitches);
	GST_BUFFER_PTS(buffer) = time;
	GST_BUFFER_DURATION(buffer) = gst_util_uint64_scale_int(GST_SECOND, e->info.fps_d, e->info.fps_n);
	if (key)
		force_key(e);
	add(e, &e->owed, 1);
	if (gst_app_src_push_buffer(GST_APP_SRC(e->source), buffer) != GST_FLOW_OK)
		fail(e, g_strdup("it takes no more frames"));
}

void eg_encoder_end(eg_encoder *e) { gst_app_src_end_of_stream(GST_APP_SRC(e->source)); }

static gboolean reached(eg_encoder *e, eg_goal goal) {
	return goal == EG_RETURNED ? e->lent == 0 : goal == EG_ANSWERED ? e->owed <= 0 : e->ended;
}

gboolean eg_encoder_await(eg_encoder *e, eg_goal goal, gint64 microseconds) {
	gint64 deadline = g_get_monotonic_time() + microseconds;
	g_mutex_lock(&e->lock);
	while (!reached(e, goal) && !e->error && g_cond_wait_until(&e->changed, &e->lock, deadline)) {
	}
	gboolean done = reached(e, goal);
	g_mutex_unlock(&e->lock);
	return done;
}

gint64 eg_encoder_take(eg_encoder *e) {
	drop_packet(e);
	GstSample *sample = gst_app_sink_try_pull_sample(GST_APP_SINK(e->sink), 0);
	if (!sample)
		return -1;
	GstBuffer *buffer = gst_sample_get_buffer(sample);
	if (!gst_buffer_map(buffer, &e->map, GST_MAP_READ)) {
		gst_sample_unref(sample);
		fail(e, g_strdup("its output cannot be read"));
		return -1;
	}
	e->sample = sample;
	// Some encoders shift their times, and the segment with them.
	gint64 time = gst_segment_to_running_time(gst_sample_get_segment(sample), GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
	return MAX(time, 0);
}
