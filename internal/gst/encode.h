// A pipeline from an appsrc to an appsink, which reads pictures where they lie.
#pragma once

#include <gst/app/app.h>
#include <gst/video/video.h>

typedef struct {
	GstElement *pipeline, *source, *sink, *last;
	GstVideoInfo info;

	// The caller's own: the packet that was taken last.
	GstSample *sample;
	GstMapInfo map;

	GMutex lock; // guards the rest
	GCond changed;
	int lent; // blocks of the caller's memory that elements still hold
	int owed; // pictures whose packet has yet to come
	gboolean ended;
	char *error; // the first
} eg_encoder;

typedef struct {
	guint8 *data;
	gsize size;
	int pitch;
} eg_plane;

typedef enum { EG_RETURNED, EG_ANSWERED, EG_DRAINED } eg_goal;

// Each of these takes its element over. A failure shows in eg_encoder_error.
eg_encoder *eg_encoder_new(GstElement *source);
void eg_encoder_append(eg_encoder *e, GstElement *element);
// The last element must be the appsink.
void eg_encoder_start(eg_encoder *e);
void eg_encoder_free(eg_encoder *e);
// Returns NULL, or the cause for g_free.
char *eg_encoder_error(eg_encoder *e);

// The planes must stay as they are until EG_RETURNED, or eg_encoder_free.
void eg_encoder_lend(eg_encoder *e, eg_plane *planes, gint64 time, gboolean key);
void eg_encoder_end(eg_encoder *e);
// Reports whether the goal was reached in time. A failure ends the wait.
gboolean eg_encoder_await(eg_encoder *e, eg_goal goal, gint64 microseconds);
// Maps the next packet in place of the last one, and returns its time, or -1 if none waits.
gint64 eg_encoder_take(eg_encoder *e);
