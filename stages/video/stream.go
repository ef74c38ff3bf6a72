package video

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/eglpipe/eglpipe/frame"
	"github.com/eglpipe/eglpipe/internal/settings"
	"github.com/eglpipe/eglpipe/pipeline"
)

// Stream sends its input over a network.
type Stream struct {
	Listen   string `key:"listen" default:"127.0.0.1:8554" doc:"The address of the RTSP server. A port alone is on loopback; 0.0.0.0:8554 is on every network. Stages with different paths may share one."`
	Path     string `key:"path" default:"/live" doc:"The stream's path on the server."`
	User     string `key:"user" doc:"The name that a client must give, with the password."`
	Password string `key:"password" secret:"true" doc:"The password that a client must give."`
	To       string `key:"to" doc:"Where to send plain RTP over UDP, such as rtp://192.168.1.20:5600. There is then no server."`
	SDP      string `key:"sdp" path:"true" writes:"true" doc:"A file to write, with which a player opens the plain RTP."`
	Encoding
}

// Spec implements [pipeline.Stage].
func (s Stream) Spec() pipeline.Spec {
	return s.spec(pipeline.Spec{Type: "stream", Outward: true, Doc: "Serves frames as H.264 or H.265 over RTSP, or sends them as plain RTP over UDP."})
}

// Validate checks what the tags cannot.
func (s Stream) Validate() error {
	_, err := s.address()
	if s.To != "" {
		for _, k := range [][2]string{{"listen", s.Listen}, {"path", s.Path}, {"user", s.User}, {"password", s.Password}} {
			if k[1] != "" {
				err = errors.Join(err, pipeline.KeyErrorf(k[0], "%s is for an RTSP server, and to sends plain RTP; remove one, or use two stages", k[0]))
			}
		}
		return errors.Join(err, s.validate())
	}
	return errors.Join(err, s.checkServer(), s.validate())
}

var pathSyntax = regexp.MustCompile(`^[A-Za-z0-9._~/-]*$`)

func (s Stream) checkServer() error {
	switch {
	case s.SDP != "":
		return pipeline.KeyErrorf("sdp", "sdp is for plain RTP, since an RTSP client asks the server; remove it, or set to")
	case !pathSyntax.MatchString(s.Path):
		return pipeline.KeyErrorf("path", "path %s may hold only letters, digits and . _ ~ - /, as in /cam", settings.Quote(s.Path))
	case s.User == "" && s.Password != "":
		return pipeline.KeyErrorf("password", "a password needs a user; add one")
	case s.User != "" && s.Password == "":
		return pipeline.KeyErrorf("user", "a user needs a password that is not empty; add one")
	case strings.ContainsAny(s.User, `:"\`):
		return pipeline.KeyErrorf("user", "RTSP cannot carry a colon, a quote or a backslash in a user's name; choose another")
	}
	return nil
}

// address is the host and port to listen on, or to send to.
func (s Stream) address() (string, error) {
	if s.To != "" {
		u, err := url.Parse(strings.TrimSpace(s.To))
		if err != nil || u.Scheme != "rtp" && u.Scheme != "udp" || u.Hostname() == "" || !isPort(u.Port()) || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery != "" {
			return "", pipeline.KeyErrorf("to", "to must be rtp://HOST:PORT, such as rtp://192.168.1.20:5600; for RTSP, use listen")
		}
		return u.Host, nil
	}
	text := cmp.Or(strings.TrimSpace(s.Listen), "8554")
	if isPort(text) {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil || !isPort(port) || strings.ContainsAny(host, "/@ ") {
		return "", pipeline.KeyErrorf("listen", "listen must be a port from 1 to 65535, or a host and a port such as 0.0.0.0:8554; the path has its own key")
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func isPort(text string) bool {
	n, err := strconv.ParseUint(text, 10, 16)
	return err == nil && n > 0
}

func cleanPath(path string) string { return "/" + strings.Trim(path, "/") }

func (s Stream) path() string { return cleanPath(cmp.Or(s.Path, "live")) }

// Plan implements [pipeline.Operator].
func (s Stream) Plan(in []pipeline.Feed, m *pipeline.Machine) (pipeline.Contract, error) {
	address, err := s.address()
	if err != nil {
		return pipeline.Contract{}, err
	}
	p, err := s.plan(in[0], m)
	switch {
	case err != nil:
		return pipeline.Contract{}, err
	case !in[0].Live:
		return pipeline.Contract{}, pipeline.KeyErrorf("from", "%s gives frames as fast as it can, and a player needs them in time; set realtime: true on a file, or live: true on a test", in[0].Source)
	case p.codec == frame.MJPEG:
		return pipeline.Contract{}, pipeline.KeyErrorf("codec", "%s sends MJPEG, and a stream carries only H.264 or H.265; use codec: h264", in[0].Source)
	}
	c := p.contract
	c.Notes = append(c.Notes, s.describe(address))
	c.Work = pipeline.WorkFunc(func(env *pipeline.Env) (pipeline.Worker, error) { return s.start(env, address, p) })
	return c, nil
}

func (s Stream) describe(address string) string {
	if s.To != "" {
		text := fmt.Sprintf("sends RTP with payload type %d to %s over UDP", payloadType, address)
		if s.SDP == "" {
			text += "; the key sdp writes a file for players that need one"
		}
		return text
	}
	text := "serves rtsp://" + address + s.path() + " over TCP and UDP"
	host, _, _ := net.SplitHostPort(address)
	switch {
	case net.ParseIP(host).IsLoopback():
		text += ", to this machine only"
	case s.User == "":
		text += ", to anybody who can reach it"
	}
	if s.User != "" {
		text += ", with a password"
	}
	return text
}
