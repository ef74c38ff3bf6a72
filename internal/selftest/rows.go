package selftest

import (
	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

// row is one line of the report. Each of its routes is a process.
type row struct {
	name   string
	routes []route
}

// route is a line of stages. The first reads nothing.
type route struct {
	backend pipeline.Backend
	hops    []hop
}

// hop is a stage, with what its input edge asks for and what the plan must make of that.
type hop struct {
	stage     role
	ask, want way
}

// way describes an edge. Zero values ask for nothing, and accept anything.
type way struct {
	memory  frame.Memory
	via     frame.Via
	inPlace bool // no pixel is copied
}

const (
	host     = frame.Host
	zeroCopy = frame.ZeroCopy
	managed  = frame.Managed
	device   = frame.DeviceMemory
)

func line(hops ...hop) route { return route{hops: hops} }

// by is a hop that gets what it asks for.
func by(stage role, m frame.Memory, v frame.Via) hop {
	return hop{stage, way{m, v, false}, way{m, v, false}}
}

// inPlace is one that gets it without a copy.
func inPlace(stage role, m frame.Memory, v frame.Via) hop {
	return hop{stage, way{m, v, false}, way{m, v, true}}
}

var rows = func() (all []row) {
	add := func(name string, routes ...route) { all = append(all, row{name, routes}) }
	start, run, shade, end := hop{stage: source}, hop{stage: kernel}, hop{stage: shader}, hop{stage: sink}
	const direct, stream, image = frame.Direct, frame.EGLStream, frame.EGLImage

	add("host memory", line(start, by(kernel, host, direct), by(kernel, host, direct), by(sink, host, direct)))
	for _, m := range []frame.Memory{zeroCopy, managed} {
		add(m.String()+" memory", line(start, by(kernel, m, direct), inPlace(kernel, m, direct), inPlace(sink, m, direct)))
	}
	add("device memory", line(start, by(kernel, device, direct), inPlace(kernel, device, direct), end))

	add("kernel to kernel: eglstream, device", line(start, run, inPlace(kernel, device, stream), end))
	add("kernel to kernel: eglstream, zero-copy", line(start, run, inPlace(kernel, zeroCopy, stream), end))
	add("kernel to kernel: eglimage", line(start, run, inPlace(kernel, device, image), end))

	add("kernel to display: eglstream, device", line(start, run, run, inPlace(screen, device, stream)))
	add("kernel to display: eglstream, zero-copy", line(start, run, run, inPlace(screen, zeroCopy, stream)))
	add("kernel to display: eglimage", line(start, run, run, inPlace(screen, device, image)))
	add("kernel to display: glinterop", line(start, run, run, hop{screen, way{memory: device, via: direct}, way{via: frame.GLInterop}}))
	add("CPU to display: eglimage", line(start, by(screen, device, image)))
	add("CPU to display: upload", line(start, hop{screen, way{memory: host}, way{via: frame.GLUpload}}))

	add("shader to kernel: eglstream", line(start, shade, inPlace(kernel, device, stream), end))
	add("shader to kernel: eglimage", line(start, shade, inPlace(kernel, device, image), end))
	add("shader to kernel: glinterop", line(start, shade, hop{kernel, way{via: direct}, way{device, frame.GLInterop, true}}, end))
	add("shader to display: eglimage", line(start, shade, inPlace(screen, device, image)))
	add("shader to CPU: readback", route{pipeline.CPU, []hop{start, shade, {stage: sink, want: way{via: frame.GLReadback}}}})

	across := func(m frame.Memory, v frame.Via, reader role) []route {
		publishing := line(start, run, hop{publisher, way{memory: m}, way{m, v, m != host}})
		return []route{publishing, line(hop{stage: subscriber}, inPlace(reader, m, frame.AutoVia))}
	}
	add("process to process: shm, host", across(host, frame.SharedMemory, sink)...)
	for _, c := range []way{{memory: zeroCopy, via: frame.SharedMemory}, {memory: device, via: stream}} {
		routes := across(c.memory, c.via, kernel)
		routes[1].hops = append(routes[1].hops, end)
		add("process to process: "+c.via.String()+", "+c.memory.String(), routes...)
	}
	return all
}()
