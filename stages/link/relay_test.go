package link_test

import (
	"context"
	"testing"
	"time"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
	"github.com/eglpipe/eglpipe/stages/link"
)

func TestARelayWaitsOnlyWhileItsPublisherIsAFile(t *testing.T) {
	pub, in := roles(t, pipeline.CPU)
	_, out := roles(t, pipeline.CPU)
	g := &pipeline.Graph{Backend: pipeline.CPU}
	g.Add("out", link.Publish{Socket: out.Socket}, g.Add("in", link.Subscribe{Socket: in.Socket, Follow: true}))
	relay := start(t, g)
	passUnseen := func() {
		camera := start(t, pub.live().publisher())
		awaitFrames(t, relay, "out", 10)
		camera.Stop()
		ok(t, outcome(t, camera))
	}

	passUnseen()
	live := relay.Plan()
	pub.Frames = 3 // which the relay can hold
	ok(t, outcome(t, start(t, pub.publisher())))
	eventually(t, "the live frames are over", func() bool { return relay.Plan() != live })
	time.Sleep(50 * time.Millisecond) // for a relay that does not wait to lose them
	reader := must(link.Subscribe{Socket: out.Socket}.Open(t.Context(), sourceEnv(t, pipeline.CPU)))(t)
	for i := range pub.Frames {
		f := read(t, reader)
		expectPicture(t, fetch(t, f), pub.picture(i))
		f.Release()
	}
	ok(t, reader.Close())
	passUnseen()
}

func TestAFileThatIsStoppedDrainsIntoASlowSubscriber(t *testing.T) {
	pub, sub := roles(t, pipeline.CPU)
	pub.Frames, pub.Queue = endless, 16 // which take longer to drain than a frozen subscriber is given
	run := start(t, pub.publisher())
	slow := start(t, sub.subscriber(func(context.Context, *frame.Frame) error {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-run.Done():
		}
		return nil
	}))
	awaitFrames(t, slow, "sink", 1)
	run.Stop()
	ok(t, outcome(t, run))
	eventually(t, "every published frame has come", func() bool {
		return slow.Stats().Stages["sink"].Frames == run.Stats().Stages["out"].Frames
	})
}
