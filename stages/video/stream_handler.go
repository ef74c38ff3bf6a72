package video

import (
	"net"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
)

// handler answers a server's requests, on the goroutines of its clients.
type handler struct{ *server }

func status(code base.StatusCode) *base.Response { return &base.Response{StatusCode: code} }

// OnConnOpen keeps the system from holding many seconds of video for a slow client.
func (handler) OnConnOpen(ctx *gortsplib.ServerHandlerOnConnOpenCtx) {
	if conn, ok := ctx.Conn.NetConn().(*net.TCPConn); ok {
		_ = conn.SetWriteBuffer(128 << 10) // the default costs only delay
	}
}

// OnRequest hides who asks: gortsplib holds each SETUP of GStreamer's up for a second, for
// the sake of publishers, and QGroundControl plays with GStreamer.
func (handler) OnRequest(_ *gortsplib.ServerConn, req *base.Request) {
	delete(req.Header, "User-Agent")
}

// OnDecodeError keeps a client's faulty reports off standard error.
func (handler) OnDecodeError(*gortsplib.ServerHandlerOnDecodeErrorCtx) {}

func (h handler) channelAt(path string) *channel {
	found, _ := h.channels.Load(cleanPath(path))
	c, _ := found.(*channel)
	return c
}

func (h handler) admit(conn *gortsplib.ServerConn, req *base.Request, path string) (*base.Response, *gortsplib.ServerStream, error) {
	c := h.channelAt(path)
	if c == nil {
		return status(base.StatusNotFound), nil, nil
	}
	if c.user != "" && !conn.VerifyCredentials(req, c.user, c.password) {
		if req.Header["Authorization"] != nil {
			c.log.Warn("refused a wrong user or password", "client", conn.NetConn().RemoteAddr().String())
		}
		return status(base.StatusUnauthorized), nil, liberrors.ErrServerAuth{}
	}
	if stream := c.current(); stream != nil {
		return status(base.StatusOK), stream, nil
	}
	return status(base.StatusServiceUnavailable), nil, nil
}

func (h handler) OnDescribe(ctx *gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return h.admit(ctx.Conn, ctx.Request, ctx.Path)
}

func (h handler) OnSetup(ctx *gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	if ctx.Session.Stream() != nil { // there is one track
		return status(base.StatusMethodNotValidInThisState), nil, nil
	}
	return h.admit(ctx.Conn, ctx.Request, ctx.Path)
}

func (h handler) OnPlay(ctx *gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	if ctx.Session.UserData() != nil { // it plays already
		return status(base.StatusOK), nil
	}
	c := h.channelAt(ctx.Session.Path())
	if c == nil {
		return status(base.StatusNotFound), nil
	}
	viewer, err := c.add(ctx.Session, ctx.Conn.NetConn().RemoteAddr())
	if err != nil {
		return status(base.StatusServiceUnavailable), err
	}
	ctx.Session.SetUserData(viewer)
	return status(base.StatusOK), nil
}

func (handler) OnSessionClose(ctx *gortsplib.ServerHandlerOnSessionCloseCtx) {
	if viewer, ok := ctx.Session.UserData().(*client); ok {
		viewer.channel.remove(viewer)
	}
}
