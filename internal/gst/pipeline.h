// A pipeline that ends in an appsink, and the slot through which its pictures reach Go.
// GStreamer's threads fill the slot; one caller at a time uses the functions below.
#pragma once

#include "store.h"

#include <gst/app/app.h>
#include <gst/video/video.h>

#define EG_NVMM "video/x-raw(memory:NVMM)"
#define EG_BAYER "video/x-bayer"

// What is known of a picture besides its pixels.
typedef struct {
	GstSample *sample;
	gint64 arrival;  // nanoseconds on the monotonic clock
	int orientation; // as in EXIF: 1 is upright
} eg_slot;

typedef struct {
	// Set before the start.
	GstElement *pipeline, *sink;
	GstElement *first, *last; // of the chain that is being built
	int max_side, holds;
	GstAllocator *store; // a reference; NULL leaves the memory to the elements
	gboolean on_gpu;     // pictures in the shared context stay there
	int surfaces;        // as in Config, once the sink takes NVMM
	gboolean old_buffers; // an element needs JetPack 4's older kind of NVMM
	const char *downloader; // set before the first picture, if at all

	// The caller's own.
	GstCaps *caps; // of the last picture taken
	GstVideoInfo info;
	int taken_orientation;

	GMutex lock; // guards the rest
	GCond changed;
	eg_slot slot;
	gboolean live, started, ended, closing, interrupted;
	int lent;  // NVMM pictures that were pulled and not yet returned
	int pulls; // begun, up to 2
	int orientation;
	guint64 dropped;
	GstCaps *queried; // by the latest ALLOCATION query
	int queries;      // in a row, for those caps
	gboolean element_failed; // the error is an element's, not ours

	char *error;   // the first
	char *missing; // the media type of a video without a decoder, if that is the error
	char *warning; // the latest that was not yet fetched
	char *decoder;
} eg_pipeline;

// One mapped buffer. It may lie in Go's memory.
typedef struct {
	GstVideoFrame frame;
	gsize sizes[GST_VIDEO_MAX_PLANES]; // mapped bytes from the start of each plane
	gint64 time, duration;             // nanoseconds; -1 if unknown
	gint64 waited;                     // since it arrived
	gint64 age;                        // since its timestamp in a live pipeline; else -1
	guint64 offset;                    // the source's own count
	guint64 dropped;                   // by the pipeline so far
	eg_origin origin;                  // of all its planes
	gboolean cuda;                     // its pixels were in a GPU's memory
	gboolean on_gpu;                   // and still are: the frame holds device addresses
	gboolean nvmm;                     // the frame has only its buffer, and that mapped whole
	gboolean bayer;
	gboolean changed;                  // its format or orientation is not the last one's
	gboolean warned;
} eg_picture;

typedef struct {
	const char *format;
	int width, height, fps_n, fps_d, par_n, par_d;
	gboolean yuv, scarce;
	int range, matrix, transfer;
} eg_format;

typedef enum { EG_PICTURE, EG_END, EG_FAILED, EG_INTERRUPTED } eg_status;

// pipeline.c

