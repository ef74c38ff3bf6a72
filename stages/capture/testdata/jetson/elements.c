// Stand-ins for Jetson's GStreamer elements, as JetPack 4 has them. Each gives the pictures of
// surface_draw. surfacesrc is the camera without a clock, and with a choice of surface.
#include <gst/base/base.h>
#include <gst/video/video.h>
#include <stdio.h>

#include "surface.h"

#define NVMM "video/x-raw(memory:NVMM),format=NV12,width=[1,8192],height=[1,8192],framerate=[0/1,1000/1]"
#define RW G_PARAM_READWRITE

// What the camera and the decoder share. A property has its number for an id.
typedef struct {
  GValue values[16];
  GstBufferPool *pool;
  int number;
} State;

enum { NEW_API = 1, LAYOUT, MEMORY, COLOR, EXTRA, FIRST_FREE };

static State *state_of(gpointer element) {
  State *s = g_object_get_data(element, "state");
  if (!s) g_object_set_data_full(element, "state", s = g_new0(State, 1), g_free);
  return s;
}

static void set(GObject *o, guint id, const GValue *value, GParamSpec *spec) {
  GValue *v = &state_of(o)->values[id];
  if (g_str_equal(spec->name, "exposuretimerange") && g_ascii_strtod(g_value_get_string(value), NULL) < 34000) return;
  g_value_unset(v);
  g_value_copy(value, g_value_init(v, spec->value_type));
  g_autofree char *text = G_VALUE_HOLDS_STRING(v) ? g_value_dup_string(v) : gst_value_serialize(v);
  note("%s=%s", spec->name, text);
}

static void get(GObject *o, guint id, GValue *value, GParamSpec *spec) {
  GValue *v = &state_of(o)->values[id];
  G_IS_VALUE(v) ? g_value_copy(v, value) : g_param_value_set_default(spec, value);
}

static int number_of(gpointer element, int id, int usual) {
  GValue *v = &state_of(element)->values[id];
  return G_IS_VALUE(v) ? v->data[0].v_int : usual;
}

typedef struct {
  GstBufferPool base;
  int width, height, memory, block_linear, color, new_api;
} Pool;
typedef GstBufferPoolClass PoolClass;
G_DEFINE_TYPE(Pool, pool, GST_TYPE_BUFFER_POOL)

static int older[202] = {1027, 4, 77};  // the other kind of buffer, which starts with a descriptor

static gsize size_of(Pool *p) { return p->new_api ? offsetof(Surface, params) : sizeof older; }

static GstFlowReturn pool_alloc(GstBufferPool *base, GstBuffer **buffer, GstBufferPoolAcquireParams *params) {
  Pool *p = (Pool *)base;
  Surface *s = surface_new(p->width, p->height, p->memory, p->block_linear, p->color);
  gsize size = size_of(p);
  *buffer = gst_buffer_new_wrapped_full(0, p->new_api ? (void *)s : older, size, 0, size, s, (GDestroyNotify)surface_free);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(*buffer), g_quark_from_string("surface"), s, NULL);
  return GST_FLOW_OK;
}

static void pool_class_init(PoolClass *c) { c->alloc_buffer = pool_alloc; }
static void pool_init(Pool *p) {}

static Surface *surface_of(GstBuffer *b) { return gst_mini_object_get_qdata(GST_MINI_OBJECT(b), g_quark_from_string("surface")); }

static void drop_pool(State *s) {
  if (s->pool) gst_buffer_pool_set_active(s->pool, FALSE);
  g_clear_object(&s->pool);
}

static void make_pool(gpointer element, GstCaps *caps, int count) {
  Pool *p = gst_object_ref_sink(g_object_new(pool_get_type(), NULL));
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &p->width, "height", G_TYPE_INT, &p->height, NULL);
  p->memory = number_of(element, MEMORY, 4), p->block_linear = number_of(element, LAYOUT, 1);
  p->color = number_of(element, COLOR, 6), p->new_api = number_of(element, NEW_API, 0);
  GstStructure *config = gst_buffer_pool_get_config(&p->base);
  gst_buffer_pool_config_set_params(config, caps, size_of(p), count, count);
  gst_buffer_pool_set_config(&p->base, config);
  gst_buffer_pool_set_active(&p->base, TRUE);
  drop_pool(state_of(element));
  state_of(element)->pool = &p->base;
}

static GstFlowReturn draw(gpointer element, GstBuffer **buffer) {
  State *s = state_of(element);
  GstBufferPoolAcquireParams now = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
  for (int waits = 0; gst_buffer_pool_acquire_buffer(s->pool, buffer, &now) != GST_FLOW_OK; g_usleep(1000))
    require(++waits < 5000, "the pool is never drained for long");
  surface_draw(surface_of(*buffer), s->number++);
  return GST_FLOW_OK;
}

