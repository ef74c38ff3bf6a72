package capture

import (
	"bytes"
	"context"
	"image"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	operators "github.com/eglpipe/eglpipe/stages/cuda"
)

// loopCamera serves a bare H.264 stream at 30 fps, for machines without mediamtx and ffmpeg. Its
// parameter sets are in band only.
type loopCamera struct{ stream *gortsplib.ServerStream }

func (c *loopCamera) OnDescribe(*gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return &base.Response{StatusCode: base.StatusOK}, c.stream, nil
}

func (c *loopCamera) OnSetup(*gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return c.OnDescribe(nil)
}

func (*loopCamera) OnPlay(*gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	return &base.Response{StatusCode: base.StatusOK}, nil
}

func serveLoop(t *testing.T, stream []byte) (url string) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	video := &format.H264{PayloadTyp: 96, PacketizationMode: 1}
	media := &description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{video}}
	camera := &loopCamera{}
	server := &gortsplib.Server{Handler: camera, RTSPAddress: listener.Addr().String(), Listen: func(string, string) (net.Listener, error) { return listener, nil }}
	must(server.Start())
	camera.stream = &gortsplib.ServerStream{Server: server, Desc: &description.Session{Medias: []*description.Media{media}}}
	must(camera.stream.Initialize())
	encoder, err := video.CreateEncoder()
	must(err)

	var pictures [][][]byte
	for _, unit := range bytes.Split(stream, []byte{0, 0, 1})[1:] {
		if unit[0]&31 == 9 { // a delimiter
			pictures = append(pictures, nil)
		}
		pictures[len(pictures)-1] = append(pictures[len(pictures)-1], bytes.TrimRight(unit, "\x00"))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n, began := 0, time.Now(); t.Context().Err() == nil; n++ {
			time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / 30)))
			packets, _ := encoder.Encode(pictures[n%len(pictures)])
			for _, p := range packets {
				p.Timestamp = uint32(n * 3000)
				_ = camera.stream.WritePacketRTP(media, p)
			}
		}
	}()
	t.Cleanup(func() {
		<-done
		camera.stream.Close()
		server.Close()
	})
	return "rtsp://" + listener.Addr().String() + "/cam"
}

func TestANetworkCameraReachesAKernelThroughASizeChange(t *testing.T) {
	for backend, memory := range map[pipeline.Backend]frame.Memory{pipeline.CPU: frame.Host, pipeline.CUDA: frame.DeviceMemory} {
		t.Run(backend.String(), func(t *testing.T) {
			if backend == pipeline.CUDA {
				needNVDEC(t)
			}
			path, want := h264(t, image.Pt(320, 240), image.Pt(256, 144))
			g := &pipeline.Graph{Backend: backend}
			kernel := g.Add("kernel", operators.Convert{Format: frame.Gray8}, g.Add("cam", RTSP{URL: serveLoop(t, load(t, path)), Common: Common{ColorRange: frame.FullRange}}))
			var ages []time.Duration
			sizes := map[image.Point]bool{}
			g.Add("out", pipeline.Sink(func(_ context.Context, f *frame.Frame) error {
				if ages, sizes[f.Format.Size] = append(ages, time.Since(f.Captured)), true; !bytes.Contains(want, snap(f).pixels) {
					t.Errorf("frame %d of %s is not the luma of any of the clip's", f.Seq, f.Format)
				}
				return nil
			}), kernel)
			run := g.Start(t.Context(), pipeline.Options{Frames: 48})
			if err := run.Wait(); err != nil {
				t.Fatal(err)
			}
			slices.Sort(ages)
			cam, edge := run.Stats().Stages["cam"], run.Stats().Edges[0]
			t.Log("median age", ages[len(ages)/2], "dropped", *cam.DriverDropped, run.Plan().Stages[0].Notes)
			if len(sizes) != 2 || cam.Errors != 0 || edge.Memory != memory || edge.Copied != 0 {
				t.Errorf("got the sizes %v, %+v and %+v", sizes, cam, edge)
			}
		})
	}
}
