// What an element's class says of its properties.
#pragma once

#include <gst/gst.h>

typedef enum { EG_OTHER, EG_INTEGER, EG_NUMBER, EG_SWITCH, EG_MENU, EG_TEXT } eg_kind;

typedef struct {
	const char *name;
	eg_kind kind;
	double least, most, usual;
	GEnumValue *entries;
	guint count;
} eg_property;

// Returns a list for g_free of those that can be written and are not inherited.
GParamSpec **eg_properties(const char *factory, guint *count);
eg_property eg_property_of(GParamSpec *spec);
// Reports whether a new element has this value in a text property after it was set.
gboolean eg_keeps(const char *factory, const char *name, const char *value);
