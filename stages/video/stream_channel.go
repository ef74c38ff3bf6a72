package video

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/pipeline"
)

const (
	// maxHistory is the most bytes that a copy keeps since its last keyframe.
	maxHistory = 32 << 20
	// staleHistory is the silence after which those are not shown, since they would pass for live.
	staleHistory = 2 * time.Second
)

// channel is one path of a server, with its clients.
type channel struct {
	server         *server
	path           string
	user, password string
	log            *slog.Logger
	// copies says that no keyframe can be asked for, so a new client starts from the last.
	copies bool

	mu      sync.Mutex
	codec   frame.Codec
	stream  *gortsplib.ServerStream
	sets    parameterSets // in the stream's description
	clients []*client
	joined  bool // since the last demand
	history []picture
	held    int // bytes in history
}

// picture is a packet, and when it came.
type picture struct {
	frame.Packet
	arrived time.Time
}

func (s Stream) openChannel(env *pipeline.Env, address string) (*channel, error) {
	at, err := resolve(env, address)
	if err != nil {
		return nil, err
	}
	c := &channel{path: s.path(), user: s.User, password: s.Password, log: env.Log, copies: s.Codec == Copy}
	if err := joinServer(at, c); err != nil {
		return nil, err
	}
	c.log.Info("serving", "url", "rtsp://"+at.String()+c.path)
	return c, nil
}

// prepare disconnects the clients if the codec changes, which RTSP cannot tell them.
func (c *channel) prepare(codec frame.Codec) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.codec == codec {
		return nil
	}
	c.dismiss()
	var f format.Format = &format.H264{PayloadTyp: payloadType, PacketizationMode: 1}
	if codec == frame.H265 {
		f = &format.H265{PayloadTyp: payloadType}
	}
	media := &description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{f}}
	stream := &gortsplib.ServerStream{Server: c.server.rtsp, Desc: &description.Session{Title: "eglpipe", Medias: []*description.Media{media}}}
	if err := stream.Initialize(); err != nil {
		return err
	}
	c.codec, c.stream = codec, stream
	return nil
}

func (c *channel) dismiss() {
	if c.stream != nil {
		c.stream.Close()
	}
	c.codec, c.stream, c.sets, c.clients, c.history = 0, nil, parameterSets{}, nil, nil
}

func (c *channel) current() *gortsplib.ServerStream {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stream
}

func (c *channel) demand() (watched, key bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key, c.joined = c.joined, false
	return c.copies || len(c.clients) > 0, key, c.server.failure()
}

func (c *channel) send(packet frame.Packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := picture{packet, time.Now()}
	if p.Key {
		c.describe(p.Data)
	}
	if c.copies {
		c.remember(p)
	}
	for _, viewer := range c.clients {
		viewer.offer(p)
	}
	return nil
}

// describe gives later clients a keyframe's parameter sets, which some want before they play.
func (c *channel) describe(data []byte) {
	var sets parameterSets
	for _, unit := range splitUnits(nil, data) {
		if kind := kindOfUnit(c.codec, unit); kind < keyUnit && sets[kind] == nil {
			sets[kind] = bytes.Clone(unit)
		}
	}
	if slices.EqualFunc(sets[:], c.sets[:], bytes.Equal) {
		return
	}
	switch c.sets = sets; f := c.stream.Desc.Medias[0].Formats[0].(type) {
	case *format.H264:
		f.SPS, f.PPS = sets[spsUnit], sets[ppsUnit]
	case *format.H265:
		f.VPS, f.SPS, f.PPS = sets[vpsUnit], sets[spsUnit], sets[ppsUnit]
	}
	c.stream.ReloadDesc()
}

func (c *channel) remember(p picture) {
	if c.held += len(p.Data); p.Key || c.held > maxHistory {
		clear(c.history)
		c.history, c.held = c.history[:0], len(p.Data)
	}
	if p.Key || len(c.history) > 0 {
		c.history = append(c.history, p)
	}
}

func (c *channel) add(session *gortsplib.ServerSession, from net.Addr) (*client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if session.Stream() != c.stream {
		return nil, errors.New("the stream has been replaced")
	}
	history := c.history
	if n := len(history); n > 0 && time.Since(history[n-1].arrived) > staleHistory {
		history = nil
	}
	viewer, err := newClient(c, session, from, history)
	if err == nil {
		c.clients, c.joined = append(c.clients, viewer), true
		viewer.log.Info("a client is playing", "transport", session.Transport().Protocol.String())
	}
	return viewer, err
}

func (c *channel) remove(viewer *client) {
	c.mu.Lock()
	c.clients = slices.DeleteFunc(c.clients, func(other *client) bool { return other == viewer })
	c.mu.Unlock()
	viewer.stop()
	viewer.log.Info("a client has left")
}

func (c *channel) Close() error {
	c.mu.Lock()
	c.dismiss()
	c.mu.Unlock()
	c.server.leave(c)
	return nil
}
