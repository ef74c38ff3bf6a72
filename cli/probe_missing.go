package cli

import "github.com/eglpipe/eglpipe/internal/apriltag"

// lack is something that a pipeline could use, and this machine does not have.
type lack struct {
	What string `json:"what"`
	Fix  string `json:"fix"`
}

func (r probeReport) missing() []lack {
	lacks := []lack{}
	add := func(missing bool, what, fix string) {
		if missing {
			lacks = append(lacks, lack{what, fix})
		}
	}
	add(r.GPU == nil, "a CUDA GPU",
		"Install NVIDIA's driver (JetPack on a Jetson); no toolkit is needed. A container must be given the GPU. Until then, kernels run on the CPU.")
	add(r.Offscreen.Absent != "", "EGL and GLES", "apt-get install libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri")
	add(r.Window.Absent != "", "a window",
		"Run from a desktop, with DISPLAY naming its own X server. Until then, a display draws offscreen and can save a snapshot.")
	add(len(r.Cameras) == 0, "a camera",
		"Plug in a camera; a container must be given its /dev/video device, and for a Jetson's CSI camera /tmp/argus_socket. Until then, use a file, a test source or fallback: test.")
	for _, c := range r.Cameras {
		add(c.Problem != "", "use of "+c.Device, c.Problem)
	}
	add(r.LacksProviders["cpu"] != "", "ONNX Runtime", r.LacksProviders["cpu"])
	for _, provider := range []string{"cuda", "tensorrt"} {
		add(r.LacksProviders[provider] != "", "ONNX Runtime's "+provider+" provider",
			"Set EGLPIPE_ONNXRUNTIME to a build for GPUs, and install the CUDA, cuDNN and TensorRT that it names. This one says: "+r.LacksProviders[provider])
	}
	add(r.Problem != "", "GStreamer", r.Problem)
	for _, c := range r.Codecs {
		add(!c.Present, c.Name, "apt-get install "+c.Package)
	}
	add(apriltag.Load() != nil, "libapriltag, for the apriltag stage", apriltag.Install)
	return append(lacks, missingEncoders(r.Encoders)...)
}
