#include "properties.h"

GParamSpec **eg_properties(const char *name, guint *count) {
	*count = 0;
	GstPluginFeature *found = GST_PLUGIN_FEATURE(gst_element_factory_find(name));
	GstPluginFeature *loaded = found ? gst_plugin_feature_load(found) : NULL;
	g_clear_object(&found);
	if (!loaded)
		return NULL;
	GType type = gst_element_factory_get_element_type(GST_ELEMENT_FACTORY(loaded));
	gst_object_unref(loaded);
	guint all;
	GParamSpec **specs = g_object_class_list_properties(g_type_class_ref(type), &all); // a plugin's class stays
	for (guint i = 0; i < all; i++)
		if (specs[i]->owner_type == type && specs[i]->flags & G_PARAM_WRITABLE)
			specs[(*count)++] = specs[i];
	return specs;
}

#define RANGE(kind, s) ((eg_property){spec->name, kind, (s)->minimum, (s)->maximum, (s)->default_value})

eg_property eg_property_of(GParamSpec *spec) {
	if (G_IS_PARAM_SPEC_INT(spec))
		return RANGE(EG_INTEGER, G_PARAM_SPEC_INT(spec));
	if (G_IS_PARAM_SPEC_UINT(spec))
		return RANGE(EG_INTEGER, G_PARAM_SPEC_UINT(spec));
	if (G_IS_PARAM_SPEC_INT64(spec))
		return RANGE(EG_INTEGER, G_PARAM_SPEC_INT64(spec));
	if (G_IS_PARAM_SPEC_UINT64(spec))
		return RANGE(EG_INTEGER, G_PARAM_SPEC_UINT64(spec));
	if (G_IS_PARAM_SPEC_FLOAT(spec))
		return RANGE(EG_NUMBER, G_PARAM_SPEC_FLOAT(spec));
	if (G_IS_PARAM_SPEC_DOUBLE(spec))
		return RANGE(EG_NUMBER, G_PARAM_SPEC_DOUBLE(spec));
	if (G_IS_PARAM_SPEC_BOOLEAN(spec))
		return (eg_property){spec->name, EG_SWITCH, 0, 1, G_PARAM_SPEC_BOOLEAN(spec)->default_value};
	if (!G_IS_PARAM_SPEC_ENUM(spec))
		return (eg_property){spec->name, G_IS_PARAM_SPEC_STRING(spec) ? EG_TEXT : EG_OTHER};
	GEnumClass *menu = G_PARAM_SPEC_ENUM(spec)->enum_class;
	return (eg_property){spec->name,   EG_MENU,       menu->minimum, menu->maximum, G_PARAM_SPEC_ENUM(spec)->default_value,
	                     menu->values, menu->n_values};
}

gboolean eg_keeps(const char *factory, const char *name, const char *value) {
	g_autoptr(GstElement) element = gst_element_factory_make(factory, NULL);
	if (!element)
		return FALSE;
	g_autofree char *kept = NULL;
	g_object_set(gst_object_ref_sink(element), name, value, NULL);
	g_object_get(element, name, &kept, NULL);
	return !g_strcmp0(kept, value);
}
