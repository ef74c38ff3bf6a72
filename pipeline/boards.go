package pipeline

import (
	"maps"
	"slices"

	"github.com/eglpipe/eglpipe/frame"
)

// boards describes each GPU from NVIDIA's documents, not from a measurement.
var boards = map[string]frame.Abilities{
	"nano":      {Name: "Jetson Nano", Compute: 53, Integrated: true},
	"tx2":       {Name: "Jetson TX2", Compute: 62, Integrated: true},
	"xavier":    {Name: "Jetson Xavier", Compute: 72, Integrated: true},
	"orin":      {Name: "Jetson Orin", Compute: 87, Integrated: true},
	"orin-nano": {Name: "Jetson Orin Nano", Compute: 87, Integrated: true},
	"thor":      {Name: "Jetson Thor", Compute: 110, Integrated: true, ConcurrentManaged: true},
	"desktop":   {Name: "a desktop NVIDIA GPU", Compute: 86, ConcurrentManaged: true},
}

// Boards lists the names that [Board] knows.
func Boards() []string { return slices.Sorted(maps.Keys(boards)) }

// Board describes a kind of machine, with a screen, for [Graph.Plan]. It reports false for a name
// that is not among [Boards].
func Board(name string) (*Machine, bool) {
	gpu, ok := boards[name]
	if !ok {
		return nil, false
	}
	gpu.CUDA, gpu.MapHost, gpu.Managed = true, true, true
	screen := Screen{Renderer: gpu.Name, Images: true}
	return &Machine{Name: name, GPU: &gpu, Window: screen, Offscreen: screen, Encoders: encodersOf(name, gpu)}, true
}

// encodersOf lists what a board has once its usual packages are installed.
func encodersOf(board string, gpu frame.Abilities) []Encoder {
	list := []Encoder{{Name: "x264enc", Codec: "h264", Installed: true}, {Name: "x265enc", Codec: "h265", Installed: true}}
	if board == "orin-nano" {
		return list
	}
	maker := "nv"
	if gpu.Integrated {
		maker = "nvv4l2"
	}
	for _, codec := range []string{"h264", "h265"} {
		list = append(list, Encoder{Name: maker + codec + "enc", Codec: codec, Hardware: true, Installed: true})
	}
	return list
}