static void describe(gpointer class, const char *kind, const char *in, const char *out) {
  G_OBJECT_CLASS(class)->set_property = set, G_OBJECT_CLASS(class)->get_property = get;
  gst_element_class_set_metadata(class, "stand-in", kind, "For tests", "eglpipe");
  if (in) gst_element_class_add_pad_template(class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, gst_caps_from_string(in)));
  gst_element_class_add_pad_template(class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, gst_caps_from_string(out)));
}

static void add_new_api(gpointer class) {
  g_object_class_install_property(class, NEW_API, g_param_spec_boolean("bufapi-version", "", "", FALSE, RW));
}

static gboolean source_caps(GstBaseSrc *src, GstCaps *caps) { return make_pool(src, caps, 8), TRUE; }
static gboolean source_stop(GstBaseSrc *src) { return drop_pool(state_of(src)), TRUE; }

static GstFlowReturn source_create(GstPushSrc *src, GstBuffer **buffer) {
  if (gst_base_src_is_live(GST_BASE_SRC(src))) g_usleep(2000);
  return number_of(src, FIRST_FREE, 0) > 1 ? GST_FLOW_EOS : draw(src, buffer);  // there are two sensors
}

static void source_class(gpointer class) {
  describe(class, "Video/Capture", NULL, NVMM);
  add_new_api(class);
  GST_BASE_SRC_CLASS(class)->set_caps = source_caps, GST_BASE_SRC_CLASS(class)->stop = source_stop;
  GST_PUSH_SRC_CLASS(class)->create = source_create;
}

typedef GstPushSrc Surfaces, Camera;
typedef GstPushSrcClass SurfacesClass, CameraClass;
G_DEFINE_TYPE(Surfaces, surfaces, GST_TYPE_PUSH_SRC)
G_DEFINE_TYPE(Camera, camera, GST_TYPE_PUSH_SRC)

static void surfaces_class_init(SurfacesClass *c) {
  source_class(c);
  g_object_class_install_property(G_OBJECT_CLASS(c), LAYOUT, g_param_spec_int("layout", "", "", 0, 1, 1, RW));
  g_object_class_install_property(G_OBJECT_CLASS(c), MEMORY, g_param_spec_int("memory", "", "", 0, 6, 4, RW));
  g_object_class_install_property(G_OBJECT_CLASS(c), COLOR, g_param_spec_int("color", "", "", 0, 40, 6, RW));
}

static void surfaces_init(Surfaces *s) { gst_base_src_set_format(GST_BASE_SRC(s), GST_FORMAT_TIME); }

static void camera_class_init(CameraClass *c) {
  static const GEnumValue lights[] = {{0, "0", "off"}, {1, "1", "auto"}, {2, "2", "incandescent"}, {5, "5", "daylight"}, {0}};
  GParamSpec *specs[] = {
      g_param_spec_int("sensor-id", "", "", 0, 255, 0, RW),
      g_param_spec_int("sensor-mode", "", "", -1, 255, -1, RW),
      g_param_spec_enum("wbmode", "", "", g_enum_register_static("Lights", lights), 1, RW),
      g_param_spec_float("saturation", "", "", 0, 2, 1, RW),
      g_param_spec_boolean("aelock", "", "", FALSE, RW),
      g_param_spec_string("exposuretimerange", "", "", NULL, RW),
      g_param_spec_string("gainrange", "", "", NULL, RW),
      g_param_spec_string("ispdigitalgainrange", "", "", NULL, RW),
  };
  source_class(c);
  for (guint i = 0; i < G_N_ELEMENTS(specs); i++) g_object_class_install_property(G_OBJECT_CLASS(c), FIRST_FREE + i, specs[i]);
}

static void camera_init(Camera *s) {
  printf("GST_ARGUS: a report\n");
  fflush(stdout);
  surfaces_init(s);
  gst_base_src_set_live(GST_BASE_SRC(s), TRUE);
  gst_base_src_set_do_timestamp(GST_BASE_SRC(s), TRUE);
}

typedef GstVideoDecoder Decoder;
typedef GstVideoDecoderClass DecoderClass;
G_DEFINE_TYPE(Decoder, decoder, GST_TYPE_VIDEO_DECODER)

static gboolean decoder_format(Decoder *d, GstVideoCodecState *in) {
  if (!in->info.width) return TRUE;
  g_autoptr(GstCaps) old = gst_pad_get_current_caps(d->srcpad);
  if (old) {  // V4L2's decoders ask for their buffers back in this way
    g_autoptr(GstQuery) query = gst_query_new_allocation(old, FALSE);
    gst_pad_peer_query(d->srcpad, query);
    note("reclaim");
  }
  GstVideoCodecState *out = gst_video_decoder_set_output_state(d, GST_VIDEO_FORMAT_NV12, in->info.width, in->info.height, in);
  out->caps = gst_video_info_to_caps(&out->info);
  gst_caps_set_features(out->caps, 0, gst_caps_features_from_string("memory:NVMM"));
  make_pool(d, out->caps, 1 + number_of(d, EXTRA, 1));
  gst_video_codec_state_unref(out);
  return gst_video_decoder_negotiate(d);
}

