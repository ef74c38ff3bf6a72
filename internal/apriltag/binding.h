#pragma once

#include <stddef.h>
#include <stdint.h>

// What is expected of a family, and held against the library's own record of it.
typedef struct { int ids, bits, distance, edge, width, light_inside; } ep_tag_shape;
typedef struct { int id; double corners[4][2]; } ep_tag;
typedef struct ep_tags ep_tags;

enum { EP_TAGS_OK, EP_TAGS_SYMBOL, EP_TAGS_LAYOUT, EP_TAGS_MEMORY };

// Returns NULL and fills reason if the library cannot be loaded.
void *ep_tags_load(const char *path, char *reason, size_t size);
// Whatever it returns, *opened is for ep_tags_close.
int ep_tags_open(void *library, const char *family, ep_tag_shape shape, ep_tags **opened);
// Builds the table of codes, which ep_tags_detect needs.
int ep_tags_prepare(ep_tags *t, int corrected, float decimate, int threads);
// Returns how many tags ep_tags_take will write, or -1 if the library's answer has an unknown layout.
int ep_tags_detect(ep_tags *t, const uint8_t *pixels, int width, int height, int pitch);
void ep_tags_take(ep_tags *t, ep_tag *tags);
// Writes width x width cells.
int ep_tags_draw(ep_tags *t, int id, uint8_t *cells);
void ep_tags_close(ep_tags *t);
