// Stand-ins for Jetson's and NVENC's GStreamer elements, which x264 does the work for. They have the
// real ones' names, units and habits. STAND_IN_FAULT makes them fail to start.
#include <gst/video/video.h>

#define NVMM "video/x-raw(memory:NVMM)"

typedef struct {
	GstBin bin;
	GstElement *inner;
} StandIn;

typedef struct {
	GstBinClass bin;
	gboolean jetson, converter;
} StandInClass;

static GstBinClass *parent;

static StandInClass *class_of(gpointer s) { return (StandInClass *)G_OBJECT_GET_CLASS(s); }

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
	StandIn *s = (StandIn *)object;
	if (id == 1) // Jetson counts bits, and NVENC kilobits as x264 does
		g_object_set(s->inner, "bitrate", g_value_get_uint(value) / (class_of(s)->jetson ? 1000 : 1), NULL);
	else
		g_object_set(s->inner, "key-int-max", g_value_get_uint(value), NULL);
}

static void force_idr(StandIn *s) {
	GstPad *pad = gst_element_get_static_pad(s->inner, "src");
	gst_pad_send_event(pad, gst_video_event_new_upstream_force_key_unit(GST_CLOCK_TIME_NONE, FALSE, 0));
	gst_object_unref(pad);
}

static gboolean deaf_to_events(GstPad *pad, GstObject *s, GstEvent *event) {
	if (!gst_video_event_is_force_key_unit(event))
		return gst_pad_event_default(pad, s, event);
	gst_event_unref(event);
	return TRUE;
}

// The memory is NVMM only between the converter and the encoder.
static gboolean relabel(GstPad *pad, GstObject *s, GstEvent *event) {
	if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
		GstCaps *caps;
		gst_event_parse_caps(event, &caps);
		caps = gst_caps_copy(caps);
		gst_caps_set_features(caps, 0, class_of(s)->converter ? gst_caps_features_new("memory:NVMM", NULL) : NULL);
		gst_event_unref(event);
		event = gst_event_new_caps(caps);
		gst_caps_unref(caps);
	}
	return gst_pad_event_default(pad, s, event);
}

static gboolean answer(GstPad *pad, GstObject *s, GstQuery *query) {
	GstCaps *own = gst_pad_get_pad_template_caps(pad), *asked;
	if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
		gst_query_set_caps_result(query, own);
	} else if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
		gst_query_parse_accept_caps(query, &asked);
		gst_query_set_accept_caps_result(query, gst_caps_can_intersect(own, asked));
	}
	gst_caps_unref(own);
	return GST_QUERY_TYPE(query) == GST_QUERY_CAPS || GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS;
}

// As nvvidconv does, this takes the bytes to be in the default layout, whatever the meta says.
static GstFlowReturn convert(GstPad *pad, GstObject *s, GstBuffer *in) {
	GstBuffer *out = gst_buffer_copy_region(in, GST_BUFFER_COPY_TIMESTAMPS | GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP, 0, -1);
	gst_buffer_unref(in);
	return gst_proxy_pad_chain_default(pad, s, out);
}

static GstStateChangeReturn change_state(GstElement *s, GstStateChange change) {
	if (change == GST_STATE_CHANGE_NULL_TO_READY && !class_of(s)->converter && g_getenv("STAND_IN_FAULT")) {
		GST_ELEMENT_ERROR(s, LIBRARY, INIT, ("Failed to open the encoder"), (NULL));
		return GST_STATE_CHANGE_FAILURE;
	}
	return GST_ELEMENT_CLASS(parent)->change_state(s, change);
}

static GstPad *expose(StandIn *s, StandInClass *class, GstElement *inner, const char *name) {
	GstPad *target = gst_element_get_static_pad(inner, name);
	GstPad *pad = gst_ghost_pad_new_no_target_from_template(name, gst_element_class_get_pad_template(GST_ELEMENT_CLASS(class), name));
	if (class->jetson && (class->converter || inner == s->inner))
		gst_pad_set_query_function(pad, answer);
	gst_ghost_pad_set_target(GST_GHOST_PAD(pad), target);
	gst_element_add_pad(GST_ELEMENT(s), pad);
	gst_object_unref(target);
	return pad;
}

// The queue gives the packets a thread of their own, as hardware does.
static void init(GTypeInstance *instance, gpointer c) {
	StandIn *s = (StandIn *)instance;
	StandInClass *class = c;
	GstElement *queue = gst_element_factory_make("queue", NULL);
	s->inner = gst_element_factory_make(class->converter ? "identity" : "x264enc", NULL);
	gst_bin_add_many(GST_BIN(s), s->inner, queue, NULL);
	gst_element_link(s->inner, queue);
	if (!class->converter) {
		gst_util_set_object_arg(G_OBJECT(s->inner), "tune", "zerolatency");
		gst_util_set_object_arg(G_OBJECT(s->inner), "speed-preset", "ultrafast");
	}
	GstPad *sink = expose(s, class, s->inner, "sink"), *src = expose(s, class, queue, "src");
	if (class->jetson) {
		gst_pad_set_event_function(sink, relabel);
		gst_pad_set_event_function(src, deaf_to_events);
	}
	if (class->converter)
		gst_pad_set_chain_function(sink, convert);
}

static void add_template(gpointer class, const char *name, GstPadDirection direction, const char *text) {
	GstCaps *caps = gst_caps_from_string(text);
	gst_element_class_add_pad_template(class, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
	gst_caps_unref(caps);
}

static void class_init(gpointer c, gpointer name) {
	StandInClass *class = c;
	class->jetson = g_str_has_prefix(name, "nvv");
	class->converter = g_str_equal(name, "nvvidconv");
	parent = g_type_class_peek_parent(c);
	GST_ELEMENT_CLASS(c)->change_state = change_state;
	gst_element_class_set_static_metadata(c, name, "Generic", "A stand-in", "eglpipe");
	add_template(c, "sink", GST_PAD_SINK, class->jetson && !class->converter ? NVMM : "video/x-raw,format=NV12");
	add_template(c, "src", GST_PAD_SRC, class->converter ? NVMM : "video/x-h264,stream-format=byte-stream,alignment=au");
	if (class->converter)
		return;
	G_OBJECT_CLASS(c)->set_property = set_property;
	const char *properties[] = {"bitrate", class->jetson ? "idrinterval" : "gop-size"};
	for (int i = 0; i < 2; i++)
		g_object_class_install_property(c, i + 1, g_param_spec_uint(properties[i], NULL, NULL, 0, G_MAXUINT, 0, G_PARAM_WRITABLE));
	if (class->jetson)
		g_signal_new_class_handler("force-IDR", G_TYPE_FROM_CLASS(c), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK(force_idr), NULL, NULL, NULL, G_TYPE_NONE, 0);
}

static gboolean plugin_init(GstPlugin *plugin) {
	static const char *names[] = {"nvvidconv", "nvv4l2h264enc", "nvh264enc"};
	for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
		GTypeInfo info = {.class_size = sizeof(StandInClass), .class_init = class_init, .class_data = names[i], .instance_size = sizeof(StandIn), .instance_init = init};
		if (!gst_element_register(plugin, names[i], GST_RANK_NONE, g_type_register_static(GST_TYPE_BIN, names[i], &info, 0)))
			return FALSE;
	}
	return TRUE;
}

#define PACKAGE "eglpipe"
GST_PLUGIN_DEFINE(1, 14, encoders, "Stand-ins for hardware encoders", plugin_init, "1", "unknown", PACKAGE, "eglpipe")
