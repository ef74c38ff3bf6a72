#include "pipeline.h"

// GstAutoplugSelectResult, which no header declares.
enum { TRY, EXPOSE, SKIP };

static const char *media_of(GstCaps *caps) {
	return gst_caps_get_size(caps) ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

static gboolean decodes(GstElementFactory *factory, GstElementFactoryListType media) {
	return factory && gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER | media);
}

static gboolean decodes_pictures(GstElementFactory *factory) {
	return decodes(factory, GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO | GST_ELEMENT_FACTORY_TYPE_MEDIA_IMAGE);
}

static int on_select(GstElement *bin, GstPad *pad, GstCaps *caps, GstElementFactory *factory, eg_pipeline *p) {
	if (!decodes_pictures(factory))
		return decodes(factory, GST_ELEMENT_FACTORY_TYPE_MEDIA_AUDIO) ? EXPOSE : TRY; // sound stays encoded
	// Jetson's decoder claims JPEG too, but takes only some of it.
	gboolean nvmm = p->surfaces && g_str_has_prefix(media_of(caps), "video/");
	GstCaps *raw = gst_caps_from_string(nvmm ? "video/x-raw; " EG_NVMM : "video/x-raw");
	gboolean mappable = gst_element_factory_can_src_any_caps(factory, raw);
	gst_caps_unref(raw);
	return mappable ? TRY : SKIP;
}

// A decoder picks its output before it is linked. Told nothing, one on a GPU may pick
// memory that the sink does not take.
static gboolean on_query(GstElement *bin, GstPad *pad, GstElement *element, GstQuery *query, eg_pipeline *p) {
	if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS || !decodes_pictures(gst_element_get_factory(element)))
		return FALSE;
	GstPad *sink = gst_element_get_static_pad(p->sink, "sink");
	gboolean answered = gst_pad_query(sink, query);
	gst_object_unref(sink);
	return answered;
}

// Keeps data from a decoder once its caps have named too large a size.
static GstPadProbeReturn guard(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
	GstCaps *caps = gst_pad_get_current_caps(pad);
	gboolean fits = !caps || eg_check_size(data, caps);
	gst_caps_replace(&caps, NULL);
	return fits ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

static GstBusSyncReply relay(GstBus *bus, GstMessage *message, gpointer data) {
	eg_fail_on(data, message);
	gst_bus_post(g_object_get_data(G_OBJECT(bus), "next"), message);
	return GST_BUS_DROP;
}

// decodebin swallows an error that comes while it is adding the element, and then waits for
// ever. A demuxer's own thread can fail that early, so its messages pass through us first.
static void overhear(eg_pipeline *p, GstElement *element) {
	GstBus *bus = gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, NULL));
	g_object_set_data_full(G_OBJECT(bus), "next", gst_element_get_bus(element), gst_object_unref);
	gst_bus_set_sync_handler(bus, relay, p, NULL);
	gst_element_set_bus(element, bus);
	gst_object_unref(bus);
}

static void on_element(GstBin *bin, GstElement *element, eg_pipeline *p) {
	GstElementFactory *factory = gst_element_get_factory(element);
	const char *name = factory ? GST_OBJECT_NAME(factory) : "";
	if (g_str_equal(name, "h264parse") || g_str_equal(name, "h265parse"))
		eg_trust_bitstream(element);
	GstElementFactoryListType threaded = GST_ELEMENT_FACTORY_TYPE_DEMUXER | GST_ELEMENT_FACTORY_TYPE_PARSER;
	if (factory && gst_element_factory_list_is_type(factory, threaded))
		overhear(p, element);
	GstPad *pad = decodes_pictures(factory) ? gst_element_get_static_pad(element, "sink") : NULL;
	if (!pad)
		return;
	gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, guard, p, NULL);
	gst_object_unref(pad);
}

static void note_decoder(GstBin *pipeline, GstBin *bin, GstElement *element, eg_pipeline *p) {
	GstElementFactory *factory = gst_element_get_factory(element);
	if (!decodes_pictures(factory))
		return;
	eg_drain_at_changes(element);
	g_mutex_lock(&p->lock);
	g_free(p->decoder);
	p->decoder = g_strdup(GST_OBJECT_NAME(factory));
	g_mutex_unlock(&p->lock);
}

static void note_present(const GValue *element, gpointer p) { note_decoder(NULL, NULL, g_value_get_object(element), p); }

void eg_watch_decoders(eg_pipeline *p) {
	g_signal_connect(p->pipeline, "deep-element-added", G_CALLBACK(note_decoder), p);
	GstIterator *present = gst_bin_iterate_recurse(GST_BIN(p->pipeline));
	gst_iterator_foreach(present, note_present, p);
	gst_iterator_free(present);
}

static void on_unknown(GstElement *bin, GstPad *pad, GstCaps *caps, eg_pipeline *p) {
	const char *media = media_of(caps);
	if (!g_str_has_prefix(media, "video/") && !g_str_has_prefix(media, "image/"))
		return;
	g_mutex_lock(&p->lock);
	if (!p->missing && !p->decoder)
		p->missing = g_strdup(media);
	g_mutex_unlock(&p->lock);
}

// A second video finds the sink taken, and is left alone.
static void on_pad(GstElement *bin, GstPad *pad, eg_pipeline *p) {
	GstPad *sink = gst_element_get_static_pad(p->sink, "sink");
	if (!p->surfaces && !gst_pad_is_linked(sink) && eg_gives_only_nvmm(pad)) // from a fragment's own decodebin
		eg_download_late(p, pad);
	else if (gst_pad_link(pad, sink) == GST_PAD_LINK_OK) {
		g_mutex_lock(&p->lock);
		g_clear_pointer(&p->missing, g_free);
		g_mutex_unlock(&p->lock);
	}
	gst_object_unref(sink);
}

static void on_all_pads(GstElement *bin, eg_pipeline *p) {
	GstPad *sink = gst_element_get_static_pad(p->sink, "sink");
	if (!gst_pad_is_linked(sink))
		eg_fail(p, "GStreamer finds no video track in it");
	gst_object_unref(sink);
}

void eg_decode(eg_pipeline *p, GstElement *decodebin) {
	g_signal_connect(decodebin, "autoplug-select", G_CALLBACK(on_select), p);
	g_signal_connect(decodebin, "autoplug-query", G_CALLBACK(on_query), p);
	g_signal_connect(decodebin, "element-added", G_CALLBACK(on_element), p);
	g_signal_connect(decodebin, "unknown-type", G_CALLBACK(on_unknown), p);
	g_signal_connect(decodebin, "pad-added", G_CALLBACK(on_pad), p);
	g_signal_connect(decodebin, "no-more-pads", G_CALLBACK(on_all_pads), p);
	eg_append(p, decodebin);
	p->last = NULL;
}
