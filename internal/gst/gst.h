// Starting the library.
#pragma once

#include <gst/gst.h>
#include <stdlib.h>

// Returns NULL, or the cause for g_free.
char *eg_init(void);
gboolean eg_has(const char *factory);
