package frame

import "github.com/eglpipe/eglpipe/internal/enum"

// Pixel is the arrangement of samples in memory. Samples wider than a byte are
// little-endian. The zero value means "not set".
type Pixel uint8

// The pixel formats. Names list bytes in memory order.
const (
	RGB Pixel = iota + 1
	BGR
	RGBA
	BGRA
	Gray8
	Gray16
	NV12    // 4:2:0; a Y plane and a plane of U,V pairs
	I420    // 4:2:0; Y, U and V planes
	NV21    // 4:2:0; a Y plane and a plane of V,U pairs
	YUY2    // 4:2:2; Y0,U,Y1,V
	UYVY    // 4:2:2; U,Y0,V,Y1
	I422    // 4:2:2; Y, U and V planes
	I444    // Y, U and V planes at full size
	P010    // NV12 in 16-bit words, with 10 bits at the top
	I420P10 // I420 in 16-bit words, with 10 bits at the bottom
	RGBX    // RGBA whose fourth byte means nothing
	BGRX    // BGRA whose fourth byte means nothing
	Tensor  // one dense plane of numbers, described by [Format.Tensor]

	firstBayer // from here on come those that [Bayer] returns
)

// planeShape says that a plane spends bytes on each block of across x down pixels.
type planeShape struct{ bytes, across, down int }

type pixelShape struct {
	name   string
	yuv    bool
	planes []planeShape
}

var pixels = append([]pixelShape{
	RGB:     {"rgb", false, []planeShape{{3, 1, 1}}},
	BGR:     {"bgr", false, []planeShape{{3, 1, 1}}},
	RGBA:    {"rgba", false, []planeShape{{4, 1, 1}}},
	BGRA:    {"bgra", false, []planeShape{{4, 1, 1}}},
	Gray8:   {"gray8", false, []planeShape{{1, 1, 1}}},
	Gray16:  {"gray16", false, []planeShape{{2, 1, 1}}},
	NV12:    {"nv12", true, []planeShape{{1, 1, 1}, {2, 2, 2}}},
	I420:    {"i420", true, []planeShape{{1, 1, 1}, {1, 2, 2}, {1, 2, 2}}},
	NV21:    {"nv21", true, []planeShape{{1, 1, 1}, {2, 2, 2}}},
	YUY2:    {"yuy2", true, []planeShape{{4, 2, 1}}},
	UYVY:    {"uyvy", true, []planeShape{{4, 2, 1}}},
	I422:    {"i422", true, []planeShape{{1, 1, 1}, {1, 2, 1}, {1, 2, 1}}},
	I444:    {"i444", true, []planeShape{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}}},
	P010:    {"p010", true, []planeShape{{2, 1, 1}, {4, 2, 2}}},
	I420P10: {"i420p10", true, []planeShape{{2, 1, 1}, {2, 2, 2}, {2, 2, 2}}},
	RGBX:    {"rgbx", false, []planeShape{{4, 1, 1}}},
	BGRX:    {"bgrx", false, []planeShape{{4, 1, 1}}},
	Tensor:  {"tensor", false, []planeShape{{1, 1, 1}}},
}, bayerShapes()...)

var pixelNames = func() []string {
	names := make([]string, len(pixels))
	for i, p := range pixels {
		names[i] = p.name
	}
	return names
}()

// Choices lists the names that a file may use, indexed by value.
func (Pixel) Choices() []string { return pixelNames }

// String returns the name that Choices has for the value.
func (p Pixel) String() string { return enum.Name(p) }

// IsYUV reports whether the samples are luma and chroma, so that [Color] applies.
func (p Pixel) IsYUV() bool { return pixels[p].yuv }

// Planes is the number of planes that the format uses.
func (p Pixel) Planes() int { return len(pixels[p].planes) }