// Takes both elements over. A failure of any later call shows in eg_error.
eg_pipeline *eg_new(GstElement *pipeline, GstElement *sink, int max_side, int holds);
gboolean eg_start(eg_pipeline *p);
void eg_free(eg_pipeline *p);
void eg_fail(eg_pipeline *p, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Fails the pipeline if the message is an error.
void eg_fail_on(eg_pipeline *p, GstMessage *message);
// Returns a copy, for g_free, of one of the strings that the lock guards.
char *eg_text(eg_pipeline *p, char **field, gboolean clear);
gint64 eg_duration(eg_pipeline *p);
void eg_push(eg_pipeline *p, eg_picture *picture);
// Copies data into an appsrc. The caps are NULL if they stay.
void eg_feed(GstElement *source, const char *new_caps, const void *data, gsize size, gint64 pts, gint64 dts);

// build.c

GstElement *eg_make(const char *factory);
void eg_set(GstElement *element, const char *name, const char *value);
// Takes the element over, and links it behind the last one.
void eg_append(eg_pipeline *p, GstElement *element);
// Returns a pipeline in which tail follows the fragment, or NULL and a cause for g_free.
GstElement *eg_parse(const char *fragment, GstElement **tail, char **cause);
// Reports whether the fragment before tail can give raw video.
gboolean eg_gives_raw(GstElement *tail);

// decode.c

// Appends a decodebin, which links its first video to the sink.
void eg_decode(eg_pipeline *p, GstElement *decodebin);
// Notes the name of the decoder, wherever in the pipeline it is or appears.
void eg_watch_decoders(eg_pipeline *p);

// allocation.c

// A probe for the sink's queries, whose data is the pipeline.
GstPadProbeReturn eg_answer_allocation(GstPad *pad, GstPadProbeInfo *info, gpointer data);

// nvidia.c

// Returns NULL, or why NVIDIA's elements cannot use this CUcontext. Call it once.
const char *eg_cuda_wrap(uintptr_t context);
// Gives the wrapped context to the pipeline's elements.
void eg_cuda_share(eg_pipeline *p);
gboolean eg_is_cuda(GstMemory *memory);
// Takes only CUDA memory, and only after eg_cuda_wrap has succeeded.
gboolean eg_in_our_context(GstMemory *memory);
// Keeps an NVDEC element from losing pictures when its caps change, and ignores any other.
void eg_drain_at_changes(GstElement *decoder);
// Answers an NVDEC element's request for a GL display, and ignores any other message.
void eg_spare_display(GstMessage *message);

// nvmm.c

// Reports whether the caps allow nothing else.
gboolean eg_is_nvmm(GstCaps *caps);
gboolean eg_gives_only_nvmm(GstPad *pad);
// Ends a chain that gives NVMM, or is still to be decoded. With surfaces, the sink takes NVMM
// and every element is asked for NvBufSurfaces. Without, an element copies them into RAM.
void eg_end_nvmm(eg_pipeline *p, int surfaces, gboolean encoded);
// Links a pad to the sink through such an element.
void eg_download_late(eg_pipeline *p, GstPad *pad);
// Tells that a pulled NVMM picture has been released. Any thread may call it.
void eg_return_surface(eg_pipeline *p);
// Waits, with the lock held, until no NVMM picture is in use, or none has come back for a second.
void eg_await_surfaces(eg_pipeline *p);
void eg_divert_printf(void);

// foreign.c

typedef struct {
	int fd; // -1 if there is none
	gsize offset;
} eg_dmabuf;

eg_dmabuf eg_dmabuf_of(eg_picture *picture, int plane);
void eg_attach(eg_picture *picture, uintptr_t handle);
uintptr_t eg_attached(eg_picture *picture);

// sink.c

void eg_watch_sink(eg_pipeline *p);
// Fails the pipeline, and returns FALSE, if the caps name a size past the limit.
gboolean eg_check_size(eg_pipeline *p, GstCaps *caps);
// Any thread may call this one.
void eg_interrupt(eg_pipeline *p);
eg_status eg_pull(eg_pipeline *p, eg_picture *picture);

// picture.c

gboolean eg_map(eg_pipeline *p, const eg_slot *slot, eg_picture *picture);
void eg_unmap(eg_picture *picture);
// Reports whether the caps allow nothing else.
gboolean eg_is_bayer(GstCaps *caps);
// That of GStreamer's own elements. GstVideoInfo has no layout for Bayer.
gsize eg_bayer_stride(GstCaps *caps, int width);
eg_format eg_describe(eg_pipeline *p, eg_picture *picture);

// orientation.c

// Follows the orientation tags that reach the sink.
void eg_watch_tags(eg_pipeline *p);
// Returns 0 if the tags, which may be NULL, name no orientation.
int eg_orientation_of(const GstTagList *tags);
void eg_set_orientation(eg_pipeline *p, int orientation);

// images.c

// For a first element that makes a buffer of each JPEG or PNG file: reads its EXIF, and
// ends the stream before one that is cut off or of another kind.
void eg_watch_images(eg_pipeline *p, gboolean jpeg);

// colorimetry.c

// Lets an H.264 or H.265 parser state the bitstream's colours, not the container's.
void eg_trust_bitstream(GstElement *parser);