static GstFlowReturn decoder_frame(Decoder *d, GstVideoCodecFrame *frame) {
  if (getenv("JETSON_UNDECODABLE")) return gst_video_decoder_release_frame(d, frame), GST_FLOW_ERROR;
  draw(d, &frame->output_buffer);
  return gst_video_decoder_finish_frame(d, frame);
}

static gboolean decoder_stop(Decoder *d) { return note("stop"), drop_pool(state_of(d)), TRUE; }

static void decoder_class_init(DecoderClass *c) {
  describe(c, "Codec/Decoder/Video", "video/x-h264,stream-format=byte-stream,alignment=au", NVMM);
  add_new_api(c);
  g_object_class_install_property(G_OBJECT_CLASS(c), EXTRA, g_param_spec_uint("num-extra-surfaces", "", "", 0, 24, 1, RW));
  c->set_format = decoder_format, c->handle_frame = decoder_frame, c->stop = decoder_stop;
}

static void decoder_init(Decoder *d) {}

typedef GstBaseTransform Converter;
typedef GstBaseTransformClass ConverterClass;
G_DEFINE_TYPE(Converter, converter, GST_TYPE_BASE_TRANSFORM)

static GstCaps *converter_caps(Converter *c, GstPadDirection from, GstCaps *caps, GstCaps *filter) {
  g_autoptr(GstCaps) other = gst_caps_copy(caps);
  for (guint i = 0; i < gst_caps_get_size(other); i++)
    gst_caps_set_features(other, i, from == GST_PAD_SRC ? gst_caps_features_from_string("memory:NVMM") : NULL);
  return filter ? gst_caps_intersect(filter, other) : gst_caps_ref(other);
}

static gboolean converter_size(Converter *c, GstPadDirection from, GstCaps *caps, gsize size, GstCaps *other, gsize *out) {
  GstVideoInfo info;
  return gst_video_info_from_caps(&info, other), *out = info.size, TRUE;
}

static GstFlowReturn convert(Converter *c, GstBuffer *in, GstBuffer *out) {
  require(gst_buffer_get_size(in) > offsetof(Surface, params), "nvvidconv is given the older kind of buffer");
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(c->srcpad);
  if (!caps) return GST_FLOW_FLUSHING;  // it is being stopped
  GstVideoInfo info;
  GstVideoFrame frame;
  gst_video_info_from_caps(&info, caps);
  gst_video_frame_map(&frame, &info, out, GST_MAP_WRITE);
  Surface *s = surface_of(in);
  for (int i = 0; i < 2; i++)
    for (guint y = 0; y < s->params.planes.height[i]; y++)
      memcpy((char *)frame.data[i] + y * frame.info.stride[i], s->pixels + s->params.planes.offset[i] + y * s->params.planes.pitch[i],
             s->params.planes.width[i] * (1 + i));
  gst_video_frame_unmap(&frame);
  return GST_FLOW_OK;
}

static void converter_class_init(ConverterClass *c) {
  describe(c, "Filter/Converter/Video", NVMM, "video/x-raw,format=NV12");
  c->transform_caps = converter_caps, c->transform_size = converter_size, c->transform = convert;
}

static void converter_init(Converter *c) {}

// libcamerasrc, with a test picture behind it.
typedef GstBin Libcamera;
typedef GstBinClass LibcameraClass;
G_DEFINE_TYPE(Libcamera, libcamera, GST_TYPE_BIN)

static void libcamera_class_init(LibcameraClass *c) {
  describe(c, "Source/Video", NULL, "video/x-raw");
  g_object_class_install_property(G_OBJECT_CLASS(c), FIRST_FREE, g_param_spec_string("camera-name", "", "", NULL, RW));
}

static void libcamera_init(Libcamera *bin) {
  GstElement *source = gst_parse_launch("videotestsrc is-live=true", NULL);
  gst_bin_add(bin, source);
  gst_element_add_pad(GST_ELEMENT(bin), gst_ghost_pad_new("src", source->srcpads->data));
}

static gboolean load(GstPlugin *p) {
  return gst_element_register(p, "surfacesrc", 0, surfaces_get_type()) && gst_element_register(p, "nvarguscamerasrc", 0, camera_get_type()) &&
         gst_element_register(p, "nvv4l2decoder", GST_RANK_PRIMARY + 11, decoder_get_type()) &&
         gst_element_register(p, "nvvidconv", 0, converter_get_type()) && gst_element_register(p, "libcamerasrc", 0, libcamera_get_type());
}

#define PACKAGE "eglpipe"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, jetson, "Stand-ins", load, "1", "unknown", PACKAGE, PACKAGE)
