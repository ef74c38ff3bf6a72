#include "binding.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The leading fields of the library's structs. It has no call that tells its version, so each
// struct must show known values before it is written or a pointer in it is followed.
typedef struct {
  uint32_t ids;
  void *codes;
  int edge, width;
  uint8_t light_inside;
  uint32_t bits;
  void *bit_x, *bit_y;
  uint32_t distance;
} family;

typedef struct {
  int threads;
  float decimate, sigma;
  uint8_t refine;  // a bool, or the low byte of an int
  double sharpening;
} detector;

typedef struct {
  family *family;
  int id, corrected;
  float margin;
  void *homography;
  double centre[2], corners[4][2];
} detection;

typedef struct { size_t item; int count, room; detection **items; } list;
typedef struct { int32_t width, height, pitch; uint8_t *pixels; } image;

struct ep_tags {
  family *family;
  detector *detector;
  list *found;

  family *(*create_family)(void);
  void (*destroy_family)(family *);
  detector *(*create)(void);
  void (*destroy)(detector *);
  void (*add)(detector *, family *, int);
  list *(*detect)(detector *, image *);
  void (*destroy_found)(list *);
  image *(*draw)(family *, int);
};

void *ep_tags_load(const char *path, char *reason, size_t size) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) snprintf(reason, size, "%s", dlerror());
  return library;
}

static void *find(void *library, const char *owner, const char *verb) {
  char name[64];
  snprintf(name, sizeof name, "%s_%s", owner, verb);
  return dlsym(library, name);
}

int ep_tags_open(void *library, const char *name, ep_tag_shape s, ep_tags **opened) {
  ep_tags *t = *opened = calloc(1, sizeof *t);
  if (!t) return EP_TAGS_MEMORY;
  if (!(t->create_family = find(library, name, "create")) ||
      !(t->destroy_family = find(library, name, "destroy")) ||
      !(t->create = find(library, "apriltag_detector", "create")) ||
      !(t->destroy = find(library, "apriltag_detector", "destroy")) ||
      !(t->add = find(library, "apriltag_detector", "add_family_bits")) ||
      !(t->detect = find(library, "apriltag_detector", "detect")) ||
      !(t->destroy_found = find(library, "apriltag_detections", "destroy")) ||
      !(t->draw = find(library, "apriltag", "to_image")))
    return EP_TAGS_SYMBOL;

  family *f = t->family = t->create_family();
  detector *d = t->detector = t->create();
  if (!f || !d) return EP_TAGS_MEMORY;
  int known = f->ids == s.ids && f->edge == s.edge && f->width == s.width && f->light_inside == s.light_inside &&
              f->bits == s.bits && f->distance == s.distance && d->threads == 1 &&
              (d->decimate == 1 || d->decimate == 2) && d->sigma == 0 && d->refine == 1 && d->sharpening == 0.25;
  return known ? EP_TAGS_OK : EP_TAGS_LAYOUT;
}

int ep_tags_prepare(ep_tags *t, int corrected, float decimate, int threads) {
  // Without room for its table the library exits, or goes on and finds nothing, so ask for as much first.
  size_t bits = t->family->bits, variants = corrected == 0 ? 1 : corrected == 1 ? 1 + bits : 1 + bits * bits;
  void *volatile room = malloc(48 * variants * t->family->ids);
  if (!room) return EP_TAGS_MEMORY;
  free(room);
  t->detector->decimate = decimate;
  t->detector->threads = threads;
  t->detector->refine = decimate > 1;  // at full size it only loses small tags
  t->add(t->detector, t->family, corrected);
  return EP_TAGS_OK;
}

int ep_tags_detect(ep_tags *t, const uint8_t *pixels, int width, int height, int pitch) {
  if (t->found) t->destroy_found(t->found);
  image in = {width, height, pitch, (uint8_t *)pixels};  // only read, while sigma is 0
  list *found = t->found = t->detect(t->detector, &in);
  if (!found || found->item != sizeof(detection *) || found->count < 0 || found->count > found->room) return -1;
  for (int i = 0; i < found->count; i++) {
    if (found->items[i]->family != t->family) return -1;
  }
  return found->count;
}

void ep_tags_take(ep_tags *t, ep_tag *tags) {
  for (int i = 0; i < t->found->count; i++) {
    tags[i].id = t->found->items[i]->id;
    memcpy(tags[i].corners, t->found->items[i]->corners, sizeof tags[i].corners);
  }
}

int ep_tags_draw(ep_tags *t, int id, uint8_t *cells) {
  image *drawn = t->draw(t->family, id);
  int width = t->family->width;
  if (!drawn) return EP_TAGS_MEMORY;
  if (drawn->width != width || drawn->height != width || drawn->pitch < width) return EP_TAGS_LAYOUT;
  for (int y = 0; y < width; y++) memcpy(cells + y * width, drawn->pixels + y * drawn->pitch, width);
  free(drawn->pixels);  // Debian's build does not export image_u8_destroy
  free(drawn);
  return EP_TAGS_OK;
}

void ep_tags_close(ep_tags *t) {
  if (!t) return;
  if (t->found) t->destroy_found(t->found);
  if (t->detector) t->destroy(t->detector);  // frees the family's table, so it goes first
  if (t->family) t->destroy_family(t->family);
  free(t);
}
