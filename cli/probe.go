package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/codecs"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/capture"
)

// probeReport has the machine's fields at its top level, so that plan --target reads it.
type probeReport struct {
	*pipeline.Machine
	Version string               `json:"version"`
	Cameras []capture.CameraInfo `json:"cameras"`
	codecs.Report
	Missing []lack `json:"missing"`
}

func probeCommand(types []pipeline.Stage) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Show this machine's GPU, EGL, cameras and codecs, and how to get what is missing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r := probeReport{Machine: pipeline.Probe(types), Version: version(), Cameras: capture.Cameras(), Report: codecs.Installed()}
			r.Missing = r.missing()
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), r)
			}
			return show(cmd, r.text())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, which plan --target reads")
	return withSelfTest(cmd, &asJSON)
}

func (r probeReport) text() string {
	var p page
	item := func(label, text string) { p.wrap(fmt.Sprintf("%-11s", label), text) }
	handOvers := func(how string, lacks map[frame.Via]string, vias ...frame.Via) {
		for _, v := range vias {
			item("", fmt.Sprintf("%s %s: %s", v, how, verdict(lacks[v])))
		}
	}
	screen := func(label string, s pipeline.Screen) {
		if s.Absent != "" {
			item(label, "none: "+s.Absent)
			return
		}
		item(label, s.Renderer)
		item("", "textures as EGLImages: "+yesNo(s.Images))
		if r.GPU != nil {
			handOvers("from CUDA", s.Lacks, frame.EGLStream, frame.EGLImage, frame.GLInterop)
		}
	}

	item("pipectl", r.Version)
	if gpu := r.GPU; gpu == nil {
		item("GPU", "none: "+r.NoGPU)
	} else {
		item("GPU", fmt.Sprintf("%s, compute %d.%d, CUDA %d.%d, %s", gpu.Name,
			gpu.Compute/10, gpu.Compute%10, gpu.Driver/1000, gpu.Driver%1000/10, bytesText(gpu.MemoryBytes)))
		item("", fmt.Sprintf("shares the CPU's RAM: %s; zero-copy memory: %s; cached by the CPU: %s",
			yesNo(gpu.Integrated), yesNo(gpu.MapHost), yesNo(gpu.CachesZeroCopy())))
		item("", fmt.Sprintf("managed memory: %s; while kernels run: %s", yesNo(gpu.Managed), yesNo(gpu.ConcurrentManaged)))
		handOvers("between stages", r.Lacks, frame.EGLStream, frame.EGLImage)
	}
	screen("Window", r.Window)
	screen("Offscreen", r.Offscreen)
	if r.GPU != nil && r.Offscreen.Absent == "" {
		handOvers("to CUDA", r.Offscreen.LacksToCUDA, frame.EGLStream, frame.EGLImage, frame.GLInterop)
	}
	listCameras(r.Cameras, item)
	item("GStreamer", r.GStreamer)
	for _, c := range r.Codecs {
		if c.Present {
			item("", c.Name+": "+strings.Join(c.Elements, ", "))
		}
	}
	listEncoders(r.Encoders, item)
	missing := newTable("MISSING", "HOW TO GET IT")
	for _, l := range r.Missing {
		missing.row(l.What, l.Fix)
	}
	p.table(missing)
	return p.String()
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}

func verdict(lack string) string {
	if lack == "" {
		return "yes"
	}
	return "no, " + lack
}
