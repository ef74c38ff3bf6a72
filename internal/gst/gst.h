// Starting the library, and asking what it knows.
#pragma once

#include <gst/gst.h>
#include <stdlib.h>

// Returns NULL, or the cause for g_free.
char *eg_init(void);
gboolean eg_has(const char *factory);
// Returns NULL, or a name for g_free.
char *eg_media_type(const void *head, gsize size);
