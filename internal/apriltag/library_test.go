package apriltag

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eglpipe/eglpipe/internal/testkit"
)

func TestAMissingLibraryNamesItsPackage(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "libapriltag.so.3"), "libm.so.6"} {
		if _, err := load(path); err == nil || !strings.Contains(err.Error(), "apt-get install libapriltag3") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

// standIn is a library that always finds one tag. Each of its structs can be given a further field.
const standIn = `
#include <stdlib.h>
typedef struct { unsigned n; void *codes; FAMILY int edge, width; _Bool reversed; unsigned bits; void *x, *y; unsigned h; } family;
typedef struct { int threads; float decimate, sigma; int refine; DETECTOR double sharpening; } detector;
typedef struct { void *family; int id, hamming; float margin; void *h; DETECTION double c[2], p[8]; } detection;
typedef struct { size_t item; LIST int size, alloc; void *data; } list;
typedef struct { int width, height, stride; void *pixels; } image;
static family f = {.n = 30, .edge = 6, .width = 8, .bits = 16, .h = 5};
static detector d = {.threads = 1, .decimate = 2, .refine = 1, .sharpening = 0.25};
static detection tag = {.family = &f, .id = 3, .p = {12, 36, 36, 36, 36, 12, 12, 12}}, *tags = &tag;
static list found = {.item = sizeof tags, .size = 1, .alloc = 1, .data = &tags};
void *tag16h5_create() { return &f; }
void *apriltag_detector_create() { return &d; }
void *apriltag_detector_detect() { return &found; }
void *apriltag_to_image() { image *i = malloc(sizeof *i); *i = (image){8, 8, 8, calloc(8, 8)}; return i; }
void tag16h5_destroy() {}
void apriltag_detector_destroy() {}
void apriltag_detector_add_family_bits() {}
void apriltag_detections_destroy() {}
`

func TestALibraryWithAnotherLayoutIsRefused(t *testing.T) {
	compiler := strings.Fields(cmp.Or(os.Getenv("CC"), "cc"))
	for _, grown := range []string{"none", "FAMILY", "DETECTOR", "DETECTION", "LIST"} {
		source, path := filepath.Join(t.TempDir(), "tags.c"), filepath.Join(t.TempDir(), "tags.so")
		text := strings.NewReplacer(grown, "double more;", "FAMILY", "", "DETECTOR", "", "DETECTION", "", "LIST", "").Replace(standIn)
		if err := os.WriteFile(source, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		testkit.Tool(t, compiler[0], append(compiler[1:], "-shared", "-fPIC", "-o", path, source)...)
		want := errLayout
		if grown == "none" {
			want = nil
		}
		if _, err := load(path); !errors.Is(err, want) {
			t.Errorf("with a further field in %s: %v, want %v", grown, err, want)
		}
	}
}
